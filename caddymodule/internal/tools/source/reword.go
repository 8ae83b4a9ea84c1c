package source

// This file writes Caddyfile lines. A function that cannot returns "", or the zero Patch.

import (
	"fmt"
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
	lines := s.file.lines(s.Line, s.line.LastLine)
	indentation := strings.TrimSuffix(lines[0], strings.TrimLeft(lines[0], " \t"))
	for i := range lines {
		lines[i] = strings.TrimPrefix(lines[i], indentation)
	}
	text := strings.Join(lines, "\n")
	if strings.Contains(text, "{args") || strings.Contains(text, "{block") {
		return ""
	}
	return text
}

// withWords returns the statement with another first line.
func (s *Statement) withWords(words []string) string {
	text := s.Text()
	if text == "" || !s.line.IsVerbatim {
		return ""
	}
	if !s.line.HasBlock {
		return joinWords(words)
	}
	_, rest, _ := strings.Cut(text, "\n")
	return joinWords(words) + " {\n" + rest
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
	if s.matcherToken() == "" || s.line.HasBlock {
		return ""
	}
	return s.withWords([]string{"respond", s.matcherToken(), "403"})
}

// InExclusiveBlock returns the directive inside a `handle` that has its matcher.
func (s *Statement) InExclusiveBlock() string {
	if s.matcherToken() == "" {
		return ""
	}
	return block(joinWords([]string{"handle", s.matcherToken()}), s.withoutMatcher())
}

func (s *Statement) withoutMatcher() string {
	words := slices.Delete(slices.Clone(s.Words), 1, 2)
	// An argument must not pass for a matcher.
	if len(words) > 1 && strings.IndexAny(words[1], "@/") == 0 {
		words = slices.Insert(words, 1, "*")
	}
	return s.withWords(words)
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
	return s.Replace(s.withWords(words))
}

func (s *Statement) rewordJSONGlobs(with func(glob string) []string) Patch {
	for _, set := range s.object.Get("match").Array() {
		var before, after []string
		for _, glob := range set.Get("path").Array() {
			before = append(before, glob.Str)
			after = append(after, with(glob.Str)...)
		}
		if !slices.Equal(before, after) {
			return s.replaceJSONGlobs(before[0], fmt.Sprintf(`"path": %s`, caddyconfig.JSON(after, nil)))
		}
	}
	return Patch{}
}

func (s *Statement) replaceMatcherToken(globs []string) Patch {
	switch {
	case slices.Equal(globs, []string{"/*"}):
		return s.Replace(s.withoutMatcher())
	case len(globs) == 1 && strings.HasPrefix(globs[0], "/"):
		return s.Replace(s.withWords(slices.Replace(slices.Clone(s.Words), 1, 2, globs[0])))
	}
	return s.nameMatcher(joinWords(slices.Insert(globs, 0, "path")))
}

// UseRegexp makes the matcher that has a glob match by a regexp. That takes the
// place of all its path lines, since a regexp beside them would have to match as well.
func (s *Statement) UseRegexp(glob, expr string) Patch {
	if s.IsJSON() {
		return s.replaceJSONGlobs(glob, fmt.Sprintf(`"path_regexp": {"pattern": %s}`, caddyconfig.JSON(expr, nil)))
	}
	path := slices.Index(s.Words, "path")
	if path < 0 || !s.isMatcherLine() {
		return s.nameMatcher(joinWords([]string{"path_regexp", expr}))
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
	case s.IsJSON() || !s.line.IsVerbatim:
		return Patch{}
	case len(s.Words) == 2 && s.Name() == "path":
		return s.Replace(path + "\n" + query)
	case len(s.Words) == 3 && s.Words[1] == "path" && strings.HasPrefix(s.Name(), "@"):
		return s.Replace(block(s.Name(), path, query))
	}
	return s.nameMatcher(path, query)
}

// nameMatcher defines a matcher with the given lines, and puts it in the place of the directive's glob.
func (s *Statement) nameMatcher(lines ...string) Patch {
	if !strings.HasPrefix(s.matcherToken(), "/") || s.Name() == "handle_path" { // it takes no named matcher
		return Patch{}
	}
	name := fmt.Sprint("@", s.Name(), s.Line)
	directive := s.withWords(slices.Replace(slices.Clone(s.Words), 1, 2, name))
	if directive == "" {
		return Patch{}
	}
	if len(lines) == 1 {
		return s.Replace(name + " " + lines[0] + "\n" + directive)
	}
	return s.Replace(block(name, lines...) + "\n" + directive)
}

// AddMethod adds one to the `method` line among the Conditions.
func (s *Statement) AddMethod(method string) Patch {
	for _, line := range s.Conditions() {
		if line.isMatcherLine() && slices.Contains(line.Words, "method") {
			return line.Replace(line.withWords(append(slices.Clone(line.Words), method)))
		}
	}
	return Patch{}
}
