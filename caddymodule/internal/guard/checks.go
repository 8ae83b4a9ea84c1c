package guard

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"net/http"
	"net/url"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/route"
)

func (q *Request) meetsCheck(r *http.Request, rt *route.Route, alias url.URL) (meets bool) {
	if rt.Steps[0].IsCheck() {
		return true
	}
	q.walkAlias(r, rt, alias, func(*route.Step, *http.Request) bool {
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
		q.walkAlias(r, hits[i].route, hits[i].url, func(check *route.Step, trial *http.Request) (passed bool) {
			answer := &denial{header: http.Header{}}
			answer.err = check.Handler.ServeHTTP(answer, trial, caddyhttp.HandlerFunc(func(http.ResponseWriter, *http.Request) error {
				passed = true
				return nil
			}))
			// A status from a placeholder may turn out to be no denial.
			isContent := check.Kind == route.Denies && answer.err == nil && answer.status < http.StatusBadRequest
			if !passed && !isContent && !errors.Is(answer.err, errChecksPassed) {
				failed = answer
			}
			return passed
		})
	}
	return failed
}

// walkAlias takes a copy of r, with the alias as its URL, through rt up to where it would be
// served. At each check, passes says whether to go on.
func (q *Request) walkAlias(r *http.Request, rt *route.Route, alias url.URL, passes func(*route.Step, *http.Request) bool) {
	now := takeSnapshot(r, true)
	defer now.restore(r)
	r.URL.Path, r.URL.RawPath, r.URL.RawQuery = alias.Path, "", alias.RawQuery
	trial := withOwnGroups(trialOf(r), q.server.config)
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
	walk.Enters(rt) // for its captures
	walk.Through(rt)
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

func (d *denial) writeTo(w http.ResponseWriter) error {
	if maps.Copy(w.Header(), d.header); d.err != nil {
		return d.err
	}
	w.WriteHeader(cmp.Or(d.status, http.StatusOK))
	_, _ = d.body.WriteTo(w) // only fails if the client has gone
	return nil
}
