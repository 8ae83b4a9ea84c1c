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
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// A server is one of the config's, provisioned but not listening.
type server struct {
	name      string
	config    *caddyhttp.Server
	addresses []caddy.NetworkAddress
	scheme    string
	proxies   []netip.Prefix

	// full asks every route, as Caddy does, and direct only those of the request's host.
	full, direct chains

	table                     *route.Table
	directory, errorDirectory *survey.Directory
	steps                     map[caddyhttp.MiddlewareHandler]*route.Step
	normalizers               map[*route.Step]*normalize.Normalizer
	indexes                   func() map[*route.List]*survey.Index

	siteOf map[*route.Route]*Site
	// sharedSite is the routes for any host, where they are a site of their own.
	sharedSite *Site
}

type chains struct {
	routes, errorRoutes caddyhttp.Handler
	// isSparse means that subroutes ask only the routes that may match.
	isSparse bool
}

// newServer takes a server of the app whose top-level routes are disarmed.
func newServer(ctx caddy.Context, app *caddyhttp.App, name string) (*server, error) {
	config := app.Servers[name]
	config.Logs = nil // with `trace`, routing would write to a logger that only the HTTP app makes
	s := &server{
		name: name, config: config, siteOf: map[*route.Route]*Site{},
		steps: map[caddyhttp.MiddlewareHandler]*route.Step{}, normalizers: map[*route.Step]*normalize.Normalizer{},
	}
	if err := errors.Join(s.readAddresses(), s.provision(ctx)); err != nil {
		return nil, err
	}
	s.table = guard.TableOf(config)
	s.directory = survey.NewDirectory(s.table.Main)
	s.scheme = s.schemeIn(app)
	s.errorDirectory = survey.NewDirectory(s.table.Errors)
	s.direct = chains{routes: routesByHost(s.directory, route.GoNoFurther), errorRoutes: routesByHost(s.errorDirectory, leaveUnhandled)}
	s.indexes = sync.OnceValue(s.makeIndexes)
	known := policies{}
	for _, r := range s.table.All {
		for _, step := range r.Steps {
			if _, ok := step.Handler.(*dummy); ok {
				s.steps[step.Handler] = step
			} else if step.Kind == route.Normalizes {
				s.normalizers[step] = known.normalizerOf(step.Handler)
			}
		}
	}
	return s, nil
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
	routes, errorRoutes := s.config.Routes, route.ErrorRoutes(s.config)
	ctx.Context = context.WithValue(ctx.Context, caddyhttp.ServerCtxKey, s.config)
	if err := routes.Provision(ctx); err != nil {
		return err
	}
	s.full.routes = routes.Compile(route.GoNoFurther)
	if err := errorRoutes.Provision(ctx); err != nil {
		return err
	}
	s.full.errorRoutes = errorRoutes.Compile(leaveUnhandled)
	for _, named := range s.config.NamedRoutes {
		if err := named.Provision(ctx, nil); err != nil {
			return err
		}
	}
	return nil
}

var errUnhandled = errors.New("no error route answered")

var leaveUnhandled = caddyhttp.HandlerFunc(func(http.ResponseWriter, *http.Request) error { return errUnhandled })
