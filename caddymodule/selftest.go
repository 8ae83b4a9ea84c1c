package caddymodule

// The guard stands in Caddy's routes by means that Caddy does not promise to keep, and
// on a Caddy that has changed, it could be passed by without a sound. So a small config
// is adapted, provisioned and served in memory, and if a request gets round one of its
// rules, no config with the directive loads.

import (
	"context"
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

// The proxies name no upstream, so they can dial nothing. A memoryUpstream answers for them.
const selfTestConfig = `
http://rules.test {
	normalize_url
	respond /denied/* 403
	@byPlaceholder vars {path} /hidden
	respond @byPlaceholder 403
	forward_auth /members/* {
		uri /check
	}
	reverse_proxy
}

http://service.test {
	normalize_url
	forward_auth {
		uri /check
	}
	reverse_proxy
}
`

// A probe is one request of the self-test, and what must become of it.
type probe struct {
	what, url string
	isServed  bool
	// question is a target that the auth service must be asked about, if any.
	question string
}

var probes = []probe{
	{what: "an ordinary request", url: "http://rules.test/open", isServed: true},
	{what: "a reading of a denied path", url: "http://rules.test/denied;x/a"},
	{what: "an alias of a denied path", url: "http://rules.test/denied"},
	{what: "a reading of a path that a placeholder denies", url: "http://rules.test/hidden;x"},
	{what: "an alias of a path behind forward_auth", url: "http://rules.test/members", question: "/members/"},
	{what: "an ordinary request behind forward_auth", url: "http://service.test/open", isServed: true, question: "/open"},
}

func selfTest(caddyfile string) (err error) {
	// A Caddy on which this panics must still serve the configs that lack the directive.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("there was a panic: %v", cause)
		}
	}()
	// This is Caddy's usual default log, less what the handlers have to say about the probes.
	quiet := &caddy.CustomLog{Exclude: []string{"http.handlers"}}
	logging := &caddy.Logging{Logs: map[string]*caddy.CustomLog{caddy.DefaultLoggerName: quiet}}
	root, err := caddy.ProvisionContext(&caddy.Config{Logging: logging})
	if err != nil {
		return err
	}
	ctx, cleanUp := caddy.NewContext(root)
	defer cleanUp()
	server, err := provisionInMemory(ctx, caddyfile)
	if err != nil {
		return fmt.Errorf("the config did not load: %w", err)
	}
	routes := server.Routes.Compile(route.GoNoFurther)
	upstream := new(memoryUpstream)
	upstream.connect(server.Routes)
	for _, p := range probes {
		*upstream = memoryUpstream{}
		w := httptest.NewRecorder()
		r := httptest.NewRequestWithContext(ctx, http.MethodGet, p.url, nil)
		_ = routes.ServeHTTP(w, caddyhttp.PrepareRequest(r, caddy.NewReplacer(), w, server)) // what counts is what the upstream saw
		if err := p.judge(upstream); err != nil {
			return err
		}
	}
	return nil
}

func provisionInMemory(ctx caddy.Context, caddyfile string) (*caddyhttp.Server, error) {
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
	server := config.Apps.HTTP.Servers["srv0"]
	ctx.Context = context.WithValue(ctx.Context, caddyhttp.ServerCtxKey, server)
	return server, server.Routes.Provision(ctx)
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

// A memoryUpstream is both the back end and the auth service, which turns away all below /members/.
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
	return &reverseproxy.Upstream{Host: new(reverseproxy.Host), Dial: "memory.invalid:80"}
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
	if strings.HasPrefix(question, "/members/") {
		w.WriteHeader(http.StatusUnauthorized)
	}
	return w.Result(), nil
}
