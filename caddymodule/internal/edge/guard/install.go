package guard

// This file is all that writes into Caddy's routes. It uses exported fields only,
// and rests on these facts, which the handler's self-test tries:
//
//   - Compiling a route copies it, but shares the array behind its MatcherSets. So
//     a set can be replaced at any time, and a route that has none can be given
//     one only before it is compiled.
//   - Top-level routes are compiled once, while the server is provisioned. All
//     others are compiled for each request.
//
// No hook runs between provisioning and the first request, and a directive is
// provisioned before the routes behind it. So Provision only reserves some slots,
// of which every request meets one before any other matcher. The first that is asked
// installs the rest, under a sync.Once. A request reads that slot before it reaches
// the Once, so nothing may write to the place of a reserved slot after Provision.

import (
	"net/http"
	"slices"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
)

// install runs once, at the first request, when all routes are provisioned.
func (s *server) install() {
	s.table = route.Compile(s.config, s.matchersOf)
	found := 0
	for _, r := range s.table.All {
		for _, step := range r.Steps {
			if step.Kind == route.Normalizes && s.directives[step.Handler] != nil {
				s.directives[step.Handler].step = step
				found++
			}
		}
		s.fillSlot(r)
	}
	s.allEnforce = true
	for _, d := range s.directives {
		s.allEnforce = s.allEnforce && d.enforces()
	}
	s.hasHiddenDirective = found < len(s.directives)

	for _, r := range s.table.Main.Routes {
		if s.slots[r.Source] == nil && len(r.Sets) == 0 && !r.OnlyPicksSite() {
			s.unslotted = append(s.unslotted, r)
		}
	}
	s.hasUnslottedErrorBackEnd = slices.ContainsFunc(s.table.Errors.Routes, func(r *route.Route) bool {
		return s.slots[r.Source] == nil && r.RunsBackEnd()
	})
}

// A constant stands in a route's other sets, since their number cannot change.
type constant bool

func (c constant) MatchWithError(*http.Request) (bool, error) { return bool(c), nil }

// reserveSlots is called by the first directive of a server. One that stands only in
// an error route or a named route finds some top-level routes compiled already.
func (s *server) reserveSlots() {
	for _, routes := range []caddyhttp.RouteList{s.config.Routes, route.ErrorRoutes(s.config)} {
		isCompiled := !slices.ContainsFunc(routes, func(r caddyhttp.Route) bool { return r.HandlersRaw != nil })
		if isCompiled {
			s.reserveInCompiled(routes)
		} else {
			s.reserveIn(routes)
		}
	}
	if len(s.config.Routes) == 0 {
		return
	}
	if first := s.slots[&s.config.Routes[0]]; first != nil {
		first.isFirst = true
	}
}

func (s *server) reserveInCompiled(routes caddyhttp.RouteList) {
	for i := range routes {
		r := &routes[i]
		if len(r.MatcherSets) == 0 {
			s.reserveInside(r)
			continue
		}
		s.reserve(r)
		if r.Group == "" { // Caddy does not ask a route whose group is claimed
			return
		}
	}
}

// reserveIn is for a list that has yet to be compiled, or is compiled for each request.
func (s *server) reserveIn(routes caddyhttp.RouteList) {
	for i := range routes {
		if r := &routes[i]; i == 0 || len(r.MatcherSets)+len(r.MatcherSetsRaw) == 0 {
			s.reserve(r)
		}
	}
}

// reserveInside is for a compiled route with no matchers, which can get no slot itself.
func (s *server) reserveInside(r *caddyhttp.Route) {
	for _, handler := range r.Handlers {
		step := route.Describe(handler)
		for _, routes := range step.Nested() {
			s.reserveIn(routes)
		}
		if named := s.config.NamedRoutes[step.Invokes]; named != nil && s.slots[named] == nil {
			s.reserve(named)
		}
	}
}

func (s *server) reserve(r *caddyhttp.Route) {
	reserved := &slot{server: s}
	s.slots[r] = reserved
	if len(r.MatcherSets) == 0 {
		// If the route has matchers that are not provisioned yet, Caddy adds them behind this one.
		r.MatcherSets = caddyhttp.MatcherSets{{reserved}}
		return
	}
	reserved.matchers = slices.Clone(r.MatcherSets)
	reserved.hasMatchers = true
	replaceSets(r.MatcherSets, reserved)
}

func (s *server) matchersOf(r *caddyhttp.Route) caddyhttp.MatcherSets {
	switch reserved := s.slots[r]; {
	case reserved == nil:
		return slices.Clone(r.MatcherSets)
	case reserved.hasMatchers:
		return reserved.matchers
	}
	return slices.Clone(r.MatcherSets[1:])
}

// A barrier is the slot of a subroute that ignores errors, and goes on with whatever follows it.
// It keeps that from ignoring those of the guard.
type barrier struct {
	server   *server
	subroute *route.Step
}

func (b barrier) MatchWithError(r *http.Request) (bool, error) {
	q := b.server.recordOf(r)
	if q == nil || q.isTwin {
		return false, nil
	}
	return false, q.safely(func() error {
		if q.isStopped() {
			return errStopped
		}
		q.now = nil
		return q.approach(r, route.Behind(b.subroute))
	})
}

func (s *server) fillSlot(r *route.Route) {
	for _, step := range r.Steps {
		if step.IgnoresErrors != nil {
			step.IgnoresErrors.Routes = caddyhttp.RouteList{{MatcherSets: caddyhttp.MatcherSets{{barrier{s, step}}}}}
		}
	}
	if reserved := s.slots[r.Source]; reserved != nil {
		fillReserved(reserved, r)
		return
	}
	sets := r.Source.MatcherSets
	isCompiledWithoutSets := r.IsTopLevel() && len(sets) == 0
	// A server may have thousands of sites, which need no slot to tell them by their host.
	isSite := r.IsTopLevel() && r.OnlyPicksSite()
	if isCompiledWithoutSets || isSite {
		return
	}
	filled := &slot{server: s, route: r}
	s.slots[r.Source] = filled
	if len(sets) == 0 {
		r.Source.MatcherSets = caddyhttp.MatcherSets{{filled}}
	} else {
		replaceSets(sets, filled)
	}
}

func fillReserved(reserved *slot, r *route.Route) {
	sets := r.Source.MatcherSets
	hostDecides := reserved.hasMatchers && len(sets) == 1 && r.IsTopLevel() && r.OnlyPicksSite() && r.AsksOnlyForHost()
	if !hostDecides {
		reserved.route = r
	}
	if !reserved.hasMatchers && len(sets) > 1 {
		replaceSets(sets[1:], constant(false))
	}
}

// replaceSets makes first decide for all of sets. Other plugins look for the host
// matchers of a route, so they stay where they cannot change the answer.
func replaceSets(sets caddyhttp.MatcherSets, first caddyhttp.RequestMatcherWithError) {
	hosts := route.HostsIn(slices.Concat(sets...))
	for i := range sets {
		sets[i] = caddyhttp.MatcherSet{constant(false)}
	}
	sets[0] = caddyhttp.MatcherSet{first}
	sets[len(sets)-1] = append(sets[len(sets)-1], hosts...)
}
