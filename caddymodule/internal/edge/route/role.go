package route

import (
	"slices"
	"strings"
)

// IsCosmetic reports whether the route only sets response headers, compresses or affects logs.
func (r *Route) IsCosmetic() bool {
	return !r.shutsOut && r.Does == Onward
}

// OnlyProtects reports whether entering the route can stop a request, but not help it on.
func (r *Route) OnlyProtects() bool {
	return !r.shutsOut && r.Does&^(Check|Change|Directive|failure|Onward) == 0
}

// MayProtect reports whether the route denies or authenticates, or has a plugin that may.
func (r *Route) MayProtect() bool {
	return r.Does.Has(Check | Plugin)
}

// ServesFilesBySuffix reports whether the route is like `handle *.css { file_server }`.
func (r *Route) ServesFilesBySuffix() bool {
	return r.bySuffix && r.Does.Has(Files) && !r.Does.Has(BackEnd|Check|Onward)
}

// RunsBackEnd reports whether one of the route's own steps, not a nested one, sends the request
// to a back end. copy_response only passes on what one has answered.
func (r *Route) RunsBackEnd() bool {
	return slices.ContainsFunc(r.Steps, func(s *Step) bool { return s.IsBackEnd() && s.Upstreams != nil })
}

// IsTopLevel reports whether the route is in no other.
func (r *Route) IsTopLevel() bool {
	return len(r.List.Callers) == 0
}

// HidesRewrite reports whether steps, the last ones of r, hold a rewrite whose
// result a back end may get before Caddy asks another matcher.
func (r *Route) HidesRewrite(steps []*Step) bool {
	first := slices.IndexFunc(steps, func(s *Step) bool { return s.Rewrite != nil && s.Kind != Authenticates })
	if first < 0 {
		return false
	}
	matcherFollows := !r.terminal && !r.IsTopLevel() && r.List.hasUngroupedAfter(r.Index)
	return !matcherFollows || reachOf(steps[first:]).Has(BackEnd)
}

// Caddy does not ask the matchers of a route whose group is claimed.
func (l *List) hasUngroupedAfter(index int) bool {
	for i := len(l.Routes) - 1; i > index; i-- {
		if l.Routes[i].group == "" {
			return true
		}
	}
	return false
}

// PreparesChecks reports whether the route only sets headers or vars for some paths, which a later check may read.
func (r *Route) PreparesChecks() bool {
	return r.Does == Change|effect|Onward && r.Skipping.Has(Check) && r.Skipping.Has(BackEnd) && r.HasPatterns()
}

// Rivals yields the routes that protect paths, and that a request which enters r is never asked about.
func (r *Route) Rivals(yield func(*Route) bool) {
	if r.group == "" || !r.shutsOut || !r.Entering.Has(BackEnd) {
		return
	}
	for _, rival := range r.List.Routes[r.Index+1:] {
		if rival.group == r.group && rival.Does.Has(Check) && (rival.CoversAliases || !rival.Does.Has(Serving)) && !yield(rival) {
			return
		}
	}
}

func (r *Route) coversAliases(errorRoutes *List) bool {
	if !r.Does.Has(Check) || !r.HasPatterns() || !r.Skipping.Has(BackEnd) {
		return false
	}
	if !r.Does.Has(Serving) {
		return true
	}
	// A route with an application of its own says nothing about the paths of another.
	var upstreams []string
	newSearch(func(s *Step) bool {
		if s.IsBackEnd() {
			upstreams = append(upstreams, s.Upstreams...)
		}
		return false
	}).steps(r.Steps)
	sameUpstream := newSearch(func(s *Step) bool {
		return s.IsBackEnd() && slices.ContainsFunc(s.Upstreams, func(upstream string) bool { return slices.Contains(upstreams, upstream) })
	})
	return len(upstreams) > 0 && (sameUpstream.after(r) || r.in.onError.Has(BackEnd) && sameUpstream.list(errorRoutes))
}

// A search looks at every step that a request might meet, whatever the matchers say.
type search struct {
	isWanted      func(*Step) bool
	entered, left map[*List]bool
}

func newSearch(isWanted func(*Step) bool) search {
	return search{isWanted, map[*List]bool{}, map[*List]bool{}}
}

func (f search) steps(steps []*Step) bool {
	return slices.ContainsFunc(steps, func(s *Step) bool {
		return f.isWanted(s) || s.Inner != nil && f.list(s.Inner) || slices.ContainsFunc(s.Branches, f.list)
	})
}

func (f search) list(l *List) bool {
	if f.entered[l] {
		return false
	}
	f.entered[l] = true
	return f.routes(l.Routes)
}

func (f search) routes(routes []*Route) bool {
	return slices.ContainsFunc(routes, func(r *Route) bool { return f.steps(r.Steps) })
}

func (f search) after(r *Route) bool {
	if f.routes(r.List.Routes[r.Index+1:]) {
		return true
	}
	if f.left[r.List] || !r.whenSkipped.Has(Onward) {
		return false
	}
	f.left[r.List] = true
	return slices.ContainsFunc(r.List.Callers, func(s *Step) bool {
		return f.steps(s.Rest()) || !s.Route.terminal && f.after(s.Route)
	})
}

// TellsApart reports whether the operator serves a path, beside r, under an exact
// pattern of its own. Such a path is no alias of another.
func (r *Route) TellsApart(lowerPath string) bool {
	// The bound is for named routes that invoke each other in a circle.
	for l, depth := r.List, 0; depth < maxDepth; depth++ {
		if l.servedExactly[lowerPath] {
			return true
		}
		// Outside a list that rewrites, the same text may be another path.
		if l.does.Has(Rewrite) || l.caller() == nil {
			break
		}
		l = l.caller().Route.List
	}
	return false
}

func (l *List) findExactPaths() {
	add := func(path string) {
		if l.servedExactly == nil {
			l.servedExactly = map[string]bool{}
		}
		l.servedExactly[path] = true
	}
	for _, r := range l.Routes {
		for _, set := range r.Sets {
			if len(set.Matchers) != 1 || len(set.Patterns) != 1 || !r.Does.Has(Serving) {
				continue
			}
			for _, p := range set.Patterns[0] {
				if p.Syntax == Glob && !strings.ContainsAny(p.Text, "*?[{") {
					add(p.Text)
				}
			}
		}
		for _, s := range r.Steps {
			if len(r.Sets) == 0 && !r.terminal && s.Inner != nil && !s.Inner.does.Has(Rewrite) {
				for path := range s.Inner.servedExactly {
					add(path)
				}
			}
		}
	}
}

// OnlyPicksSite reports whether the route is like that of a Caddyfile's site: its
// matchers ignore the URL, and its own steps neither change it nor hand it on.
func (r *Route) OnlyPicksSite() bool {
	return !r.Reads.Has(URL) && !slices.ContainsFunc(r.Steps, func(s *Step) bool {
		return s.IsBackEnd() || s.Rewrite != nil || s.Kind == Normalizes
	})
}

// AnyStep reports whether isWanted holds for one of steps, or for any step inside them.
func AnyStep(steps []*Step, isWanted func(*Step) bool) bool {
	return newSearch(isWanted).steps(steps)
}
