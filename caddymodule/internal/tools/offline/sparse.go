package offline

import (
	"net/http"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
)

// ServeSparsely is Serve, but of a long list it asks only the routes that the path or
// a reading of it may match. It is for sending a request for each of a thousand rules.
func (s *Site) ServeSparsely(req *Request) Result {
	through := s.server.byHost
	through.sparse = s.server
	main := s.server.table.Main
	if s.Hosts == nil && s.IndexOf(main) != nil && len(s.RoutesFor(req.Host)) == len(main.Routes) {
		through.routes = s.server.sparseFrom(main, 0, route.GoNoFurther)
	}
	return s.serveThrough(req, through)
}

// IndexOf returns that of a list of the site's, or nil if the list is short.
func (s *Site) IndexOf(l *route.List) *survey.Index {
	return s.server.indexes()[l]
}

func (s *server) makeIndexes() map[*route.List]*survey.Index {
	indexes := map[*route.List]*survey.Index{}
	for _, r := range s.table.All {
		if r.Index == 0 {
			indexes[r.List] = survey.NewIndex(r.List)
		}
	}
	return indexes
}

// sparseFrom chooses again behind each route that may change the path or the host.
func (s *server) sparseFrom(l *route.List, first int, next caddyhttp.Handler) caddyhttp.Handler {
	return caddyhttp.HandlerFunc(func(w http.ResponseWriter, r *http.Request) error {
		var routes caddyhttp.RouteList
		for _, i := range s.routesToAsk(l, r) {
			if i < first {
				continue
			}
			routes = append(routes, *l.Routes[i].Source)
			if l.Routes[i].Does.Has(route.Rewrite | route.Directive | route.Change) {
				return routes.Compile(s.sparseFrom(l, i+1, next)).ServeHTTP(w, r)
			}
		}
		return routes.Compile(next).ServeHTTP(w, r)
	})
}

// routesToAsk adds those at which the guard learns where a request stands: the first, the last, and the one before each candidate.
func (s *server) routesToAsk(l *route.List, r *http.Request) []int {
	asked := []int{0, len(l.Routes) - 1}
	texts := []string{reading.IndexScript, strings.ToLower(r.Host)}
	readings := reading.OfPath(target.Path(r.URL), 0)
	if readings.TooMany || readings.TooDeep { // one that was not made may match any route
		for i := range l.Routes {
			asked = append(asked, i)
		}
	}
	for _, read := range readings.All {
		texts = append(texts, strings.ToLower(reading.Decode(read.Text)))
	}
	for _, i := range s.indexes()[l].Candidates(strings.Join(texts, "/")) {
		asked = append(asked, max(i-1, 0), i)
	}
	slices.Sort(asked)
	return slices.Compact(asked)
}

// isLongSubroute is false for one with error routes, which only its real handler runs.
func (s *server) isLongSubroute(step *route.Step) bool {
	return step.Branches == nil && s.indexes()[step.Inner] != nil
}
