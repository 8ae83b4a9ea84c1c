package guard

import (
	"errors"
	"net/http"
	"slices"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// An Arrival is what a directive has made of a request.
type Arrival struct {
	Before, After target.Pair
	// Rules changed Before into After. In mode report, they only would have.
	Rules normalize.Rules
	// IsPreserved means that the request goes on as sent, although it may not be canonical.
	IsPreserved bool
	// KeepsLeadingSlashes means that a plugin has judged the path with them, so they go on too.
	KeepsLeadingSlashes bool
	// Canonical applies the policy without trailing_slash and letter_case, which
	// give another path, not another spelling. Full applies all of it.
	Canonical, Full *normalize.Normalizer
}

// A watch follows a request through the routes for the directives that it has met.
type watch struct {
	// directives only add to each other. The first records the verdicts.
	directives []*Directive
	// view is that of the request's URL since the last rewrite.
	view  view
	twins []*twin
	// lostHeaders are those that the twins which have passed would have had replaced.
	lostHeaders []string
	// hasRefused ends a watch that only reports, whose request goes on.
	hasRefused bool
}

func (w *watch) onlyReports() bool {
	return w.directives[0].Recorder.OnlyReports
}

// IsIdleFor reports whether the guard has nothing to do for r, unless d changes it: no
// handler has run yet, and no route behind d looks at the URL.
func (d *Directive) IsIdleFor(r *http.Request) bool {
	d.server.ensureInstalled()
	if d.ahead().Has(route.Watched) || d.patterns != nil || d.server.unslotted != nil {
		return false
	}
	return d.server.recordOf(r) == nil
}

var errUnguarded = errors.New("normalize_url: the route guard was not asked about this request, so it is not served; this version of Caddy is not supported")

// Meet returns the guard's record of r, or an error if the guard is not in place.
func (d *Directive) Meet(r *http.Request) (*Request, error) {
	d.server.ensureInstalled()
	if q := d.server.recordOf(r); q != nil {
		return q, nil
	}
	if d.step == nil {
		return d.server.newRecord(r), nil
	}
	if d.server.needsRecord(d.step.Route) { // its slot would have made one
		return nil, caddyhttp.Error(http.StatusInternalServerError, errUnguarded)
	}
	q := d.server.newRecord(r)
	q.enter(d.step.Route)
	return q, nil
}

// Watch makes the guard judge r for d from here on, and judges the way here.
func (q *Request) Watch(r *http.Request, d *Directive, a *Arrival) error {
	if d.Off {
		return nil
	}
	q.waitsAt = d.step
	defer func() { q.waitsAt = nil }()
	w := q.watchFor(d, a)
	for i := range q.earlier {
		at := &q.earlier[i]
		if err := q.judge(r, w, earlierView(at, w.view.outlook, a), at); err != nil {
			return err
		}
	}
	if a.Before.Current != a.Before.Original && d.ahead().Has(route.BackEnd) {
		if err := q.refuse(r, w, judgeEarlierRewrite(a)); err != nil {
			return err
		}
	}
	w.view = w.view.of(r.URL)
	w.view.addFormerPath(a.Canonical, a.Before.Current, a.Rules)
	if d.step == nil { // the next slot has a place in the table
		w.view.isStale = true
		return q.refuse(r, w, q.compareAtPatterns(r, w, &w.view))
	}
	return q.judgePatterns(r, w, route.Behind(d.step))
}

// Leave is for a request that d hands on. No slot may stand between d and a back end.
func (q *Request) Leave(r *http.Request, d *Directive) error {
	if d.step == nil {
		return nil
	}
	return q.approach(r, route.Behind(d.step))
}

// watchFor returns one whose view has the outlook of d, and of the directives before it.
func (q *Request) watchFor(d *Directive, a *Arrival) *watch {
	next := outlook{habits: d.Habits, reshapedBy: reshapedBy(a.Rules), asSent: true, hasSpelledEscapes: q.server.table.HasSpelledEscapes}
	switch {
	case a.IsPreserved:
		next.canonical = a.Canonical
	case d.Recorder.OnlyReports && a.Rules != 0:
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
func earlierView(at *visit, later outlook, a *Arrival) *view {
	then := at.then.request.URL
	v := outlook{habits: later.habits, hasSpelledEscapes: later.hasSpelledEscapes}.of(then)
	if a.KeepsLeadingSlashes { // and all else but spelling
		v.asSent = true
		return &v
	}
	v.canonical = a.Canonical
	v.asSent = a.IsPreserved
	if a.Full != a.Canonical {
		result, _ := a.Full.Normalize(target.Path(then))
		v.addFormerPath(nil, result.Target, result.Rules)
	}
	return &v
}

// judgePatterns is for `guard <patterns>`, at the directive and after each rewrite. The request stands at from.
func (q *Request) judgePatterns(r *http.Request, w *watch, from route.Place) error {
	if err := q.refuse(r, w, q.compareAtPatterns(r, w, &w.view)); err != nil {
		return err
	}
	if conflict := q.forkAtPatterns(r, w, from); conflict != nil {
		return q.refuse(r, w, ambiguous(conflict))
	}
	return nil
}
