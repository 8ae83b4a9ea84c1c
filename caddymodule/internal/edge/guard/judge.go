package guard

import (
	"net/http"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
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
	// entered is set if Caddy has not asked, since the request has entered this other route of the group.
	entered *route.Route
}

// judge refuses r, widens it, or lets it go on.
func (q *Request) judge(r *http.Request, w *watch, asked *question) error {
	if err := q.judgeRoute(r, w, asked); err != nil || !asked.enters {
		return err
	}
	// A later `handle` may protect an alias, and Caddy will not ask it.
	for rival := range asked.route.Rivals {
		if !asked.view.mayMatch(rival) {
			continue
		}
		if err := q.judgeRoute(r, w, &question{request: asked.request, route: rival, view: asked.view, moment: asked.moment, entered: asked.route}); err != nil {
			return err
		}
	}
	return nil
}

func (q *Request) judgeRoute(r *http.Request, w *watch, asked *question) error {
	if w.hasRefused {
		return nil
	}
	var verdict *outcome.Verdict
	var hits []hit
	asked.moment.during(asked.request, func() { verdict, hits = q.examine(asked) })
	if err := q.conclude(r, w, verdict); err != nil || len(hits) == 0 {
		return err
	}
	// With no verdict there is no check to run, only headers or vars to note.
	if verdict == nil || !w.directives[0].Recorder.OnlyReports {
		q.passed = append(q.passed, hits...)
		asked.moment.during(asked.request, func() { q.denial = q.runChecks(asked.request, hits) })
	}
	if q.denial != nil {
		return errStopped
	}
	return nil
}

// examine changes nothing. It returns a verdict, if any, and the aliases to take through the route.
func (q *Request) examine(asked *question) (*outcome.Verdict, []hit) {
	rt := asked.route
	if rt.Reads.Has(route.Original) && asked.entered == nil && !isHarmless(rt, asked.enters, dissent{}) {
		_, _, original := target.Original(asked.request)
		v := asked.view.view(original)
		if conflict := q.askerFor(asked.request, rt, &v, original).findDissent(asked.enters, true); conflict != nil {
			return ambiguous(conflict), nil
		}
	}

	a := q.askerFor(asked.request, rt, asked.view, asked.request.URL)
	enters := asked.enters
	if asked.view.pretends || asked.entered != nil {
		enters = a.baselineMatches()
	}
	if asked.entered == nil && !isHarmless(rt, enters, dissent{}) {
		if conflict := a.findDissent(enters, true); conflict != nil {
			return ambiguous(conflict), nil
		}
	}
	lacked := asked.aliasesLacked()
	if enters || lacked&reading.Aliased == reading.Aliased && (asked.view.reshaped == nil || !rt.Does.Has(route.Check)) {
		return nil, nil
	}
	var hits []hit
	q.shadow.during(asked.request, func(shadowed *http.Request) {
		a.real, a.asked = shadowed, nil
		hits = a.findHits(lacked, asked.entered)
	})
	switch {
	case a.isExhausted:
		return ambiguous(a.tooMany()), nil
	case len(hits) == 0:
		return nil, nil
	case !rt.Does.Has(route.Check):
		return nil, hits[:1]
	}
	conflict := &outcome.Conflict{Matcher: rt.Name, Names: hits[0].names, Matching: target.Path(&hits[0].url), Other: target.Path(&a.baseline)}
	if hits[0].needsReading {
		return ambiguous(conflict), nil
	}
	return new(outcome.By(normalize.RuleAlias, outcome.Widened, conflict)), hits
}

// aliasesLacked returns the aliases that do not count at the route.
func (asked *question) aliasesLacked() reading.Names {
	rt, lacked := asked.route, asked.view.literal
	ahead := rt.Skipping
	switch {
	case asked.entered != nil:
		ahead = asked.entered.Entering
	case rt.CoversAliases, rt.PreparesChecks():
	case rt.Does.Has(route.Check):
		lacked = reading.Aliased
	default:
		return reading.Aliased
	}
	if !ahead.Has(route.Router) {
		lacked |= reading.FormatSuffix
	}
	return lacked &^ asked.view.reshapedBy
}

func ambiguous(conflict *outcome.Conflict) *outcome.Verdict {
	return new(outcome.By(normalize.RuleAmbiguousRoute, outcome.Refused, conflict))
}

// judgePatterns is for `guard <patterns>`. Nothing is known of what enforces them, so any dissent counts.
func (q *Request) judgePatterns(r *http.Request, w *watch, v *view) *outcome.Verdict {
	for _, d := range w.directives {
		for _, pattern := range d.patterns {
			if !v.mayMatch(pattern) {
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
