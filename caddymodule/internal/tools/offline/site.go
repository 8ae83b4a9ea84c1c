package offline

import (
	"cmp"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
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
	label  string
}

// String returns the site's hosts or, for any host, the addresses of its server.
func (s *Site) String() string {
	return s.label
}

// ListenAddresses returns those of the site's server, such as ":443".
func (s *Site) ListenAddresses() []string {
	return s.server.config.Listen
}

// HasTLSPolicy reports whether the site's server is set up for TLS, whatever its port.
func (s *Site) HasTLSPolicy() bool {
	return len(s.server.config.TLSConnPolicies) > 0
}

// RoutesFor returns the top-level routes of the site's server that matter for one of its hosts.
func (s *Site) RoutesFor(host string) []*route.Route {
	return s.server.directory.Routes(host)
}

// findSites also fills in siteOf and sharedSite.
func (s *server) findSites() (found []*Site) {
	add := func(hosts []string, routes []*route.Route) *Site {
		site := &Site{
			Hosts: hosts, Routes: routes, Normalizes: reachOf(routes).Has(route.Directive), server: s,
			label: cmp.Or(strings.Join(hosts, ", "), strings.Join(s.config.Listen, ", ")),
		}
		found = append(found, site)
		return site
	}
	var shared []*route.Route
	var handOn []*Site
	for _, r := range s.table.Main.Routes {
		// Caddyfile sites are terminal. Other routes for any host belong to every site that hands requests on.
		if r.Hosts != nil || r.Source.Terminal {
			if s.siteOf[r] = add(r.Hosts, append(slices.Clip(shared), r)); !r.Source.Terminal {
				handOn = append(handOn, s.siteOf[r])
			}
			continue
		}
		shared = append(shared, r)
		for _, site := range handOn {
			site.Routes, site.Normalizes = append(site.Routes, r), site.Normalizes || r.Does.Has(route.Directive)
		}
	}
	takesAnyHost := slices.ContainsFunc(found, func(site *Site) bool { return site.Hosts == nil && len(site.Routes[len(site.Routes)-1].Sets) == 0 })
	if len(found) == 0 || !takesAnyHost && reachOf(shared).Has(route.Serving|route.Check) {
		s.sharedSite = add(nil, shared)
	}
	return found
}

func reachOf(routes []*route.Route) (reach route.Reach) {
	for _, r := range routes {
		reach |= r.Does
	}
	return reach
}
