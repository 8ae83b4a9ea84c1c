package guard

import (
	"net/http"
	"net/url"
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
		if err := q.note(d, *verdict); err != nil || verdict.Action == outcome.Refused {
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
		return q.note(d, outcome.By(decision.ClientRules.First(), outcome.Refused, nil))
	case decision.SendsBack == outcome.Redirected:
		return q.note(d, outcome.Verdict{Action: outcome.Redirected})
	case d.step == nil:
		return nil
	}
	return q.approach(r, route.Behind(d.step)) // no slot may stand between d and a back end
}

// watch makes the guard judge r for d from here on.
func (q *record) watch(r *http.Request, d *Directive, a *Decision) error {
	w := q.watchFor(d, a)
	var earlier *view
	for i := range q.earlier {
		at := &q.earlier[i]
		if earlier == nil || !earlier.shows(at.then.request.URL) {
			earlier = earlierView(at.then.request.URL, &w.view, a)
		}
		if err := q.judge(r, w, earlier, at); err != nil {
			return err
		}
	}
	if a.Before.Current != a.Before.Original && d.ahead().Has(route.BackEnd|route.Files) {
		if err := q.refuse(w, judgeEarlierRewrite(a, d.ahead())); err != nil {
			return err
		}
	}
	w.view.show(r.URL)
	w.view.addFormerPath(a.Canonical, a.Before.Current, a.Verdict.Rules)
	if d.step == nil { // the next slot has a place in the table
		w.view.isShown = false
		return q.refuse(w, q.compareAtPatterns(r, w, &w.view))
	}
	return q.judgePatterns(r, w, route.Behind(d.step))
}

// watchFor returns one whose view is that of d. A second directive adds to the first.
func (q *record) watchFor(d *Directive, a *Decision) *watch {
	var w *watch
	if i := slices.IndexFunc(q.watches, func(w *watch) bool { return w.onlyReports() == d.Recorder.OnlyReports }); i >= 0 {
		w = q.watches[i]
		w.directives = append(slices.Clip(w.directives), d)
		w.view.habits = w.view.habits.Or(d.Habits)
	} else {
		w = q.addWatch()
		w.directives = d.alone
		w.view.table = q.server.table
		w.view.habits = d.Habits
	}
	v := &w.view
	v.reshapedBy |= reshapedBy(a.Verdict.Rules)
	v.hasAliases = v.hasAliases || d.ahead().Has(route.BackEnd)
	switch {
	case a.Keeps == KeepsAll:
		v.spelling, v.canonical = asSentOrCanonical, a.Canonical
	case d.Recorder.OnlyReports && a.Verdict.Rules != 0:
		v.spelling, v.canonical = asIfCanonical, a.Canonical
	case v.spelling == asIfCanonical:
		v.spelling = asSent
	}
	return w
}

func (q *record) addWatch() *watch {
	w := &q.firstWatch
	if len(q.watches) > 0 {
		w = new(watch)
	}
	q.watches = append(q.watches, w)
	return w
}

// earlierView is of the URL that a route before the directive saw, with the canonical form as one more reading.
func earlierView(then *url.URL, later *view, a *Decision) *view {
	v := &view{table: later.table, habits: later.habits, canonical: a.Canonical, hasAliases: true}
	v.spelling = [...]spelling{KeepsNothing: onlyCanonical, KeepsLeadingSlashes: asSent, KeepsAll: asSentOrCanonical}[a.Keeps]
	v.show(then)
	if a.Full != a.Canonical && a.Keeps != KeepsLeadingSlashes {
		result, _ := a.Full.Normalize(target.Path(then))
		v.addFormerPath(nil, result.Target, result.Rules)
	}
	return v
}

// judgePatterns is for `guard <patterns>`, at the directive and after each rewrite. The request stands at from.
func (q *record) judgePatterns(r *http.Request, w *watch, from route.Place) error {
	if err := q.refuse(w, q.compareAtPatterns(r, w, &w.view)); err != nil {
		return err
	}
	if conflict := q.forkAtPatterns(r, w, from); conflict != nil {
		return q.refuse(w, ambiguous(conflict))
	}
	return nil
}
