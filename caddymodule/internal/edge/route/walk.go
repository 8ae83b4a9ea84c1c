package route

import (
	"net/http"
	"slices"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
)

// maxDepth ends a walk through named routes that invoke each other in a circle.
const maxDepth = 100

// A Walk follows one request through the table, as Caddy would, and runs nothing itself.
// Its methods report whether the request comes out at the far end.
type Walk struct {
	// Enters reports whether the request matches a route.
	Enters func(*Route) bool
	// Passes is called for each step that does not nest, and reports whether to go on.
	Passes func(*Step) bool
	// Skips, if set, returns what is left of some routes without the first ones that Enters need not be asked about.
	Skips func([]*Route) []*Route
	// Way is how the request has come to where the walk starts. The walk adds the calls that it makes.
	Way Way

	claimed   []string
	depth     int
	isStopped bool
}

// Stop ends the walk from inside Enters.
func (w *Walk) Stop() {
	w.isStopped = true
}

// Along walks top-level routes, such as those of one site.
func (w *Walk) Along(routes []*Route) bool {
	return w.routes(routes)
}

// From walks on from a place, out of the routes around it, to the end of the request.
func (w *Walk) From(p Place) bool {
	for _, entered := range w.Way.Routes {
		if !w.Way.isAhead(entered, p) {
			w.claim(entered)
		}
	}
	for range maxDepth {
		if !w.restOfList(p) {
			return false
		}
		caller := w.Way.callerOf(p.route.List)
		// The routes of intercept run once the request has come back.
		if caller == nil || caller.Kind == Intercepts {
			return true
		}
		p = Behind(caller)
	}
	return false
}

func (w *Walk) restOfList(p Place) bool {
	r := p.route
	later := r.List.Routes[r.Index+1:]
	switch {
	case p.isSkipped:
		return w.routes(later)
	case p.isInside:
		return w.inside(r, p.step) && w.routes(later)
	}
	return w.routes(r.List.Routes[r.Index:])
}

func (w *Walk) routes(routes []*Route) bool {
	for routes = w.skip(routes); len(routes) > 0; routes = w.skip(routes[1:]) {
		r := routes[0]
		if w.isClaimed(r) {
			continue
		}
		enters := w.Enters(r)
		if w.isStopped {
			return false
		}
		if enters && !w.inside(r, 0) {
			return false
		}
	}
	return true
}

func (w *Walk) skip(routes []*Route) []*Route {
	if w.Skips == nil {
		return routes
	}
	return w.Skips(routes)
}

func (w *Walk) inside(r *Route, firstStep int) bool {
	w.claim(r)
	for _, s := range r.Steps[firstStep:] {
		if !w.step(s) {
			return false
		}
	}
	return !r.terminal
}

func (w *Walk) step(s *Step) bool {
	if s.Inner == nil {
		return w.Passes(s)
	}
	if w.depth == maxDepth {
		return false
	}
	if len(s.Inner.Callers) > 1 {
		w.Way.call(s)
	}
	w.depth++
	comesOut := w.routes(s.Inner.Routes)
	w.depth--
	return comesOut
}

func (w *Walk) isClaimed(r *Route) bool {
	return r.group != "" && slices.Contains(w.claimed, r.group)
}

func (w *Walk) claim(r *Route) {
	if r.group != "" && !w.isClaimed(r) {
		w.claimed = append(w.claimed, r.group)
	}
}

// GoNoFurther is the next handler for steps that are run on their own.
var GoNoFurther = caddyhttp.HandlerFunc(func(http.ResponseWriter, *http.Request) error { return nil })
