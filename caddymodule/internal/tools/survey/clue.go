package survey

import (
	"net/http"
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"

	"github.com/caddyserver/caddy/v2"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/pattern"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
)

// FileName is a regexp for the paths that are taken to name a file.
const FileName = `\.[^/]*$`

// A Clue is one pattern of a Path matcher. That of a hint has no Matcher of Caddy's.
type Clue struct {
	route.Pattern
	Of        *Matcher
	Automaton *pattern.Automaton
	// Prefix is how every path that matches starts, in lower case.
	Prefix string
}

// Hint returns a Path matcher that no route has.
func Hint(language route.Syntax, texts ...string) *Matcher {
	var patterns []route.Pattern
	for _, text := range texts {
		patterns = append(patterns, route.Pattern{Syntax: language, Text: text})
	}
	m := new(Matcher)
	m.setClues(patterns)
	return m
}

var environment = caddy.NewReplacer()

func (m *Matcher) setClues(patterns []route.Pattern) {
	var items [][]route.Pattern
	for _, p := range patterns {
		m.Clues = append(m.Clues, &Clue{p, m, automatonOf(p), prefixOf(p)})
		items = append(items, []route.Pattern{p})
	}
	m.index = newIndex(items)
}

// automata has that of each pattern, by its syntax and its text. Thousands of sites may share one.
var automata sync.Map

func automatonOf(p route.Pattern) *pattern.Automaton {
	text, compile := p.Text, pattern.Regexp
	if p.Syntax == route.Glob {
		text, compile = environment.ReplaceKnown(text, ""), pattern.Glob
	}
	known, _ := automata.LoadOrStore(string(rune(p.Syntax))+text, compile(text))
	return known.(*pattern.Automaton)
}

var globPrefix = regexp.MustCompile(`^(/[\w.-]+)*/?`)

func prefixOf(p route.Pattern) string {
	if p.Syntax == route.Glob {
		return strings.ToLower(globPrefix.FindString(p.Text))
	}
	re, err := syntax.Parse(p.Text, syntax.Perl)
	if err != nil || re.Op != syntax.OpConcat || re.Sub[0].Op != syntax.OpBeginText || re.Sub[1].Op != syntax.OpLiteral {
		return ""
	}
	return strings.ToLower(string(re.Sub[1].Rune))
}

// ClueFor returns the first pattern of a Path matcher that a request matches, or nil.
func (m *Matcher) ClueFor(r *http.Request) *Clue {
	clues := m.Clues
	if m.index != nil {
		clues = nil
		for _, i := range m.index.Candidates(strings.ToLower(r.URL.Path)) {
			clues = append(clues, m.Clues[i])
		}
	}
	for _, c := range clues {
		if c.Matches(r) {
			return c
		}
	}
	return nil
}

// Matches reports whether the pattern, taken alone, matches a request.
func (c *Clue) Matches(r *http.Request) bool {
	if c.Matcher == nil {
		return c.Automaton.Match(r.URL.Path) == pattern.Yes
	}
	matches, _ := c.Matcher.MatchWithError(r) // a pattern returns no error
	return matches
}
