// Package command is `caddy normalize-url`.
package command

import "github.com/spf13/cobra"

// AddTo gives root its subcommands.
func AddTo(root *cobra.Command) {
	root.AddCommand(checkCommand(), explainCommand(), auditCommand(), encodeCommand(), decodeCommand())
	// Without these, cobra answers a mistyped subcommand with help and success.
	root.Args = cobra.NoArgs
	root.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
}
