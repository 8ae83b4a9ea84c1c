package offline

import (
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/load"
)

var ErrorRoutesOf = (*Site).errorRoutes

// ServeInFull is the slow reference. It asks every route of the server, as Caddy does.
func (s *Site) ServeInFull(req *Request) Result {
	return s.serveThrough(req, chains{
		routes:      s.server.config.Routes.Compile(route.GoNoFurther),
		errorRoutes: route.ErrorRoutes(s.server.config).Compile(leaveUnhandled),
	})
}

// FromJSON is Load for a config in memory.
func FromJSON(raw []byte) (*Config, error) {
	source, err := load.Text("config.json", raw)
	if err != nil {
		return nil, err
	}
	return New(source, Changes{})
}
