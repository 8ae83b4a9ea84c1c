package command

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline"
)

// configFlags name a config and its environment.
type configFlags struct {
	config   string
	envfiles []string
}

func (f *configFlags) addTo(cmd *cobra.Command, usage string) {
	cmd.Flags().StringVarP(&f.config, "config", "c", "", usage)
	cmd.Flags().StringSliceVar(&f.envfiles, "envfile", nil, "file of KEY=VALUE lines for the config, as for caddy run; may be repeated")
}

func (f *configFlags) load() (*offline.Config, error) {
	return f.loadWith(offline.Load)
}

func (f *configFlags) loadEnforcing() (*offline.Config, error) {
	return f.loadWith(offline.LoadEnforcing)
}

func (f *configFlags) loadWith(load func(file string) (*offline.Config, error)) (*offline.Config, error) {
	for _, file := range f.envfiles {
		if err := loadEnvfile(file); err != nil {
			return nil, errors.New("--envfile: " + printableLines(err.Error()))
		}
	}
	config, err := load(f.config)
	if err != nil {
		// The message may quote the config.
		return nil, errors.New(printableLines(err.Error()))
	}
	return config, nil
}
