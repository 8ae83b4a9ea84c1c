package guard

import (
	"net/http"
	"net/url"
	"slices"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// follow notices that a rewrite has changed the URL since the last slot.
func (q *Request) follow(r *http.Request, ahead route.Reach) error {
	for i := range q.watches {
		if w := &q.watches[i]; !w.view.shows(r.URL) {
			w.view = w.lens.view(r.URL)
			if err := q.conclude(r, w, q.judgeRewritten(r, w, &w.view, ahead)); err != nil {
				return err
			}
		}
	}
	return nil
}

// foresee judges the rewrites among steps that no slot will see in time, by applying them to a copy.
func (q *Request) foresee(r *http.Request, rt *route.Route, steps []*route.Step) error {
	if len(q.stepsAfter) == 0 && !rt.HidesRewrite(steps) {
		return nil
	}
	steps = append(slices.Clip(steps), q.stepsAfter...)
	for i := range q.watches {
		if err := q.conclude(r, &q.watches[i], q.tryRewrites(r, &q.watches[i], steps, rt.Entering)); err != nil {
			return err
		}
	}
	return nil
}

func (q *Request) tryRewrites(r *http.Request, w *watch, steps []*route.Step, ahead route.Reach) *outcome.Verdict {
	now := takeSnapshot(r, slices.ContainsFunc(steps, func(s *route.Step) bool { return s.Kind == route.Sets }))
	defer now.restore(r)
	trial := trialOf(r)
	for _, s := range steps {
		if apply(s, trial) {
			v := w.lens.view(trial.URL)
			if verdict := q.judgeRewritten(trial, w, &v, ahead); verdict != nil {
				return verdict
			}
		}
		if s.Ends() || s.Kind == route.Normalizes { // which foresees the rest itself
			break
		}
	}
	return nil
}

func (q *Request) judgeRewritten(r *http.Request, w *watch, v *view, ahead route.Reach) *outcome.Verdict {
	if ahead.Has(route.BackEnd) {
		baseline := v.baseline()
		path := target.Path(&baseline)
		if reading.Climbs(reading.ForMatchers(path, 0).Path) {
			return madeDotSegment(path)
		}
		for _, d := range w.directives {
			if _, err := d.dotFinder.Normalize(path); err != nil {
				verdict := outcome.Refusal(nil, "", err)
				verdict.Conflict = &outcome.Conflict{Other: path}
				return &verdict
			}
		}
	}
	return q.judgePatterns(r, w, v)
}

func madeDotSegment(path string) *outcome.Verdict {
	return new(outcome.By(normalize.RuleHiddenDotSegment, outcome.Refused, &outcome.Conflict{Other: path}))
}

// judgeEarlierRewrite is for a rewrite that ran before the directive.
func judgeEarlierRewrite(a *Arrival) *outcome.Verdict {
	pathOf := func(spelled string) string {
		var u url.URL
		target.Set(&u, spelled)
		return u.Path
	}
	sent, rewritten := pathOf(a.Before.Original), pathOf(a.Before.Current)
	// Resolving it would climb out of wherever the rewrite has put the path.
	if rewritten != sent && reading.Climbs(rewritten) {
		return madeDotSegment(a.Before.Current)
	}
	if !reading.Climbs(sent) {
		return nil
	}
	// The rules behind it see the dots resolved as Caddy does, and FastCGI gets them resolved as we do.
	ours, _ := a.Canonical.Normalize(a.Before.Original)
	if cleaned(sent) == cleaned(pathOf(ours.Target)) {
		return nil
	}
	conflict := &outcome.Conflict{Matcher: "rewrite", Names: reading.Canonical, Matching: cleaned(sent), Other: ours.Target}
	return new(outcome.By(normalize.RuleAmbiguousRoute, outcome.Refused, conflict))
}
