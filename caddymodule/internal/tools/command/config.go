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

// load warns of each stand-in that the config needs.
func (f *configFlags) load() (*offline.Config, error) {
	config, err := f.loadQuietly()
	if err != nil {
		// The message may quote the config.
		return nil, errors.New(printableLines(err.Error()))
	}
	for _, standIn := range config.Source.StandIns {
		f.cmd.PrintErrln("Warning:", printable(standIn.String()))
	}
	return config, nil
}

// loadEnforcing is load, but a directive in mode report does what it would only report.
func (f *configFlags) loadEnforcing() (*offline.Config, error) {
	config, err := f.load()
	if err != nil {
		return nil, err
	}
	return config.With(offline.Changes{Adjust: offline.Enforce})
}

func (f *configFlags) loadQuietly() (*offline.Config, error) {
	for _, file := range f.envfiles {
		if err := loadEnvfile(file); err != nil {
			return nil, errors.New("--envfile: " + err.Error())
		}
	}
	if f.config != "-" {
		return offline.Load(f.config)
	}
	source, err := load.Read(load.Stdin, f.cmd.InOrStdin())
	if err != nil {
		return nil, err
	}
	return offline.New(source)
}
