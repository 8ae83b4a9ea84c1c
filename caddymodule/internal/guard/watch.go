package guard

import (
	"net/http"
	"net/url"
	"slices"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/target"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// A watch follows a request through the routes for the directives that it has met.
type watch struct {
	// directives only add to each other. The first records the verdicts.
	directives []*Directive
	lens       lens
	view       view
	hasFound   bool // a refusal that is only reported, after which nothing more is
}

// An Arrival is what a directive has made of a request.
type Arrival struct {
	Before, After target.Pair
	// Rules changed Before into After. In mode report, they only would have.
	Rules normalize.Rules
	// IsPreserved means that the request goes on as sent, although it may not be canonical.
	IsPreserved bool
	// Canonical applies the policy without trailing_slash and letter_case, which
	// give another path, not another spelling. Full applies all of it.
	Canonical, Full *normalize.Normalizer
}

// A note is a route that Caddy asked before a directive ran.
type note struct {
	request *http.Request
	route   *route.Route
	enters  bool
	moment  snapshot
}

// Watch makes the guard judge r for d from here on, and judges the way here.
func (q *Request) Watch(r *http.Request, d *Directive, a *Arrival) error {
	ahead := route.BackEnd
	if d.step != nil {
		ahead = d.step.Route.Entering
	}
	if !d.Off {
		w := q.watchFor(d, a)
		for i := range q.notes {
			if err := q.judgeNote(r, w, &q.notes[i], a); err != nil {
				return err
			}
		}
		if a.Before.Current != a.Before.Original && ahead.Has(route.BackEnd) {
			if err := q.conclude(r, w, judgeEarlierRewrite(a)); err != nil {
				return err
			}
		}
		w.view = w.lens.view(r.URL)
		w.view.addReshaped(a.Canonical, a.Before.Current, a.Rules)
		if err := q.conclude(r, w, q.judgePatterns(r, w, &w.view)); err != nil {
			return err
		}
	}
	if err := q.follow(r, ahead); err != nil || d.step == nil {
		return err
	}
	return q.foresee(r, d.step.Route, d.step.Rest())
}

func (q *Request) watchFor(d *Directive, a *Arrival) *watch {
	next := lens{literal: d.Literal &^ reshapedBy(a.Rules), asSent: true}
	switch {
	case a.IsPreserved:
		next.canonical = a.Canonical
	case d.Recorder.OnlyReports && a.Rules != 0:
		next.canonical, next.asSent, next.pretends = a.Canonical, false, true
	}
	for i := range q.watches {
		if w := &q.watches[i]; w.directives[0].Recorder.OnlyReports == d.Recorder.OnlyReports {
			if next.literal &= w.lens.literal; next.canonical == nil && !w.lens.pretends {
				next.canonical = w.lens.canonical
			}
			w.directives, w.lens = append(slices.Clip(w.directives), d), next
			return w
		}
	}
	q.watches = append(q.watches, watch{directives: d.alone, lens: next})
	return &q.watches[len(q.watches)-1]
}

// judgeNote asks again, with the request as it was then, and with the canonical form as one more reading.
func (q *Request) judgeNote(r *http.Request, w *watch, n *note, a *Arrival) error {
	v := lens{literal: w.lens.literal, canonical: a.Canonical, asSent: a.IsPreserved}.view(&n.moment.url)
	if a.Full != a.Canonical {
		result, _ := a.Full.Normalize(target.Path(&n.moment.url))
		v.addReshaped(nil, result.Target, result.Rules)
	}
	return q.judge(r, w, &question{request: n.request, route: n.route, enters: n.enters, view: &v, moment: &n.moment})
}

// conclude records what a watch has found, if anything.
func (q *Request) conclude(r *http.Request, w *watch, v *outcome.Verdict) error {
	if v == nil || w.hasFound {
		return nil
	}
	w.hasFound = v.Action == outcome.Refused
	return q.Record(r, w.directives[0], *v)
}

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
		if reading.Climbs(reading.ForMatchers(path).Path) {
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
	sent := pathOf(a.Before.Original)
	if !reading.Climbs(sent) {
		if reading.Climbs(pathOf(a.Before.Current)) {
			return madeDotSegment(a.Before.Current)
		}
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
