package offline

import (
	"context"
	"errors"
	"net/http"
	"net/netip"
	"slices"
	"sync"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/guard"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
)

// A server is one of the config's, provisioned but not listening.
type server struct {
	name      string
	config    *caddyhttp.Server
	addresses []caddy.NetworkAddress
	scheme    string
	proxies   []netip.Prefix

	byHost chains

	table                     *route.Table
	directory, errorDirectory *survey.Directory
	// normalizers has one for each policy, since thousands of sites may share it.
	normalizers sync.Map
	indexes     func() map[*route.List]*survey.Index

	siteOf map[*route.Route]*Site
	// sharedSite is the routes for any host, where they are a site of their own.
	sharedSite *Site
}

// chains are the handlers that a request starts with.
type chains struct {
	routes, errorRoutes caddyhttp.Handler
	// sparse is the server, if its subroutes ask only the routes that may match.
	sparse *server
}

// newServer takes a server of the app whose top-level routes are disarmed.
func newServer(ctx caddy.Context, app *caddyhttp.App, name string) (*server, error) {
	config := app.Servers[name]
	config.Logs = nil // with `trace`, routing would write to a logger that only the HTTP app makes
	s := &server{name: name, config: config, siteOf: map[*route.Route]*Site{}}
	if err := errors.Join(s.readAddresses(), s.provision(ctx)); err != nil {
		return nil, err
	}
	s.table = guard.TableOf(config)
	s.directory = survey.NewDirectory(s.table.Main)
	s.scheme = s.schemeIn(app)
	s.errorDirectory = survey.NewDirectory(s.table.Errors)
	s.byHost = chains{routes: routesByHost(s.directory, route.GoNoFurther), errorRoutes: routesByHost(s.errorDirectory, leaveUnhandled)}
	s.indexes = sync.OnceValue(s.makeIndexes)
	for _, r := range s.table.All {
		for _, step := range r.Steps {
			if d, isDummy := step.Handler.(*dummy); isDummy {
				d.step = step
			}
		}
	}
	return s, nil
}

// routesByHost spares a request the routes of other sites, of which there may be thousands.
func routesByHost(directory *survey.Directory, last caddyhttp.Handler) caddyhttp.Handler {
	return caddyhttp.HandlerFunc(func(w http.ResponseWriter, r *http.Request) error {
		var routes caddyhttp.RouteList
		for _, found := range directory.Routes(r.Host) {
			routes = append(routes, *found.Source)
		}
		return routes.Compile(last).ServeHTTP(w, r)
	})
}

// topLevelRoutes returns the routes of a server that stand in no handler.
func topLevelRoutes(config *caddyhttp.Server) []caddyhttp.Route {
	all := slices.Concat(config.Routes, route.ErrorRoutes(config))
	for _, named := range config.NamedRoutes {
		all = append(all, *named)
	}
	return all
}

// provision takes the steps of Caddy's HTTP app that concern routes, in its order.
func (s *server) provision(ctx caddy.Context) error {
	ctx.Context = context.WithValue(ctx.Context, caddyhttp.ServerCtxKey, s.config)
	if err := s.config.Routes.Provision(ctx); err != nil {
		return err
	}
	if err := route.ErrorRoutes(s.config).Provision(ctx); err != nil {
		return err
	}
	for _, named := range s.config.NamedRoutes {
		if err := named.Provision(ctx, nil); err != nil {
			return err
		}
	}
	return nil
}

var errUnhandled = errors.New("no error route answered")

var leaveUnhandled = caddyhttp.HandlerFunc(func(http.ResponseWriter, *http.Request) error { return errUnhandled })
