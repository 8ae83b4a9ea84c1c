package guard

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"net/http"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
)

func (q *Request) meetsCheck(r *http.Request, h *hit) (meets bool) {
	if h.route.Steps[0].IsCheck() {
		return true
	}
	now := takeSnapshot(r, true)
	defer now.restore(r)
	q.walkAlias(r, h, func(*route.Step, *http.Request) bool {
		meets = true
		return false
	})
	return meets
}

// runChecks returns the answer of the first check that one of the aliases fails, or nil.
func (q *Request) runChecks(r *http.Request, hits []hit) (failed *denial) {
	q.isChecking = true
	defer func() { q.isChecking = false }()
	for i := 0; i < len(hits) && failed == nil; i++ {
		failed = q.runChecksFor(r, &hits[i])
	}
	return failed
}

func (q *Request) runChecksFor(r *http.Request, h *hit) (failed *denial) {
	unchanged := takeSnapshot(r, true)
	defer unchanged.restore(r)
	q.shadow.during(r, func(shadowed *http.Request) {
		trial := q.walkAlias(shadowed, h, func(check *route.Step, trial *http.Request) (goesOn bool) {
			goesOn, failed = runCheck(check, trial)
			return goesOn
		})
		q.shadow = shadowOf(trial, &unchanged)
	})
	return failed
}

// runCheck reports whether the check handed the request on, or else its answer if that is a denial.
func runCheck(check *route.Step, trial *http.Request) (goesOn bool, failed *denial) {
	answer := &denial{header: http.Header{}}
	answer.err = check.Handler.ServeHTTP(answer, trial, caddyhttp.HandlerFunc(func(http.ResponseWriter, *http.Request) error {
		goesOn = true
		return nil
	}))
	switch {
	case goesOn:
		return true, nil
	case errors.Is(answer.err, errKeptFromBackEnd) && route.WasApproved(target.Replacer(trial)):
		return false, nil
	case errors.Is(answer.err, errKeptFromBackEnd): // which was to serve the login page
		return false, &denial{status: http.StatusForbidden}
	case check.Kind == route.Denies && answer.err == nil && answer.status < http.StatusBadRequest: // from a placeholder
		return false, nil
	}
	return false, answer
}

// walkAlias takes a trial of r, with the alias as its URL, through the route up to where it would
// be served. At each check, passes says whether to go on. The caller must restore r.
func (q *Request) walkAlias(r *http.Request, h *hit, passes func(*route.Step, *http.Request) bool) (trial *http.Request) {
	r.URL.Path, r.URL.RawPath, r.URL.RawQuery = h.url.Path, h.url.RawPath, h.url.RawQuery
	trial = withOwnGroups(trialOf(r), q.server.config)
	// The body is for the real back end.
	trial.Body, trial.ContentLength, trial.RequestURI = http.NoBody, 0, r.URL.RequestURI()
	walk := route.Walk{
		Enters: func(inner *route.Route) bool {
			matches, err := inner.Matchers.AnyMatchWithError(trial)
			return matches || err != nil && inner.MayProtect()
		},
		Passes: func(s *route.Step) bool {
			if s.IsCheck() {
				return passes(s, trial)
			}
			if s.Ends() {
				return false
			}
			apply(s, trial)
			return true
		},
	}
	walk.Enters(h.route) // for its captures
	walk.Through(h.route)
	return trial
}

// A denial holds the answer of a check, until a directive further up can write it.
type denial struct {
	header http.Header
	status int
	body   bytes.Buffer
	err    error
}

func (d *denial) Header() http.Header { return d.header }

func (d *denial) Write(data []byte) (int, error) { return d.body.Write(data) }

func (d *denial) WriteHeader(status int) {
	if d.status < http.StatusOK {
		d.status = status
	}
}

// Flush is for a proxy, which takes a writer that cannot flush for a failure.
func (*denial) Flush() {}

// writeTo writes the answer through the deferred header changes of the routes that the request has entered.
func (d *denial) writeTo(w http.ResponseWriter, r *http.Request, deferred []*route.Step) error {
	if len(deferred) > 0 && d.err == nil {
		return deferred[0].Handler.ServeHTTP(w, r, caddyhttp.HandlerFunc(func(w http.ResponseWriter, r *http.Request) error {
			return d.writeTo(w, r, deferred[1:])
		}))
	}
	if maps.Copy(w.Header(), d.header); d.err != nil {
		return d.err
	}
	w.WriteHeader(cmp.Or(d.status, http.StatusOK))
	_, _ = d.body.WriteTo(w) // only fails if the client has gone
	return nil
}
