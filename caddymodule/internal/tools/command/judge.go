package command

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/audit"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline"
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

func (f *judgeFlags) judge(load func() (*offline.Config, error)) (*audit.Judge, error) {
	switch {
	case f.config == "" && f.host != "":
		return nil, errors.New("--host chooses a site of a config, so it needs --config")
	case f.config == "" && len(f.envfiles) > 0:
		return nil, errors.New("--envfile holds the variables of a config, so it needs --config")
	case f.config == "":
		config, err := offline.Default()
		return &audit.Judge{Config: config, IsDefault: true}, err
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
	return &audit.Judge{Config: config, FallbackHost: f.host}, nil
}
