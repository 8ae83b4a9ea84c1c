package guard

// A reading that gets the other answer from a route is refused, unless this file finds that harmless.

import (
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
)

// neverMatters reports whether a back end gets nothing new, whatever a reading does at rt.
func neverMatters(rt *route.Route, enters bool) bool {
	if enters {
		return !rt.Entering.Has(route.BackEnd) || rt.OnlyProtects()
	}
	return !rt.Skipping.Has(route.BackEnd) || rt.IsCosmetic() || rt.OnlyCaches() || rt.ServesFilesBySuffix()
}

// matters is for a reading that gets the other answer, at a route where that may matter.
func (a *asker) matters(f *form, enters bool, way route.Way) bool {
	switch {
	case !f.onlyKeepsData, !a.route.IsInTable(): // of what enforces one of `guard <patterns>`, nothing is known
		return true
	case a.route.OnlySetsLimits():
		return false
	}
	return !enters || !a.isServedAnyway(f, way)
}

// isServedAnyway reports whether a route behind this one serves f, with no check on the way.
// It works on a copy of a, which keeps the original off the heap.
func (a asker) isServedAnyway(f *form, way route.Way) (isServed bool) {
	hasChanged := false
	walk := route.Walk{
		Way: way,
		Enters: func(rt *route.Route) bool {
			if hasChanged && rt.MayProtect() { // we have not made the change, so cannot ask
				return true
			}
			enters, err := a.enters(rt, f)
			if err != nil {
				return rt.MayProtect()
			}
			return enters
		},
		Passes: func(s *route.Step) bool {
			isServed = s.Serves() && s.Kind != route.Unknown
			hasChanged = hasChanged || s.Kind == route.Sets || s.Kind == route.Rewrites
			mayStop := s.Ends() || s.IsCheck() || s.Kind == route.Unknown || s.Kind == route.Inspects
			return !isServed && !mayStop
		},
	}
	walk.From(route.Asked(a.route, false))
	return isServed && !a.isExhausted
}
