// Package offline gives the verdict of a server on a request, without a server.
// It runs the config's own routes and normalize_url handlers in memory, with a
// dummy for every module that could listen, dial or write.
package offline

import (
	"cmp"
	"crypto/tls"
	"errors"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/guard"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// A Request is what a client sends. Only its Target is needed.
type Request struct {
	Method, Scheme, Host, Target string
	// Proto is like "HTTP/2.0".
	Proto  string
	Header http.Header
	// RemoteIP is the peer. ClientIP is whom the server takes for the client; if it
	// is empty, that follows from RemoteIP, the headers and trusted_proxies.
	RemoteIP, ClientIP string
	// Unmatched are the names in a load.UnknownMatcher that answer false. The others answer true.
	Unmatched []string
	// Disk, if set, is what `file` matchers see in place of the real one.
	Disk fs.FS
}

// A Result is what became of a request.
type Result struct {
	// Verdicts are those of the directives, and none if they left the request alone.
	Verdicts []outcome.Verdict
	// Status is that of the response. A dummy for a back end or a file server answers 200.
	Status int
	// End is the last step that answered or may have, if any. Method and Target are what it got.
	End            *route.Step
	Method, Target string
	// Destination is End's upstreams, the file that it looks for, or where it redirects to.
	Destination string
	// Original is the target before the site's rewrites, which FastCGI gets too.
	Original string
	// Inspections counts the times that a firewall or the like was asked.
	Inspections int
	// Logins are the steps that asked for credentials, and were taken to get valid ones.
	Logins []*route.Step
	// Denial is the step that turned the request away, if any. An error route may have answered since.
	Denial       *route.Step
	DenialStatus int
	// Asked are the names of the unknown matchers on whose answers the result may depend.
	Asked []string
}

// EndsInError is also true where no step denies the request, as when a matcher fails.
func (r *Result) EndsInError() bool {
	return r.Status >= http.StatusBadRequest
}

// MeetsObstacle reports whether a denial, a login or an error stands in the request's way.
func (r *Result) MeetsObstacle() bool {
	return r.Denial != nil || len(r.Logins) > 0 || r.EndsInError()
}

// UnknownClient is in a range reserved for examples, so no client_ip matcher trusts it.
const UnknownClient = "192.0.2.1"

// Serve sends a request to the site. It must name one of the site's hosts. The routes of other hosts are not asked.
func (s *Site) Serve(req *Request) Result {
	return s.serveThrough(req, s.server.byHost)
}

func (s *Site) serveThrough(req *Request, routes chains) Result {
	w := httptest.NewRecorder()
	t := newTrace(req)
	t.sparse = routes.sparse
	r := s.prepare(req, w, t)
	if r == nil {
		return Result{Verdicts: []outcome.Verdict{refusedByGo(req.Target)}, Status: http.StatusBadRequest}
	}
	t.Status = s.server.serve(w, r, routes)
	if o := guard.OutcomeOf(r); o != nil {
		t.Verdicts = o.Verdicts
		// A twin may be stopped by a redirect or by a matcher's error, which are no denials.
		if o.Cause != nil && o.Cause.HasFailed && !o.Cause.IsReported && t.DenialStatus == 0 {
			t.DenialStatus = t.Status
		}
	}
	return t.Result
}

// Prepare returns the request as Serve hands it to the first route, or nil if Go's server would turn it down.
func (s *Site) Prepare(req *Request) *http.Request {
	return s.prepare(req, httptest.NewRecorder(), newTrace(req))
}

func (s *Site) prepare(req *Request, w http.ResponseWriter, t *trace) *http.Request {
	peer := cmp.Or(req.RemoteIP, UnknownClient)
	r := &http.Request{
		Method: cmp.Or(req.Method, http.MethodGet), RequestURI: req.Target, Host: req.Host, Header: req.Header.Clone(),
		Proto: cmp.Or(req.Proto, "HTTP/1.1"), Body: http.NoBody,
		RemoteAddr: net.JoinHostPort(peer, "0"),
	}
	r.URL = parseAsGo(r.Method, req.Target)
	if r.URL == nil {
		return nil
	}
	r.ProtoMajor, r.ProtoMinor, _ = http.ParseHTTPVersion(r.Proto)
	if r.Header == nil {
		r.Header = http.Header{}
	}
	scheme := cmp.Or(req.Scheme, s.server.scheme)
	if scheme == "https" {
		r.TLS = &tls.ConnectionState{HandshakeComplete: true, ServerName: (&url.URL{Host: req.Host}).Hostname()}
	}
	t.localAddress = s.server.localAddress(portOf(req.Host, scheme))
	r = caddyhttp.PrepareRequest(r.WithContext(t), caddy.NewReplacer(), w, s.server.config)
	if s.IsProxy(peer) {
		caddyhttp.SetVar(r.Context(), caddyhttp.TrustedProxyVarKey, true)
		caddyhttp.SetVar(r.Context(), caddyhttp.ClientIPVarKey, s.clientBehind(peer, r.Header))
	}
	if req.ClientIP != "" {
		caddyhttp.SetVar(r.Context(), caddyhttp.ClientIPVarKey, req.ClientIP)
	}
	if req.Disk != nil {
		t.mount(req.Disk, r)
	}
	s.server.dropUnexpected(r.Header)
	return r
}

// serve is the part of Caddy's ServeHTTP that routes, and returns the status.
func (s *server) serve(w *httptest.ResponseRecorder, r *http.Request, through chains) int {
	w.Code = 0 // until a status is written
	err := through.routes.ServeHTTP(w, r)
	if err != nil {
		method, sent, original := target.Original(r)
		r.Method, r.RequestURI, *r.URL = method, sent, *original
		if through.errorRoutes.ServeHTTP(w, s.config.Errors.WithError(r, err)) == nil {
			err = nil
		}
	}
	// A status that is on its way stands, whatever fails after it.
	return cmp.Or(w.Code, statusOf(err, http.StatusOK))
}

// statusOf returns the status of a handler that has either failed or written one.
func statusOf(err error, written int) int {
	if failure, ok := errors.AsType[caddyhttp.HandlerError](err); ok {
		return failure.StatusCode
	} else if err != nil {
		return http.StatusInternalServerError
	}
	return written
}

// parseAsGo returns nil for a target that Go's server turns down.
func parseAsGo(method, target string) *url.URL {
	if method == http.MethodConnect && !strings.HasPrefix(target, "/") {
		target = "http://" + target
	}
	u, _ := url.ParseRequestURI(target)
	return u
}

// refusedByGo names the cause of a 400 that is sent before any handler runs.
func refusedByGo(target string) outcome.Verdict {
	_, err := normalize.Default.Normalize(target)
	if err == nil {
		err = &normalize.Refusal{Rule: normalize.RuleIllegalByte}
	}
	return outcome.Refusal(normalize.Default, target, err)
}
