package offline

import (
	"slices"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/route"
)

// A Site is a server's top-level route for some hosts, or its routes for any host.
type Site struct {
	// Hosts is nil for any host.
	Hosts []string
	// Routes are its top-level routes, with those that all sites of the server share.
	Routes []*route.Route
	// Normalizes means that it has the directive.
	Normalizes bool

	server *server
}

func (s *server) sites() (found []*Site) {
	// Caddyfile sites are terminal. Other routes for any host belong to every site.
	isShared := func(r *route.Route) bool { return r.Hosts == nil && !r.Source.Terminal }
	add := func(hosts []string, routes []*route.Route) {
		normalizes := slices.ContainsFunc(routes, func(r *route.Route) bool { return r.Entering.Has(route.Directive) })
		found = append(found, &Site{Hosts: hosts, Routes: routes, Normalizes: normalizes, server: s})
	}
	var shared []*route.Route
	for _, r := range s.table.Main.Routes {
		if !isShared(r) {
			add(r.Hosts, append(slices.Clip(shared), r))
			continue
		}
		shared = append(shared, r)
		for _, site := range found {
			site.Routes, site.Normalizes = append(site.Routes, r), site.Normalizes || r.Entering.Has(route.Directive)
		}
	}
	if len(found) == 0 {
		add(nil, shared)
	}
	return found
}
