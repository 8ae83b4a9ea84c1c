package testbed

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"testing"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"github.com/tidwall/gjson"
)

func init() {
	caddy.RegisterModule(Probe{})
}

// A Probe is a handler that marks the way of a request through stock Caddy. It stands before a route or before a handler.
type Probe struct {
	// Next is the name of the handler, and empty before a route. Some go by
	// their directive's: "header", "redir" and "forward_auth".
	Next string `json:"next,omitempty"`
	// IsFirst means that nothing stands before the probe in its list.
	IsFirst bool `json:"is_first,omitempty"`
	// Matchers are the names of the route's, such as "path" and "not path".
	Matchers []string `json:"matchers,omitempty"`
	// Inside are the names of the handlers in the route, at any depth, but not those of a named route.
	Inside []string `json:"inside,omitempty"`
	// Servers are what may answer inside the route, named routes too: upstreams as a Delivery names them, and "files".
	Servers []string `json:"servers,omitempty"`
}

// CaddyModule returns the Caddy module information.
func (Probe) CaddyModule() caddy.ModuleInfo {
	return caddy.ModuleInfo{ID: "http.handlers.probe", New: func() caddy.Module { return new(Probe) }}
}

func (p *Probe) ServeHTTP(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) (err error) {
	j := journeyOf(r)
	if path, hasDetour := j.Trip.Detours[len(j.Marks)]; hasDetour {
		r.URL.RawPath = path
		r.URL.Path, err = url.PathUnescape(path)
		if err != nil {
			return err
		}
	}
	if j.Trip.PassesAnswerers {
		p.hideFiles(r, j)
	}
	j.Marks = append(j.Marks, Mark{Probe: p, Path: r.URL.EscapedPath()})
	err = next.ServeHTTP(w, r)
	if err == nil {
		return nil
	}
	// An error climbs out through each probe before it, and forward_auth may give it another status.
	status := caddyhttp.Error(http.StatusInternalServerError, err).StatusCode
	if j.Marks[len(j.Marks)-1].Failure != status {
		j.Marks = append(j.Marks, Mark{Failure: status})
	}
	return err
}

// hideFiles gives a file_server a root that does not exist. The next probe puts the site's own back.
func (p *Probe) hideFiles(r *http.Request, j *Journey) {
	if j.root != "" {
		caddyhttp.SetVar(r.Context(), "root", j.root)
	}
	if p.Next == "file_server" {
		j.root, _ = caddyhttp.GetVar(r.Context(), "root").(string)
		caddyhttp.SetVar(r.Context(), "root", j.root+"/none")
	}
}

// WithProbes returns a Caddyfile as JSON, with a Probe before each route and each handler. Only Follow may send it requests.
func WithProbes(t testing.TB, caddyfile string) string {
	t.Helper()
	adapted, err := Adapt(caddyfile)
	Must(t, err)
	var config object
	Must(t, json.Unmarshal(adapted, &config))
	namedRoutes, _ := gjson.GetBytes(adapted, "apps.http.servers.srv0.named_routes").Value().(object)
	prober{namedRoutes}.addProbes(config)
	probed, err := json.Marshal(config)
	Must(t, err)
	return string(probed)
}

type object = map[string]any

type prober struct {
	namedRoutes object
}

// addProbes changes decoded JSON, and returns the names of the handlers in it.
func (p prober) addProbes(value any) (handlers []string) {
	switch value := value.(type) {
	case []any:
		for _, element := range value {
			handlers = append(handlers, p.addProbes(element)...)
		}
	case object:
		for key, field := range value {
			var found []string
			if key == "routes" || key == "handle" {
				value[key], found = p.interleave(field.([]any))
			} else {
				found = p.addProbes(field)
			}
			handlers = append(handlers, found...)
		}
	}
	return handlers
}

// interleave takes routes or handlers.
func (p prober) interleave(list []any) (probed []any, handlers []string) {
	for i, element := range list {
		fields := element.(object)
		probe := Probe{Next: handlerName(fields), IsFirst: i == 0, Matchers: matcherNames(fields["match"]), Servers: p.serversIn(fields)}
		probe.Inside = p.addProbes(fields)
		handlers = append(handlers, probe.Inside...)
		handler := struct {
			Probe
			Handler string `json:"handler"`
		}{probe, "probe"}
		if probe.Next == "" {
			probed = append(probed, object{"handle": []any{handler}}, element)
		} else {
			probed = append(probed, handler, element)
			handlers = append(handlers, probe.Next)
		}
	}
	return probed, handlers
}

func (p prober) serversIn(value any) (servers []string) {
	switch value := value.(type) {
	case []any:
		for _, element := range value {
			servers = append(servers, p.serversIn(element)...)
		}
	case object:
		switch handlerName(value) {
		case "reverse_proxy":
			return []string{upstreamOf(value)}
		case "file_server":
			return []string{"files"}
		case Answerer:
			return []string{Answerer}
		case "invoke":
			return p.serversIn(p.namedRoutes[value["name"].(string)])
		}
		servers = slices.Concat(p.serversIn(value["routes"]), p.serversIn(value["handle"]))
	}
	return servers
}

func upstreamOf(proxy object) string {
	if proxy["transport"].(object)["protocol"] == "fastcgi" {
		return "php"
	}
	return proxy["upstreams"].([]any)[0].(object)["dial"].(string)
}

func handlerName(handler object) string {
	name, _ := handler["handler"].(string)
	switch {
	case name == "headers" && handler["request"] == nil:
		return "header"
	case name == "static_response" && handler["headers"] != nil:
		return "redir"
	case name == "reverse_proxy" && handler["handle_response"] != nil:
		return "forward_auth"
	}
	return name
}

func matcherNames(sets any) (names []string) {
	list, _ := sets.([]any)
	for _, set := range list {
		names = slices.AppendSeq(names, maps.Keys(set.(object)))
		for _, negated := range matcherNames(set.(object)["not"]) {
			names = append(names, "not "+negated)
		}
	}
	return names
}
