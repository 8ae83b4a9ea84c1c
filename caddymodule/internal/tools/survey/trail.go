package survey

import (
	"slices"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
)

// A Trail is a step that does not nest, with the routes that a request must enter to get there.
type Trail struct {
	// Routes start with the outermost, and end with the step's own.
	Routes []*route.Route
	Step   *route.Step
}

// Trails returns those through routes, in the order in which Caddy tries them.
// Error routes and response routes are left out.
func Trails(routes []*route.Route) []Trail {
	return appendTrails(nil, nil, routes)
}

func appendTrails(trails []Trail, outer, routes []*route.Route) []Trail {
	for _, r := range routes {
		if slices.Contains(outer, r) { // a named route that invokes itself
			continue
		}
		entered := append(slices.Clip(outer), r)
		for _, s := range r.Steps {
			if s.Inner != nil {
				trails = appendTrails(trails, entered, s.Inner.Routes)
			} else {
				trails = append(trails, Trail{entered, s})
			}
		}
	}
	return trails
}

// Clues returns those of all the routes.
func (t Trail) Clues() (clues []Clue) {
	for _, r := range t.Routes {
		clues = append(clues, CluesOf(r)...)
	}
	return clues
}
