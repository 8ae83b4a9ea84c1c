package route

import (
	"net/http"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/caddyauth"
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
	// Login is the first step in the route that authenticates, if any.
	Login *Step
}

// WayTo returns the way from top-level routes to the first one that isGoal accepts, for a
// decoded, lowercased path. An empty path stands for any. Without such a route, the Way is zero.
func WayTo(routes []*Route, lowerPath string, isGoal func(*Route) bool) Way {
	f := wayFinder{lowerPath: lowerPath, isGoal: isGoal, entered: map[*List]bool{}}
	if !f.routes(routes) {
		return Way{}
	}
	// Behind an allow-list, the route that denies has no matcher of its own.
	if f.Rule == "" && !f.isConditional && f.allowed != nil {
		f.Rule = "not " + strings.Join(f.allowed, " and not ")
	}
	return f.Way
}

type wayFinder struct {
	Way
	lowerPath string
	isGoal    func(*Route) bool
	entered   map[*List]bool
	// allowed names the earlier routes that serve some URLs.
	allowed []string
	// isConditional means that the goal, or a route around it, asks for more than a host.
	isConditional bool
	mayBeGranted  bool
}

func (f *wayFinder) routes(routes []*Route) bool {
	for _, r := range routes {
		if f.lowerPath == "" || r.MayMatch(f.lowerPath) {
			if f.route(r) {
				return true
			}
		}
		if r.Name != "" && r.Does.Has(Serving) {
			f.allowed = append(f.allowed, r.Name)
		}
	}
	return false
}

func (f *wayFinder) route(r *Route) bool {
	needs := r.needs()
	if f.mayBeGranted && needs&Headers != 0 {
		needs |= Granted
	}
	found := f.isGoal(r)
	if found {
		f.Login = firstLogin(r)
	} else {
		found = slices.ContainsFunc(r.Steps, f.step)
	}
	// Another rule on the way can stop the request too, but not exempt it.
	if found || !r.OnlyProtects() {
		f.Needs |= needs
	}
	if found && f.Rule == "" {
		f.Rule, f.isConditional = r.Name, f.isConditional || !r.AsksOnlyForHost()
	}
	return found
}

func firstLogin(r *Route) (login *Step) {
	newSearch(func(s *Step) bool {
		if s.Kind == Authenticates {
			login = s
		}
		return login != nil
	}).steps(r.Steps)
	return login
}

func (f *wayFinder) step(s *Step) bool {
	f.mayBeGranted = f.mayBeGranted || s.Kind == Authenticates && !s.AsksForPassword() || s.Kind == Unknown
	if s.Kind == Rewrites {
		f.lowerPath = ""
	}
	return s.inner != nil && f.list(s.inner) || slices.ContainsFunc(s.branches, f.list)
}

func (f *wayFinder) list(l *List) bool {
	if f.entered[l] {
		return false
	}
	f.entered[l] = true
	return f.routes(l.Routes)
}

func (c *Condition) needs() Facts {
	needs := needsOfSets(c.Matchers)
	switch {
	case c.Reads.Has(Disk):
		return needs | Surroundings
	case c.Reads.Has(Variables):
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

// AsksForPassword reports whether the step is basic_auth, which no request
// passes without an Authorization header. An auth service may let anyone in.
func (s *Step) AsksForPassword() bool {
	auth, ok := s.realHandler().(*caddyauth.Authentication)
	if !ok || len(auth.Providers)+len(auth.ProvidersRaw) != 1 {
		return false
	}
	return auth.Providers["http_basic"] != nil || auth.ProvidersRaw["http_basic"] != nil
}
