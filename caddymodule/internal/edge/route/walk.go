package route

import (
	"net/http"
	"slices"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
)

// maxDepth ends a walk through named routes that invoke each other in a circle.
const maxDepth = 100

// A Walk follows one request through the table, as Caddy would, and runs nothing itself.
// Its methods report whether the request comes out at the far end.
type Walk struct {
	// Enters reports whether the request matches a route.
	Enters func(*Route) bool
	// Passes is called for each step that does not nest, and reports whether to go on.
	Passes func(*Step) bool

	claimed []string
	depth   int
}

// Through walks the steps of r, and the routes inside them.
func (w *Walk) Through(r *Route) bool {
	return w.steps(r.Steps)
}

// Past walks what follows r for a request that skips it.
func (w *Walk) Past(r *Route) bool {
	if !w.routes(r.List.Routes[r.Index+1:]) {
		return false
	}
	caller := r.List.caller()
	return caller == nil || caller.Kind != Nests || w.After(caller)
}

// After walks what follows a step. It ends with a named route that has several callers.
func (w *Walk) After(s *Step) bool {
	w.claim(s.Route)
	w.depth++
	return w.depth < maxDepth && w.steps(s.Rest()) && !s.Route.terminal && w.Past(s.Route)
}

func (w *Walk) routes(routes []*Route) bool {
	for _, r := range routes {
		if slices.Contains(w.claimed, r.group) || !w.Enters(r) {
			continue
		}
		if w.claim(r); !w.steps(r.Steps) || r.terminal {
			return false
		}
	}
	return true
}

func (w *Walk) claim(r *Route) {
	if r.group != "" {
		w.claimed = append(w.claimed, r.group)
	}
}

func (w *Walk) steps(steps []*Step) bool {
	w.depth++
	defer func() { w.depth-- }()
	for _, s := range steps {
		if s.Inner == nil && !w.Passes(s) || s.Inner != nil && (w.depth >= maxDepth || !w.routes(s.Inner.Routes)) {
			return false
		}
	}
	return true
}

// GoNoFurther is the next handler for steps that are run on their own.
var GoNoFurther = caddyhttp.HandlerFunc(func(http.ResponseWriter, *http.Request) error { return nil })

// Along walks top-level routes, such as those of one site.
func (w *Walk) Along(routes []*Route) bool {
	return w.routes(routes)
}
