package guard

// A matcher has no response writer. So a slot stops a request with an error, and the
// directive, further up the stack, answers. From then on the request reaches no back end.

import (
	"errors"
	"net/http"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

var errStopped error = caddyhttp.HandlerError{StatusCode: http.StatusBadRequest, Err: errors.New("normalize_url has stopped the request")}

func (q *record) isStopped() bool {
	return q.answer != nil || q.outcome.IsRefused()
}

// note records a verdict of d. The error, if any, ends the request.
func (q *record) note(d *Directive, v outcome.Verdict) error {
	if v.Before == "" {
		_, _, original := target.Original(q.first)
		v.Before = target.Of(original)
	}
	ctx := q.first.Context()
	if q.outcome == nil {
		q.outcome = outcome.Start(ctx)
	}
	d.Recorder.Record(ctx, q.outcome, v)
	q.setVars()
	if q.directivesRunning == 0 { // as in an error route, so no directive will count it
		q.outcome.Count()
	}
	switch {
	case !q.outcome.IsRefused():
		return nil
	case q.server.hasErrorRoutes():
		return q.stopError()
	}
	return errStopped
}

// setVars leaves Caddy's map of vars alone once another goroutine may be reading it: a plugin's,
// or the one on which a proxy dials. The placeholders have a lock, and are looked up first.
func (q *record) setVars() {
	isShared := q.hasRun(func(s *route.Step) bool { return s.Upstreams != nil })
	for name, value := range q.outcome.Vars {
		if isShared {
			target.Replacer(q.first).Set("http.vars."+name, value)
		} else {
			caddyhttp.SetVar(q.first.Context(), name, value)
		}
	}
}

// hideURL is for a refused request on its way to an error page, which must not serve or show what was refused.
func (q *record) hideURL(r *http.Request) {
	root := target.Pair{Current: "/", Original: "/"}
	target.Replace(q.first, root)
	target.Replace(r, root)
	q.response.isURLHidden = true
	q.now = nil
}

// refuse records the refusal that a watch has come to, if any.
func (q *record) refuse(w *watch, v *outcome.Verdict) error {
	if v == nil || w.hasEnded {
		return nil
	}
	w.hasEnded = true
	return q.note(w.directives[0], *v)
}

// deny stops the request with the answer of a check.
func (q *record) deny(r *http.Request, failure *answer) error {
	q.answer = failure
	if q.directivesRunning > 0 || !q.ownsResponse(r) {
		return errStopped
	}
	// In an error route the directive has returned, and Caddy would send the status of the first error.
	w := q.response.serversWriter(q.server.config)
	if err := failure.writeTo(w, &q.response); err != nil {
		writeStatusOf(w, err)
	}
	failure.err = nil
	return errStopped
}

// ownsResponse reports whether a slot that is asked after the directive has returned is on the server's own goroutine.
func (q *record) ownsResponse(r *http.Request) bool {
	table := q.server.table
	mayBeBehindPlugin := table.HasPlugins && (table.ResumesAfterErrors || q.server.hasUnslottedErrorBackEnd)
	return isInErrorRoutes(r) && !q.response.isLent && !mayBeBehindPlugin
}

func writeStatusOf(w http.ResponseWriter, err error) {
	w.WriteHeader(caddyhttp.Error(http.StatusInternalServerError, err).StatusCode)
}

// stopError is what the error routes get for a stopped request.
func (q *record) stopError() error {
	if q.answer == nil {
		return caddyhttp.HandlerError{StatusCode: http.StatusBadRequest, Err: q.refusal()}
	}
	if q.answer.needsErrorPage() {
		return q.answer.err
	}
	return errStopped
}

func (q *record) refusal() *normalize.Refusal {
	return &normalize.Refusal{Rule: q.outcome.Cause.Rules.First()}
}

// matchStopped answers for the error routes of a stopped request, and skips each back end.
func (q *record) matchStopped(r *http.Request, rt *route.Route) (bool, error) {
	if q.answer == nil && !q.response.isURLHidden && isInErrorRoutes(r) { // of a subroute, so before the directive has answered
		q.hideURL(r)
	}
	needsErrorPage := q.answer == nil || q.answer.needsErrorPage()
	// From a subroute's error routes, the way to a back end may pass no other slot.
	mayResume := q.server.table.ResumesAfterErrors && rt.Ahead().Has(route.BackEnd)
	switch {
	case !needsErrorPage, mayResume:
		return false, q.stopError()
	case rt.RunsBackEnd():
		return false, nil
	}
	return rt.Matchers.AnyMatchWithError(r)
}

// hasErrorRoutes reports whether there are any that a stopped request may go to.
func (s *server) hasErrorRoutes() bool {
	hasAny := len(s.table.Errors.Routes) > 0 || s.table.ResumesAfterErrors
	return hasAny && !s.hasUnslottedErrorBackEnd
}

// answerIfStopped is for an error that has come back to the outermost directive. It returns the one for the error routes.
func (q *record) answerIfStopped(w http.ResponseWriter, r *http.Request, err error) error {
	q.lock()
	defer q.unlock()
	if !q.isStopped() {
		return err
	}
	// Behind intercept, this is the length of a body that will not be sent.
	delete(w.Header(), "Content-Length")
	if q.answer == nil {
		return q.writeRefusal(w, r)
	}
	if !q.answer.isWritten {
		q.answer.err = q.answer.writeTo(w, &q.response)
	}
	if q.answer.err != nil && q.server.hasUnslottedErrorBackEnd {
		writeStatusOf(w, q.answer.err)
		q.answer.err = nil
	}
	return q.answer.err
}
