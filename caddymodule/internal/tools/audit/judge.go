package audit

import (
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// A Judge serves requests in memory.
type Judge struct {
	Config *offline.Config
	// FallbackHost names the site for requests that name none of the config's.
	FallbackHost string
	// IsDefault means that the user named no config, so Config is [offline.Default].
	IsDefault bool
}

// Find returns the site of a request, and addresses the request to it.
func (j *Judge) Find(req *offline.Request) (*offline.Site, error) {
	if j.IsDefault {
		return j.Config.Sites[0], nil
	}
	return j.Config.Find(req, j.FallbackHost)
}

// Serve sends a request to the site that Find gave for it.
func (j *Judge) Serve(site *offline.Site, req *offline.Request) offline.Result {
	if !j.IsDefault {
		return site.ServeDirectly(req)
	}
	// Without a config there are no routes, and the policy alone decides most targets.
	result, err := normalize.Default.Normalize(req.Target)
	switch {
	case err != nil:
		return site.ServeDirectly(req)
	case result.Rules == 0:
		return offline.Result{}
	case mayKeepSpelling(req) && offline.IsSendable(req.Target):
		return site.ServeDirectly(req)
	}
	return offline.Result{Verdicts: []outcome.Verdict{outcome.Rewrite(normalize.Default, req.Target, result)}}
}

// mayKeepSpelling is true where the directive looks at more than a path and a query: at the
// headers for a signature, at the method for %2E, and at the form of a target that is no path.
func mayKeepSpelling(req *offline.Request) bool {
	return target.IsSigned(req.Header, req.Target) || strings.Contains(req.Target, "%2E") || strings.Contains(req.Target, "%2e") || strings.Contains(req.Target, "/.") ||
		!strings.HasPrefix(req.Target, "/")
}
