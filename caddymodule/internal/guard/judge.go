package guard

import (
	"net/http"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/target"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// A question is a route that Caddy has asked about a request, and its answer.
type question struct {
	request *http.Request
	route   *route.Route
	enters  bool
	view    *view
	// moment is the request as it was then, or nil if that is now.
	moment *snapshot
}

// judge refuses r, widens it, or lets it go on.
func (q *Request) judge(r *http.Request, w *watch, asked *question) error {
	if w.hasFound {
		return nil
	}
	var verdict *outcome.Verdict
	var hits []hit
	asked.moment.during(asked.request, func() { verdict, hits = q.examine(asked) })
	if err := q.conclude(r, w, verdict); err != nil || len(hits) == 0 {
		return err
	}
	if !w.directives[0].Recorder.OnlyReports {
		q.passed = append(q.passed, hits...)
		asked.moment.during(asked.request, func() { q.denial = q.runChecks(asked.request, hits) })
	}
	if q.denial != nil {
		return errStopped
	}
	return nil
}

// examine changes nothing. With a verdict to widen, it returns the aliases whose checks are due.
func (q *Request) examine(asked *question) (*outcome.Verdict, []hit) {
	rt := asked.route
	if rt.Reads.Has(route.Original) && !isHarmless(rt, asked.enters, dissent{}) {
		_, _, original := target.Original(asked.request)
		v := asked.view.view(original)
		if conflict := q.askerFor(asked.request, rt, &v, original).findDissent(asked.enters, true); conflict != nil {
			return ambiguous(conflict), nil
		}
	}

	a := q.askerFor(asked.request, rt, asked.view, asked.request.URL)
	enters := asked.enters
	if asked.view.pretends {
		enters = a.baselineMatches()
	}
	if !isHarmless(rt, enters, dissent{}) {
		if conflict := a.findDissent(enters, true); conflict != nil {
			return ambiguous(conflict), nil
		}
	}
	if enters || !rt.CoversAliases && (asked.view.reshaped == nil || !rt.Does.Has(route.Check)) {
		return nil, nil
	}
	hits := a.findHits()
	switch {
	case a.isExhausted:
		return ambiguous(a.tooMany()), nil
	case len(hits) == 0:
		return nil, nil
	}
	conflict := &outcome.Conflict{Matcher: rt.Name, Names: hits[0].names, Matching: target.Path(&hits[0].url), Other: target.Path(&a.baseline)}
	if hits[0].needsReading {
		return ambiguous(conflict), nil
	}
	return new(outcome.By(normalize.RuleAlias, outcome.Widened, conflict)), hits
}

func ambiguous(conflict *outcome.Conflict) *outcome.Verdict {
	return new(outcome.By(normalize.RuleAmbiguousRoute, outcome.Refused, conflict))
}

// judgePatterns is for `guard <patterns>`. Nothing is known of what enforces them, so any dissent counts.
func (q *Request) judgePatterns(r *http.Request, w *watch, v *view) *outcome.Verdict {
	for _, d := range w.directives {
		for _, pattern := range d.patterns {
			if !v.hasOtherWords && !pattern.MayMatch(v.lowerPath()) {
				continue
			}
			a := q.askerFor(r, pattern, v, r.URL)
			if conflict := a.findDissent(a.baselineMatches(), false); conflict != nil {
				return ambiguous(conflict)
			}
		}
	}
	return nil
}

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
	chosen, spellsReadings := a.chosenReadings()
	for v := range a.readings {
		if chosen != 0 && chosen.Has(v.names|reading.Signs(v.text)) {
			continue
		}
		agrees := a.agrees(v, enters)
		if agrees && !enters && spellsReadings {
			// Such a pattern needs the real %2F or //, not its stand-in.
			natural := v
			natural.path, natural.rawPath = reading.Decode(v.text), v.text
			agrees = a.agrees(natural, enters)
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
func (a *asker) chosenReadings() (chosen reading.Names, spellsReadings bool) {
	for _, p := range a.route.Patterns {
		if p.Spells != 0 {
			if spellsReadings = true; a.matches(p.Matcher, a.asBaseline()) {
				chosen |= p.Spells
			}
		}
	}
	return chosen, spellsReadings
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
			if !rt.MayMatch(v.lowerPath) || len(rt.Matchers) > 0 && !a.put(v) {
				return false
			}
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
