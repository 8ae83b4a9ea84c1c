package guard

// A matcher has no response writer. So a slot stops a request with an error, and the
// directive, further up the stack, answers. From then on the request reaches no back end.

import (
	"cmp"
	"errors"
	"net/http"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

var errStopped error = caddyhttp.HandlerError{StatusCode: http.StatusBadRequest, Err: errors.New("normalize_url has stopped the request")}

// IsExempt reports whether the request is past judging: it has been stopped and is on its way out, or it is a twin.
func (q *Request) IsExempt() bool {
	return q.isTwin || q.isStopped()
}

func (q *Request) isStopped() bool {
	return q.answer != nil || q.Outcome.IsRefused()
}

// Record records a verdict of d. The error, if any, ends the request.
func (q *Request) Record(r *http.Request, d *Directive, v outcome.Verdict) error {
	if v.Before == "" {
		_, _, original := target.Original(q.first)
		v.Before = target.Of(original)
	}
	q.Outcome = d.Recorder.Record(q.first.Context(), v)
	if q.directivesRunning == 0 { // in an error route, so no directive will count it
		d.Recorder.Metrics.Count(q.Outcome)
	}
	if !q.Outcome.IsRefused() {
		return nil
	}
	if q.server.hasErrorRoutes() {
		// An error page must not serve or show what was refused.
		root := target.Pair{Current: "/", Original: "/"}
		target.Replace(q.first, root)
		target.Replace(r, root)
		return q.stopError()
	}
	return errStopped
}

// refuse records the refusal that a watch has come to, if any.
func (q *Request) refuse(r *http.Request, w *watch, v *outcome.Verdict) error {
	if v == nil || w.hasRefused {
		return nil
	}
	w.hasRefused = true
	return q.Record(r, w.directives[0], *v)
}

// deny stops the request with the answer of a check.
func (q *Request) deny(failure *answer) error {
	q.answer = failure
	if q.directivesRunning > 0 {
		return errStopped
	}
	// In an error route the directive has returned, and Caddy would send the status of the first error.
	w := q.serversWriter()
	if err := failure.writeTo(w, nil); err != nil {
		writeStatusOf(w, err)
	}
	failure.err = nil
	return errStopped
}

// serversWriter is the writer that Caddy gives to error routes. Those that handlers have wrapped around it
// are closed by then. With an access log it is the innermost recorder, which notes the status, and else the connection.
func (q *Request) serversWriter() http.ResponseWriter {
	var logged http.ResponseWriter
	w := q.writer
	for {
		if _, isRecorder := w.(caddyhttp.ResponseRecorder); isRecorder && q.server.config.Logs != nil {
			logged = w
		}
		wrapper, isWrapper := w.(interface{ Unwrap() http.ResponseWriter })
		if !isWrapper {
			return cmp.Or(logged, w)
		}
		w = wrapper.Unwrap()
	}
}

func writeStatusOf(w http.ResponseWriter, err error) {
	w.WriteHeader(caddyhttp.Error(http.StatusInternalServerError, err).StatusCode)
}

// stopError is what the error routes get for a stopped request.
func (q *Request) stopError() error {
	if q.answer == nil {
		return caddyhttp.HandlerError{StatusCode: http.StatusBadRequest, Err: q.refusal()}
	}
	if q.answer.needsErrorPage() {
		return q.answer.err
	}
	return errStopped
}

func (q *Request) refusal() *normalize.Refusal {
	return &normalize.Refusal{Rule: q.Outcome.Cause.Rules.First()}
}

// matchStopped answers for the error routes of a stopped request, and skips each back end.
func (q *Request) matchStopped(r *http.Request, rt *route.Route) (bool, error) {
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

// Serve runs the work of d and all behind it, and answers if the guard stops the request there.
func (q *Request) Serve(w http.ResponseWriter, r *http.Request, d *Directive, serve func() error) error {
	if q.writer == nil {
		q.writer = w
	}
	q.directivesRunning++
	defer q.countOnReturn(d)

	err := serve()
	if err == nil || !q.isStopped() {
		return err
	}
	// Behind intercept, this is the length of a body that will not be sent.
	delete(w.Header(), "Content-Length")
	if q.answer != nil {
		return q.writeAnswer(w, d)
	}
	return q.writeRefusal(w, r)
}

// A request is counted on the way out, when every route and directive has had its say.
func (q *Request) countOnReturn(d *Directive) {
	q.directivesRunning--
	if q.directivesRunning == 0 && q.Outcome != nil {
		d.Recorder.Metrics.Count(q.Outcome)
	}
}

func (q *Request) writeAnswer(w http.ResponseWriter, d *Directive) error {
	if !q.answer.isWritten {
		q.answer.err = q.answer.writeTo(w, d.step)
	}
	if q.answer.err != nil && q.server.hasUnslottedErrorBackEnd {
		writeStatusOf(w, q.answer.err)
		q.answer.err = nil
	}
	return q.answer.err
}
