package main

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/url"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

type passThrough struct{}

func (passThrough) ServeHTTP(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) error {
	return next.ServeHTTP(w, r)
}

// A server handles a request that it has just parsed, so it is in the CPU's
// cache. A small sample of the log keeps it so here.
const sampleSize = 100

// handlerContest takes an even sample of the targets that are left unchanged.
func handlerContest(name string, log []string) (contest, error) {
	ctx, cancel := caddy.NewContext(caddy.Context{Context: context.Background()})
	defer cancel()
	handler, c := new(caddymodule.Handler), contest{name: name}
	if err := handler.Provision(ctx); err != nil {
		return c, err
	}
	var requests []*http.Request
	w := httptest.NewRecorder()
	for i := 0; i < len(log); i += 1 + len(log)/sampleSize {
		u, err := url.ParseRequestURI(log[i])
		if canonical, _ := normalize.Target(log[i]); err == nil && canonical == log[i] {
			r := &http.Request{Method: http.MethodGet, URL: u, RequestURI: log[i]}
			requests = append(requests, caddyhttp.PrepareRequest(r, caddy.NewReplacer(), w, new(caddyhttp.Server)))
			c.inputs = append(c.inputs, log[i])
		}
	}
	passed := 0
	next := caddyhttp.HandlerFunc(func(http.ResponseWriter, *http.Request) error {
		passed++
		return nil
	})
	serving := func(h caddyhttp.MiddlewareHandler) func(int, string) int {
		return func(i int, _ string) int {
			passed = 0
			_ = h.ServeHTTP(w, requests[i], next)
			return passed
		}
	}
	c.contenders = []contender{{"normalize_url", serving(handler)}, {"a handler that does nothing", serving(passThrough{})}}
	return c, nil
}
