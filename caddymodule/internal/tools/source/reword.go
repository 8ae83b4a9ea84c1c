package source

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// This file writes Caddyfile lines for an operator to paste. Each function returns "" if it cannot.

// Text returns the statement with its block.
func (s *Statement) Text() string {
	text := s.firstLine(s.Words)
	for _, inner := range s.Block {
		text += "\n\t" + strings.ReplaceAll(inner.Text(), "\n", "\n\t")
	}
	if s.Block != nil {
		text += "\n}"
	}
	return text
}

func (s *Statement) firstLine(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		switch quoted[i] = word; {
		case strings.Contains(word, `"`):
			quoted[i] = "`" + word + "`"
		case word == "" || strings.ContainsAny(word, " \t\n") || word[0] == '#':
			quoted[i] = `"` + word + `"`
		}
	}
	if s.Block != nil {
		quoted = append(quoted, "{")
	}
	return strings.Join(quoted, " ")
}

// InExclusiveBlock returns the directive inside a `handle` that has its matcher.
func (s *Statement) InExclusiveBlock() string {
	if s.matcherToken() == "" {
		return ""
	}
	inner := &Statement{Words: slices.Delete(slices.Clone(s.Words), 1, 2), Block: s.Block}
	if len(inner.Words) > 1 && strings.IndexAny(inner.Words[1], "@/") == 0 {
		inner.Words = slices.Insert(inner.Words, 1, "*")
	}
	return (&Statement{Words: []string{"handle", s.matcherToken()}, Block: []*Statement{inner}}).Text()
}

// WithGlob returns the line with one glob in place of those for which isOld holds, or in place of its regexp.
func (s *Statement) WithGlob(glob string, isOld func(string) bool) string {
	if i := slices.Index(s.Words, "path_regexp"); i >= 0 {
		return s.firstLine(append(slices.Clone(s.Words[:i]), "path", glob))
	}
	first := slices.IndexFunc(s.Words, isOld)
	if first < 0 {
		return ""
	}
	return s.firstLine(slices.Insert(slices.DeleteFunc(slices.Clone(s.Words), isOld), first, glob))
}

// WithRegexp returns what to write for a line that holds globs, so that it matches by a regexp.
// It takes the place of all path lines of the matcher, since a regexp beside them would have to match as well.
func (s *Statement) WithRegexp(expr string) string {
	if s.IsJSON() {
		return `"path_regexp": {"pattern": ` + strconv.Quote(expr) + `}`
	}
	if i := slices.Index(s.Words, "path"); i >= 0 {
		// A matcher has room for one regexp.
		if !strings.HasPrefix(s.Name(), "@") && s.Name() != "not" && s.Parent.Option("path_regexp") != s.Parent {
			return "expression `path_regexp(r'" + expr + "')`"
		}
		return s.firstLine(append(slices.Clone(s.Words[:i]), "path_regexp", expr))
	}
	return s.withNamedMatcher(&Statement{Words: []string{"path_regexp", expr}})
}

// WithQuery returns what to write for a line whose only glob ends in a query, given as pairs like a=b.
func (s *Statement) WithQuery(glob string, pairs []string) string {
	path, query := &Statement{Words: []string{"path", glob}}, &Statement{Words: append([]string{"query"}, pairs...)}
	switch {
	case len(s.Words) == 2 && s.Name() == "path":
		return path.Text() + "\n" + query.Text()
	case len(s.Words) == 3 && s.Words[1] == "path" && strings.HasPrefix(s.Name(), "@"):
		return (&Statement{Words: s.Words[:1], Block: []*Statement{path, query}}).Text()
	}
	return s.withNamedMatcher(&Statement{Block: []*Statement{path, query}})
}

// withNamedMatcher names definition, and puts it in the place of the directive's glob.
func (s *Statement) withNamedMatcher(definition *Statement) string {
	if !strings.HasPrefix(s.matcherToken(), "/") || s.Name() == "handle_path" { // it takes no named matcher
		return ""
	}
	name := fmt.Sprint("@", s.Name(), s.Line)
	definition.Words = slices.Insert(definition.Words, 0, name)
	return definition.Text() + "\n" + s.firstLine(slices.Replace(slices.Clone(s.Words), 1, 2, name))
}
