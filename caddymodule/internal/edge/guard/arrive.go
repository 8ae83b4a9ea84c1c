package guard

import (
	"net/http"
	"slices"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
)

// A watch follows a request through the routes for the directives that it has met.
type watch struct {
	// directives only add to each other. The first records the verdicts.
	directives []*Directive
	// view is that of the request's URL since the last rewrite.
	view  view
	twins []*twin
	// lostHeaders are those that the twins which have passed would have had replaced.
	lostHeaders []string
	// hasEnded is for a watch that only reports, whose request goes on where it would have been stopped.
	hasEnded bool
}

func (w *watch) onlyReports() bool {
	return w.directives[0].Recorder.OnlyReports
}

// arrive carries out the decision of d, and judges the way here.
func (q *record) arrive(r *http.Request, d *Directive, decision *Decision) error {
	if q.hasPanicked {
		return q.stopIfEnforced()
	}
	if verdict := &decision.Verdict; verdict.Action != outcome.Unchanged {
		if err := q.note(r, d, *verdict); err != nil || verdict.Action == outcome.Refused {
			return err // nil in mode report, which has nothing more to find
		}
		if !d.Recorder.OnlyReports {
			q.replace(r, decision.After)
		}
	}
	if !d.Off {
		if err := q.watch(r, d, decision); err != nil {
			return err
		}
	}
	switch {
	case decision.SendsBack == outcome.Refused:
		return q.note(r, d, outcome.By(decision.ClientRules.First(), outcome.Refused, nil))
	case decision.SendsBack == outcome.Redirected:
		return q.note(r, d, outcome.Verdict{Action: outcome.Redirected})
	case d.step == nil:
		return nil
	}
	return q.approach(r, route.Behind(d.step)) // no slot may stand between d and a back end
}

// watch makes the guard judge r for d from here on.
func (q *record) watch(r *http.Request, d *Directive, a *Decision) error {
	w := q.watchFor(d, a)
	for i := range q.earlier {
		at := &q.earlier[i]
		if err := q.judge(r, w, earlierView(at, w.view.outlook, a), at); err != nil {
			return err
		}
	}
	if a.Before.Current != a.Before.Original && d.ahead().Has(route.BackEnd|route.Files) {
		if err := q.refuse(r, w, judgeEarlierRewrite(a, d.ahead())); err != nil {
			return err
		}
	}
	w.view = w.view.of(r.URL)
	w.view.addFormerPath(a.Canonical, a.Before.Current, a.Verdict.Rules)
	if d.step == nil { // the next slot has a place in the table
		w.view.isStale = true
		return q.refuse(r, w, q.compareAtPatterns(r, w, &w.view))
	}
	return q.judgePatterns(r, w, route.Behind(d.step))
}

// watchFor returns one whose view has the outlook of d, and of the directives before it.
func (q *record) watchFor(d *Directive, a *Decision) *watch {
	next := outlook{habits: d.Habits, reshapedBy: reshapedBy(a.Verdict.Rules), asSent: true, hasSpelledEscapes: q.server.table.HasSpelledEscapes}
	switch {
	case a.Keeps == KeepsAll:
		next.canonical = a.Canonical
	case d.Recorder.OnlyReports && a.Verdict.Rules != 0:
		next.canonical = a.Canonical
		next.asSent = false
		next.pretends = true
	}
	for i := range q.watches {
		w := &q.watches[i]
		if w.onlyReports() == d.Recorder.OnlyReports {
			w.directives = append(slices.Clip(w.directives), d)
			w.view.outlook = next.after(w.view.outlook)
			return w
		}
	}
	q.watches = append(q.watches, watch{directives: d.alone, view: view{outlook: next}})
	return &q.watches[len(q.watches)-1]
}

// earlierView is of the URL that a route before the directive saw, with the canonical form as one more reading.
func earlierView(at *visit, later outlook, a *Decision) *view {
	then := at.then.request.URL
	v := outlook{habits: later.habits, hasSpelledEscapes: later.hasSpelledEscapes}.of(then)
	if a.Keeps == KeepsLeadingSlashes { // and all else but spelling
		v.asSent = true
		return &v
	}
	v.canonical = a.Canonical
	v.asSent = a.Keeps == KeepsAll
	if a.Full != a.Canonical {
		result, _ := a.Full.Normalize(target.Path(then))
		v.addFormerPath(nil, result.Target, result.Rules)
	}
	return &v
}

// judgePatterns is for `guard <patterns>`, at the directive and after each rewrite. The request stands at from.
func (q *record) judgePatterns(r *http.Request, w *watch, from route.Place) error {
	if err := q.refuse(r, w, q.compareAtPatterns(r, w, &w.view)); err != nil {
		return err
	}
	if conflict := q.forkAtPatterns(r, w, from); conflict != nil {
		return q.refuse(r, w, ambiguous(conflict))
	}
	return nil
}
