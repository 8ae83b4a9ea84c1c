package command

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/load"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline"
)

// configFlags name a config and its environment.
type configFlags struct {
	config   string
	envfiles []string
	// cmd has the standard input that a config may come from, and takes the warnings.
	cmd *cobra.Command
}

func (f *configFlags) addTo(cmd *cobra.Command, usage string) {
	f.cmd = cmd
	cmd.Flags().StringVarP(&f.config, "config", "c", "", usage+"; - is standard input")
	cmd.Flags().StringSliceVar(&f.envfiles, "envfile", nil, "file of KEY=VALUE lines for the config, as for caddy run; may be repeated")
}

func (f *configFlags) load() (*offline.Config, error) {
	return f.loadWith(offline.New)
}

func (f *configFlags) loadEnforcing() (*offline.Config, error) {
	return f.loadWith(offline.NewEnforcing)
}

// loadWith warns of each stand-in that the config needs.
func (f *configFlags) loadWith(provision func(*load.Source) (*offline.Config, error)) (config *offline.Config, err error) {
	source, err := f.read()
	if err == nil {
		for _, standIn := range source.StandIns {
			f.cmd.PrintErrln("Warning:", printable(standIn.String()))
		}
		config, err = provision(source)
	}
	if err != nil {
		// The message may quote the config.
		return nil, errors.New(printableLines(err.Error()))
	}
	return config, nil
}

func (f *configFlags) read() (*load.Source, error) {
	for _, file := range f.envfiles {
		if err := loadEnvfile(file); err != nil {
			return nil, errors.New("--envfile: " + err.Error())
		}
	}
	if f.config == "-" {
		return load.Read(load.Stdin, f.cmd.InOrStdin())
	}
	return load.File(f.config)
}
