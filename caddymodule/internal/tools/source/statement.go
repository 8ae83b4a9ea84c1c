// Package source is the text of a config as a tree of statements, and writes lines to take their place.
package source

import (
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2/caddyconfig/caddyfile"
	"github.com/tidwall/gjson"
)

// A Statement is a part of a config. In a Caddyfile it is a line, with the
// block that the line opens. In JSON it is a route, and has no Words.
type Statement struct {
	Place
	Origin *File
	// LastOwnLine is where its words end, and LastLine where its block does.
	LastOwnLine, LastLine int
	// Words are unquoted and without the brace. Arguments and variables are filled in.
	Words []string
	// Tokens are the words for Caddy. They still hold each {$NAME} that is not set.
	Tokens   []caddyfile.Token
	Block    []*Statement
	HasBlock bool
	// IsCramped means that the block starts on the line of its brace.
	IsCramped bool
	Parent    *Statement
	// Imports are the lines that brought this one here, the outermost first.
	Imports []Place
	// IsVerbatim is false if a word comes from an argument or a variable.
	IsVerbatim bool
	// Unseen is what this machine lacks of a site or a named route, at any depth.
	Unseen []Gap

	// object is set in JSON.
	object gjson.Result
	// byName has the first line of Block for each first word.
	byName map[string]*Statement
}

// A Gap is an import, a named route or a variable that is missing, and may have held any lines.
type Gap struct {
	Place
	Name string
}

// Route returns the statement for a route of a JSON config. The top level has no parent.
func (f *File) Route(object gjson.Result, parent *Statement) *Statement {
	return &Statement{Place: f.PlaceAt(object.Index), Origin: f, Parent: parent, object: object}
}

// Adopt makes s the parent of a line of its Block, which has its Words.
func (s *Statement) Adopt(line *Statement) {
	line.Parent = s
	if s.byName == nil {
		s.byName = map[string]*Statement{}
	}
	if s.byName[line.Name()] == nil {
		s.byName[line.Name()] = line
	}
}

// IsJSON reports whether the statement is in a JSON config.
func (s *Statement) IsJSON() bool {
	return s.Tokens == nil && !s.HasBlock
}

// Name is the first word.
func (s *Statement) Name() string {
	if len(s.Words) == 0 {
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
	if line := s.byName[name]; line != nil {
		return line
	}
	return s
}

// matcherToken returns the @name, path or * behind a directive, or "".
func (s *Statement) matcherToken() string {
	if len(s.Words) < 2 || s.Parent == nil || s.isMatcherLine() {
		return ""
	}
	token := s.Words[1]
	isMatcher := token == "*" || strings.IndexAny(token, "@/") == 0
	// A lone path is the argument of these.
	isArgument := len(s.Words) == 2 && slices.Contains([]string{"redir", "rewrite", "root"}, s.Name())
	if !isMatcher || isArgument || s.Name() == "try_files" {
		return ""
	}
	return token
}

// MatcherName returns the name of the directive's matcher, without the @, or "".
func (s *Statement) MatcherName() string {
	if name, isNamed := strings.CutPrefix(s.matcherToken(), "@"); isNamed {
		return name
	}
	return ""
}

func (s *Statement) isMatcherLine() bool {
	isInMatcher := s.Parent != nil && s.Parent.isMatcherLine()
	return strings.HasPrefix(s.Name(), "@") || isInMatcher
}

// Definition returns the line that defines an @name for the statement, or nil.
func (s *Statement) Definition(name string) *Statement {
	for scope := s.Parent; scope != nil && strings.HasPrefix(name, "@"); scope = scope.Parent {
		if definition := scope.byName[name]; definition != nil {
			return definition
		}
	}
	return nil
}

// All returns the statement and those in its block, at any depth.
func (s *Statement) All() []*Statement {
	all := []*Statement{s}
	for _, inner := range s.Block {
		all = append(all, inner.All()...)
	}
	return all
}

// Conditions returns the lines that decide which requests get to the directive:
// those of its matcher, and those of the blocks around it that have one.
func (s *Statement) Conditions() (lines []*Statement) {
	for at := s; at != nil; at = at.Parent {
		if at.matcherToken() != "" || at.object.Get("match").Exists() {
			lines = append(lines, at)
		}
		if definition := at.Definition(at.matcherToken()); definition != nil {
			lines = append(lines, definition.All()...)
		}
	}
	return lines
}

// LineOf returns the one of the Conditions that spells a pattern, or else s.
func (s *Statement) LineOf(pattern string) *Statement {
	for _, line := range s.Conditions() {
		if line.spelling(pattern) != "" {
			return line
		}
	}
	return s
}

// AsWritten returns a pattern of the Conditions in its author's letter case. Caddy has lowercased it.
func (s *Statement) AsWritten(pattern string) string {
	if written := s.LineOf(pattern).spelling(pattern); written != "" {
		return written
	}
	return pattern
}

// spelling returns the word of the line that is the pattern, or "".
func (s *Statement) spelling(pattern string) string {
	words := s.Words
	if s.IsJSON() {
		words = stringsIn(s.object.Get("match"))
	}
	if i := slices.IndexFunc(words, func(word string) bool { return strings.EqualFold(word, pattern) }); i >= 0 {
		return words[i]
	}
	return ""
}

// Outermost returns the site or the named route of a Caddyfile that holds the statement.
func (s *Statement) Outermost() *Statement {
	for s.Parent != nil {
		s = s.Parent
	}
	return s
}

// Fork returns the two statements of one block that hold s and other, or nil if there are none.
func (s *Statement) Fork(other *Statement) (own, others *Statement) {
	if s.IsJSON() {
		return nil, nil
	}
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

// Origins returns the lines whose text makes up the statement, those of its imports too.
func (s *Statement) Origins() (places []Place) {
	if s.IsJSON() {
		return nil
	}
	for _, inner := range s.All() {
		places = append(append(places, inner.Place), inner.Imports...)
	}
	return places
}
