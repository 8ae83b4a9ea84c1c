package testbed

import (
	"bufio"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig/httpcaddyfile"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
)

// Running returns the first server of the running Caddy.
func Running(t testing.TB) *caddyhttp.Server {
	t.Helper()
	return Servers(t)["srv0"]
}

// Servers returns those of the running Caddy.
func Servers(t testing.TB) map[string]*caddyhttp.Server {
	t.Helper()
	app, err := caddy.ActiveContext().App("http")
	Must(t, err)
	return app.(*caddyhttp.App).Servers
}

// NewRequest parses a request as Send takes it, as Go's server would.
func NewRequest(t testing.TB, request string) *http.Request {
	t.Helper()
	_, wire := onTheWire(request, "a.test")
	r, err := http.ReadRequest(bufio.NewReader(strings.NewReader(wire)))
	Must(t, err)
	r.RemoteAddr = "127.0.0.1:1"
	return r
}

// Serve is Send with no socket, for tests that send a great many requests.
func Serve(t testing.TB, server http.Handler, request string) Response {
	t.Helper()
	w := httptest.NewRecorder()
	server.ServeHTTP(w, NewRequest(t, request))
	return Response{w.Code, w.Header(), w.Body.String()}
}

// Bystander is a directive that runs where normalize_url would, and does nothing.
// To the guard it is a plugin's handler. With the argument "marks", it sets the response header Met.
const Bystander = "bystander"

type bystander struct {
	Marks bool `json:"marks,omitempty"`
}

func init() {
	caddy.RegisterModule(bystander{})
	httpcaddyfile.RegisterHandlerDirective(Bystander, func(h httpcaddyfile.Helper) (caddyhttp.MiddlewareHandler, error) {
		return bystander{Marks: h.Next() && h.NextArg()}, nil
	})
	httpcaddyfile.RegisterDirectiveOrder(Bystander, httpcaddyfile.Before, "tracing")
}

func (bystander) CaddyModule() caddy.ModuleInfo {
	return caddy.ModuleInfo{ID: "http.handlers." + Bystander, New: func() caddy.Module { return new(bystander) }}
}

func (b bystander) ServeHTTP(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) error {
	if b.Marks {
		w.Header().Set("Met", "yes")
	}
	return next.ServeHTTP(w, r)
}
