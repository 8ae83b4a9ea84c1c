package offline

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
)

// Load returns the Judge for a Caddyfile or a JSON config. The host, which may
// be empty, is for requests whose own names no site.
func Load(file, host string) (Judge, error) {
	// A config with no apps gives modules a context, and quiets their logs.
	ctx, err := caddy.ProvisionContext(&caddy.Config{Logging: &caddy.Logging{
		Logs: map[string]*caddy.CustomLog{caddy.DefaultLoggerName: {BaseLog: caddy.BaseLog{Level: "FATAL"}}},
	}})
	if err != nil {
		return nil, err
	}
	servers, err := readServers(file)
	if err != nil {
		return nil, err
	}
	all := &sites{fallbackHost: host}
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		found, err := provision(ctx, servers[name])
		if err != nil {
			return nil, fmt.Errorf("%s: server %s: %w", file, name, err)
		}
		all.list = append(all.list, found...)
	}
	if !slices.ContainsFunc(all.list, func(s *site) bool { return s.normalizes }) {
		return nil, errors.New(file + ": no site uses normalize_url; add it to a copy to see what it would do")
	}
	if host != "" && all.best(host, "") == nil {
		return nil, fmt.Errorf("%s: no site for --host %q", file, host)
	}
	return all.judge, nil
}

// A serverConfig is all that is read of a server.
type serverConfig struct {
	Listen      []string                    `json:"listen"`
	Routes      caddyhttp.RouteList         `json:"routes"`
	NamedRoutes map[string]*caddyhttp.Route `json:"named_routes"`
}

func readServers(file string) (map[string]serverConfig, error) {
	raw, err := os.ReadFile(file)
	if err == nil && filepath.Ext(file) != ".json" && !json.Valid(raw) {
		raw, _, err = caddyconfig.GetAdapter("caddyfile").Adapt(raw, map[string]any{"filename": file})
	}
	if err != nil {
		return nil, err
	}
	var config struct {
		Apps struct {
			HTTP struct{ Servers map[string]serverConfig }
		}
	}
	if err := json.Unmarshal(caddy.RemoveMetaFields(raw), &config); err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return config.Apps.HTTP.Servers, nil
}

func provision(ctx caddy.Context, config serverConfig) ([]*site, error) {
	server := &caddyhttp.Server{Listen: config.Listen, Routes: config.Routes, NamedRoutes: config.NamedRoutes}
	routes := slices.Collect(maps.Values(server.NamedRoutes))
	for i := range server.Routes {
		routes = append(routes, &server.Routes[i])
	}
	for _, route := range routes {
		if route == nil {
			return nil, errors.New("a named route is null")
		}
		if err := disarm(route); err != nil {
			return nil, err
		}
		if err := route.Provision(ctx, nil); err != nil {
			return nil, err
		}
	}
	end := caddyhttp.HandlerFunc(func(http.ResponseWriter, *http.Request) error { return nil })
	return sitesOf(server, server.Routes.Compile(end)), nil
}
