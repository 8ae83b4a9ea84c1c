package route

import (
	"strconv"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/pattern"
)

// A Sieve tells in one pass over a path which matchers of some routes it may match. Asking Caddy's
// own takes 100 ns or far more for each, and the guard would ask about every reading and alias.
type Sieve struct {
	*pattern.Sieve
	// NamesAliases is false if no alias matters to any of those routes.
	NamesAliases bool
}

// sieveBits is how many matchers a sieve tells apart.
const sieveBits = 64

// A sifter gives routes their sieves. Thousands of sites may import the same rules, and then share one.
type sifter struct {
	sieves   map[string]*pattern.Sieve
	isSifted map[*List]bool
}

func newSifter() *sifter {
	return &sifter{sieves: map[string]*pattern.Sieve{}, isSifted: map[*List]bool{}}
}

// addLists takes them level by level, so that the routes which a request meets in a row share a sieve. A site has its own.
func (s *sifter) addLists(lists []*List) {
	var batch []*Route
	bits := 0
	for i := 0; i < len(lists); i++ {
		if s.isSifted[lists[i]] {
			continue
		}
		s.isSifted[lists[i]] = true
		for _, r := range lists[i].Routes {
			if r.IsTopLevel() && r.Hosts != nil {
				s.addLists(r.lists())
			} else {
				lists = append(lists, r.lists()...)
			}
			if bits+len(r.PathMatchers) > sieveBits {
				s.addRoutes(batch)
				batch, bits = nil, 0
			}
			batch = append(batch, r)
			bits += len(r.PathMatchers)
		}
	}
	s.addRoutes(batch)
}

// lists returns those that the route's own steps run.
func (r *Route) lists() (lists []*List) {
	for _, step := range r.Steps {
		if step.Inner != nil {
			lists = append(lists, step.Inner)
		}
		lists = append(lists, step.Branches...)
	}
	return lists
}

// addRoutes gives them one sieve. Only a single route can have too many matchers for that, and some then share a bit.
func (s *sifter) addRoutes(routes []*Route) {
	sieve := new(Sieve)
	var members [][]*pattern.Automaton
	var key strings.Builder
	for _, r := range routes {
		for i := range r.PathMatchers {
			m := &r.PathMatchers[i]
			m.Sieve = sieve
			m.Bit = 1 << (len(members) % sieveBits)
			m.isGlobs = m.isGlobs && len(r.PathMatchers) <= sieveBits
			members = append(members, automataOf(m, &key))
			r.Sieve = sieve
			r.Bits |= m.Bit
		}
		r.NeedsPattern = !r.Fits(0)
		sieve.NamesAliases = sieve.NamesAliases || r.NamesAliases() || r.NamesAliasesForHeaders()
	}
	sieve.Sieve = s.sieves[key.String()]
	if sieve.Sieve == nil {
		sieve.Sieve = pattern.NewSieve(members)
		s.sieves[key.String()] = sieve.Sieve
	}
}

// automataOf also writes to key what tells m from any other matcher.
func automataOf(m *PathMatcher, key *strings.Builder) (automata []*pattern.Automaton) {
	for i := range m.Patterns {
		p := &m.Patterns[i]
		automata = append(automata, p.automaton)
		key.WriteString(string(rune(p.Syntax)) + strconv.Quote(p.Text))
	}
	key.WriteByte(';')
	return automata
}

// IsSifted reports whether the sieve's answer for m is exact. Otherwise only its no is.
func (m *PathMatcher) IsSifted() bool {
	return m.isGlobs && m.Sieve.Doubts()&m.Bit == 0
}

// Match says whether one of the patterns matches a path, which is cleaned as Caddy's matchers do it.
func (m *PathMatcher) Match(cleanPath string) pattern.Answer {
	answer := pattern.No
	for i := range m.Patterns {
		switch m.Patterns[i].Match(cleanPath) {
		case pattern.Yes:
			return pattern.Yes
		case pattern.Maybe:
			answer = pattern.Maybe
		case pattern.No:
		}
	}
	return answer
}

// Fits is false if the condition fails for every path of which the sieve has set no other bits than these.
func (c *Condition) Fits(bits uint64) bool {
	for i := range c.Sets {
		if c.SetFits(&c.Sets[i], bits) {
			return true
		}
	}
	return len(c.Sets) == 0
}

// SetFits is Fits for one of the condition's sets.
func (c *Condition) SetFits(set *Set, bits uint64) bool {
	for _, i := range set.Deciding {
		if m := &c.PathMatchers[i]; !m.IsNegated && bits&m.Bit == 0 {
			return false
		}
	}
	return true
}
