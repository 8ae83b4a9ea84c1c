package offline

import (
	"fmt"
	"maps"
	"net/http"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
)

// RoutesAround returns the step's route and those that it is nested in, the innermost first. It ends at a named route with several callers.
func RoutesAround(step *route.Step) []*route.Route {
	routes := []*route.Route{step.Route}
	for callers := step.Route.List.Callers; len(callers) == 1; callers = callers[0].Route.List.Callers {
		routes = append(routes, callers[0].Route)
	}
	return routes
}

// A visit is a request's to a named route.
type visit struct {
	name string
	// request tells a twin from the real one.
	request      *caddy.Replacer
	inErrorRoute bool
	state        string
}

// maxVisits is more than one, since a visit does not show all: a map or a directive may have run since the last.
const maxVisits = 16

// isRepeat reports whether a named route has often handed this request on, just as it is now.
// It is taken to do so again, or routes that each invoke the next twice would take exponential time.
func (t *trace) isRepeat(name string, r *http.Request) bool {
	vars := maps.Clone(r.Context().Value(caddyhttp.VarsCtxKey).(map[string]any))
	// No config sets the others, which are Caddy's and the guard's own records.
	maps.DeleteFunc(vars, func(_ string, value any) bool {
		switch value.(type) {
		case string, float64, bool:
			return false
		}
		return true
	})
	v := visit{name, target.Replacer(r), isInErrorRoute(r), fmt.Sprintln(r.Method, r.Host, target.Of(r.URL), r.Header, vars)}
	if t.visits == nil {
		t.visits = map[visit]int{}
	}
	t.visits[v]++
	return t.visits[v] > maxVisits
}
