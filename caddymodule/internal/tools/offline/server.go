package offline

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"slices"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/guard"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// A server is one of the config's, provisioned but not listening.
type server struct {
	config    *caddyhttp.Server
	addresses []caddy.NetworkAddress
	scheme    string
	proxies   []netip.Prefix

	// full asks every route, as Caddy does, and direct only those of the request's host.
	full, direct chains

	table       *route.Table
	directory   *survey.Directory
	steps       map[caddyhttp.MiddlewareHandler]*route.Step
	normalizers map[*route.Step]*normalize.Normalizer

	siteOf map[*route.Route]*Site
	// sharedSite is the routes for any host, where they are a site of their own.
	sharedSite *Site
}

type chains struct {
	routes, errorRoutes caddyhttp.Handler
}

func newServer(ctx caddy.Context, app *caddyhttp.App, config *caddyhttp.Server) (*server, error) {
	if config == nil {
		return nil, errors.New("it is null")
	}
	config.Logs = nil // with `trace`, routing would write to a logger that only the HTTP app makes
	s := &server{
		config: config, siteOf: map[*route.Route]*Site{},
		steps: map[caddyhttp.MiddlewareHandler]*route.Step{}, normalizers: map[*route.Step]*normalize.Normalizer{},
	}
	if err := errors.Join(s.readAddresses(), s.provision(ctx)); err != nil {
		return nil, err
	}
	s.table = guard.TableOf(config)
	s.directory, s.scheme = survey.NewDirectory(s.table.Main), s.schemeIn(app)
	s.direct = chains{routesByHost(s.directory, route.GoNoFurther), routesByHost(survey.NewDirectory(s.table.Errors), leaveUnhandled)}
	known := policies{}
	for _, r := range s.table.All {
		for _, step := range r.Steps {
			if _, ok := step.Handler.(*standIn); ok {
				s.steps[step.Handler] = step
			} else if step.Kind == route.Normalizes {
				s.normalizers[step] = known.normalizerOf(step.Handler)
			}
		}
	}
	return s, nil
}

// provision takes the steps of Caddy's HTTP app that concern routes, in its order.
func (s *server) provision(ctx caddy.Context) error {
	routes, errorRoutes := s.config.Routes, route.ErrorRoutes(s.config)
	all := slices.Concat(routes, errorRoutes)
	for name, named := range s.config.NamedRoutes {
		if named == nil {
			return fmt.Errorf("the named route %q is null", name)
		}
		all = append(all, *named)
	}
	if err := disarm(ctx, all...); err != nil {
		return err
	}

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
