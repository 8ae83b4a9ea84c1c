package guard

import (
	"net/http"
	"slices"
	"strconv"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/encode"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/fileserver"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/headers"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/reverseproxy"
)

// A Role is what a handler means for the routing of a request.
type Role uint8

// The roles.
const (
	// Passes is any handler that may hand the request on.
	Passes Role = iota
	// Cosmetic only sets response headers, compresses or skips logging.
	Cosmetic
	// Responds never hands the request on.
	Responds
)

// RoleOf also works on a handler that has not been provisioned.
func RoleOf(handler caddyhttp.MiddlewareHandler) Role {
	var cosmetic, responds bool
	switch h := handler.(type) {
	case *headers.Handler:
		cosmetic = h.Request == nil
	case *encode.Encode:
		cosmetic = true
	case *caddyhttp.VarsMiddleware:
		_, skipsLog := (*h)[caddyhttp.LogSkipVar]
		cosmetic = skipsLog && len(*h) == 1
	case *caddyhttp.Subroute:
		cosmetic = !slices.ContainsFunc(h.Routes, func(route caddyhttp.Route) bool { return !isCosmetic(&route) })
	case *caddyhttp.StaticResponse:
		responds = h.StatusCode.String() != strconv.Itoa(http.StatusEarlyHints)
	case *caddyhttp.StaticError:
		responds = true
	case *reverseproxy.Handler:
		responds = len(h.HandleResponse) == 0 // forward_auth goes on through one
	case *fileserver.FileServer:
		responds = !h.PassThru
	}
	switch {
	case cosmetic:
		return Cosmetic
	case responds:
		return Responds
	}
	return Passes
}

// isCosmetic is false for a route that shuts others out, whatever its handlers do.
func isCosmetic(route *caddyhttp.Route) bool {
	return route.Group == "" && !route.Terminal &&
		!slices.ContainsFunc(route.Handlers, func(h caddyhttp.MiddlewareHandler) bool { return RoleOf(h) != Cosmetic })
}
