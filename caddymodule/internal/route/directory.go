package route

import (
	"context"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
)

// A Directory finds the top-level routes that matter for a host, without asking
// those of thousands of other sites.
type Directory struct {
	// byParent has the routes for "*.example.com" under "example.com".
	byHost, byParent map[string][]*Route
	// unlisted must be asked about every host.
	unlisted []*Route
	// hostMayChange means that a route may set the Host header before a later one is asked.
	hostMayChange bool
}

// NewDirectory takes the main or the error routes of a table.
func NewDirectory(l *List) *Directory {
	d := &Directory{byHost: map[string][]*Route{}, byParent: map[string][]*Route{}}
	d.hostMayChange = slices.ContainsFunc(l.Routes, func(r *Route) bool {
		setsHeaders := func(s *Step) bool { return s.Kind == Sets && !s.SetsVariables() }
		return !r.terminal && r.Does.Has(onward) && newSearch(setsHeaders).steps(r.Steps)
	})
	for _, r := range l.Routes {
		// Asking a route that reads the URL, or that captures, can have an effect even if it does not match.
		if d.hostMayChange || r.Hosts == nil || r.Reads.Has(URL) || r.Captures || slices.ContainsFunc(r.Hosts, isHardToList) {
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
func (d *Directory) Routes(host string) []*Route {
	routes := d.unlisted
	if len(d.byHost)+len(d.byParent) > 0 {
		name := strings.ToLower(withoutPort(host))
		_, parent, _ := strings.Cut(name, ".")
		routes = slices.Concat(routes, d.byHost[name], d.byParent[parent])
		slices.SortFunc(routes, func(a, b *Route) int { return a.index - b.index })
		routes = slices.Compact(routes)
	}
	for i := 0; i < len(routes)-1 && !d.hostMayChange; i++ {
		if r := routes[i]; r.terminal && r.group == "" && r.AsksOnlyForHost() && r.TakesHost(host) {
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

// AsksOnlyForHost reports whether the condition has no matchers but those for the host.
func (c *Condition) AsksOnlyForHost() bool {
	return !slices.ContainsFunc(c.Sets, func(set Set) bool { return len(HostsIn(set.Matchers)) != len(set.Matchers) })
}

var withReplacer = context.WithValue(context.Background(), caddy.ReplacerCtxKey, caddy.NewReplacer())

// TakesHost is false if the condition fails for every request with this Host header.
func (c *Condition) TakesHost(host string) bool {
	if c.Hosts == nil {
		return true
	}
	request := (&http.Request{Host: host}).WithContext(withReplacer)
	return slices.ContainsFunc(c.Matchers, func(set caddyhttp.MatcherSet) bool {
		matches, _ := HostsIn(set).MatchWithError(request) // a host matcher returns no error
		return matches
	})
}
