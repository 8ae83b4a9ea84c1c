package command

import (
	"github.com/spf13/cobra"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/offline"
)

// configFlags name a config and its environment.
type configFlags struct {
	config string
}

func (f *configFlags) addTo(cmd *cobra.Command, usage string) {
	cmd.Flags().StringVarP(&f.config, "config", "c", "", usage)
}

func (f *configFlags) load() (*offline.Config, error) {
	return offline.Load(f.config)
}
