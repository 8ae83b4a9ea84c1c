package check

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
)

// A journey is the way of a request through the route table, as stock Caddy would take it.
type journey struct {
	request request
	entered []*route.Route
	met     []*route.Step
	// logins are the steps that it has passed with valid credentials, and rewrites those that changed its path.
	logins, rewrites []*route.Step
	// end is the step that answers, if any. path is what that gets, and view how that is made.
	end  *route.Step
	path string
	view view
	// guess names a rewrite that may do something else to other paths than view says.
	guess string

	// In a search, conditions are what has made it go this way. doubt says why they may not be all.
	conditions []condition
	doubt      string

	// state is the request as the steps have left it.
	state *http.Request
}

// A detour is a change to the site, for asking what would happen without a part of it.
type detour struct {
	skips   func(*route.Route) bool
	ignores func(*route.Step) bool
}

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

// findMissingFileRoute notes the back end in the error routes, if any, that gets what the file server lacks.
func (s *site) findMissingFileRoute(files step) {
	if files.Step.Kind != route.ServesFiles || !files.Step.Ends() || !files.Step.Route.Entering.Has(route.BackEnd) {
		return
	}
	s.mayHandOnFiles = true
	for _, j := range s.requestsFor(files) {
		if result := s.serve(j.request); result.End != nil && result.End.Kind == route.Proxies && result.Target == j.request.target {
			s.forMissingFiles[files.Step] = result.End
			s.serving[result.End] = true
			s.first[result.End] = files
			return
		}
	}
}

func (t *traveler) enters(r *route.Route) bool {
	if t.skips != nil && t.skips(r) || t.isRepeat(r) {
		return false
	}
	before, doubt := len(t.conditions), t.doubt
	matches := t.askAny(r, t.site.about[r].sets) || len(r.Sets) == 0
	picksSite := r.IsTopLevel() && t.site.about[r].isForHost
	if turns := matches && !r.IsCosmetic() || t.minds(r); !turns || picksSite {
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
		t.doubt = "the paths that pass a matcher on its way, `" + m.Name() + "`, cannot be worked out"
	}
	return c.matches
}

func (t *traveler) askHints(r *route.Route, hints []*survey.Matcher) {
	for i := 0; i < len(hints) && t.prefix != nil; i++ {
		t.ask(r, hints[i])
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
		if !slices.Contains(t.met[:len(t.met)-1], st) {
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

func (j journey) meets(st step) bool {
	isMissed := func(r *route.Route) bool { return survey.IsConditional(r) && !slices.Contains(j.entered, r) }
	return slices.Contains(j.met, st.Step) && !slices.ContainsFunc(st.Routes, isMissed)
}

// isServed reports whether the journey ends at a back end, or at a file that is not hidden.
func (s *site) isServed(j journey) bool {
	return s.serving[j.end] && (j.end.Kind != route.ServesFiles || !survey.Hides(j.end, j.file()))
}

// keepsFile is false for a request that only lands on an index page, or on any other fixed one.
func (j journey) keepsFile() bool {
	return !j.view.isFixed && j.view.tail == ""
}

// runsOwnScript reports whether PHP runs the script that the request names, and not a front controller.
func (j journey) runsOwnScript() bool {
	return j.end != nil && j.end.FastCGI && j.keepsFile()
}

// restsOnPlugin reports whether a plugin's matcher has had a say in the way that a search has found.
func (j journey) restsOnPlugin() bool {
	return slices.ContainsFunc(j.conditions, func(c condition) bool {
		return c.matcher.Subject == survey.Plugin && slices.Contains(j.entered, c.route)
	})
}
