package guard

import (
	"net/http"
	"slices"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
)

// ErrorRoutesMayProxy reports whether an error could take r to a back end.
func ErrorRoutesMayProxy(r *http.Request) bool {
	server, _ := r.Context().Value(caddyhttp.ServerCtxKey).(*caddyhttp.Server)
	return server != nil && server.Errors != nil && mayProxy(server.Errors.Routes)
}

var answerByThemselves = []string{"static_response", "error", "file_server", "templates", "rewrite", "vars", "map", "headers", "encode", "normalize_url"}

func mayProxy(routes caddyhttp.RouteList) bool {
	return slices.ContainsFunc(routes, func(route caddyhttp.Route) bool {
		return slices.ContainsFunc(route.Handlers, func(h caddyhttp.MiddlewareHandler) bool {
			if subroute, ok := h.(*caddyhttp.Subroute); ok {
				return mayProxy(subroute.Routes)
			}
			return !slices.Contains(answerByThemselves, caddy.GetModuleName(h))
		})
	})
}
