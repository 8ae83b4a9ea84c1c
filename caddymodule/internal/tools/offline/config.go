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
	return New(source, Changes{})
}

// Default returns one site for any host, with nothing but the bare directive.
func Default() (*Config, error) {
	source, err := load.Text("config.json", []byte(bareDirective))
	if err != nil {
		return nil, err
	}
	return New(source, Changes{})
}

const bareDirective = `{"apps": {"http": {"servers": {"default": {"routes": [{"handle": [{"handler": "normalize_url"}]}]}}}}}`

// IsDefault reports whether the config is that of Default.
func (c *Config) IsDefault() bool {
	return string(c.Source.JSON) == bareDirective
}

// New provisions the routes of a config, with the changes to its directives. It refuses
// one in which routing a request may never end, or fill the memory.
func New(source *load.Source, changes Changes) (*Config, error) {
	config, err := build(source, &changes)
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

func build(source *load.Source, changes *Changes) (*Config, error) {
	config := &Config{Source: source}
	if err := config.addServers(changes); err != nil {
		return nil, fmt.Errorf("%s: %w", source.Name, err)
	}
	for _, site := range config.Sites {
		site.Config = config
	}
	config.findObvious()
	config.locator = sync.OnceValue(config.newLocator)
	return config, nil
}

func (c *Config) addServers(changes *Changes) error {
	registerDummy()
	app, err := httpAppIn(c.Source.JSON)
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
	ctx.Context = context.WithValue(ctx.Context, changesKey{}, changes)
	for _, name := range slices.Sorted(maps.Keys(app.Servers)) {
		if err := changes.disarm(topLevelRoutes(app.Servers[name])...); err != nil {
			return fmt.Errorf("server %s: %w", name, err)
		}
		if changes.Prepend != nil {
			changes.prepend(name, app.Servers[name])
		}
		s, err := newServer(ctx, app, name)
		if err != nil {
			return fmt.Errorf("server %s: %w", name, err)
		}
		c.servers = append(c.servers, s)
		c.Sites = append(c.Sites, s.findSites()...)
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
