package survey

import (
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/pattern"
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

// Grounds are what brings a request to a route.
type Grounds struct {
	// Rule names the matcher of the URL that does. It is empty if the route is no path rule.
	Rule string
	// Needs are the facts which could have kept the request from the route.
	Needs Facts
}

// GroundsFor returns those on which a target, or one of its readings and aliases, comes from top-level
// routes to the first one that isGoal accepts. Without such a route, they are zero.
func GroundsFor(routes []*route.Route, target string, isGoal func(*route.Route) bool) Grounds {
	path, _, _ := strings.Cut(target, "?")
	f := groundsFinder{isGoal: isGoal, entered: map[*route.List]bool{}}
	// Few paths have other readings, and those are put to every route.
	if reading.Signs(path) == 0 && !reading.HasDots(path) {
		f.family = appendFamily(nil, reading.Decode(path))
	}
	if !f.routes(routes) {
		return Grounds{}
	}
	// Behind an allow-list, the route that denies has no matcher of its own.
	if f.Rule == "" && !f.isConditional && f.allowed != nil {
		f.Rule = strings.ReplaceAll("not "+strings.Join(f.allowed, " and not "), "not not ", "")
	}
	return f.Grounds
}

type groundsFinder struct {
	Grounds
	// family is the path and its aliases. It is nil if the path may be any.
	family  []string
	isGoal  func(*route.Route) bool
	entered map[*route.List]bool
	// allowed names the earlier routes that serve some URLs.
	allowed []string
	// isConditional means that the goal, or a route around it, asks for more than a host.
	isConditional bool
	mayBeGranted  bool
}

func (f *groundsFinder) routes(routes []*route.Route) bool {
	for _, r := range routes {
		if f.mayMatch(r) && f.route(r) {
			return true
		}
		if r.Name != "" && r.Does.Has(route.Serving) {
			f.allowed = append(f.allowed, r.Name)
		}
	}
	return false
}

func (f *groundsFinder) mayMatch(r *route.Route) bool {
	return f.family == nil || neededBy(r) == nil || slices.ContainsFunc(neededBy(r), func(p route.Pattern) bool {
		return slices.ContainsFunc(f.family, func(path string) bool {
			_, recased := automatonOf(p).Recase(path)
			return automatonOf(p).Match(path) != pattern.No || recased != pattern.No
		})
	})
}

func (f *groundsFinder) route(r *route.Route) bool {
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

func (f *groundsFinder) step(s *route.Step) bool {
	f.mayBeGranted = f.mayBeGranted || s.JudgesURL()
	if s.Kind == route.Rewrites {
		f.family = nil
	}
	if s.Inner != nil && f.list(s.Inner) {
		return true
	}
	return slices.ContainsFunc(s.Branches, f.list)
}

func (f *groundsFinder) list(l *route.List) bool {
	if f.entered[l] {
		return false
	}
	f.entered[l] = true
	return f.routes(l.Routes)
}

func needsOf(r *route.Route) (needs Facts) {
	for m := range SetsOf(r).All() {
		switch {
		case m.Subject == Peer:
			needs |= Address
		case m.Subject == Header && slices.ContainsFunc(CredentialHeaders, m.Reads):
			needs |= Headers | Credentials
		case m.Subject == Header, m.Subject == Protocol: // only the logs that have headers name the scheme
			needs |= Headers
		}
	}
	switch {
	case r.Reads.Has(route.Disk):
		return needs | Surroundings
	case r.Reads.Has(route.Variables):
		return Headers | Credentials | Address | Surroundings
	}
	return needs
}
