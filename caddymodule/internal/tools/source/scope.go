package source

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
)

// A scope is the directives of a site or a named route. It pairs each step with
// the directive of its kind whose matchers are most like its own.
type scope struct {
	candidates map[label][]*candidate
	found      map[*route.Step]*Statement
	// taken counts the steps that are alike. Caddy's sort keeps their order.
	taken map[string]int
}

// A label is a directive's name, alone or with one word of its matchers.
type label struct {
	directive, word string
}

// anyPlugin labels the directives that are not Caddy's own. Their handlers may have other names.
const anyPlugin = ""

// A likeness is what a directive and its step have in common, with the blocks or routes around them.
type likeness struct {
	// words are those of the matchers, in lower case.
	words    []string
	matchers int
}

type candidate struct {
	*Statement
	likeness
}

func newScope(blocks ...*Statement) *scope {
	s := &scope{candidates: map[label][]*candidate{}, found: map[*route.Step]*Statement{}, taken: map[string]int{}}
	for _, block := range blocks {
		s.addAll(block, likeness{})
	}
	return s
}

func (s *scope) addAll(block *Statement, outer likeness) {
	for _, directive := range block.Block {
		if directive.Name() == "handle_errors" || directive.isMatcherLine() {
			continue
		}
		c := &candidate{directive, outer.within(directive)}
		s.add(directive.Name(), c)
		if !survey.IsStandardDirective(directive.Name()) {
			s.add(anyPlugin, c)
		}
		if directive.IsExclusive() || directive.KeepsOrder() {
			s.addAll(directive, c.likeness)
		}
	}
}

func (s *scope) add(directive string, c *candidate) {
	for _, word := range append([]string{""}, c.words...) {
		key := label{directive, word}
		s.candidates[key] = append(s.candidates[key], c)
	}
}

// within adds the matcher of a directive.
func (l likeness) within(directive *Statement) likeness {
	// These make routes with matchers of their own.
	if slices.Contains([]string{"try_files", "php_fastcgi", "php_server"}, directive.Name()) {
		l = likeness{distinctInLowerCase(append(slices.Clone(l.words), "file")), l.matchers + 1}
	}
	token := directive.matcherToken()
	if token == "" || token == "*" {
		return l
	}
	words := slices.Clone(l.words)
	if token[0] == '/' {
		words = append(words, "path", token)
	}
	for _, line := range directive.matcherLines() {
		for _, word := range line.Words {
			name, value, isPair := strings.Cut(word, "=")
			words = append(words, word)
			if isPair && slices.Contains(line.Words, "query") {
				words = append(words, name, value)
			}
		}
	}
	return likeness{distinctInLowerCase(words), l.matchers + 1}
}

func likenessOf(routes []*route.Route) (l likeness) {
	for _, r := range routes {
		isAddress := r.IsTopLevel() && r.Source.Terminal
		if len(r.Sets) > 0 && !isAddress {
			l.words = append(l.words, survey.MatcherWords(r)...)
			l.matchers++
		}
	}
	l.words = distinctInLowerCase(l.words)
	return l
}

func distinctInLowerCase(words []string) []string {
	for i := range words {
		words[i] = strings.ToLower(words[i])
	}
	slices.Sort(words)
	return slices.DeleteFunc(slices.Compact(words), func(word string) bool { return word == "" || word[0] == '@' })
}

func (l likeness) distance(directive likeness) int {
	missing := func(words, from []string) (n int) {
		for _, word := range words {
			if _, found := slices.BinarySearch(from, word); !found {
				n++
			}
		}
		return n
	}
	// A directive has words that no step keeps, such as private_ranges, so those weigh less.
	return 4*max(l.matchers-directive.matchers, directive.matchers-l.matchers) + 2*missing(l.words, directive.words) + missing(directive.words, l.words)
}

// find takes the directives that can make a step, and the routes to it. It returns nil if the scope has none of them.
func (s *scope) find(step *route.Step, directives []string, routes []*route.Route) *Statement {
	if known := s.found[step]; known != nil {
		return known
	}
	candidates := s.shortlist(directives, routes)
	if len(candidates) == 0 && !survey.IsStandardDirective(directives[0]) {
		candidates = s.shortlist([]string{anyPlugin}, routes)
	}
	own := likenessOf(routes)
	var nearest []*Statement
	least := math.MaxInt
	for _, c := range candidates {
		distance := own.distance(c.likeness)
		if distance < least {
			nearest, least = nil, distance
		}
		if distance == least {
			nearest = append(nearest, c.Statement)
		}
	}
	if nearest == nil {
		return nil
	}
	key := fmt.Sprint(directives, own)
	s.found[step] = nearest[s.taken[key]%len(nearest)]
	s.taken[key]++
	return s.found[step]
}

// shortlist keeps to the directives that spell the rarest pattern of the routes, so that a large site is not searched for each step.
func (s *scope) shortlist(directives []string, routes []*route.Route) (all []*candidate) {
	for _, directive := range directives {
		shortest := s.candidates[label{directive: directive}]
		for _, r := range routes {
			for _, p := range r.Patterns {
				spelling := s.candidates[label{directive, strings.ToLower(p.Text)}]
				if len(spelling) > 0 && len(spelling) < len(shortest) {
					shortest = spelling
				}
			}
		}
		all = append(all, shortest...)
	}
	return all
}
