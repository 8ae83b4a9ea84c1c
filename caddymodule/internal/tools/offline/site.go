package offline

import (
	"cmp"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
)

// A Site is a server's top-level route for some hosts, or its routes for any host.
type Site struct {
	Config *Config
	// Hosts is nil for any host.
	Hosts []string
	// Routes are its top-level routes, with those that all sites of the server share.
	Routes []*route.Route
	// Normalizes means that it has the directive.
	Normalizes bool

	server *server
	// own is the top-level route that makes it a site, or nil for the routes that take any host.
	own   *route.Route
	label string
}

// String returns the site's hosts or, for any host, the addresses of its server.
func (s *Site) String() string {
	return s.label
}

// ListenAddresses returns those of the site's server, such as ":443".
func (s *Site) ListenAddresses() []string {
	return s.server.config.Listen
}

// TakesHost reports whether a request with this Host header may be for the site.
func (s *Site) TakesHost(host string) bool {
	return s.own == nil || survey.TakesHost(s.own, host)
}

// RoutesFor returns the top-level routes of the site's server that matter for one of its hosts.
func (s *Site) RoutesFor(host string) []*route.Route {
	return s.server.directory.Routes(host)
}

// findSites also fills in siteOf and sharedSite.
func (s *server) findSites() (found []*Site) {
	var shared []*route.Route
	var handOn []*Site
	takesAnyHost := false
	for _, r := range s.table.Main.Routes {
		// Caddyfile sites are terminal. Other routes for any host belong to every site that hands requests on.
		if r.Hosts == nil && !r.Source.Terminal {
			shared = append(shared, r)
			for _, site := range handOn {
				site.Routes = append(site.Routes, r)
				site.Normalizes = site.Normalizes || r.Does.Has(route.Directive)
			}
			continue
		}
		site := s.newSite(r.Hosts, append(slices.Clip(shared), r))
		site.own = r
		s.siteOf[r] = site
		found = append(found, site)
		takesAnyHost = takesAnyHost || len(r.Sets) == 0
		if !r.Source.Terminal {
			handOn = append(handOn, site)
		}
	}
	sharedRoutesServe := !takesAnyHost && reachOf(shared).Has(route.Serving|route.Check)
	if len(found) == 0 || sharedRoutesServe {
		s.sharedSite = s.newSite(nil, shared)
		found = append(found, s.sharedSite)
	}
	return found
}

func (s *server) newSite(hosts []string, routes []*route.Route) *Site {
	return &Site{
		Hosts: hosts, Routes: routes, Normalizes: reachOf(routes).Has(route.Directive), server: s,
		label: cmp.Or(strings.Join(hosts, ", "), strings.Join(s.config.Listen, ", ")),
	}
}

func reachOf(routes []*route.Route) (reach route.Reach) {
	for _, r := range routes {
		reach |= r.Does
	}
	return reach
}

func (s *Site) errorRoutes() []*route.Route {
	if s.Hosts == nil {
		return s.server.errorDirectory.Routes("")
	}
	return s.server.errorDirectory.Routes(survey.SampleHost(s.Hosts[0]))
}
