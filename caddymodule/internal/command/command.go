// Package command is `caddy normalize-url`.
package command

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/offline"
)

// AddTo gives root its subcommands.
func AddTo(root *cobra.Command) {
	root.AddCommand(explainCommand(), auditCommand(), encodeCommand(), decodeCommand())
	// Without these, cobra answers a mistyped subcommand with help and success.
	root.Args = cobra.NoArgs
	root.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
}

// judgeFlags are those that explain and audit share.
type judgeFlags struct {
	config, host string
	json         bool
}

func (f *judgeFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&f.config, "config", "c", "", "Caddyfile or JSON config whose verdict to give (without it: the default policy, and no guard)")
	cmd.Flags().StringVar(&f.host, "host", "", "site of the config for requests that name none")
	cmd.Flags().BoolVar(&f.json, "json", false, "write JSON")
}

func (f *judgeFlags) judge() (offline.Judge, error) {
	switch {
	case f.config != "":
		return offline.Load(f.config, f.host)
	case f.host != "":
		return nil, errors.New("--host chooses a site of a config, so it needs --config")
	}
	return offline.Default, nil
}
