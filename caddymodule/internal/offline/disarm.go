package offline

import (
	"encoding/json"
	"slices"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"github.com/tidwall/gjson"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/guard"
)

// These run as they are: they only look at the request, or change it in memory.
var (
	harmlessHandlers = []string{"invoke", "rewrite", "vars", "map", "headers"}
	harmlessMatchers = []string{
		"host", "method", "path", "path_regexp", "url_pattern", "query", "header", "header_regexp",
		"protocol", "tls", "remote_ip", "client_ip", "vars", "vars_regexp", "expression", "file",
	}
)

// standIns do nothing, and have the same role for the guard as what they replace.
var standIns = map[guard.Role]string{
	guard.Passes:   `{"handler": "vars"}`,
	guard.Cosmetic: `{"handler": "headers"}`,
	guard.Responds: `{"handler": "static_response"}`,
}

// disarm replaces the modules of a route, before they are provisioned, with stand-ins.
func disarm(route *caddyhttp.Route) (err error) {
	err = disarmMatchers(route.MatcherSetsRaw)
	for i := 0; i < len(route.HandlersRaw) && err == nil; i++ {
		route.HandlersRaw[i], err = disarmHandler(route.HandlersRaw[i])
	}
	return err
}

func disarmHandler(raw json.RawMessage) (json.RawMessage, error) {
	name := gjson.GetBytes(raw, "handler").Str
	switch {
	case slices.Contains(harmlessHandlers, name):
		return raw, nil
	case name == "normalize_url":
		return editField(raw, "preserve", disarmMatchers)
	case name == "subroute":
		var subroute caddyhttp.Subroute
		err := json.Unmarshal(raw, &subroute)
		subroute.Errors = nil // no stand-in fails, and a refusal is final
		for i := 0; i < len(subroute.Routes) && err == nil; i++ {
			err = disarm(&subroute.Routes[i])
		}
		return caddyconfig.JSONModuleObject(subroute, "handler", name, nil), err
	}
	info, err := caddy.GetModule("http.handlers." + name)
	if err != nil {
		return nil, err
	}
	handler, _ := info.New().(caddyhttp.MiddlewareHandler)
	err = json.Unmarshal(raw, handler)
	return []byte(standIns[guard.RoleOf(handler)]), err
}

func disarmMatchers(sets caddyhttp.RawMatcherSets) (err error) {
	for _, set := range sets {
		for name, raw := range set {
			switch {
			case name == "not":
				if set[name], err = edit(raw, disarmMatchers); err != nil {
					return err
				}
			case !slices.Contains(harmlessMatchers, name):
				// A plugin's matcher becomes one that always matches, and that
				// the guard takes to go either way.
				delete(set, name)
				if set["vars"] == nil {
					set["vars"] = []byte("{}")
				}
			}
		}
	}
	return nil
}

// edit applies a change in place to the value that raw holds.
func edit[T any](raw json.RawMessage, change func(T) error) (json.RawMessage, error) {
	var value T
	if err := json.Unmarshal(raw, &value); err != nil {
		return nil, err
	}
	if err := change(value); err != nil {
		return nil, err
	}
	return json.Marshal(value)
}

func editField[T any](raw json.RawMessage, field string, change func(T) error) (json.RawMessage, error) {
	return edit(raw, func(object map[string]json.RawMessage) (err error) {
		if object[field] != nil {
			object[field], err = edit(object[field], change)
		}
		return err
	})
}
