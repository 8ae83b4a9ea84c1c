package offline

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/load"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline/growth"
)

// A Config is the sites of a Caddyfile or a JSON config, in memory. It is safe for concurrent use.
type Config struct {
	Source *load.Source
	Sites  []*Site
	// PluginMatchers are the names of the matchers whose answer a Request chooses.
	PluginMatchers []string

	servers []*server
	// obvious is the site for requests that name no host, if there is one, and obviousHost leads to it.
	obvious     *Site
	obviousHost string
	locator     func() *locator
}

// Load reads a Caddyfile or a JSON config.
func Load(file string) (*Config, error) {
	source, err := load.File(file)
	if err != nil {
		return nil, err
	}
	return New(source)
}

// FromJSON is Load for a config in memory.
func FromJSON(raw []byte) (*Config, error) {
	source, err := load.Text("config.json", raw)
	if err != nil {
		return nil, err
	}
	return New(source)
}

// Default returns one site for any host, with nothing but the bare directive.
func Default() (*Config, error) {
	return FromJSON([]byte(bareDirective))
}

const bareDirective = `{"apps": {"http": {"servers": {"default": {"routes": [{"handle": [{"handler": "normalize_url"}]}]}}}}}`

// IsDefault reports whether the config is that of Default.
func (c *Config) IsDefault() bool {
	return string(c.Source.JSON) == bareDirective
}

// New provisions the routes of a config.
func New(source *load.Source) (*Config, error) {
	return newBounded(source, Changes{})
}

// NewEnforcing is New, but a directive in mode report does what it would only report.
func NewEnforcing(source *load.Source) (*Config, error) {
	return newBounded(source, Changes{Adjust: Enforce})
}

// newBounded refuses a config in which routing a request may never end, or fill the memory.
func newBounded(source *load.Source, changes Changes) (*Config, error) {
	b := builder{changes: changes}
	config, err := b.build(source)
	if err != nil {
		return nil, err
	}
	for _, site := range config.Sites {
		if step, err := growth.Check(site.Routes, site.errorRoutes()); err != nil {
			return nil, config.StatementOf(step).Errorf("%w", err)
		}
	}
	return config, nil
}

// A builder provisions one Config. It reaches the dummies of nested routes through their context.
type builder struct {
	changes Changes
	// earlier is the config that they are made to.
	earlier        *Config
	pluginMatchers []string
}

type builderKey struct{}

func (b *builder) build(source *load.Source) (*Config, error) {
	config := &Config{Source: source}
	if err := b.addServers(config); err != nil {
		return nil, fmt.Errorf("%s: %w", source.Name, err)
	}
	slices.Sort(b.pluginMatchers)
	config.PluginMatchers = slices.Compact(b.pluginMatchers)
	for _, site := range config.Sites {
		site.Config = config
	}
	config.findObvious()
	config.locator = sync.OnceValue(config.newLocator)
	return config, nil
}

func (b *builder) addServers(config *Config) error {
	registerDummy()
	app, err := httpAppIn(config.Source.JSON)
	if err != nil {
		return err
	}
	ctx, err := load.QuietContext()
	if err != nil {
		return err
	}
	// The guard keeps a server in memory until its context ends. Routing needs that no longer than this.
	ctx, end := caddy.NewContext(ctx)
	defer end()
	ctx.Context = context.WithValue(ctx.Context, builderKey{}, b)
	for _, name := range slices.Sorted(maps.Keys(app.Servers)) {
		if err := b.disarm(topLevelRoutes(app.Servers[name])...); err != nil {
			return fmt.Errorf("server %s: %w", name, err)
		}
		if b.changes.Prepend != nil {
			b.prepend(name, app.Servers[name])
		}
		s, err := newServer(ctx, app, name)
		if err != nil {
			return fmt.Errorf("server %s: %w", name, err)
		}
		config.servers = append(config.servers, s)
		config.Sites = append(config.Sites, s.findSites()...)
	}
	return nil
}

func httpAppIn(raw []byte) (*caddyhttp.App, error) {
	var whole caddy.Config
	if err := caddy.StrictUnmarshalJSON(caddy.RemoveMetaFields(raw), &whole); err != nil {
		return nil, err
	}
	app := new(caddyhttp.App)
	if whole.AppsRaw["http"] != nil {
		if err := caddy.StrictUnmarshalJSON(whole.AppsRaw["http"], app); err != nil {
			return nil, err
		}
	}
	if len(app.Servers) == 0 {
		return nil, errors.New("the config has no HTTP site")
	}
	return app, nil
}
