package offline

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/guard"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/route"
)

// A Config is the sites of a Caddyfile or a JSON config, in memory.
type Config struct {
	Sites []*Site
}

// A server is one of the config's, provisioned but not listening.
type server struct {
	config              *caddyhttp.Server
	table               *route.Table
	steps               map[caddyhttp.MiddlewareHandler]*route.Step
	routes, errorRoutes caddyhttp.Handler
	// base is the context of every request.
	base context.Context
}

// Load reads a Caddyfile or a JSON config.
func Load(file string) (*Config, error) {
	raw, err := os.ReadFile(file)
	if err == nil && filepath.Ext(file) != ".json" && !json.Valid(raw) {
		raw, err = adapt(file, raw)
	}
	if err != nil {
		return nil, err
	}
	config, err := FromJSON(raw)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return config, nil
}

func adapt(file string, caddyfile []byte) ([]byte, error) {
	if err := checkVariables(file, caddyfile); err != nil {
		return nil, err
	}
	raw, _, err := caddyconfig.GetAdapter("caddyfile").Adapt(caddyfile, map[string]any{"filename": file})
	return raw, err
}

// Default returns one site for any host, with nothing but the bare directive.
func Default() (*Config, error) {
	return FromJSON([]byte(`{"apps": {"http": {"servers": {"default": {"routes": [{"handle": [{"handler": "normalize_url"}]}]}}}}}`))
}

// FromJSON is Load for a config that has been read.
func FromJSON(raw []byte) (*Config, error) {
	registerStandIn()
	// A config with no apps gives modules a context, and quiets their logs.
	ctx, err := caddy.ProvisionContext(&caddy.Config{Logging: &caddy.Logging{
		Logs: map[string]*caddy.CustomLog{caddy.DefaultLoggerName: {BaseLog: caddy.BaseLog{Level: "FATAL"}}},
	}})
	if err != nil {
		return nil, err
	}
	var whole caddy.Config
	var app caddyhttp.App
	if err = caddy.StrictUnmarshalJSON(caddy.RemoveMetaFields(raw), &whole); err == nil && whole.AppsRaw["http"] != nil {
		err = caddy.StrictUnmarshalJSON(whole.AppsRaw["http"], &app)
	}
	if err != nil {
		return nil, err
	}
	config := new(Config)
	for _, name := range slices.Sorted(maps.Keys(app.Servers)) {
		s, err := provision(ctx, app.Servers[name])
		if err != nil {
			return nil, fmt.Errorf("server %s: %w", name, err)
		}
		config.Sites = append(config.Sites, s.sites()...)
	}
	return config, nil
}

// provision takes the steps of Caddy's HTTP app that concern routes, in its order.
func provision(ctx caddy.Context, config *caddyhttp.Server) (*server, error) {
	if config == nil {
		return nil, errors.New("it is null")
	}
	all := slices.Concat(config.Routes, route.ErrorRoutes(config))
	for name, named := range config.NamedRoutes {
		if named == nil {
			return nil, fmt.Errorf("the named route %q is null", name)
		}
		all = append(all, *named)
	}
	if err := disarm(all...); err != nil {
		return nil, err
	}

	ctx.Context = context.WithValue(ctx.Context, caddyhttp.ServerCtxKey, config)
	s := &server{config: config, steps: map[caddyhttp.MiddlewareHandler]*route.Step{}}
	if err := config.Routes.Provision(ctx); err != nil {
		return nil, err
	}
	s.routes = config.Routes.Compile(goNoFurther)
	if err := route.ErrorRoutes(config).Provision(ctx); err != nil {
		return nil, err
	}
	s.errorRoutes = route.ErrorRoutes(config).Compile(caddyhttp.HandlerFunc(func(http.ResponseWriter, *http.Request) error { return errUnhandled }))
	for _, named := range config.NamedRoutes {
		if err := named.Provision(ctx, nil); err != nil {
			return nil, err
		}
	}

	s.table = guard.TableOf(config)
	for _, r := range s.table.All {
		for _, step := range r.Steps {
			if _, ok := step.Handler.(*standIn); ok {
				s.steps[step.Handler] = step
			}
		}
	}
	local := &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}
	if len(config.Listen) > 0 {
		addr, _ := caddy.ParseNetworkAddress(config.Listen[0])
		local.Port = int(addr.StartPort)
	}
	s.base = context.WithValue(context.Background(), http.LocalAddrContextKey, net.Addr(local))
	return s, nil
}

var errUnhandled = errors.New("no error route answered")
