package guard

import (
	"errors"
	"net/http"
	"slices"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/target"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// A Request is the guard's record of one request.
type Request struct {
	// Outcome is nil as long as nothing has been done to the request.
	Outcome *outcome.Outcome

	server *server
	// watches has one for the directives that enforce, and one for those that report.
	watches    []watch
	firstWatch [1]watch
	// directivesRunning counts those that have yet to return.
	directivesRunning int

	// notes are the routes that Caddy has asked on the way to a directive.
	notes []note
	// stepsAfter will run, with no matcher before them, once the nested routes at hand are done.
	stepsAfter []*route.Step
	// spent is what asking about readings has cost. See budget.
	spent int

	// passed are the aliases whose checks the request has passed.
	passed []hit
	// isChecking is true while such checks run, and denial is the answer of one that failed.
	isChecking bool
	denial     *denial
}

// A placeholder cannot name a var with a dot, so this one stays private.
const requestVar = "normalize_url.guard"

func requestOf(r *http.Request) *Request {
	q, _ := caddyhttp.GetVar(r.Context(), requestVar).(*Request)
	return q
}

func newRequest(r *http.Request, s *server) *Request {
	q := &Request{server: s, stepsAfter: s.unslottedSteps}
	q.watches = q.firstWatch[:0]
	caddyhttp.SetVar(r.Context(), requestVar, q)
	return q
}

// match answers Caddy in place of the matchers of rt. Its answer is theirs, or an error.
func (s *server) match(r *http.Request, rt *route.Route) (bool, error) {
	q := requestOf(r)
	if q != nil && q.IsExempt() {
		return q.matchExempt(r, rt)
	}
	if q != nil && len(q.watches) > 0 {
		return q.matchWatched(r, rt)
	}
	matches, err := rt.Matchers.AnyMatchWithError(r)
	if err == nil && s.leadsToDirective(rt, matches) && (matches || rt.Reads.Has(route.URL)) {
		if q == nil {
			q = newRequest(r, s)
		}
		q.remember(r, rt, matches)
	}
	return matches, err
}

func (s *server) leadsToDirective(rt *route.Route, matches bool) bool {
	return s.hasHiddenDirective || matches && rt.Entering.Has(route.Directive) || !matches && rt.Skipping.Has(route.Directive)
}

func (q *Request) matchWatched(r *http.Request, rt *route.Route) (matches bool, err error) {
	if err := q.follow(r, rt.Entering|rt.Skipping); err != nil {
		return false, err
	}
	// Most routes have a word in their pattern that the path lacks. Not asking those pays for the guard.
	mayMatch := !rt.Reads.Has(route.Path) || rt.MayMatch(q.watches[0].view.lowerPath())
	if mayMatch {
		if matches, err = rt.Matchers.AnyMatchWithError(r); err != nil {
			return false, err
		}
	}
	for i := range q.watches {
		if w := &q.watches[i]; rt.Reads.Has(route.URL) && (mayMatch || w.view.hasOtherWords) {
			if err := q.judge(r, w, &question{request: r, route: rt, enters: matches, view: &w.view}); err != nil {
				return false, err
			}
		}
	}
	if q.remember(r, rt, matches); matches {
		err = q.foresee(r, rt, rt.Steps)
	}
	return matches && err == nil, err
}

// remember keeps what a later directive, or a later slot, must know about rt.
func (q *Request) remember(r *http.Request, rt *route.Route, matches bool) {
	if rt.Reads.Has(route.URL) && q.server.leadsToDirective(rt, matches) {
		q.notes = append(q.notes, note{r, rt, matches, takeSnapshot(r, rt.Reads.Has(route.Request|route.Variables))})
	}
	if !matches {
		return
	}
	if i := slices.IndexFunc(rt.Steps, (*route.Step).HasRoutes); i >= 0 && rt.HidesRewrite(rt.Steps[i+1:]) {
		q.stepsAfter = slices.Concat(rt.Steps[i+1:], q.stepsAfter)
	}
}

// IsExempt reports whether the request is past judging: it has been stopped
// and is on its way out, or it is the copy on which checks run.
func (q *Request) IsExempt() bool {
	return q.isChecking || q.denial != nil || q.Outcome.IsRefused()
}

var (
	errStopped      error = caddyhttp.HandlerError{StatusCode: http.StatusBadRequest, Err: errors.New("normalize_url has stopped the request")}
	errChecksPassed       = errors.New("the checks for an alias have reached a back end")
)

// matchExempt keeps an exempt request from every back end.
func (q *Request) matchExempt(r *http.Request, rt *route.Route) (bool, error) {
	switch {
	case q.denial != nil:
		return false, errStopped
	case !q.isChecking && q.server.table.ResumesAfterErrors && (rt.Entering | rt.Skipping).Has(route.BackEnd):
		// From a subroute's error routes, the way to a back end may pass no other slot.
		return false, q.refusal()
	case !q.isChecking && rt.RunsBackEnd():
		return false, nil
	}
	matches, err := rt.Matchers.AnyMatchWithError(r)
	if matches && rt.RunsBackEnd() {
		return false, errChecksPassed
	}
	return matches, err
}

// Record records a verdict of d. The error, if any, ends the request.
func (q *Request) Record(r *http.Request, d *Directive, v outcome.Verdict) error {
	if v.Before == "" {
		_, _, original := target.Original(r)
		v.Before = target.Of(original)
	}
	q.Outcome = d.Recorder.Record(r.Context(), v)
	if q.directivesRunning == 0 { // in an error route, so no directive will count it
		d.Recorder.Metrics.Count(q.Outcome)
	}
	if !q.Outcome.IsRefused() {
		return nil
	}
	if !q.server.usesErrorRoutes {
		return errStopped
	}
	// An error page must not serve or show what was refused.
	target.Replace(r, target.Pair{Current: "/", Original: "/"})
	return q.refusal()
}

func (q *Request) refusal() error {
	return caddyhttp.HandlerError{StatusCode: http.StatusBadRequest, Err: &normalize.Refusal{Rule: q.Outcome.Cause.Rules.First()}}
}

// Serve runs the work of d and all behind it. If the guard stops the request
// there, Serve answers, since a matcher cannot.
func (q *Request) Serve(w http.ResponseWriter, d *Directive, serve func() error) error {
	q.directivesRunning++
	defer func() {
		// Counted on the way out, when every route and directive has had its say.
		if q.directivesRunning--; q.directivesRunning == 0 && q.Outcome != nil {
			d.Recorder.Metrics.Count(q.Outcome)
		}
	}()
	err := serve()
	if err == nil || !q.IsExempt() {
		return err
	}
	// Behind intercept, this is the length of a body that will not be sent.
	delete(w.Header(), "Content-Length")
	if denial := q.denial; denial != nil {
		q.denial = nil
		return denial.writeTo(w)
	}
	w.Header()["Proxy-Status"] = []string{`caddy; error=http_request_error; details="` + q.Outcome.Cause.Rules.String() + `"`}
	if q.server.usesErrorRoutes {
		return caddyhttp.Error(http.StatusBadRequest, q.refusal())
	}
	w.WriteHeader(http.StatusBadRequest)
	return nil
}
