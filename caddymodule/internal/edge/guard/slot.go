package guard

import (
	"net/http"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/paste"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
)

// A slot is the matcher that stands in for all those of a route. It gives Caddy
// their answer, or an error that ends the request.
type slot struct {
	server *server
	// matchers are the route's own, once hasMatchers is true.
	matchers    caddyhttp.MatcherSets
	hasMatchers bool
	// route is nil in a reserved slot that leaves the answer to the host matcher behind it.
	route *route.Route
	// isFirst marks the slot of the server's first route.
	isFirst bool
}

func (s *slot) MatchWithError(r *http.Request) (bool, error) {
	s.server.ensureInstalled()
	if s.isFirst {
		s.server.forgetRecord(r)
	}
	if s.route == nil {
		return true, nil
	}

	q := s.server.recordOf(r)
	switch {
	case q == nil && !s.server.needsRecord(s.route):
		return s.route.Matchers.AnyMatchWithError(r)
	case q == nil:
		q = s.server.newRecord(r)
	case q.isTwin:
		return matchForTwin(r, s.route)
	}

	if q.passesBy(r, s.route) {
		return false, nil
	}
	return q.matchSafely(r, s.route)
}

// passesBy is the short way for most slots: the request is a known miss, and the guard has nothing else in hand.
func (q *record) passesBy(r *http.Request, rt *route.Route) bool {
	q.lock()
	v := q.calm
	passes := v != nil && v.isKnownToMiss(rt) && v.shows(r.URL) && q.place.OnlySkipsTo(route.Before(rt))
	if passes {
		q.place = route.Asked(rt, false)
	}
	q.unlock()
	return passes
}

// calmView returns the view by which the routes that follow a skipped one may be passed by, or nil.
func (q *record) calmView(r *http.Request, skipped *route.Route) *view {
	switch {
	case q.server.unslotted != nil, q.mindsDoors() || q.pastes != paste.Never:
	case len(q.watches) == 0:
		return q.enforcedView(r)
	case len(q.watches) == 1 && !q.watches[0].onlyReports() && !q.server.mayLeadToDirective(skipped.Skipping):
		return &q.watches[0].view
	}
	return nil
}

func (q *record) matchSafely(r *http.Request, rt *route.Route) (bool, error) {
	var matches, isAnswered bool
	err := q.safely(func() (err error) {
		q.calm = nil
		switch {
		case q.isStopped():
			matches, err = q.matchStopped(r, rt)
		case q.hasPanicked:
			return nil
		default:
			matches, err = q.match(r, rt)
		}
		isAnswered = true
		return err
	})
	if err == nil && !isAnswered {
		return rt.Matchers.AnyMatchWithError(r)
	}
	return matches, err
}

// needsRecord reports whether a directive may follow rt that must know about it.
func (s *server) needsRecord(rt *route.Route) bool {
	if !s.mayLeadToDirective(rt.Ahead()) {
		return false
	}
	if rt.Reads.Has(route.URL) || rt.Ahead().Has(route.Watched) || len(rt.Steps) == 0 {
		return true
	}
	// With nothing to watch, all that matters is whether a handler runs first.
	first := rt.Steps[0]
	onlyNests := first.Kind == route.Nests && len(rt.Steps) == 1
	return first.Kind != route.Normalizes && !onlyNests
}

func (s *server) mayLeadToDirective(ahead route.Reach) bool {
	return s.hasHiddenDirective || ahead.Has(route.Directive)
}

// match is one step of a request through the guard: readings, fork, door.
func (q *record) match(r *http.Request, rt *route.Route) (bool, error) {
	q.returnHeaders(r)
	// Only the last place tells which of its callers has invoked a named route.
	if len(rt.List.Callers) > 1 && q.place.IsKnown() {
		q.way = q.walkToNextSlot(q.place, func(s *route.Step) bool { return !s.Ends() })
	}
	q.moveTo(route.Before(rt))
	if err := q.noticeRewrite(r, rt); err != nil {
		return false, err
	}
	at := visit{route: rt}
	var err error
	if at.enters, err = q.ask(r, rt); err != nil {
		return false, err
	}
	if rt.Reads.Has(route.URL) || at.enters && rt.Source.Group != "" || rt.ServiceJustAsked() != nil {
		if err := q.judgeVisit(r, &at); err != nil {
			return false, err
		}
	}
	if at.enters {
		q.enter(rt)
	}
	q.moveTo(route.Asked(rt, at.enters))
	if err := q.approach(r, q.place); err != nil {
		return false, err
	}
	if at.enters && rt.RunsPlugin() && isInErrorRoutes(r) {
		q.response.isLent = true
	}
	if !at.enters {
		q.calm = q.calmView(r, rt)
	}
	return at.enters, nil
}

// ask puts the real request to the real matchers. Most are for other paths, and not asking those pays for the guard.
func (q *record) ask(r *http.Request, rt *route.Route) (bool, error) {
	if rt.Sieve == nil {
		return rt.Matchers.AnyMatchWithError(r)
	}
	if v := q.enforcedView(r); v != nil && (v.isKnownToMiss(rt) || !rt.Fits(v.bitsOf(v.own(), rt))) {
		return false, nil
	}
	return rt.Matchers.AnyMatchWithError(r)
}

// enforcedView returns nil for a request that is, or may come to be, under guard off or
// mode report. Only Caddy's own matchers route that one, so that no fault of ours can.
func (q *record) enforcedView(r *http.Request) *view {
	for _, w := range q.watches {
		if !w.onlyReports() {
			return &w.view
		}
	}
	if q.server.allEnforce {
		return q.widestView(r)
	}
	return nil
}
