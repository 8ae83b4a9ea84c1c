// Package source finds the lines of a config that made a route, and writes lines to take their place.
package source

import (
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/load"
)

// A Statement is a place in a config. In a Caddyfile it is a line, with the block that
// the line opens. In JSON it has only File and Line.
type Statement struct {
	File string
	Line int
	// Words are unquoted, and without the brace.
	Words  []string
	Block  []*Statement
	Parent *Statement
}

func readStatement(line *load.Line, parent *Statement) *Statement {
	s := &Statement{File: line.File, Line: line.Line, Words: line.Words, Parent: parent}
	for _, inner := range line.Block {
		s.Block = append(s.Block, readStatement(inner, s))
	}
	return s
}

// IsJSON reports whether the place is in a JSON config.
func (s *Statement) IsJSON() bool {
	return s.Words == nil
}

// Name is the first word.
func (s *Statement) Name() string {
	if s.IsJSON() {
		return ""
	}
	return s.Words[0]
}

// IsExclusive reports whether the statement is a block that shuts out others of its kind.
func (s *Statement) IsExclusive() bool {
	return s.Name() == "handle" || s.Name() == "handle_path"
}

// KeepsOrder reports whether Caddy runs the block's directives as written, and does not sort them.
func (s *Statement) KeepsOrder() bool {
	return s.Name() == "route"
}

// Option returns the line of the block that has the name, or else s.
func (s *Statement) Option(name string) *Statement {
	if i := slices.IndexFunc(s.Block, func(line *Statement) bool { return line.Name() == name }); i >= 0 {
		return s.Block[i]
	}
	return s
}

// matcherToken returns the @name, path or * behind a directive, or "".
func (s *Statement) matcherToken() string {
	if len(s.Words) < 2 || s.Parent == nil || strings.IndexAny(s.Words[1], "@/") != 0 && s.Words[1] != "*" {
		return ""
	}
	// A lone path is where these lead.
	if len(s.Words) == 2 && (s.Name() == "redir" || s.Name() == "rewrite") {
		return ""
	}
	return s.Words[1]
}

// matcherLines returns the lines that spell out the directive's matcher.
func (s *Statement) matcherLines() []*Statement {
	token := s.matcherToken()
	for scope := s.Parent; scope != nil && strings.HasPrefix(token, "@"); scope = scope.Parent {
		if definition := scope.Option(token); definition != scope {
			return definition.withNested()
		}
	}
	return nil
}

func (s *Statement) withNested() []*Statement {
	all := []*Statement{s}
	for _, inner := range s.Block {
		all = append(all, inner.withNested()...)
	}
	return all
}

// LineOf returns the line that spells a pattern, of the matcher of s or of a block around it, or else s.
func (s *Statement) LineOf(pattern string) *Statement {
	for at := s; at != nil; at = at.Parent {
		if strings.EqualFold(at.matcherToken(), pattern) {
			return at
		}
		for _, line := range at.matcherLines() {
			if line.Spells(pattern) {
				return line
			}
		}
	}
	return s
}

// Spells reports whether a pattern is among the words of the line. Caddy has lowercased it.
func (s *Statement) Spells(pattern string) bool {
	return slices.ContainsFunc(s.Words, func(word string) bool { return strings.EqualFold(word, pattern) })
}

// Fork returns the two statements of one block that hold s and other, or nil if there are none.
func (s *Statement) Fork(other *Statement) (own, others *Statement) {
	for own = s; own.Parent != nil; own = own.Parent {
		for others = other; others.Parent != nil; others = others.Parent {
			if own.Parent == others.Parent && own != others {
				return own, others
			}
		}
	}
	return nil, nil
}

// IsWrittenBefore reports whether s stands above a statement of the same block.
func (s *Statement) IsWrittenBefore(sibling *Statement) bool {
	return slices.Index(s.Parent.Block, s) < slices.Index(s.Parent.Block, sibling)
}
