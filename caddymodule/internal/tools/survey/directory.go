package survey

import (
	"context"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
)

// A Directory finds the top-level routes that matter for a host, without asking
// those of thousands of other sites.
type Directory struct {
	// byParent has the routes for "*.example.com" under "example.com".
	byHost, byParent map[string][]*route.Route
	// unlisted must be asked about every host.
	unlisted []*route.Route
	// hostMayChange means that a route may set the Host header before a later one is asked.
	hostMayChange bool
}

// NewDirectory takes the main or the error routes of a table.
func NewDirectory(l *route.List) *Directory {
	d := &Directory{byHost: map[string][]*route.Route{}, byParent: map[string][]*route.Route{}}
	d.hostMayChange = slices.ContainsFunc(l.Routes, func(r *route.Route) bool {
		setsHeaders := func(s *route.Step) bool { return s.Kind == route.Sets && !s.SetsVariables() }
		return !r.Source.Terminal && r.Does.Has(route.Onward) && route.AnyStep(r.Steps, setsHeaders)
	})
	for _, r := range l.Routes {
		// Asking a route that reads the URL, or that captures, can have an effect even if it does not match.
		if d.hostMayChange || r.Hosts == nil || r.Reads.Has(route.URL) || r.Captures() || slices.ContainsFunc(r.Hosts, isHardToList) {
			d.unlisted = append(d.unlisted, r)
			continue
		}
		for _, host := range r.Hosts {
			if parent, isWildcard := strings.CutPrefix(strings.ToLower(host), "*."); isWildcard {
				d.byParent[parent] = append(d.byParent[parent], r)
			} else {
				d.byHost[parent] = append(d.byHost[parent], r)
			}
		}
	}
	return d
}

func isHardToList(host string) bool {
	return strings.ContainsAny(strings.TrimPrefix(host, "*."), "*{")
}

// Routes returns, in their order, all that can have an effect on a request with this Host header.
func (d *Directory) Routes(host string) []*route.Route {
	routes := d.unlisted
	if len(d.byHost)+len(d.byParent) > 0 {
		name := strings.ToLower(withoutPort(host))
		_, parent, _ := strings.Cut(name, ".")
		routes = slices.Concat(routes, d.byHost[name], d.byParent[parent])
		slices.SortFunc(routes, func(a, b *route.Route) int { return a.Index - b.Index })
		routes = slices.Compact(routes)
	}
	for i := 0; i < len(routes)-1 && !d.hostMayChange; i++ {
		if r := routes[i]; r.Source.Terminal && r.Source.Group == "" && r.AsksOnlyForHost() && TakesHost(r, host) {
			return routes[:i+1]
		}
	}
	return routes
}

// withoutPort is what Caddy's host matcher compares.
func withoutPort(host string) string {
	if name, _, err := net.SplitHostPort(host); err == nil {
		return name
	}
	return strings.TrimSuffix(strings.TrimPrefix(host, "["), "]")
}

var withReplacer = context.WithValue(context.Background(), caddy.ReplacerCtxKey, caddy.NewReplacer())

// TakesHost is false if the condition fails for every request with this Host header.
func TakesHost(c *route.Route, host string) bool {
	if c.Hosts == nil {
		return true
	}
	request := (&http.Request{Host: host}).WithContext(withReplacer)
	return slices.ContainsFunc(c.Matchers, func(set caddyhttp.MatcherSet) bool {
		matches, _ := route.HostsIn(set).MatchWithError(request) // a host matcher returns no error
		return matches
	})
}
