package testbed

import (
	"io"
	"net/http"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig/caddyfile"
)

func init() {
	caddy.RegisterModule(echoTransport{})
}

// Echo returns a real reverse_proxy whose upstream is in memory. The body of its
// answer is the target, and the header Seen has all else that routing may change.
func Echo(upstream string) string {
	return "reverse_proxy " + upstream + ":80 {\ntransport echo\n}\n"
}

type echoTransport struct{}

func (echoTransport) CaddyModule() caddy.ModuleInfo {
	return caddy.ModuleInfo{ID: "http.reverse_proxy.transport.echo", New: func() caddy.Module { return new(echoTransport) }}
}

func (echoTransport) UnmarshalCaddyfile(*caddyfile.Dispenser) error { return nil }

func (echoTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	target := r.URL.RequestURI()
	return &http.Response{
		StatusCode: http.StatusOK, Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1, Request: r,
		Header:        http.Header{"Seen": {r.URL.Host, r.Method, r.Host, r.Header.Get("Role")}},
		ContentLength: int64(len(target)), Body: io.NopCloser(strings.NewReader(target)),
	}, nil
}
