// Package offline gives the verdict of a server on a request, without a server.
// It runs the config's own routes and normalize_url handlers in memory, with a
// stand-in for every module that could listen, dial or write.
package offline

import (
	"cmp"
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/accesslog"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// A Judge returns the verdicts of the directives that act on a request, which
// are none if it goes on unchanged. It fails if no site takes the request.
type Judge func(*accesslog.Entry) ([]outcome.Verdict, error)

// Default is the Judge for the default policy, with no routes to guard.
func Default(entry *accesslog.Entry) ([]outcome.Verdict, error) {
	result, err := normalize.Default.Normalize(entry.Target)
	switch {
	case err != nil:
		return []outcome.Verdict{outcome.Refusal(normalize.Default, entry.Target, err)}, nil
	case result.Rules != 0:
		return []outcome.Verdict{outcome.Rewrite(normalize.Default, entry.Target, result)}, nil
	}
	return nil, nil
}

// What is plain under this policy is plain under all, and need not be routed.
var pickiest, _ = normalize.New(normalize.Policy{
	EncodeReserved: normalize.EncodeReservedAll,
	Unicode:        normalize.UnicodeNFC,
})

func (s *sites) judge(entry *accesslog.Entry) ([]outcome.Verdict, error) {
	site, host, err := s.find(entry)
	if err != nil {
		return nil, err
	}
	if !site.rewritesFirst && pickiest.IsPlain(entry.Target) {
		return nil, nil
	}
	r := &http.Request{
		Method: cmp.Or(entry.Method, http.MethodGet), RequestURI: entry.Target, Host: host, Header: entry.Header(),
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1, Body: http.NoBody,
		RemoteAddr: net.JoinHostPort(cmp.Or(entry.ClientIP(), unknownClient), "0"),
	}
	if entry.Scheme == "https" {
		r.TLS = &tls.ConnectionState{HandshakeComplete: true}
	}
	if r.URL = parseAsGo(r.Method, entry.Target); r.URL == nil {
		return []outcome.Verdict{refusedByGo(entry.Target)}, nil
	}

	w := httptest.NewRecorder()
	r = caddyhttp.PrepareRequest(r, caddy.NewReplacer(), w, site.server)
	// An error is a refusal, which the outcome holds, or none of our business.
	_ = site.routes.ServeHTTP(w, r)
	if o := outcome.Of(r.Context()); o != nil {
		return o.Verdicts, nil
	}
	return nil, nil
}

// unknownClient is in a range reserved for examples, so no client_ip matcher trusts it.
const unknownClient = "192.0.2.1"

// parseAsGo returns nil for a target that Go's server turns down.
func parseAsGo(method, target string) *url.URL {
	if method == http.MethodConnect && !strings.HasPrefix(target, "/") {
		return &url.URL{Host: target}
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
