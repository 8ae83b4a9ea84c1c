package command

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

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

// load returns the config to judge by.
func (f *judgeFlags) load(changes offline.Changes) (*offline.Config, error) {
	switch {
	case f.config == "" && f.host != "":
		return nil, errors.New("--host chooses a site of a config, so it needs --config")
	case f.config == "" && len(f.envfiles) > 0:
		return nil, errors.New("--envfile holds the variables of a config, so it needs --config")
	case f.config == "":
		return offline.Default()
	}
	config, err := f.configFlags.load(changes)
	if err == nil && f.host != "" && config.Best(f.host, "") == nil {
		return nil, fmt.Errorf("%s: no site for --host %q", f.config, f.host)
	}
	return config, err
}
