package offline

import (
	"encoding/json"
	"slices"

	"github.com/caddyserver/caddy/v2/caddyconfig"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/options"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/source"
)

const directiveName = "normalize_url"

// Changes are what a config is tried with.
type Changes struct {
	// Edits are made to the text, in memory.
	Edits []source.Edit
	// Keep, if set, chooses the sites of a Caddyfile to load. One site of many loads quickly.
	Keep func(addresses []string) bool

	// Remove turns each directive of the config into a step that does nothing.
	Remove bool
	// Adjust is called with the options of each directive of the config.
	Adjust func(*options.Options)
	// Prepend returns the options of a directive to put first in a site, or nil for none.
	// It goes with neither Edits nor Keep, and is for a config that has had no Prepend.
	Prepend func(*Site) *options.Options

	// earlierSites are those that Prepend is asked about.
	earlierSites []*Site
}

// changesKey brings the Changes to the dummies of nested routes, through their context.
type changesKey struct{}

// Enforce is an Adjust by which a directive in mode report does what it would only report.
func Enforce(o *options.Options) {
	if o.Mode == options.ModeReport {
		o.Mode = ""
	}
}

// With returns another config, made from c.Source. So the changes that led to c are not kept,
// but for those to its text. Without Edits and Keep, the two have their sites in the same order.
func (c *Config) With(changes Changes) (_ *Config, err error) {
	loaded := c.Source
	if changes.Edits != nil || changes.Keep != nil {
		loaded, err = loaded.Edited(changes.Edits, changes.Keep)
		if err != nil {
			return nil, err
		}
	}
	changes.earlierSites = c.Sites
	return build(loaded, &changes)
}

func directiveAsJSON(o *options.Options) json.RawMessage {
	return caddyconfig.JSONModuleObject(o, "handler", directiveName, nil)
}

// prepend changes a server that is not yet provisioned. A directive goes before the
// handlers of a site's own route or, in a site for any host, before all routes.
func (c *Changes) prepend(name string, server *caddyhttp.Server) {
	var first caddyhttp.RouteList
	for _, site := range c.earlierSites {
		if site.server.name != name {
			continue
		}
		switch o := c.Prepend(site); {
		case o == nil:
		case site.own == nil:
			first = caddyhttp.RouteList{{HandlersRaw: []json.RawMessage{directiveAsJSON(o)}}}
		default:
			r := &server.Routes[site.own.Index]
			r.HandlersRaw = slices.Insert(r.HandlersRaw, 0, directiveAsJSON(o))
		}
	}
	server.Routes = append(first, server.Routes...)
}
