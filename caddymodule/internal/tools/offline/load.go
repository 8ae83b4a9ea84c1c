package offline

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
)

// A Config is the sites of a Caddyfile or a JSON config, in memory.
type Config struct {
	Sites []*Site

	servers []*server
	// obvious is the site for requests that name no host, if there is one, and obviousHost leads to it.
	obvious     *Site
	obviousHost string
}

// Load reads a Caddyfile or a JSON config.
func Load(file string) (*Config, error) {
	return loader{}.load(file)
}

// LoadEnforcing is Load, but a directive in mode report does what it would only report.
func LoadEnforcing(file string) (*Config, error) {
	return loader{enforces: true}.load(file)
}

// FromJSON is Load for a config that has been read.
func FromJSON(raw []byte) (*Config, error) {
	return loader{}.fromJSON(raw)
}

// A loader reaches the stand-ins of nested routes through their context.
type loader struct {
	enforces bool
}

type loaderKey struct{}

func (l loader) load(file string) (config *Config, err error) {
	raw, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	if raw = bytes.TrimPrefix(raw, []byte("\uFEFF")); filepath.Ext(file) == ".json" || json.Valid(raw) {
		config, err = l.fromJSON(raw)
	} else if raw, err = adapt(file, raw); err == nil {
		config, err = l.provision(raw)
	} else {
		return nil, err // it names the file
	}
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

func (l loader) fromJSON(raw []byte) (*Config, error) {
	if err := checkSpelling(raw); err != nil {
		return nil, err
	}
	return l.provision(raw)
}

// QuietContext returns a context for modules, from a config that has no apps and quiets their logs.
func QuietContext() (caddy.Context, error) {
	return caddy.ProvisionContext(&caddy.Config{Logging: &caddy.Logging{
		Logs: map[string]*caddy.CustomLog{caddy.DefaultLoggerName: {BaseLog: caddy.BaseLog{Level: "FATAL"}}},
	}})
}

func (l loader) provision(raw []byte) (*Config, error) {
	registerStandIn()
	ctx, err := QuietContext()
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
	// The guard keeps a server in memory until its context ends. Routing needs that no longer than this.
	ctx, end := caddy.NewContext(ctx)
	defer end()
	ctx.Context = context.WithValue(ctx.Context, loaderKey{}, l)
	config := new(Config)
	for _, name := range slices.Sorted(maps.Keys(app.Servers)) {
		s, err := newServer(ctx, &app, app.Servers[name])
		if err != nil {
			return nil, fmt.Errorf("server %s: %w", name, err)
		}
		config.servers, config.Sites = append(config.servers, s), append(config.Sites, s.findSites()...)
	}
	config.findObvious()
	return config, nil
}
