package caddymodule

import (
	"reflect"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
)

// A nesting is a directive's step, and then those that hold it, out to a top-level route.
type nesting []*route.Step

// nestingsOf returns several only for a directive in a named route, one for each `invoke`.
func nestingsOf(directive *route.Step) (nestings []nesting) {
	// Named routes may invoke each other in a circle, or double the nestings at each level.
	isExpanded := map[*route.List]bool{}
	var extend func(nesting)
	extend = func(nest nesting) {
		list := nest[len(nest)-1].Route.List
		if len(list.Callers) == 0 {
			nestings = append(nestings, nest)
			return
		}
		if isExpanded[list] {
			return
		}
		isExpanded[list] = len(list.Callers) > 1
		for _, caller := range list.Callers {
			if !slices.Contains(nest, caller) {
				extend(append(slices.Clip(nest), caller))
			}
		}
	}
	extend(nesting{directive})
	return nestings
}

func (nest nesting) siteName(server *caddyhttp.Server) string {
	if hosts := nest[len(nest)-1].Route.Hosts; len(hosts) > 0 {
		return hosts[0]
	}
	return strings.Join(server.Listen, " ")
}

// neighbours are what the requests in one nesting meet, besides its directive.
type neighbours struct {
	// earlier and later are the directives that all of them meet.
	earlier, later []*Handler
	// judges are the steps that may judge the URL of some before the directive.
	judges []*route.Step
}

// A neighbourhood remembers, for each list, the routes that hand a request on and hold
// a directive or a judge. So each of many sites need not look at all the others.
type neighbourhood map[*route.List][]*route.Route

func (around neighbourhood) routesOf(list *route.List) []*route.Route {
	routes, isKnown := around[list]
	if isKnown {
		return routes
	}
	isOfInterest := func(s *route.Step) bool { return s.Kind == route.Normalizes || s.JudgesURL() }
	for _, r := range list.Routes {
		handsOn := !r.Source.Terminal && r.Does.Has(route.Onward)
		if handsOn && route.AnyStep(r.Steps, isOfInterest) {
			routes = append(routes, r)
		}
	}
	around[list] = routes
	return routes
}

func (around neighbourhood) of(nest nesting) (n neighbours) {
	for _, at := range nest {
		before := at.Route.Steps[:at.Index]
		n.judges = append(n.judges, judgesIn(before)...)
		n.earlier = append(n.earlier, nest.directivesIn(before, map[*route.List]bool{})...)
		for _, r := range around.routesOf(at.Route.List) {
			if r.Index >= at.Route.Index {
				break
			}
			if !nest.excludes(r) {
				n.judges = append(n.judges, judgesIn(r.Steps)...)
			}
			if nest.implies(r) {
				n.earlier = append(n.earlier, nest.directivesIn(r.Steps, map[*route.List]bool{})...)
			}
		}
	}
	n.later = nest.directivesRightBehind()
	return n
}

func judgesIn(steps []*route.Step) (judges []*route.Step) {
	route.AnyStep(steps, func(s *route.Step) bool {
		if s.JudgesURL() {
			judges = append(judges, s)
		}
		return false
	})
	return judges
}

// directivesIn returns those that a request in nest cannot avoid, if it comes out behind steps.
func (nest nesting) directivesIn(steps []*route.Step, seen map[*route.List]bool) (directives []*Handler) {
	for _, s := range steps {
		if directive, ok := s.Handler.(*Handler); ok {
			directives = append(directives, directive)
		}
		if s.Inner == nil || seen[s.Inner] {
			continue
		}
		seen[s.Inner] = true
		for _, r := range s.Inner.Routes {
			if nest.implies(r) {
				directives = append(directives, nest.directivesIn(r.Steps, seen)...)
			}
		}
	}
	return directives
}

// directivesRightBehind is there because a Caddyfile sorts `normalize_url /api/*` before
// a bare `normalize_url`. It stops at any other step, which might answer the request.
func (nest nesting) directivesRightBehind() []*Handler {
	own := nest[0].Route
	directives, goesOn := leadingDirectives(nest[0].Rest())
	if !goesOn || own.Source.Terminal {
		return directives
	}
	for _, r := range own.List.Routes[own.Index+1:] {
		leading, goesOn := leadingDirectives(r.Steps)
		if nest.implies(r) {
			directives = append(directives, leading...)
		}
		if !goesOn || r.Source.Terminal {
			break
		}
	}
	return directives
}

// leadingDirectives returns those with which steps start, and whether no other step follows.
func leadingDirectives(steps []*route.Step) (directives []*Handler, areAll bool) {
	for _, s := range steps {
		directive, ok := s.Handler.(*Handler)
		if !ok {
			return directives, false
		}
		directives = append(directives, directive)
	}
	return directives, true
}

// excludes reports whether no request in nest can have entered r. False proves nothing.
func (nest nesting) excludes(r *route.Route) bool {
	return slices.ContainsFunc(nest, func(at *route.Step) bool {
		isRival := r.Source.Group != "" && r.Source.Group == at.Route.Source.Group
		return isRival || areDisjoint(r.Hosts, at.Route.Hosts)
	})
}

func areDisjoint(hosts, others []string) bool {
	isPattern := func(host string) bool { return strings.ContainsAny(host, "*{") }
	if len(hosts) == 0 || len(others) == 0 || slices.ContainsFunc(slices.Concat(hosts, others), isPattern) {
		return false
	}
	return !slices.ContainsFunc(hosts, func(host string) bool { return slices.Contains(others, host) })
}

// implies reports whether every request in nest enters r, if it is asked. False proves nothing.
func (nest nesting) implies(r *route.Route) bool {
	if r.Source.Group != "" { // an earlier `handle` may have taken the request
		return false
	}
	return len(r.Matchers) == 0 || slices.ContainsFunc(r.Matchers, nest.impliesSet)
}

func (nest nesting) impliesSet(set caddyhttp.MatcherSet) bool {
	return every(set, func(wanted any) bool {
		isNarrower := func(matcher any) bool { return matcherImplies(matcher, wanted) }
		hasNarrower := func(entered caddyhttp.MatcherSet) bool { return slices.ContainsFunc(entered, isNarrower) }
		return slices.ContainsFunc(nest, func(at *route.Step) bool {
			return len(at.Route.Matchers) > 0 && every(at.Route.Matchers, hasNarrower)
		})
	})
}

// matcherImplies knows equal matchers, and paths below a prefix. Caddy has no type for a matcher.
func matcherImplies(narrow, wide any) bool {
	paths, isPath := narrow.(*caddyhttp.MatchPath)
	patterns, areBothPaths := wide.(*caddyhttp.MatchPath)
	if !isPath || !areBothPaths {
		return reflect.DeepEqual(narrow, wide)
	}
	return every(*paths, func(path string) bool {
		return slices.ContainsFunc(*patterns, func(pattern string) bool {
			prefix, endsInStar := strings.CutSuffix(pattern, "*")
			isBelow := endsInStar && !strings.Contains(prefix, "*") && strings.HasPrefix(path, prefix)
			return path == pattern || isBelow
		})
	})
}

func every[S ~[]E, E any](list S, holds func(E) bool) bool {
	return !slices.ContainsFunc(list, func(item E) bool { return !holds(item) })
}
