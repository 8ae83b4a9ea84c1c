package check

import (
	"net/http/httptest"
	"slices"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
)

// A journey is the way of a request through the route table, as stock Caddy would take it.
type journey struct {
	entered []*route.Route
	met     []*route.Step
	// end is the step that answers or may, if any, and path is what it gets.
	end  *route.Step
	path string
}

// A detour is a change to the site, for asking what would happen without a part of it.
type detour struct {
	skips   func(*route.Route) bool
	ignores func(*route.Step) bool
}

func (s *site) follow(q request, d detour) (j journey) {
	r := s.prepare(q)
	walk := route.Walk{
		Enters: func(rt *route.Route) bool {
			if d.skips != nil && d.skips(rt) {
				return false
			}
			matches, _ := rt.Matchers.AnyMatchWithError(r)
			if matches {
				j.entered = append(j.entered, rt)
			}
			return matches
		},
		Passes: func(st *route.Step) bool {
			switch j.met = append(j.met, st); {
			case d.ignores != nil && d.ignores(st):
				return true
			case st.Kind == route.Sets || st.Kind == route.Rewrites:
				_ = st.Handler.ServeHTTP(httptest.NewRecorder(), r, route.GoNoFurther) // these only change r
			case st.Ends() || isServing(st):
				if st.Rewrite != nil {
					st.Rewrite.Rewrite(r, target.Replacer(r))
				}
				j.end, j.path = st, target.Path(r.URL)
			}
			return !st.Ends()
		},
	}
	walk.Along(s.routes)
	return j
}

func (j journey) meets(st step) bool {
	return slices.Contains(j.met, st.Step) && !slices.ContainsFunc(st.Routes, func(r *route.Route) bool { return !slices.Contains(j.entered, r) })
}

// isServing reports whether a step hands out what rules are there to protect.
func isServing(st *route.Step) bool {
	return st != nil && (st.IsBackEnd() || st.Kind == route.ServesFiles)
}
