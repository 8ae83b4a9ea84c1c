package check

import (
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
	// end is the step that answers, if any, and path is what that gets.
	end  *route.Step
	path string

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
	detour
	site *site
	walk route.Walk
	// lowerPath is the path as it is now, for ruling routes out.
	lowerPath string
	// candidates are the routes of list, a long one, that lowerPath may match and that lie ahead.
	list       *route.List
	candidates []int
	// walked are the named routes that were entered since the request last changed.
	walked []*route.Route
}

func (s *site) follow(q request) journey {
	return s.followWith(q, detour{})
}

func (s *site) followWith(q request, d detour) journey {
	t := &traveler{journey: journey{request: q, state: s.server.Prepare(s.forServer(q))}, detour: d, site: s}
	if t.state == nil {
		return t.journey
	}
	t.path = target.Path(t.state.URL)
	t.lowerPath = strings.ToLower(t.state.URL.Path)
	t.walk = route.Walk{Enters: t.enters, Passes: t.passes}
	t.walk.Along(s.routes)
	if next := s.forMissingFiles[t.end]; next != nil && !q.disk().has(reading.Decode(t.path)) {
		t.end, t.path = next, q.path()
	}
	return t.journey
}

// findMissingFileRoute notes the back end in the error routes, if any, that gets what the file server lacks.
func (s *site) findMissingFileRoute(files step) {
	if files.Step.Kind != route.ServesFiles || !files.Step.Ends() || !files.Step.Route.Entering.Has(route.BackEnd) {
		return
	}
	s.mayHandOnFiles = true
	for _, o := range s.openingsThrough(files, everyPath, map[request]bool{}) {
		if result := s.serve(o.request); result.End != nil && result.End.Kind == route.Proxies && result.Target == o.request.target {
			s.forMissingFiles[files.Step] = result.End
			s.serving[result.End] = true
			s.first[result.End] = files
			return
		}
	}
}

func (t *traveler) enters(r *route.Route) bool {
	if !t.mayMatch(r) {
		return false
	}
	if t.skips != nil && t.skips(r) {
		return false
	}
	// A second walk through a named route would go as the first did, and their number can double at each level.
	if !r.IsTopLevel() && r.List.Callers[0].Invokes != "" {
		if slices.Contains(t.walked, r) {
			return false
		}
		t.walked = append(t.walked, r)
	}
	matches, err := r.Matchers.AnyMatchWithError(t.state)
	if err != nil {
		t.walk.Stop()
	}
	if matches && survey.IsConditional(r) {
		t.entered = append(t.entered, r)
	}
	return matches
}

func (t *traveler) mayMatch(r *route.Route) bool {
	if r.Index == 0 && r.List == t.list { // a list in a named route, walked again
		t.list = nil
	}
	if r.List != t.list {
		index := t.site.server.IndexOf(r.List)
		if index == nil || r.Words == nil {
			return r.MayMatch(t.lowerPath)
		}
		t.list, t.candidates = r.List, index.Candidates(t.lowerPath)
	}
	for len(t.candidates) > 0 && t.candidates[0] < r.Index {
		t.candidates = t.candidates[1:]
	}
	return len(t.candidates) > 0 && t.candidates[0] == r.Index
}

func (t *traveler) passes(st *route.Step) bool {
	t.met = append(t.met, st)
	switch {
	case t.ignores != nil && t.ignores(st):
		return true
	case st.Kind == route.Authenticates:
		t.logins = appendNew(t.logins, st)
	case st.Kind == route.Sets || st.Kind == route.Rewrites:
		_ = st.Handler.ServeHTTP(httptest.NewRecorder(), t.state, route.GoNoFurther) // these only change the request
		t.notice(st)
	case st.Ends() || t.site.serving[st]:
		if st.Rewrite != nil {
			st.Rewrite.Rewrite(t.state, target.Replacer(t.state))
			t.notice(st)
		}
		t.end = st
	}
	return !st.Ends()
}

// notice takes note of what a step has done to the request.
func (t *traveler) notice(st *route.Step) {
	if st.Kind == route.Sets && slices.Contains(t.met[:len(t.met)-1], st) {
		return
	}
	t.walked = nil
	if now := target.Path(t.state.URL); now != t.path {
		t.path = now
		t.lowerPath = strings.ToLower(t.state.URL.Path)
		t.list = nil
		t.rewrites = append(t.rewrites, st)
	}
}

func (j journey) meets(st step) bool {
	isMissed := func(r *route.Route) bool { return survey.IsConditional(r) && !slices.Contains(j.entered, r) }
	return slices.Contains(j.met, st.Step) && !slices.ContainsFunc(st.Routes, isMissed)
}

// isServed reports whether the journey ends at a back end, or at a file that is not hidden.
func (s *site) isServed(j journey) bool {
	if !s.serving[j.end] {
		return false
	}
	return j.end.Kind != route.ServesFiles || !survey.Hides(j.end, j.file())
}

// keepsFile is false for a request that only lands on an index page, or on any other fixed one.
func (j journey) keepsFile() bool {
	sent := scriptOf(j.request.path())
	before, _ := changedPrefix(sent, scriptOf(j.path))
	return before != sent
}

// runsOwnScript reports whether PHP runs the script that the request names, and not a front controller.
func (j journey) runsOwnScript() bool {
	return j.end != nil && j.end.FastCGI && j.keepsFile()
}

// changedPrefix returns what is left of two paths without the segments that both end in.
func changedPrefix(from, to string) (before, after string) {
	for {
		i := strings.LastIndexByte(from, '/')
		if i < 0 || !strings.HasSuffix(to, from[i:]) {
			return from, to
		}
		from, to = from[:i], strings.TrimSuffix(to, from[i:])
	}
}
