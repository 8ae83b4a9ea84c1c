package route

import (
	"iter"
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
	// Way is the routes that the request has entered before the walk starts. They tell
	// which `handle` groups are taken, and where a named route returns to.
	Way []*Route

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

// A Place is where a request stands in the table: before a route is asked, or before a step runs.
type Place struct {
	route *Route
	// step counts the steps of the route that are behind the request, if isInside.
	step      int
	isInside  bool
	isSkipped bool
}

// Before is the place at which r is about to be asked.
func Before(r *Route) Place {
	return Place{route: r}
}

// Asked is the place of a request that has just entered r, or skipped it.
func Asked(r *Route, enters bool) Place {
	return Place{route: r, isInside: enters, isSkipped: !enters}
}

// At is the place at which s is about to run.
func At(s *Step) Place {
	return Place{route: s.Route, step: s.Index, isInside: true}
}

// Behind is the place of a request that s has handed on.
func Behind(s *Step) Place {
	return Place{route: s.Route, step: s.Index + 1, isInside: true}
}

// StepsBefore yields the steps that have run for a request which has come by way to a place.
func StepsBefore(p Place, way []*Route) iter.Seq[*Step] {
	return func(yield func(*Step) bool) {
		for _, entered := range way {
			for _, s := range entered.Steps[:p.stepsRunOf(entered, way)] {
				if !yield(s) {
					return
				}
			}
		}
	}
}

// stepsRunOf counts all steps of an entered route, unless p is inside it.
func (p Place) stepsRunOf(entered *Route, way []*Route) int {
	for depth := 0; p.route != nil && depth < maxDepth; depth++ {
		if p.route == entered && p.isInside {
			return p.step
		}
		caller := p.route.List.callerOn(way)
		if caller == nil {
			break
		}
		p = Behind(caller)
	}
	return len(entered.Steps)
}

// From walks on from a place, out of the routes around it, to the end of the request.
func (w *Walk) From(p Place) bool {
	for _, entered := range w.Way {
		w.claim(entered)
	}
	for range maxDepth {
		if !w.restOfList(p) {
			return false
		}
		caller := p.route.List.callerOn(w.Way)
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

// callerOn returns the step through which a request with the given way has come into l, or nil at the top level.
func (l *List) callerOn(way []*Route) *Step {
	if len(l.Callers) == 0 {
		return nil
	}
	if len(l.Callers) == 1 {
		return l.Callers[0]
	}
	for _, entered := range slices.Backward(way) {
		for _, s := range entered.Steps {
			if s.Inner == l {
				return s
			}
		}
	}
	return l.Callers[0]
}

func (w *Walk) routes(routes []*Route) bool {
	for _, r := range routes {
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

// AnyStep reports whether isWanted holds for one of steps, or for any step inside them, whatever the matchers say.
func AnyStep(steps []*Step, isWanted func(*Step) bool) bool {
	return anyStep(steps, isWanted, map[*List]bool{})
}

func anyStep(steps []*Step, isWanted func(*Step) bool, seen map[*List]bool) bool {
	inList := func(l *List) bool {
		if l == nil || seen[l] {
			return false
		}
		seen[l] = true
		return slices.ContainsFunc(l.Routes, func(r *Route) bool { return anyStep(r.Steps, isWanted, seen) })
	}
	return slices.ContainsFunc(steps, func(s *Step) bool {
		return isWanted(s) || inList(s.Inner) || slices.ContainsFunc(s.Branches, inList)
	})
}

// GoNoFurther is the next handler for steps that are run on their own.
var GoNoFurther = caddyhttp.HandlerFunc(func(http.ResponseWriter, *http.Request) error { return nil })
