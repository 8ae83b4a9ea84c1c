package testbed

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig/httpcaddyfile"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
)

// These directives are plugins that the guard does not know. Each takes a matcher.
const (
	// Answerer answers "plugin" and the target, and never calls the next handler, as webdav does.
	Answerer = "answerer"
	// Relay hands the request on.
	Relay = "relay"
	// Latecomer answers "stale", and calls the next handler on a goroutine once the request's
	// context has ended, which a server does when its handler has returned. A cache refreshes an entry so.
	Latecomer = "latecomer"
	// Racer is a Latecomer that does not wait, so the routes behind it run beside the end of the request.
	Racer = "racer"
)

func init() {
	RegisterPlugin(Answerer, httpcaddyfile.Before, "reverse_proxy", answer)
	RegisterPlugin(Relay, httpcaddyfile.Before, "reverse_proxy", func(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) error {
		return next.ServeHTTP(w, r)
	})
	RegisterPlugin(Latecomer, httpcaddyfile.Before, "rewrite", func(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) error {
		return refresh(w, r, next, r.Context().Done())
	})
	RegisterPlugin(Racer, httpcaddyfile.Before, "rewrite", func(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) error {
		return refresh(w, r, next, nil)
	})
}

// A ServeFunc is what a plugin does.
type ServeFunc func(http.ResponseWriter, *http.Request, caddyhttp.Handler) error

type plugin struct {
	name  string
	serve ServeFunc
}

// RegisterPlugin adds a handler whose directive is its module name, and is sorted beside another.
func RegisterPlugin(name string, position httpcaddyfile.Positional, other string, serve ServeFunc) {
	p := &plugin{name, serve}
	caddy.RegisterModule(p)
	httpcaddyfile.RegisterHandlerDirective(name, func(httpcaddyfile.Helper) (caddyhttp.MiddlewareHandler, error) { return p, nil })
	httpcaddyfile.RegisterDirectiveOrder(name, position, other)
}

func (p *plugin) CaddyModule() caddy.ModuleInfo {
	return caddy.ModuleInfo{ID: caddy.ModuleID("http.handlers." + p.name), New: func() caddy.Module { return &plugin{p.name, p.serve} }}
}

func (p *plugin) ServeHTTP(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) error {
	return p.serve(w, r, next)
}

func answer(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) error {
	if j := journeyOf(r); j != nil {
		if j.Trip.PassesAnswerers {
			return next.ServeHTTP(w, r)
		}
		delivered := r.Clone(r.Context())
		delivered.URL.Host = Answerer
		j.deliver(delivered)
	}
	_, err := io.WriteString(w, "plugin "+r.URL.RequestURI())
	return err
}

// refreshes has a read lock for each that is under way.
var refreshes sync.RWMutex

// AwaitRefreshes returns when the goroutines of all Latecomers and Racers have ended.
func AwaitRefreshes() {
	refreshes.Lock()
	defer refreshes.Unlock()
}

// refresh shares the request's URL, headers and vars with the goroutine, as Souin does. No panic is caught there.
func refresh(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler, start <-chan struct{}) error {
	later := r.WithContext(context.WithoutCancel(r.Context()))
	later.Body = http.NoBody
	refreshes.RLock()
	go func() {
		defer refreshes.RUnlock()
		if start != nil {
			<-start
		}
		entry := httptest.NewRecorder()
		err := next.ServeHTTP(entry, later)
		noteRefresh(later, entry, err)
	}()
	_, err := io.WriteString(w, "stale")
	return err
}
