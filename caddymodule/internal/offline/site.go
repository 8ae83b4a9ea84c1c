package offline

import (
	"slices"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/rewrite"
)

// A site is a server's top-level route for some hosts, or its routes for any host.
type site struct {
	server *caddyhttp.Server
	routes caddyhttp.Handler   // of the whole server
	hosts  caddyhttp.MatchHost // nil for any
	// normalizes means that it has the directive, and rewritesFirst that a
	// rewrite stands before one.
	normalizes, rewritesFirst bool
}

func sitesOf(server *caddyhttp.Server, routes caddyhttp.Handler) (found []*site) {
	// Caddyfile sites are terminal. Other routes for any host belong to every site.
	var shared []int
	for i := range server.Routes {
		if route := &server.Routes[i]; hostsOf(route) == nil && !route.Terminal {
			shared = append(shared, i)
		}
	}
	add := func(hosts caddyhttp.MatchHost, own ...int) {
		s, rewritten := &site{server: server, routes: routes, hosts: hosts}, false
		for _, i := range slices.Sorted(slices.Values(append(own, shared...))) {
			for _, handler := range handlersOf(server, &server.Routes[i]) {
				if _, ok := handler.(*rewrite.Rewrite); ok {
					rewritten = true
				} else if caddy.GetModuleName(handler) == "normalize_url" {
					s.normalizes, s.rewritesFirst = true, rewritten
				}
			}
		}
		found = append(found, s)
	}
	for i := range server.Routes {
		if !slices.Contains(shared, i) {
			add(hostsOf(&server.Routes[i]), i)
		}
	}
	if len(found) == 0 {
		add(nil)
	}
	return found
}

func hostsOf(route *caddyhttp.Route) caddyhttp.MatchHost {
	for _, matcher := range slices.Concat(route.MatcherSets...) {
		if hosts, ok := matcher.(*caddyhttp.MatchHost); ok && len(*hosts) > 0 {
			return *hosts
		}
	}
	return nil
}

// handlersOf lists the handlers of a route in order, with those nested in them.
func handlersOf(server *caddyhttp.Server, route *caddyhttp.Route, invoked ...string) (all []caddyhttp.MiddlewareHandler) {
	for _, handler := range route.Handlers {
		all = append(all, handler)
		switch h := handler.(type) {
		case *caddyhttp.Subroute:
			for i := range h.Routes {
				all = append(all, handlersOf(server, &h.Routes[i], invoked...)...)
			}
		case *caddyhttp.Invoke:
			if named := server.NamedRoutes[h.Name]; named != nil && !slices.Contains(invoked, h.Name) {
				all = append(all, handlersOf(server, named, append(invoked, h.Name)...)...)
			}
		}
	}
	return all
}
