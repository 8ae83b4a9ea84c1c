package testbed

import (
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig/caddyfile"
)

func init() {
	caddy.RegisterModule(echoTransport{})
	caddy.RegisterModule(serviceTransport{})
}

// Echo returns a real reverse_proxy whose upstream is in memory. The body of its
// answer is the target, and the header Seen has all else that routing may change.
func Echo(upstream string) string {
	return "reverse_proxy " + upstream + ":80 {\ntransport echo\n}\n"
}

// Crash is Echo with an upstream that takes the request, and then fails to answer.
func Crash(upstream string) string {
	return strings.Replace(Echo(upstream), "echo", "echo crashes", 1)
}

type echoTransport struct {
	Crashes bool `json:"crashes,omitempty"`
}

func (echoTransport) CaddyModule() caddy.ModuleInfo {
	return caddy.ModuleInfo{ID: "http.reverse_proxy.transport.echo", New: func() caddy.Module { return new(echoTransport) }}
}

func (e *echoTransport) UnmarshalCaddyfile(d *caddyfile.Dispenser) error {
	e.Crashes = d.Next() && d.NextArg()
	return nil
}

func (e echoTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if j := journeyOf(r); j != nil {
		j.deliver(r)
	}
	if e.Crashes {
		return nil, errors.New("the upstream has crashed")
	}
	seen := http.Header{"Seen": {r.URL.Host, r.Method, r.Host, r.Header.Get("Role")}}
	return responseTo(r, http.StatusOK, seen, r.URL.RequestURI()), nil
}

func responseTo(r *http.Request, status int, header http.Header, body string) *http.Response {
	return &http.Response{
		StatusCode: status, Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1, Request: r,
		Header: header, ContentLength: int64(len(body)), Body: io.NopCloser(strings.NewReader(body)),
	}
}

// ForwardAuth is a real forward_auth whose service is in memory. That knows a user by the cookie
// user=ann or user=bob, and reads the URL as it is written: /api/ is for anyone, /a/ for ann,
// and the rest for both. It answers with Remote-User, and for ann with "Role: staff".
const ForwardAuth = "forward_auth auth:80 {\nuri /check\ncopy_headers Remote-User Role\ntransport auth_service\n}\n"

type serviceTransport struct{}

func (serviceTransport) CaddyModule() caddy.ModuleInfo {
	return caddy.ModuleInfo{ID: "http.reverse_proxy.transport.auth_service", New: func() caddy.Module { return new(serviceTransport) }}
}

func (serviceTransport) UnmarshalCaddyfile(*caddyfile.Dispenser) error { return nil }

func (serviceTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if j := journeyOf(r); j != nil {
		j.Questions++
	}
	asked := r.Header.Get("X-Forwarded-Uri")
	user := strings.TrimPrefix(r.Header.Get("Cookie"), "user=")
	identity := http.Header{"Remote-User": {user}}
	switch {
	case user == "ann":
		identity.Set("Role", "staff")
	case user == "" && !strings.HasPrefix(asked, "/api/"):
		return responseTo(r, http.StatusUnauthorized, http.Header{}, "log in"), nil
	case strings.HasPrefix(asked, "/a/"):
		return responseTo(r, http.StatusForbidden, http.Header{}, "for staff"), nil
	}
	return responseTo(r, http.StatusOK, identity, ""), nil
}
