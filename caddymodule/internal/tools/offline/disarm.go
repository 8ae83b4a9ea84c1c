package offline

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/options"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/load"
)

// disarm replaces the modules that could listen, dial or write, in routes that
// are not yet provisioned. Those of nested routes follow when their dummy is.
func (c *Changes) disarm(routes ...caddyhttp.Route) error {
	for _, r := range routes {
		if err := disarmMatchers(r.MatcherSetsRaw); err != nil {
			return err
		}
		for i, raw := range r.HandlersRaw {
			disarmed, err := c.disarmHandler(raw)
			if err != nil {
				return err
			}
			r.HandlersRaw[i] = disarmed
		}
	}
	return nil
}

func (c *Changes) disarmHandler(raw json.RawMessage) (json.RawMessage, error) {
	name, config, err := load.CutName(raw, "handler")
	if err != nil {
		return nil, err
	}
	handler, err := decodeHandler(name, config)
	if err != nil {
		return nil, err
	}
	switch route.Describe(handler).Kind {
	case route.Sets, route.Rewrites:
		return raw, nil
	case route.Normalizes:
		return c.changeDirective(options.Of(handler))
	default:
		return caddyconfig.JSONModuleObject(&dummy{Name: name, Config: config}, "handler", dummyName, nil), nil
	}
}

// doesNothing keeps the place of a directive that is removed, so that steps still correspond.
var doesNothing = json.RawMessage(`{"handler": "vars"}`)

func (c *Changes) changeDirective(o *options.Options) (json.RawMessage, error) {
	if c.Remove {
		return doesNothing, nil
	}
	if c.Adjust != nil {
		c.Adjust(o)
	}
	err := disarmMatchers(o.PreserveRaw)
	return directiveAsJSON(o), err
}

func decodeHandler(name string, config json.RawMessage) (caddyhttp.MiddlewareHandler, error) {
	id := "http.handlers." + name
	if !load.HasModule(id) {
		return absentHandler(id), nil
	}
	module, err := load.Decode(id, config)
	if err != nil {
		return nil, err
	}
	handler, ok := module.(caddyhttp.MiddlewareHandler)
	if !ok {
		return nil, fmt.Errorf("module %s is no handler", name)
	}
	return handler, nil
}

// An absentHandler is a plugin's that the binary lacks. It has the plugin's ID, by which the route table knows what it does.
type absentHandler caddy.ModuleID

func (h absentHandler) CaddyModule() caddy.ModuleInfo {
	return caddy.ModuleInfo{ID: caddy.ModuleID(h), New: func() caddy.Module { return h }}
}

func (absentHandler) ServeHTTP(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) error {
	return next.ServeHTTP(w, r)
}

// disarmMatchers puts one load.UnknownMatcher in the place of each set's plugins.
func disarmMatchers(sets caddyhttp.RawMatcherSets) error {
	for _, set := range sets {
		var unknown load.UnknownMatcher
		for _, name := range slices.Sorted(maps.Keys(set)) {
			var err error
			switch {
			case name == "not":
				set[name], err = disarmNot(set[name])
			case name == load.MatcherName:
				var names []string
				err = json.Unmarshal(set[name], &names)
				unknown = append(unknown, names...)
			case !isCaddysOwn("http.matchers." + name):
				delete(set, name)
				unknown = append(unknown, name)
			}
			if err != nil {
				return err
			}
		}
		if unknown != nil {
			set[load.MatcherName] = caddyconfig.JSON(unknown, nil)
		}
	}
	return nil
}

func disarmNot(raw json.RawMessage) (json.RawMessage, error) {
	var sets caddyhttp.RawMatcherSets
	if err := json.Unmarshal(raw, &sets); err != nil {
		return nil, err
	}
	err := disarmMatchers(sets)
	return caddyconfig.JSON(sets, nil), err
}

func isCaddysOwn(id string) bool {
	info, err := caddy.GetModule(id)
	return err == nil && strings.HasPrefix(reflect.Indirect(reflect.ValueOf(info.New())).Type().PkgPath(), "github.com/caddyserver/caddy/v2/")
}
