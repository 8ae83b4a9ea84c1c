package survey

import (
	"net/http"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
)

// Facts is a set of things about a request that an access log may lack.
type Facts uint8

// The facts.
const (
	Headers Facts = 1 << iota
	// Credentials are the values of the [CredentialHeaders].
	Credentials
	// Address is the client's.
	Address
	// Granted is the headers that an auth service or a plugin has set.
	Granted
	// Surroundings is whatever an expression, a placeholder, a var, a plugin or the disk may tell.
	Surroundings
)

// CredentialHeaders are those whose values Caddy's log leaves out.
var CredentialHeaders = []string{"Authorization", "Proxy-Authorization", "Cookie"}

// A Way is what brings a request to a route.
type Way struct {
	// Rule names the matcher of the URL that does. It is empty if the route is no path rule.
	Rule string
	// Needs are the facts which could have kept the request from the route.
	Needs Facts
}

// WayTo returns the way from top-level routes to the first one that isGoal accepts, for a
// target or one of its readings and aliases. Without such a route, the Way is zero.
func WayTo(routes []*route.Route, target string, isGoal func(*route.Route) bool) Way {
	path, _, _ := strings.Cut(target, "?")
	words := WordsOf(path)
	if reading.MakesWords(words) {
		words = ""
	}
	f := wayFinder{words: words, isGoal: isGoal, entered: map[*route.List]bool{}}
	if !f.routes(routes) {
		return Way{}
	}
	// Behind an allow-list, the route that denies has no matcher of its own.
	if f.Rule == "" && !f.isConditional && f.allowed != nil {
		f.Rule = strings.ReplaceAll("not "+strings.Join(f.allowed, " and not "), "not not ", "")
	}
	return f.Way
}

type wayFinder struct {
	Way
	// words are those of the path. They are empty if it may have any.
	words   string
	isGoal  func(*route.Route) bool
	entered map[*route.List]bool
	// allowed names the earlier routes that serve some URLs.
	allowed []string
	// isConditional means that the goal, or a route around it, asks for more than a host.
	isConditional bool
	mayBeGranted  bool
}

func (f *wayFinder) routes(routes []*route.Route) bool {
	for _, r := range routes {
		if f.words == "" || r.MayMatch(f.words) {
			if f.route(r) {
				return true
			}
		}
		if r.Name != "" && r.Does.Has(route.Serving) {
			f.allowed = append(f.allowed, r.Name)
		}
	}
	return false
}

func (f *wayFinder) route(r *route.Route) bool {
	needs := needsOf(r)
	if f.mayBeGranted && needs&Headers != 0 {
		needs |= Granted
	}
	found := f.isGoal(r)
	if !found {
		found = slices.ContainsFunc(r.Steps, f.step)
	}
	// Another rule on the way can stop the request too, but not exempt it.
	if found || !r.OnlyProtects() {
		f.Needs |= needs
	}
	if found && f.Rule == "" {
		f.Rule = r.Name
		f.isConditional = f.isConditional || !r.AsksOnlyForHost()
	}
	return found
}

func (f *wayFinder) step(s *route.Step) bool {
	f.mayBeGranted = f.mayBeGranted || s.JudgesURL()
	if s.Kind == route.Rewrites {
		f.words = ""
	}
	if s.Inner != nil && f.list(s.Inner) {
		return true
	}
	return slices.ContainsFunc(s.Branches, f.list)
}

func (f *wayFinder) list(l *route.List) bool {
	if f.entered[l] {
		return false
	}
	f.entered[l] = true
	return f.routes(l.Routes)
}

func needsOf(c *route.Route) Facts {
	needs := needsOfSets(c.Matchers)
	switch {
	case c.Reads.Has(route.Disk):
		return needs | Surroundings
	case c.Reads.Has(route.Variables):
		return Headers | Credentials | Address | Surroundings
	}
	return needs
}

func needsOfSets(sets []caddyhttp.MatcherSet) (needs Facts) {
	for _, matcher := range slices.Concat(sets...) {
		switch m := matcher.(type) {
		case *caddyhttp.MatchNot:
			needs |= needsOfSets(m.MatcherSets)
		case *caddyhttp.MatchHeader:
			needs |= needsOfHeaders(*m)
		case *caddyhttp.MatchHeaderRE:
			needs |= needsOfHeaders(*m)
		case *caddyhttp.MatchProtocol, *caddyhttp.MatchTLS: // only the logs that have headers name the scheme
			needs |= Headers
		case *caddyhttp.MatchRemoteIP, *caddyhttp.MatchClientIP:
			needs |= Address
		}
	}
	return needs
}

func needsOfHeaders[V any](byName map[string]V) Facts {
	for name := range byName {
		if slices.Contains(CredentialHeaders, http.CanonicalHeaderKey(name)) {
			return Headers | Credentials
		}
	}
	return Headers
}
