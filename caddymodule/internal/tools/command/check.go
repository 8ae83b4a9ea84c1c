package command

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

	caddycmd "github.com/caddyserver/caddy/v2/cmd"
	"github.com/spf13/cobra"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/check"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/ci"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline"
)

type checkFlags struct {
	configFlags
	sites, backend, lists []string
	failOn                string
	json, sarif           bool
}

func checkCommand() *cobra.Command {
	var flags checkFlags
	cmd := &cobra.Command{
		Use:   "check [--config FILE] [--envfile FILE] [--site HOST] [--backend PLATFORM] [--expect FILE] [--fail-on LEVEL] [--json | --sarif]",
		Short: "Finds URLs that get past the path rules of a config",
		Long: `Finds URLs that get past the path rules of a config, with or without normalize_url.

It runs the routes in memory, listens on nothing and contacts no one. The exit
status is 1 if it finds an error, or what --fail-on names, and 2 if it cannot
check the config.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			fails, err := flags.run(args)
			if err != nil {
				return cannotCheck(cmd, err)
			}
			if fails {
				cmd.SilenceErrors = true // the report has said it
				return errors.New("the check found errors")
			}
			return nil
		},
	}
	cmd.SetFlagErrorFunc(cannotCheck)
	flags.addTo(cmd, "Caddyfile or JSON config to check (default: ./Caddyfile)")
	cmd.Flags().StringSliceVar(&flags.sites, "site", nil, "check only the site for this host, or :port; may be repeated")
	cmd.Flags().StringSliceVar(&flags.backend, "backend", nil, "platform of the sites that name none: go, dotnet, node, python, php, ruby or java; may be repeated")
	cmd.Flags().StringArrayVar(&flags.lists, "expect", nil, "file of lines \"deny URL\" and \"allow URL\" that the config must meet; may be repeated")
	cmd.Flags().StringVar(&flags.failOn, "fail-on", string(check.Error), "least level that makes the exit status 1: error, warning or note")
	cmd.Flags().BoolVar(&flags.json, "json", false, "write JSON")
	cmd.Flags().BoolVar(&flags.sarif, "sarif", false, "write SARIF 2.1.0, for code scanning")
	return cmd
}

// run returns an error if it cannot check the config.
func (f *checkFlags) run(args []string) (fails bool, err error) {
	switch {
	case len(args) > 0:
		return false, errors.New("check takes no arguments; name the config with --config")
	case f.json && f.sarif:
		return false, errors.New("--json and --sarif are two formats; choose one")
	}
	level, err := ci.ParseLevel(f.failOn)
	if err != nil {
		return false, fmt.Errorf("--fail-on: %w", err)
	}
	options, err := f.options()
	if err != nil {
		return false, err
	}
	f.config = cmp.Or(f.config, "Caddyfile")
	config, err := f.load(offline.Changes{})
	if err != nil {
		return false, err
	}
	report, err := ci.Run(config, options)
	if err != nil {
		return false, err
	}
	return ci.Fails(report, level), f.write(f.cmd.OutOrStdout(), report)
}

func (f *checkFlags) options() (ci.Options, error) {
	options := ci.Options{Sites: f.sites}
	for _, name := range f.backend {
		if err := reading.Platform(name).Validate(); err != nil {
			return options, fmt.Errorf("--backend: %w", err)
		}
		options.Backend = append(options.Backend, reading.Platform(name))
	}
	for _, file := range f.lists {
		content, err := os.ReadFile(file)
		if err != nil {
			return options, fmt.Errorf("--expect: %w", err)
		}
		list, err := ci.ParseList(file, content)
		if err != nil {
			return options, err
		}
		options.Expectations = append(options.Expectations, list...)
	}
	return options, nil
}

func (f *checkFlags) write(w io.Writer, report *check.Report) error {
	makePrintable(report)
	switch {
	case f.sarif:
		return jsonLines(w).Encode(ci.SARIF(report))
	case f.json:
		return jsonLines(w).Encode(checkObject(report))
	}
	_, err := io.WriteString(w, checkText(report))
	return err
}

type checkJSON struct {
	Findings []check.Finding `json:"findings"`
	Rules    []check.Rule    `json:"rules"`
}

// checkObject has empty lists, and never null.
func checkObject(report *check.Report) checkJSON {
	object := checkJSON{append([]check.Finding{}, report.Findings...), []check.Rule{}}
	for _, site := range report.Sites {
		object.Rules = append(object.Rules, site.Rules...)
	}
	return object
}

// cannotCheck shows err, and returns what makes Caddy exit with 2. Only its wrapper can make
// such an error. Given err, it would also write that to a log which loading has silenced.
func cannotCheck(cmd *cobra.Command, err error) error {
	cmd.PrintErrln(cmd.ErrPrefix(), printableLines(err.Error()))
	cmd.SilenceErrors = true
	return caddycmd.WrapCommandFuncForCobra(func(caddycmd.Flags) (int, error) { return 2, nil })(cmd, nil)
}
