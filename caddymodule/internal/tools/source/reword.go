package source

// This file writes Caddyfile lines. A function that cannot returns "", or the zero Patch.

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2/caddyconfig"
)

// Text returns the statement and its block as the file has them. That is not what
// they mean if they hold a snippet's arguments.
func (s *Statement) Text() string {
	if s.IsJSON() {
		return ""
	}
	lines := s.Origin.lines(s.Line, s.LastLine)
	indentation := s.indentation()
	for i := range lines {
		lines[i] = strings.TrimPrefix(lines[i], indentation)
	}
	text := strings.Join(lines, "\n")
	if strings.Contains(text, "{args") || strings.Contains(text, "{block") {
		return ""
	}
	return text
}

// filledText returns the statement and its block with their arguments and variables filled in.
func (s *Statement) filledText() string {
	if len(s.Block) == 0 {
		return joinWords(s.Words)
	}
	var lines []string
	for _, inner := range s.Block {
		lines = append(lines, inner.filledText())
	}
	return block(joinWords(s.Words), lines...)
}

func (s *Statement) indentation() string {
	line := s.Origin.lines(s.Line, s.Line)[0]
	return strings.TrimSuffix(line, strings.TrimLeft(line, " \t"))
}

// indented lines text up with the statement, but only its first line if a value may have several.
func (s *Statement) indented(text string) string {
	switch {
	case text == "":
		return ""
	case strings.ContainsAny(text, "`\"") || strings.Contains(text, "<<"):
		return s.indentation() + text
	}
	return s.indentation() + strings.ReplaceAll(text, "\n", "\n"+s.indentation())
}

// withWords returns the statement with another first line.
func (s *Statement) withWords(words []string) string {
	if s.Text() == "" || !s.IsVerbatim {
		return ""
	}
	return strings.Join(append([]string{s.head(words)}, strings.Split(s.Text(), "\n")[1+s.LastOwnLine-s.Line:]...), "\n")
}

func (s *Statement) head(words []string) string {
	if s.HasBlock {
		return joinWords(words) + " {"
	}
	return joinWords(words)
}

// reword gives the line other words, and puts some lines above it. It leaves out the block, which may hold secrets.
func (s *Statement) reword(words []string, above ...string) Patch {
	if !s.IsVerbatim || s.HasBlock && s.LastLine == s.LastOwnLine {
		return Patch{}
	}
	text := strings.Join(append(above, s.head(words)), "\n")
	return newPatch(fmt.Sprintf("replace %s with", s.Place), text, Edit{s.File, s.Line, s.LastOwnLine, s.indented(text)})
}

func joinWords(words []string) string {
	quoted := slices.Clone(words)
	for i, word := range words {
		switch {
		case strings.Contains(word, `"`):
			quoted[i] = "`" + word + "`"
		case word == "" || strings.ContainsAny(word, " \t\n") || word[0] == '#':
			quoted[i] = `"` + word + `"`
		}
	}
	return strings.Join(quoted, " ")
}

func block(head string, statements ...string) string {
	if slices.Contains(statements, "") {
		return ""
	}
	return head + " {\n\t" + strings.ReplaceAll(strings.Join(statements, "\n"), "\n", "\n\t") + "\n}"
}

// Denial returns a directive that answers 403 to the paths of a glob. Caddy sorts
// it behind `handle` blocks, unless it is exclusive, and so one of them.
func Denial(glob string, isExclusive bool) string {
	if isExclusive {
		return block(joinWords([]string{"handle", glob}), "respond 403")
	}
	return joinWords([]string{"respond", glob, "403"})
}

// AsDenial returns a directive that answers 403 to what the matcher of s takes.
func (s *Statement) AsDenial() string {
	if s.matcherToken() == "" || s.HasBlock {
		return ""
	}
	return s.withWords([]string{"respond", s.matcherToken(), "403"})
}

// InExclusiveBlock returns the directive inside a `handle` that has its matcher.
func (s *Statement) InExclusiveBlock() string {
	if s.matcherToken() == "" {
		return ""
	}
	return block(joinWords([]string{"handle", s.matcherToken()}), s.withWords(s.withoutMatcher()))
}

func (s *Statement) withoutMatcher() []string {
	words := slices.Delete(slices.Clone(s.Words), 1, 2)
	// An argument must not pass for a matcher.
	if len(words) > 1 && strings.IndexAny(words[1], "@/") == 0 {
		words = slices.Insert(words, 1, "*")
	}
	return words
}

// ReplaceGlobs puts the globs that with returns in the place of each of the line's.
func (s *Statement) ReplaceGlobs(with func(glob string) []string) Patch {
	if s.IsJSON() {
		return s.rewordJSONGlobs(with)
	}
	if s.matcherToken() != "" {
		return s.replaceMatcherToken(with(s.matcherToken()))
	}
	first := slices.Index(s.Words, "path") + 1
	if first == 0 {
		return Patch{}
	}
	words := slices.Clone(s.Words[:first])
	for _, glob := range s.Words[first:] {
		words = append(words, with(glob)...)
	}
	return s.reword(words)
}

func (s *Statement) replaceMatcherToken(globs []string) Patch {
	switch {
	case slices.Equal(globs, []string{"/*"}):
		return s.reword(s.withoutMatcher())
	case len(globs) == 1 && strings.HasPrefix(globs[0], "/"):
		return s.reword(s.withMatcher(globs[0]))
	}
	return s.nameMatcher(s.Name(), joinWords(slices.Insert(globs, 0, "path")))
}

