package check

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline"
)

// A request comes from a stranger: it has no headers, and an address that no rule trusts.
type request struct {
	method, host, target string
}

var methods = []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete, http.MethodPatch}

func pathOf(target string) string {
	path, _, _ := strings.Cut(target, "?")
	return path
}

func (q request) path() string {
	return pathOf(q.target)
}

// withPath keeps the query.
func (q request) withPath(path string) request {
	q.target = path + q.target[len(q.path()):]
	return q
}

// serve runs the real routes. It is the only evidence that a request gets through.
func (s *site) serve(q request) offline.Result {
	s.disk.holdFilesOf(q.target)
	return s.server.Serve(&offline.Request{Method: q.method, Scheme: s.scheme, Host: q.host, Target: q.target})
}

// prepare returns the request as matchers take it.
func (s *site) prepare(q request) *http.Request {
	s.disk.holdFilesOf(q.target)
	r := &http.Request{
		Method: q.method, Host: q.host, RequestURI: q.target, URL: new(url.URL), Header: http.Header{}, Body: http.NoBody,
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1, RemoteAddr: offline.UnknownClient + ":1",
	}
	if target.Set(r.URL, q.target); s.scheme == "https" {
		r.TLS = &tls.ConnectionState{HandshakeComplete: true}
	}
	return caddyhttp.PrepareRequest(r.WithContext(withLocalAddress), caddy.NewReplacer(), httptest.NewRecorder(), bareServer)
}

var (
	withLocalAddress = context.WithValue(context.Background(), http.LocalAddrContextKey, &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	bareServer       = new(caddyhttp.Server)
)

// matches reports whether one pattern, taken alone, matches the request.
func (s *site) matches(p route.Pattern, q request) bool {
	if p.Matcher == nil {
		return false
	}
	matches, _ := p.Matcher.MatchWithError(s.prepare(q))
	return matches
}
