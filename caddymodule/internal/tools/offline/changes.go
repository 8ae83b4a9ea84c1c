package offline

import (
	"encoding/json"
	"slices"

	"github.com/caddyserver/caddy/v2/caddyconfig"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/options"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/load"
)

const directiveName = "normalize_url"

// Changes are what a config is tried with.
type Changes struct {
	// Edits are made to the text, in memory.
	Edits []load.Edit
	// Keep, if set, chooses the sites of a Caddyfile to load. One site of many loads quickly.
	Keep func(addresses []string) bool

	// Remove turns each directive of the config into a step that does nothing.
	Remove bool
	// Adjust is called with the options of each directive of the config.
	Adjust func(*options.Options)
	// Prepend returns the options of a directive to put first in a site, or nil for none.
	// It gets the sites of the config with just Edits and Keep.
	Prepend func(*Site) *options.Options
}

// Enforce is an Adjust by which a directive in mode report does what it would only report.
func Enforce(o *options.Options) {
	if o.Mode == options.ModeReport {
		o.Mode = ""
	}
}

// With returns another config, made from c.Source. So the changes that led to c are not kept,
// but for those to its text. Without Edits and Keep, the two have their sites in the same order.
func (c *Config) With(changes Changes) (_ *Config, err error) {
	source := c.Source
	if changes.Edits != nil || changes.Keep != nil {
		source, err = source.Edited(changes.Edits, changes.Keep)
		if err != nil {
			return nil, err
		}
	}
	b := &builder{changes: changes}
	if changes.Prepend == nil {
		return b.build(source)
	}
	plain := c
	if source != c.Source || c.hasPrepended {
		plain, err = New(source)
		if err != nil {
			return nil, err
		}
	}
	b.prepended = map[string][]prepended{}
	for _, site := range plain.Sites {
		if o := changes.Prepend(site); o != nil {
			b.prepended[site.server.name] = append(b.prepended[site.server.name], prepended{site.own, directiveAsJSON(o)})
		}
	}
	return b.build(source)
}

func directiveAsJSON(o *options.Options) json.RawMessage {
	return caddyconfig.JSONModuleObject(o, "handler", directiveName, nil)
}

// A prepended directive goes before the handlers of a top-level route. With no route, it goes before all routes.
type prepended struct {
	to        *route.Route
	directive json.RawMessage
}

// prepend changes a server that is not yet provisioned, and returns the indexes of the routes that now start with a new directive.
func prepend(server *caddyhttp.Server, all []prepended) (changed []int) {
	var first caddyhttp.RouteList
	for _, p := range all {
		if p.to == nil {
			first = caddyhttp.RouteList{{HandlersRaw: []json.RawMessage{p.directive}}}
			changed = append(changed, 0)
		}
	}
	server.Routes = append(first, server.Routes...)
	for _, p := range all {
		if p.to != nil {
			i := len(first) + p.to.Index
			server.Routes[i].HandlersRaw = slices.Insert(server.Routes[i].HandlersRaw, 0, p.directive)
			changed = append(changed, i)
		}
	}
	return changed
}

// listOwnSteps takes what prepend has returned.
func (c *Config) listOwnSteps(s *server, changed []int) {
	isNew := map[*route.Step]bool{}
	for _, i := range changed {
		isNew[s.table.Main.Routes[i].Steps[0]] = true
	}
	for _, r := range s.table.All {
		for _, step := range r.Steps {
			if !isNew[step] {
				c.positions[step] = len(c.ownSteps)
				c.ownSteps = append(c.ownSteps, step)
			}
		}
	}
}

// Counterpart returns the step of another config that comes from the same handler of their common
// text. It is nil for a directive that was prepended, and for configs whose texts differ.
func (c *Config) Counterpart(step *route.Step, in *Config) *route.Step {
	position, isOwn := c.positions[step]
	if !isOwn || c.Source != in.Source {
		return nil
	}
	return in.ownSteps[position]
}
