package survey

import (
	"fmt"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
)

// A Trail is a step that does not nest, with the routes that a request must enter to get there.
type Trail struct {
	// Routes start with the outermost, and end with the step's own.
	Routes []*route.Route
	Step   *route.Step
	// IsOneOfMany means that there are more ways to the step than were traced.
	IsOneOfMany bool
}

// maxWays is how often one `invoke` is followed. Named routes that each invoke
// the next twice have a number of ways that doubles with each of them.
const maxWays = 4

// Trails returns those through routes, in the order in which Caddy tries them.
// Error routes and response routes are left out.
func Trails(routes []*route.Route) []Trail {
	t := tracer{traced: map[string]bool{}, followed: map[*route.Step]int{}, crowded: map[*route.List]bool{}}
	t.trace(nil, routes)
	for i, trail := range t.trails {
		t.trails[i].IsOneOfMany = slices.ContainsFunc(trail.Routes, func(r *route.Route) bool { return t.crowded[r.List] })
	}
	return t.trails
}

type tracer struct {
	trails []Trail
	// traced has the ways into named routes, and crowded the named routes that have more.
	traced   map[string]bool
	crowded  map[*route.List]bool
	followed map[*route.Step]int
}

func (t *tracer) trace(outer, routes []*route.Route) {
	for _, r := range routes {
		if slices.Contains(outer, r) { // a named route that invokes itself
			continue
		}
		entered := append(slices.Clip(outer), r)
		for _, s := range r.Steps {
			if s.Inner == nil {
				t.trails = append(t.trails, Trail{Routes: entered, Step: s})
			} else if s.Invokes == "" || t.takesWay(entered, s) {
				t.trace(entered, s.Inner.Routes)
			}
		}
	}
}

// takesWay is false for a way into a named route that has the conditions of an earlier one, or is one too many.
func (t *tracer) takesWay(entered []*route.Route, invoke *route.Step) bool {
	var way strings.Builder
	for _, r := range entered {
		if IsConditional(r) {
			fmt.Fprintf(&way, "%p ", r)
		}
	}
	way.WriteString(invoke.Invokes)
	if t.traced[way.String()] {
		return false
	}
	if t.followed[invoke] == maxWays {
		t.crowded[invoke.Inner] = true
		return false
	}
	t.traced[way.String()] = true
	t.followed[invoke]++
	return true
}

// IsConditional reports whether a request that comes to the route may skip it.
func IsConditional(r *route.Route) bool {
	return len(r.Sets) > 0 || r.Source.Group != ""
}
