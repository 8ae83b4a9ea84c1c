package guard

import (
	"net/http"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/pattern"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
)

// An asker finds what the matchers of one route say of other URLs than the real one: from
// their automata where it can, and else by asking them about a copy of the request.
type asker struct {
	q     *record
	route *route.Route
	view  *view
	// then is the request that is copied. If it is nil, that is real as it is now.
	then *snapshot
	real *http.Request
	// replaces is the URL of the request that a question has another for.
	replaces urlKind

	// These count towards the budget.
	questions, spent int
	isExhausted      bool
}

func (q *record) askerFor(r *http.Request, then *snapshot, rt *route.Route, v *view) asker {
	return asker{q: q, route: rt, view: v, then: then, real: r}
}

func (a *asker) snapshot() *snapshot {
	switch {
	case a.then != nil:
	case a.view.spelling == asAlias:
		a.then = a.q.server.snapshot(a.real, a.q.way)
	default:
		a.then = a.q.snapshot(a.real)
	}
	return a.then
}

func (a *asker) isInErrorRoutes() bool {
	if a.then != nil {
		return isInErrorRoutes(a.then.request)
	}
	return isInErrorRoutes(a.real)
}

func (a *asker) requestFor(f *form) *http.Request {
	return a.snapshot().scratchWith(a.replaces, f.url())
}

// mayHold is false if the route is for other clients, whatever the URL.
func (a *asker) mayHold() bool {
	for i := range a.route.Sets {
		if holds, err := a.fixedHold(&a.route.Sets[i]); holds || err != nil {
			return true
		}
	}
	return len(a.route.Sets) == 0
}

func (a *asker) fixedHold(set *route.Set) (bool, error) {
	switch {
	case set.Fixed == nil:
		return true, nil
	case a.then == nil:
		return set.Fixed.MatchWithError(a.real)
	}
	return set.Fixed.MatchWithError(a.requestFor(a.view.own()))
}

// holds reports whether a set of rt holds for f. It is false if the budget has run out.
func (a *asker) holds(rt *route.Route, set *route.Set, f *form) (bool, error) {
	answer := pattern.Maybe
	if a.replaces == currentURL {
		answer = a.view.answerOfSet(rt, set, f)
	}
	switch {
	case answer == pattern.Yes:
		return a.fixedHold(set)
	case answer == pattern.No, f != a.view.own() && !a.pay(f):
		return false, nil
	}
	return set.Matchers.MatchWithError(a.requestFor(f))
}

// enters is holds for all sets of rt.
func (a *asker) enters(rt *route.Route, f *form) (bool, error) {
	for i := range rt.Sets {
		if holds, err := a.holds(rt, &rt.Sets[i], f); holds || err != nil {
			return holds, err
		}
	}
	return len(rt.Sets) == 0, nil
}

func (a *asker) ownEnters() bool {
	enters, _ := a.enters(a.route, a.view.own())
	return enters
}

func (a *asker) matcherMatches(m *route.PathMatcher, f *form) bool {
	var answer pattern.Answer
	if f == a.view.own() && a.route.IsInTable() {
		answer = a.view.answerOf(m, f)
	} else { // an alias has no use for a family of its own, and one of `guard <patterns>` minds letter case
		answer = m.Match(f.family.clean)
	}
	for i := 0; i < len(m.Patterns) && answer == pattern.Maybe; i++ {
		if a.matches(&m.Patterns[i], f) {
			return true
		}
	}
	return answer == pattern.Yes
}

func (a *asker) matches(p *route.Pattern, f *form) bool {
	return a.settle(p.Match(f.family.clean), p, f)
}

// settle asks Caddy's matcher where the automaton of p has not known the answer.
func (a *asker) settle(answer pattern.Answer, p *route.Pattern, f *form) bool {
	if answer != pattern.Maybe {
		return answer == pattern.Yes
	}
	matches, _ := p.Matcher.MatchWithError(a.requestFor(f))
	return matches
}
