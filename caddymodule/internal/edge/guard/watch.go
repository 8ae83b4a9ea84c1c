package guard

import (
	"net/http"
	"slices"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// A watch follows a request through the routes for the directives that it has met.
type watch struct {
	// directives only add to each other. The first records the verdicts.
	directives []*Directive
	lens       lens
	view       view
	// hasRefused ends a watch that only reports, whose request goes on.
	hasRefused bool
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
	return q.enter(r, d.step.Route, d.step.Rest())
}

func (q *Request) watchFor(d *Directive, a *Arrival) *watch {
	next := lens{literal: d.Literal, reshapedBy: reshapedBy(a.Rules), asSent: true}
	switch {
	case a.IsPreserved:
		next.canonical = a.Canonical
	case d.Recorder.OnlyReports && a.Rules != 0:
		next.canonical, next.asSent, next.pretends = a.Canonical, false, true
	}
	for i := range q.watches {
		if w := &q.watches[i]; w.directives[0].Recorder.OnlyReports == d.Recorder.OnlyReports {
			next.literal, next.reshapedBy = next.literal&w.lens.literal, next.reshapedBy|w.lens.reshapedBy
			if next.canonical == nil && !w.lens.pretends {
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
	if v == nil || w.hasRefused {
		return nil
	}
	w.hasRefused = v.Action == outcome.Refused
	return q.Record(r, w.directives[0], *v)
}
