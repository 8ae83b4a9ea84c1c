package guard

import (
	"net/http"
	"slices"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/paste"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// isAtRisk reports whether a step of the given risk could take text from the path of r for syntax.
func isAtRisk(r *http.Request, risk paste.Risk) bool {
	if risk != paste.IfOdd {
		return risk == paste.Always
	}
	_, _, original := target.Original(r)
	return paste.IsOdd(r.URL.Path) || original.Path != r.URL.Path && paste.IsOdd(original.Path)
}

// findReparsed returns the first of the steps ahead that would do so, or nil.
func (q *record) findReparsed(r *http.Request, ahead []*route.Step) *outcome.Conflict {
	history := route.History{Request: r, Routes: q.way.Routes, Steps: q.way.AppendStepsBefore(nil, q.place)}
	pastes := func(s *route.Step) bool { return s.Pastes != paste.Never || s.Kind == route.ServesFiles }
	var c *requestCopy
	for i, s := range ahead {
		if pastes(s) {
			if result, isMisread := history.Pasted(s); isMisread {
				return &outcome.Conflict{Matcher: s.PastesInto(), Step: s, Names: reading.Reparsed, Other: result}
			}
		}
		if !slices.ContainsFunc(ahead[i+1:], pastes) {
			break
		}
		if c == nil {
			c = q.snapshot(r).copy()
			history.Request = c.request
		}
		c.apply(s)
		history.Steps = append(history.Steps, s)
	}
	return nil
}

// refusalOfReparsed also covers a rewrite that ran before the directive.
func (q *record) refusalOfReparsed(w *watch) *outcome.Verdict {
	if q.reparsed == nil || w.view.habits.Lacks.Has(reading.Reparsed) {
		return nil
	}
	return new(outcome.By(normalize.RuleReparsed, outcome.Refused, q.reparsed))
}
