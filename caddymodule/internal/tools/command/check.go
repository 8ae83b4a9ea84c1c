package command

import (
	"cmp"
	"errors"
	"io"

	caddycmd "github.com/caddyserver/caddy/v2/cmd"
	"github.com/spf13/cobra"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/check"
)

func checkCommand() *cobra.Command {
	var flags configFlags
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "check [--config FILE] [--envfile FILE] [--json]",
		Short: "Finds URLs that get past the path rules of a config",
		Long: `Finds URLs that get past the path rules of a config, with or without normalize_url.

It runs the routes in memory, listens on nothing and contacts no one. The exit
status is 1 if it finds an error, and 2 if it cannot check the config.`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				return cannotCheck(cmd, errors.New("check takes no arguments; name the config with --config"))
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			report, err := checkConfig(&flags)
			if err == nil {
				err = writeCheck(cmd.OutOrStdout(), report, asJSON)
			}
			if err != nil {
				return cannotCheck(cmd, err)
			}
			if report.Count(check.Error) > 0 {
				cmd.SilenceErrors = true // the report has said it
				return errors.New("the check found errors")
			}
			return nil
		},
	}
	cmd.SetFlagErrorFunc(cannotCheck)
	flags.addTo(cmd, "Caddyfile or JSON config to check (default: ./Caddyfile)")
	cmd.Flags().BoolVar(&asJSON, "json", false, "write JSON")
	return cmd
}

func checkConfig(flags *configFlags) (*check.Report, error) {
	flags.config = cmp.Or(flags.config, "Caddyfile")
	config, err := flags.load()
	if err != nil {
		return nil, err
	}
	return check.Config(config, check.Options{})
}

func writeCheck(w io.Writer, report *check.Report, asJSON bool) error {
	makePrintable(report)
	if !asJSON {
		_, err := io.WriteString(w, checkText(report))
		return err
	}
	object := struct {
		Findings []check.Finding `json:"findings"`
		Rules    []check.Rule    `json:"rules"`
	}{append([]check.Finding{}, report.Findings...), []check.Rule{}}
	for _, site := range report.Sites {
		object.Rules = append(object.Rules, site.Rules...)
	}
	return jsonLines(w).Encode(object)
}

// cannotCheck shows err, and returns what makes Caddy exit with 2. Only its wrapper can make
// such an error. Given err, it would also write that to a log which loading has silenced.
func cannotCheck(cmd *cobra.Command, err error) error {
	cmd.PrintErrln(cmd.ErrPrefix(), printableLines(err.Error()))
	cmd.SilenceErrors = true
	return caddycmd.WrapCommandFuncForCobra(func(caddycmd.Flags) (int, error) { return 2, nil })(cmd, nil)
}
