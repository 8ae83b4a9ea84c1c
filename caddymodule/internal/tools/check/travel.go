package check

import (
	"cmp"
	"fmt"
	"net/http/httptest"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
)

// A traveler makes one journey.
type traveler struct {
	journey
	question
	site *site
	walk route.Walk
	// prefix is nil outside a search. In one, it is how all the paths start that the search is about.
	prefix *string
	// candidates are the routes of list, a long one, that the path may match.
	list       *route.List
	candidates []int
	// walked are the named routes that were entered since the request last changed.
	walked []*route.Route
	// lastRegexp is the latest to match.
	lastRegexp string
}

func (s *site) follow(q request) journey {
	return s.travel(q, question{}, nil)
}

func (s *site) followWith(q request, d detour) journey {
	return s.travel(q, question{detour: d}, nil)
}

func (s *site) travel(q request, asked question, prefix *string) journey {
	t := &traveler{journey: journey{request: q, state: s.server.Prepare(s.forServer(q))}, question: asked, site: s, prefix: prefix}
	if t.state == nil {
		return t.journey
	}
	t.path = target.Path(t.state.URL)
	t.walk = route.Walk{Enters: t.enters, Passes: t.passes, Skips: t.skip}
	t.walk.Along(s.routes)
	if next := s.forMissingFiles[t.end]; next != nil && !q.disk().has(reading.Decode(t.path)) {
		t.end, t.path, t.view = next, q.path(), view{}
	}
	return t.journey
}

func (t *traveler) enters(r *route.Route) bool {
	isSkipped := t.skips != nil && t.skips(r)
	if isSkipped || t.isRepeat(r) {
		return false
	}
	before, doubt := len(t.conditions), t.doubt
	matches := t.askAny(r, t.site.about[r].sets) || len(r.Sets) == 0
	picksSite := r.IsTopLevel() && t.site.about[r].isForHost
	hasEffect := matches && !r.IsCosmetic()
	if isTurn := hasEffect || t.minds(r); !isTurn || picksSite {
		t.conditions, t.doubt = t.conditions[:before], doubt
	}
	if matches && survey.IsConditional(r) {
		t.entered = append(t.entered, r)
	}
	if !matches && t.isDirect && slices.Contains(t.goal.Routes, r) {
		t.walk.Stop()
	}
	return matches
}

// minds reports whether a search must know why a request skips a route. One that could only have turned it away opens no other way.
func (t *traveler) minds(r *route.Route) bool {
	switch {
	case t.prefix == nil:
		return false
	case t.isDirect:
		return !t.skips(r)
	}
	shutsOutOthers := r.Source.Group != "" && r.Does.Has(route.Onward)
	leadsElsewhere := r.Does.Has(route.Serving) || shutsOutOthers || t.site.changesRequest(r)
	if !leadsElsewhere {
		return false
	}
	about := t.site.about[r]
	isForOtherHost := about.isForHost && t.request.Host != ""
	return !isForOtherHost && (t.view != view{} || overlap(about.prefix, *t.prefix))
}

// isRepeat is for a second walk through a named route. That would go as the first did, and their number can double at each level.
func (t *traveler) isRepeat(r *route.Route) bool {
	if r.IsTopLevel() || r.List.Callers[0].Invokes == "" {
		return false
	}
	isRepeat := slices.Contains(t.walked, r)
	t.walked = appendNew(t.walked, r)
	return isRepeat
}

// skip passes over the routes of a long list that the path cannot match, unless a search minds them.
func (t *traveler) skip(routes []*route.Route) []*route.Route {
	if len(routes) < survey.MinIndexed {
		return routes
	}
	if list := routes[0].List; list != t.list {
		t.list, t.candidates = list, t.site.server.IndexOf(list).Candidates(strings.ToLower(t.state.URL.Path+" "+t.state.Host))
	}
	next := len(routes) - 1
	if i, _ := slices.BinarySearch(t.candidates, routes[0].Index); i < len(t.candidates) {
		next, _ = slices.BinarySearchFunc(routes[:next], t.candidates[i], func(r *route.Route, index int) int { return r.Index - index })
	}
	if t.prefix != nil {
		if minded := slices.IndexFunc(routes[:next], t.minds); minded >= 0 {
			next = minded
		}
	}
	return routes[next:]
}

func (t *traveler) askAny(r *route.Route, sets survey.Sets) bool {
	return slices.ContainsFunc(sets, func(set []*survey.Matcher) bool {
		return !slices.ContainsFunc(set, func(m *survey.Matcher) bool { return !t.ask(r, m) })
	})
}

// ask puts the request to one of Caddy's matchers, and notes the answer.
func (t *traveler) ask(r *route.Route, m *survey.Matcher) bool {
	c := condition{matcher: m, route: r}
	switch m.Subject {
	case survey.Negation:
		return !t.askAny(r, m.Not)
	case survey.Path:
		c.clue, c.view = m.ClueFor(t.state), t.view
		c.matches = c.clue != nil
		if c.matches && c.clue.Syntax == route.Regexp && c.clue.Matcher != nil {
			t.lastRegexp = c.clue.Text
		}
		t.doubt = cmp.Or(t.doubt, t.guess)
	default:
		t.askHints(r, m.Hints)
		var err error
		if c.matches, err = m.Real.MatchWithError(t.state); err != nil {
			t.walk.Stop()
		}
	}
	if t.prefix != nil {
		t.conditions = append(t.conditions, c)
	}
	if m.IsOpaque {
		t.doubt = "which requests pass the `" + m.Name() + "` on its way cannot be worked out"
	}
	return c.matches
}

func (t *traveler) askHints(r *route.Route, hints []*survey.Matcher) {
	if t.prefix == nil {
		return
	}
	for _, hint := range hints {
		t.ask(r, hint)
	}
}

func (t *traveler) passes(st *route.Step) bool {
	t.met = append(t.met, st)
	switch {
	case t.goal != nil && t.meets(*t.goal):
		return false
	case t.ignores != nil && t.ignores(st):
		return true
	case st.Kind == route.Authenticates:
		t.logins = appendNew(t.logins, st)
	case st.Kind == route.Sets:
		_ = st.Handler.ServeHTTP(httptest.NewRecorder(), t.state, route.GoNoFurther) // it only changes the request
		if (t.walked != nil || t.list != nil) && !slices.Contains(t.met[:len(t.met)-1], st) {
			t.walked, t.list = nil, nil
		}
	case st.Rewrite != nil:
		t.rewrite(st)
	}
	if st.Ends() || t.site.serving[st] {
		t.end = st
	}
	return !st.Ends()
}

func (t *traveler) rewrite(st *route.Step) {
	t.askHints(st.Route, t.site.hints[st])
	before := t.state.URL.Path
	st.Rewrite.Rewrite(t.state, target.Replacer(t.state))
	t.walked, t.list = nil, nil
	if !t.view.follow(st, reading.Decode(t.request.path()), before, t.state.URL.Path, t.lastRegexp) {
		t.guess = fmt.Sprintf("what the rewrite at %s makes of each path cannot be worked out", t.site.first[st].at.Place)
	}
	if now := target.Path(t.state.URL); now != t.path {
		t.path = now
		t.rewrites = append(t.rewrites, st)
	}
}
