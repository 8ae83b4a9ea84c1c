package command

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/spf13/cobra"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/offline"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/outcome"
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
	cmd.Flags().StringVar(&f.host, "host", "", "site of the config for requests that name none")
	cmd.Flags().BoolVar(&f.json, "json", false, "write JSON")
}

// A judge serves a request in memory. It fails if no site takes the request.
type judge func(offline.Request) (offline.Result, error)

func judgeWithoutConfig(req offline.Request) (offline.Result, error) {
	// What is canonical needs no server, and nearly all of a log is.
	switch result, err := normalize.Default.Normalize(req.Target); {
	case err == nil && result.Rules == 0:
		return offline.Result{}, nil
	case err == nil && !offline.IsSendable(req.Target):
		return offline.Result{Verdicts: []outcome.Verdict{outcome.Rewrite(normalize.Default, req.Target, result)}}, nil
	}
	config, err := defaultConfig()
	if err != nil {
		return offline.Result{}, err
	}
	return config.Sites[0].Serve(&req), nil
}

var defaultConfig = sync.OnceValues(offline.Default)

func (f *judgeFlags) judge() (judge, error) {
	switch {
	case f.config == "" && f.host != "":
		return nil, errors.New("--host chooses a site of a config, so it needs --config")
	case f.config == "" && len(f.envfiles) > 0:
		return nil, errors.New("--envfile holds the variables of a config, so it needs --config")
	case f.config == "":
		return judgeWithoutConfig, nil
	}
	config, err := f.load()
	switch {
	case err != nil:
		return nil, err
	case !slices.ContainsFunc(config.Sites, func(s *offline.Site) bool { return s.Normalizes }):
		return nil, errors.New(f.config + ": no site uses normalize_url; add it to a copy to see what it would do")
	case f.host != "" && config.Best(f.host, "") == nil:
		return nil, fmt.Errorf("%s: no site for --host %q", f.config, f.host)
	}
	return func(req offline.Request) (offline.Result, error) {
		site, host, err := config.Find(&req, f.host)
		if err != nil {
			return offline.Result{}, err
		}
		req.Host = host
		return site.Serve(&req), nil
	}, nil
}
