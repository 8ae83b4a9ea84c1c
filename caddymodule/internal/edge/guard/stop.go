package guard

import (
	"errors"
	"net/http"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// IsExempt reports whether the request is past judging: it has been stopped
// and is on its way out, or it is the copy on which checks run.
func (q *Request) IsExempt() bool {
	return q.isChecking || q.denial != nil || q.deniedWith != nil || q.Outcome.IsRefused()
}

var (
	errStopped         error = caddyhttp.HandlerError{StatusCode: http.StatusBadRequest, Err: errors.New("normalize_url has stopped the request")}
	errKeptFromBackEnd       = errors.New("the checks for an alias lead to a back end")
)

// matchExempt keeps an exempt request from every back end.
func (q *Request) matchExempt(r *http.Request, rt *route.Route) (bool, error) {
	switch {
	case q.denial != nil:
		return false, errStopped
	case !q.isChecking && q.server.table.ResumesAfterErrors && (rt.Entering | rt.Skipping).Has(route.BackEnd):
		// From a subroute's error routes, the way to a back end may pass no other slot.
		if q.deniedWith != nil {
			return false, q.deniedWith
		}
		return false, q.refusal()
	case !q.isChecking && rt.RunsBackEnd():
		return false, nil
	}
	matches, err := rt.Matchers.AnyMatchWithError(r)
	if matches && rt.RunsBackEnd() {
		return false, errKeptFromBackEnd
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
func (q *Request) Serve(w http.ResponseWriter, r *http.Request, d *Directive, serve func() error) error {
	q.directivesRunning++
	defer func() {
		// Counted on the way out, when every route and directive has had its say.
		if q.directivesRunning--; q.directivesRunning == 0 && q.Outcome != nil {
			d.Recorder.Metrics.Count(q.Outcome)
		}
	}()
	outside := len(q.deferred) // those that wrap w already
	err := serve()
	if err == nil || !q.IsExempt() {
		return err
	}
	// Behind intercept, this is the length of a body that will not be sent.
	delete(w.Header(), "Content-Length")
	if denial := q.denial; denial != nil {
		q.denial = nil
		q.deniedWith = denial.writeTo(w, r, q.deferred[outside:])
	} else if q.deniedWith == nil {
		return q.refuse(w)
	}
	if q.deniedWith == nil || q.server.usesErrorRoutes || len(q.server.table.Errors.Routes) == 0 {
		return q.deniedWith
	}
	// An error route could proxy without asking a slot.
	w.WriteHeader(caddyhttp.Error(http.StatusInternalServerError, q.deniedWith).StatusCode)
	return nil
}

func (q *Request) refuse(w http.ResponseWriter) error {
	w.Header()["Proxy-Status"] = []string{`caddy; error=http_request_error; details="` + q.Outcome.Cause.Rules.String() + `"`}
	if q.server.usesErrorRoutes {
		return caddyhttp.Error(http.StatusBadRequest, q.refusal())
	}
	w.WriteHeader(http.StatusBadRequest)
	return nil
}