// UseRegexp makes the matcher that has a glob match by a regexp. That takes the
// place of all its path lines, since a regexp beside them would have to match as well.
func (s *Statement) UseRegexp(glob, expr string) Patch {
	if s.IsJSON() {
		return s.replaceJSONGlobs(glob, fmt.Sprintf(`"path_regexp": {"pattern": %s}`, caddyconfig.JSON(expr, nil)))
	}
	path := slices.Index(s.Words, "path")
	if path < 0 || !s.isMatcherLine() {
		return s.nameMatcher(s.Name(), joinWords([]string{"path_regexp", expr}))
	}
	text := s.withWords(append(slices.Clone(s.Words[:path]), "path_regexp", expr))
	if path > 0 || text == "" {
		return s.Replace(text)
	}
	if s.Parent.byName["path_regexp"] != nil { // a matcher has room for one
		text = "expression `path_regexp(r'" + expr + "')`"
	}
	patch := s.Replace(text)
	for _, sibling := range s.Parent.Block {
		if sibling != s && sibling.Name() == "path" {
			patch.Advice = fmt.Sprintf("replace every `path` of the matcher at %s with this one line", s.Parent.Place)
			patch.Edits = append(patch.Edits, sibling.replacement(""))
		}
	}
	return patch
}

// UseQuery is for a line whose only glob ends in a query, given as pairs like a=b.
func (s *Statement) UseQuery(glob string, pairs []string) Patch {
	path, query := joinWords([]string{"path", glob}), joinWords(slices.Insert(pairs, 0, "query"))
	switch {
	case s.IsJSON() || !s.IsVerbatim:
		return Patch{}
	case len(s.Words) == 2 && s.Name() == "path":
		return s.Replace(path + "\n" + query)
	case len(s.Words) == 3 && s.Words[1] == "path" && strings.HasPrefix(s.Name(), "@"):
		return s.Replace(block(s.Name(), path, query))
	}
	return s.nameMatcher(s.Name(), path, query)
}

func (s *Statement) withMatcher(token string) []string {
	return slices.Replace(slices.Clone(s.Words), 1, 2, token)
}

// nameMatcher defines a matcher with the given lines, and puts it in the place of the directive's glob.
func (s *Statement) nameMatcher(stem string, lines ...string) Patch {
	if !strings.HasPrefix(s.matcherToken(), "/") || s.Name() == "handle_path" { // it takes no named matcher
		return Patch{}
	}
	name := fmt.Sprint("@", stem, s.Line)
	if len(lines) == 1 {
		return s.reword(s.withMatcher(name), name+" "+lines[0])
	}
	return s.reword(s.withMatcher(name), block(name, lines...))
}

// AddGlob writes another glob behind one of the line's. Its Advice is whole without its Text.
func (s *Statement) AddGlob(glob, another string) Patch {
	if s.isMatcherLine() {
		patch := s.reword(slices.Insert(slices.Clone(s.Words), slices.Index(s.Words, glob)+1, another))
		patch.Advice = fmt.Sprintf("add `%s` to the patterns at %s", another, s.Place)
		return patch
	}
	patch := s.nameMatcher("paths", joinWords([]string{"path", glob, another}))
	definition, _, _ := strings.Cut(patch.Text, "\n")
	name, _, _ := strings.Cut(definition, " ")
	patch.Advice = fmt.Sprintf("add `%s` above %s, and write `%s` there for %s", definition, s.Place, name, glob)
	return patch
}

// AddMethod adds one to the `method` line among the Conditions.
func (s *Statement) AddMethod(method string) Patch {
	for _, line := range s.Conditions() {
		if line.isMatcherLine() && slices.Contains(line.Words, "method") {
			return line.reword(append(slices.Clone(line.Words), method))
		}
	}
	return Patch{}
}

// capture is a placeholder for a numbered group, with the byte behind it.
var capture = regexp.MustCompile(`\{(?:re|http\.regexp)\.(?:\w+\.)?(\d)\}(\W|$)`)

// KeepEscapes turns a rewrite that pastes the groups of a regexp into `uri path_regexp`.
func (s *Statement) KeepEscapes() Patch {
	i := slices.IndexFunc(s.Conditions(), func(line *Statement) bool { return slices.Contains(line.Words, "path_regexp") })
	if s.Name() != "rewrite" || i < 0 {
		return Patch{}
	}
	last, matcher := len(s.Words)-1, s.Conditions()[i].Words
	// Of two captures in a row, the first round takes only one.
	replacement := capture.ReplaceAllString(capture.ReplaceAllString(s.Words[last], "$$$1$2"), "$$$1$2")
	if replacement == s.Words[last] || strings.Contains(replacement, "?") {
		return Patch{}
	}
	// A rewrite replaces the whole path, and `uri` only what matches.
	expr := matcher[len(matcher)-1]
	if !strings.HasPrefix(strings.TrimPrefix(expr, "(?i)"), "^") || !strings.HasSuffix(expr, "$") {
		expr = "^.*?(?:" + expr + ").*$"
	}
	return s.reword(slices.Concat([]string{"uri"}, s.Words[1:last], []string{"path_regexp", expr, replacement}))
}
