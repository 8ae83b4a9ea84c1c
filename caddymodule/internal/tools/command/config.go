package command

import (
	"errors"
	"fmt"
	"io"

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
func (f *configFlags) load(changes offline.Changes) (*offline.Config, error) {
	source, err := f.read()
	if err != nil {
		return nil, err
	}
	for _, warning := range source.Warnings() {
		f.cmd.PrintErrln("Warning:", printable(source.Hide(warning)))
	}
	f.cmd.SetOut(hidingWriter{f.cmd.OutOrStdout(), source})
	config, err := offline.New(source, changes)
	if err != nil {
		return nil, errors.New(source.Hide(err.Error()))
	}
	return config, nil
}

// A hidingWriter keeps the secrets of a config out of a command's output. Each write must be whole lines.
type hidingWriter struct {
	io.Writer
	source *load.Source
}

func (w hidingWriter) Write(text []byte) (int, error) {
	_, err := io.WriteString(w.Writer, w.source.Hide(string(text)))
	return len(text), err
}

func (f *configFlags) read() (*load.Source, error) {
	for _, file := range f.envfiles {
		if err := loadEnvfile(file); err != nil {
			return nil, fmt.Errorf("--envfile: %w", err)
		}
	}
	if f.config == stdin {
		return load.Read(load.Stdin, f.cmd.InOrStdin())
	}
	return load.File(f.config)
}
