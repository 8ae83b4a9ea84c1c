package caddymodule

// The guard stands in Caddy's routes by means that Caddy does not promise to keep, and
// on a Caddy that has changed, it could be passed by without a sound. So a small config
// is adapted, provisioned and served in memory, and if a request gets round one of its
// rules, no config with the directive loads.

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/reverseproxy"
	_ "github.com/caddyserver/caddy/v2/modules/caddyhttp/reverseproxy/forwardauth" // a build may lack the standard modules

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
)

// errUnsupportedCaddy is nil if the guard holds on the Caddy that we are built with.
var errUnsupportedCaddy error

// The self-test runs as the process starts, after the files that sort before this one have
// registered the directive. Later it would leave traces: a new config takes over Caddy's
// default log, and provisioning a proxy wipes the health gauges of all others.
func init() {
	if err := selfTest(selfTestConfig); err != nil {
		errUnsupportedCaddy = fmt.Errorf("the route guard does not hold on this version of Caddy, "+
			"so build with the one that the README names; in the self-test, %w", err)
	}
}

// The adapter nests the routes of a site that has a host, and leaves those of the other at the
// top level, as in many JSON configs. The guard takes its place in the two by different means.
//
// The proxies name no upstream, so they can dial nothing. A memoryUpstream answers for them.
const selfTestConfig = `
(rules) {
	normalize_url
	respond /denied/* 403
	@byPlaceholder vars {path} /hidden
	respond @byPlaceholder 403
	forward_auth /members/* {
		uri /check
	}
	handle /app/* {
		forward_auth {
			uri /check
		}
		reverse_proxy
	}
	reverse_proxy
}

http://` + selfTestHost + ` {
	import rules
}

:81 {
	import rules
}
`

const selfTestHost = "self-test.invalid"

// A probe is one request of the self-test, and what must become of it.
type probe struct {
	what, target string
	isServed     bool
	// question is a target that the auth service must be asked about, if any.
	question string
}

var probes = []probe{
	{what: "an ordinary request", target: "/open", isServed: true},
	{what: "a reading of a denied path", target: "/denied;x/a"},
	{what: "an alias of a denied path", target: "/denied"},
	{what: "a reading of a path that a placeholder denies", target: "/hidden;x"},
	{what: "an alias of a path behind forward_auth", target: "/members", question: "/members/"},
	{what: "an ordinary request behind forward_auth", target: "/app/open", isServed: true, question: "/app/open"},
	{what: "a reading of a path that the auth service protects", target: "/app/members;x/a", question: "/app/members/a"},
}

func selfTest(caddyfile string) (err error) {
	// A Caddy on which this panics must still serve the configs that lack the directive.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("there was a panic: %v", cause)
		}
	}()
	logging := new(caddy.Logging)
	root, err := caddy.ProvisionContext(&caddy.Config{Logging: logging})
	if err != nil {
		return err
	}
	// Caddy's default logger is now the usual one. The handlers of this config get none, and so say nothing of the probes.
	clear(logging.Logs)
	ctx, cleanUp := caddy.NewContext(root)
	defer cleanUp()
	servers, err := adaptServers(caddyfile)
	if err != nil {
		return fmt.Errorf("the config did not load: %w", err)
	}
	for _, server := range servers {
		if err := sendProbes(ctx, server); err != nil {
			return err
		}
	}
	return nil
}

func adaptServers(caddyfile string) ([]*caddyhttp.Server, error) {
	adapted, _, err := caddyconfig.GetAdapter("caddyfile").Adapt([]byte(caddyfile), nil)
	if err != nil {
		return nil, err
	}
	var config struct {
		Apps struct{ HTTP caddyhttp.App }
	}
	if err := json.Unmarshal(adapted, &config); err != nil {
		return nil, err
	}
	servers := config.Apps.HTTP.Servers
	return []*caddyhttp.Server{servers["srv0"], servers["srv1"]}, nil
}

// sendProbes provisions and compiles the routes as Caddy's HTTP app does. That app is
// not loaded, since it would bring the TLS app, with its certificate cache and storage.
func sendProbes(ctx caddy.Context, server *caddyhttp.Server) error {
	if err := server.Routes.Provision(ctx.WithValue(caddyhttp.ServerCtxKey, server)); err != nil {
		return fmt.Errorf("the config did not load: %w", err)
	}
	routes := server.Routes.Compile(route.GoNoFurther)
	upstream := new(memoryUpstream)
	upstream.connect(server.Routes)
	for _, p := range probes {
		*upstream = memoryUpstream{}
		w := httptest.NewRecorder()
		r := httptest.NewRequestWithContext(ctx, http.MethodGet, p.target, nil)
		r.Host = selfTestHost
		r = caddyhttp.PrepareRequest(r, caddy.NewReplacer(), w, server)
		_ = routes.ServeHTTP(w, r) // what counts is what the upstream saw
		if err := p.judge(upstream); err != nil {
			return err
		}
	}
	return nil
}

func (p probe) judge(seen *memoryUpstream) error {
	switch {
	case seen.wasServed && !p.isServed:
		return fmt.Errorf("%s reached the back end", p.what)
	case !seen.wasServed && p.isServed:
		return fmt.Errorf("%s did not reach the back end", p.what)
	case p.question != "" && !slices.Contains(seen.questions, p.question):
		return fmt.Errorf("%s was not put to the auth service", p.what)
	}
	return nil
}

// A memoryUpstream is both the back end and the auth service, which turns away all below any /members/.
type memoryUpstream struct {
	wasServed bool
	questions []string
}

// connect makes u the upstream of each proxy in routes.
func (u *memoryUpstream) connect(routes caddyhttp.RouteList) {
	for _, r := range routes {
		for _, handler := range r.Handlers {
			if proxy, ok := handler.(*reverseproxy.Handler); ok {
				proxy.Transport = u
				proxy.LoadBalancing.SelectionPolicy = u
			}
			step := route.Describe(handler)
			for _, nested := range step.Nested() {
				u.connect(nested)
			}
		}
	}
}

// Select implements reverseproxy.Selector. Its upstream is in none of Caddy's lists.
func (*memoryUpstream) Select(reverseproxy.UpstreamPool, *http.Request, http.ResponseWriter) *reverseproxy.Upstream {
	return &reverseproxy.Upstream{Host: new(reverseproxy.Host), Dial: selfTestHost + ":80"}
}

// RoundTrip implements http.RoundTripper.
func (u *memoryUpstream) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	if r.URL.Path != "/check" {
		u.wasServed = true
		return w.Result(), nil
	}
	question := r.Header.Get("X-Forwarded-Uri")
	u.questions = append(u.questions, question)
	if strings.Contains(question, "/members/") {
		w.WriteHeader(http.StatusUnauthorized)
	}
	return w.Result(), nil
}
