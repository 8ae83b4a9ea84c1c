package guard

import (
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
)

// findDissent returns the first reading that gets the other answer, and is not harmless.
func (a *asker) findDissent(enters, mayBeHarmless bool) *outcome.Conflict {
	paths, queries := a.variants()
	if paths.tooMany || queries.tooMany || paths.tooDeep && (a.route.MayProtect() || !mayBeHarmless) {
		return a.tooMany()
	}
	if len(paths.all)+len(queries.all) == 0 {
		return nil
	}
	defer a.restore()
	chosen, spelled := a.chosenReadings(), a.route.Spells()
	for v := range a.readings {
		if chosen.Has(v.names) && !v.asWritten {
			continue
		}
		agrees := a.agrees(v.spelling(chosen), enters)
		if agrees && !enters && spelled != chosen { // the reading may match such a pattern, where the request does not
			agrees = a.agrees(v.spelling(spelled), enters)
		}
		if a.isExhausted {
			return a.tooMany()
		}
		if agrees || mayBeHarmless && isHarmless(a.route, enters, dissent{v.onlyKeepsData, enters && v.onlyKeepsData && a.isServedAnyway(v)}) {
			continue
		}
		conflict := &outcome.Conflict{Matcher: a.route.Name, Names: v.names, AsWritten: v.asWritten, Matching: a.show(v), Other: a.show(a.asBaseline())}
		if enters {
			conflict.Matching, conflict.Other = conflict.Other, conflict.Matching
		}
		return conflict
	}
	return nil
}

// chosenReadings returns those that the author of a pattern has settled, by
// spelling their sign in a pattern that the real request matches.
func (a *asker) chosenReadings() (chosen reading.Names) {
	for _, p := range a.route.Patterns {
		if p.Spells != 0 && a.matches(p.Matcher, a.asBaseline()) {
			chosen |= p.Spells
		}
	}
	return chosen
}

// isServedAnyway reports whether a later route serves v, with no check on the way.
// It works on a copy of a, which keeps the original off the heap.
func (a asker) isServedAnyway(v candidate) (served bool) {
	trial := trialOf(a.real)
	hasChanged := false
	walk := route.Walk{
		Enters: func(rt *route.Route) bool {
			if hasChanged && rt.MayProtect() { // we have not made the change, so cannot ask
				return true
			}
			if !rt.MayMatch(v.lowerPath) || len(rt.Matchers) > 0 && !a.pay(v) {
				return false
			}
			a.put(v)
			matches, err := rt.Matchers.AnyMatchWithError(trial)
			return matches || err != nil && rt.MayProtect()
		},
		Passes: func(s *route.Step) bool {
			served = s.Kind == route.Proxies || s.Kind == route.ServesFiles || s.Kind == route.Answers
			hasChanged = hasChanged || s.Kind == route.Sets || s.Kind == route.Rewrites
			return !served && !s.Ends() && !s.IsCheck() && s.Kind != route.Unknown
		},
	}
	walk.Past(a.route)
	return served && !a.isExhausted
}
