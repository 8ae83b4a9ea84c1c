package guard

import (
	"errors"
	"net/http"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/paste"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// A Decision is what a directive makes of a request. The guard carries it out.
type Decision struct {
	Before, After target.Pair
	// Verdict is the rewrite from Before to After, or a refusal, or zero. In mode report, it only would be.
	Verdict outcome.Verdict
	// SendsBack is Redirected or Refused if the client must send the canonical form itself.
	SendsBack outcome.Action
	// ClientRules changed the original URL. What a rewrite made is not the client's to fix.
	ClientRules normalize.Rules
	Keeps       Kept
	// Canonical applies the policy without trailing_slash and letter_case, which
	// give another path, not another spelling. Full applies all of it.
	Canonical, Full *normalize.Normalizer
	// Next serves the request, unless that is stopped.
	Next caddyhttp.Handler
}

// Kept is what goes on as it was sent, although it is not canonical.
type Kept uint8

// What may be kept.
const (
	KeepsNothing Kept = iota
	// KeepsLeadingSlashes is for a path that a plugin has judged with them.
	KeepsLeadingSlashes
	// KeepsAll is for `preserve`.
	KeepsAll
)

// IsIdleFor reports whether the guard has nothing to do for r, unless d changes it: no
// handler has run yet, and no route behind d looks at the URL.
func (d *Directive) IsIdleFor(r *http.Request) bool {
	d.server.ensureInstalled()
	if d.ahead().Has(route.Watched) || d.patterns != nil || d.server.unslotted != nil {
		return false
	}
	if d.ahead().Has(route.OddPaste) && isAtRisk(r, paste.IfOdd) {
		return false
	}
	return d.server.recordOf(r) == nil
}

// Serve is the one way in for a request that comes to d. It carries out what decide returns, watches
// the request through the routes behind d, and answers if it is stopped there. A request
// that is past judging, being stopped already or a twin, goes straight to next.
func (d *Directive) Serve(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler, decide func(Arrival) (Decision, error)) error {
	q, err := d.meet(r)
	if err != nil {
		return err
	}
	if q.isTwin {
		return next.ServeHTTP(w, r)
	}
	isOutermost, isStopped := q.beginDirective(w, d)
	if isStopped {
		return next.ServeHTTP(w, r)
	}
	defer q.endDirective()

	err = q.safely(func() error {
		decision, err := decide(Arrival{q, d})
		if err != nil {
			return err
		}
		next = decision.Next
		return q.arrive(r, d, &decision)
	})
	if err == nil {
		err = next.ServeHTTP(w, r)
	}
	if err == nil || !isOutermost {
		return err
	}
	return q.answerIfStopped(w, r, err)
}

var errUnguarded = errors.New("normalize_url: the route guard was not asked about this request, so it is not served; this version of Caddy is not supported")

// meet returns the record of r, or an error if the guard is not in place.
func (d *Directive) meet(r *http.Request) (*record, error) {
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

// beginDirective reports whether d runs inside no other. Only the outermost answers for the guard.
func (q *record) beginDirective(w http.ResponseWriter, d *Directive) (isOutermost, isStopped bool) {
	q.lock()
	defer q.unlock()
	if q.isStopped() {
		return false, true
	}
	q.moveTo(d.place())
	q.calm = nil
	if q.response.writer == nil {
		q.response.start(w, q.way, q.place)
	}
	q.directivesRunning++
	q.isEnforced = q.isEnforced || d.enforces()
	return q.directivesRunning == 1, false
}

// A request is counted on the way out, when every route and directive has had its say.
func (q *record) endDirective() {
	q.lock()
	defer q.unlock()
	q.directivesRunning--
	if q.directivesRunning == 0 {
		q.outcome.Count()
	}
}

// An Arrival tells a directive of the way by which a request has come to it.
type Arrival struct {
	q *record
	d *Directive
}

// IsUnchanged reports whether no earlier directive has done anything to the request.
func (a Arrival) IsUnchanged() bool {
	return a.q.outcome == nil || len(a.q.outcome.Verdicts) == 0
}

// IsFirst reports whether no handler has run yet.
func (a Arrival) IsFirst() bool {
	return !a.q.hasRun(func(s *route.Step) bool { return s.Kind != route.Nests })
}

// WasJudged reports whether a plugin or an auth service has seen the URL.
func (a Arrival) WasJudged() bool {
	return a.q.hasRun((*route.Step).JudgesURL)
}

// WithLaterVars returns a copy of r that has the vars, maps and root which the site
// defines behind the directive. That runs before them, wherever it is written.
func (a Arrival) WithLaterVars(r *http.Request) *http.Request {
	if a.d.step == nil {
		return r
	}
	c := a.q.snapshot(r).copy()
	c.walkAhead(route.Behind(a.d.step), func(s *route.Step) bool {
		if s.SetsVariables() {
			c.apply(s)
		}
		return !s.Ends()
	})
	return c.request
}
