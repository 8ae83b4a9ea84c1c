// Package cli runs the command lines of `caddy normalize-url` for tests, in their own process.
package cli

import (
	"io"
	"os"
	"strings"
	"testing"

	caddycmd "github.com/caddyserver/caddy/v2/cmd"
	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	_ "github.com/caddynormalizeurl/caddy-normalize-url/caddymodule" // the directive, which configs name
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/command"
)

// RunWith is Run with streams.
func RunWith(stdin io.Reader, stdout io.Writer, args ...string) error {
	root := &cobra.Command{SilenceUsage: true, SilenceErrors: true}
	command.AddTo(root)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetArgs(args)
	return root.Execute()
}

// Run runs `caddy normalize-url`, and returns its output and its error, if any.
func Run(stdin string, args ...string) (stdout, failure string) {
	var out strings.Builder
	if err := RunWith(strings.NewReader(stdin), &out, args...); err != nil {
		failure = err.Error()
	}
	return out.String(), failure
}

// A Test wants exactly Stdout, and an error that holds Failure.
type Test struct {
	Args, Stdin, Stdout, Failure string
}

// RunTests runs each test.
func RunTests(t *testing.T, tests []Test) {
	t.Helper()
	for _, test := range tests {
		stdout, failure := Run(test.Stdin, strings.Split(test.Args, " ")...)
		if stdout != test.Stdout || (failure == "") != (test.Failure == "") || !strings.Contains(failure, test.Failure) {
			t.Errorf("%s < %q\ngot  %q, %q\nwant %q, %q", test.Args, test.Stdin, stdout, failure, test.Stdout, test.Failure)
		}
	}
}

// A Transcript is what a command wrote, and whether it failed.
type Transcript struct {
	Stdout, Stderr string
	HasFailed      bool
}

// Transcribe is Run, with standard error too.
func Transcribe(stdin string, args ...string) Transcript {
	var stdout, stderr strings.Builder
	root := &cobra.Command{SilenceUsage: true}
	command.AddTo(root)
	root.SetIn(strings.NewReader(stdin))
	root.SetOut(&stdout)
	root.SetErr(&stderr)
	root.SetArgs(args)
	err := root.Execute()
	return Transcript{stdout.String(), stderr.String(), err != nil}
}

// RunCaddy runs one of Caddy's own commands, and drops its output.
func RunCaddy(t *testing.T, name string, args ...string) error {
	t.Helper()
	discard, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	testbed.Must(t, err)
	defer func(stdout *os.File) { os.Stdout, _ = stdout, discard.Close() }(os.Stdout)
	os.Stdout = discard
	cmd := &cobra.Command{SilenceUsage: true, SilenceErrors: true}
	caddycmd.Commands()[name].CobraFunc(cmd)
	cmd.SetArgs(args)
	return cmd.Execute()
}

// ExplainRequest returns the JSON of explain for a request from loopback, as Send takes it.
func ExplainRequest(t *testing.T, config, request string) gjson.Result {
	t.Helper()
	method, target := testbed.TargetOf(request)
	args := []string{"explain", "--json", "--config", config, "--client", "127.0.0.1", "--method", method}
	for _, header := range strings.Split(request, "\n")[1:] {
		args = append(args, "--header", header)
	}
	stdout, failure := Run("", append(args, target)...)
	if failure != "" {
		t.Fatalf("%q: %s", request, failure)
	}
	return gjson.Parse(stdout)
}

// Explained returns what explain says in the form of a Response's String.
func Explained(args ...string) string {
	stdout, failure := Run("", append([]string{"explain", "--json"}, args...)...)
	if refused := gjson.Get(stdout, "refused"); refused.Exists() {
		return "400 " + refused.Str
	}
	return gjson.Get(stdout, "output").Str + failure
}
