package guard

import (
	"net/http"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
)

// A visit is a route that Caddy has asked about a request, and the answer.
type visit struct {
	route  *route.Route
	enters bool
	// then is the request as it was, or nil if that is now.
	then *snapshot
}

func (v *visit) ahead() route.Reach {
	if v.enters {
		return v.route.Entering
	}
	return v.route.Skipping
}

// widestView is for the routes before a directive, whose back end may have any habit.
func (q *record) widestView(r *http.Request) *view {
	if q.widest == nil {
		q.widest = &view{table: q.server.table, habits: reading.Habits{TakesAnyFormat: true}, hasAliases: true}
	}
	if !q.widest.shows(r.URL) {
		q.widest.show(r.URL)
	}
	return q.widest
}

// judgeVisit does so for the directives that the request has met, and keeps the visit if it may matter to those to come.
func (q *record) judgeVisit(r *http.Request, at *visit) error {
	for _, w := range q.watches {
		if err := q.judge(r, w, &w.view, at); err != nil {
			return err
		}
	}
	if q.server.mayLeadToDirective(at.ahead()) && q.mayMatter(q.widestView(r), at) {
		q.earlier = append(q.earlier, visit{route: at.route, enters: at.enters, then: q.snapshot(r)})
	}
	return nil
}

func (q *record) mayMatter(v *view, at *visit) bool {
	rt := at.route
	// A placeholder may tell even a plain path from its canonical form.
	mayDiffer := rt.Reads.IsOpaque() || v.mayHaveReadingsFor(rt) && rt.Fits(v.mayGet(rt))
	return mayDiffer || rt.ServiceJustAsked() != nil || q.namersAt(rt, at.enters, v) != nil
}

func (q *record) judge(r *http.Request, w *watch, v *view, at *visit) error {
	if w.hasEnded {
		return nil
	}
	if conflict := q.compareReadings(r, v, at); conflict != nil {
		return q.refuse(w, ambiguous(conflict))
	}
	if conflict := q.forkAtVisit(r, w, v, at); conflict != nil {
		return q.refuse(w, ambiguous(conflict))
	}
	return nil
}
