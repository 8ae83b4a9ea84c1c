package command

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// judgeFlags are those that explain and audit share.
type judgeFlags struct {
	configFlags
	host string
	json bool
}

func (f *judgeFlags) addTo(cmd *cobra.Command) {
	f.configFlags.addTo(cmd, "Caddyfile or JSON config whose verdict to give (without it: the default policy, and no guard)")
	cmd.Flags().StringVar(&f.host, "host", "", "site of the config for requests that name none, or one that it lacks")
	cmd.Flags().BoolVar(&f.json, "json", false, "write JSON")
}

// A judge serves requests in memory.
type judge struct {
	config       *offline.Config
	fallbackHost string
	// isDefault means that the user named no config.
	isDefault bool
}

func (f *judgeFlags) judge(load func() (*offline.Config, error)) (*judge, error) {
	switch {
	case f.config == "" && f.host != "":
		return nil, errors.New("--host chooses a site of a config, so it needs --config")
	case f.config == "" && len(f.envfiles) > 0:
		return nil, errors.New("--envfile holds the variables of a config, so it needs --config")
	case f.config == "":
		config, err := offline.Default()
		return &judge{config: config, isDefault: true}, err
	}
	config, err := load()
	switch {
	case err != nil:
		return nil, err
	case len(config.Sites) == 0:
		return nil, fmt.Errorf("%s: the config has no HTTP site", printable(f.config))
	case f.host != "" && config.Best(f.host, "") == nil:
		return nil, fmt.Errorf("%s: no site for --host %q", printable(f.config), f.host)
	}
	return &judge{config: config, fallbackHost: f.host}, nil
}

// find returns the site of a request, and addresses the request to it.
func (j *judge) find(req *offline.Request) (*offline.Site, error) {
	if j.isDefault {
		return j.config.Sites[0], nil
	}
	return j.config.Find(req, j.fallbackHost)
}

func (j *judge) serve(site *offline.Site, req *offline.Request) offline.Result {
	// Without a config there are no routes, and the policy alone decides most targets.
	if j.isDefault {
		switch result, err := normalize.Default.Normalize(req.Target); {
		case err == nil && result.Rules == 0:
			return offline.Result{}
		case err == nil && (!mayKeepSpelling(req) || !offline.IsSendable(req.Target)):
			return offline.Result{Verdicts: []outcome.Verdict{outcome.Rewrite(normalize.Default, req.Target, result)}}
		}
	}
	return site.ServeDirectly(req)
}

// mayKeepSpelling is true where the directive looks at more than a path and a query: at the
// headers for a signature, at the method for %2E, and at the form of a target that is no path.
func mayKeepSpelling(req *offline.Request) bool {
	return target.IsSigned(req.Header, req.Target) || strings.Contains(req.Target, "%2E") || strings.Contains(req.Target, "%2e") ||
		!strings.HasPrefix(req.Target, "/")
}
