package guard

import (
	"net/http"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/outcome"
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
	isReshaped := asked.view.reshaped != nil || asked.view.reshapedBy != 0
	if enters || !rt.CoversAliases && (!isReshaped || !rt.Does.Has(route.Check)) {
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
