package route

import (
	"slices"
)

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

// IsKnown is false for the zero Place.
func (p Place) IsKnown() bool {
	return p.route != nil
}

// OnlySkipsTo reports whether a request that has stood at p comes to next with no handler between.
func (p Place) OnlySkipsTo(next Place) bool {
	if !p.IsKnown() || !next.IsKnown() || p.isInside || next.isInside {
		return false
	}
	if p.route == next.route { // a named route may be invoked twice in a row
		return !p.isSkipped
	}
	return p.route.List == next.route.List && p.route.Index < next.route.Index
}

// A Way is how a request has come to a place. A copy keeps its value while the original grows.
type Way struct {
	// Routes are those that it has entered. They tell which `handle` groups are taken. They
	// may include top-level routes that are still ahead, and that every request enters.
	Routes []*Route
	// calls have the step that last invoked each named route, which is where that returns to.
	calls []*Step
}

// Has reports whether the request has entered r.
func (w *Way) Has(r *Route) bool {
	return slices.Contains(w.Routes, r)
}

func (w *Way) call(s *Step) {
	w.calls = slices.DeleteFunc(slices.Clone(w.calls), func(earlier *Step) bool { return earlier.Inner == s.Inner })
	w.calls = append(w.calls, s)
}

// callerOf returns the step through which the request has come into l, or nil at the top level.
func (w *Way) callerOf(l *List) *Step {
	for _, s := range w.calls {
		if s.Inner == l {
			return s
		}
	}
	if len(l.Callers) == 0 {
		return nil
	}
	return l.Callers[0]
}

// isAhead reports whether a request that stands at p has yet to come to a route of its way.
func (w *Way) isAhead(entered *Route, p Place) bool {
	if !p.IsKnown() || !entered.IsTopLevel() {
		return false
	}
	top := p.route
	for depth := 0; !top.IsTopLevel() && depth < maxDepth; depth++ {
		top = w.callerOf(top.List).Route
	}
	return entered.List == top.List && entered.Index > top.Index
}

// AppendStepsBefore appends the steps that have run for a request which stands at p.
func (w *Way) AppendStepsBefore(steps []*Step, p Place) []*Step {
	for _, entered := range w.Routes {
		if !w.isAhead(entered, p) {
			steps = append(steps, entered.Steps[:w.stepsRunOf(entered, p)]...)
		}
	}
	return steps
}

// stepsRunOf counts all steps of an entered route, unless p is inside it.
func (w *Way) stepsRunOf(entered *Route, p Place) int {
	for depth := 0; p.IsKnown() && depth < maxDepth; depth++ {
		if p.route == entered && p.isInside {
			return p.step
		}
		caller := w.callerOf(p.route.List)
		if caller == nil {
			break
		}
		p = Behind(caller)
	}
	return len(entered.Steps)
}
