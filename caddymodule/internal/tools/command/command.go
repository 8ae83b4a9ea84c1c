// Package command is `caddy normalize-url`.
package command

import "github.com/spf13/cobra"

// AddTo gives root its subcommands.
func AddTo(root *cobra.Command) {
	root.AddCommand(checkCommand(), explainCommand(), auditCommand(), encodeCommand(), decodeCommand())
	for _, cmd := range root.Commands() {
		run := cmd.RunE
		cmd.RunE = func(cmd *cobra.Command, args []string) error { return printableError(run(cmd, args)) }
	}
	root.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return printableError(err) })
	// Without these, cobra answers a mistyped subcommand with help and success.
	root.Args = cobra.NoArgs
	root.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
}
