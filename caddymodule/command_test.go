package caddymodule_test

import (
	"io"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/command"
)

func runWith(stdin io.Reader, stdout io.Writer, args ...string) error {
	root := &cobra.Command{SilenceUsage: true, SilenceErrors: true}
	command.AddTo(root)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetArgs(args)
	return root.Execute()
}

// run runs `caddy normalize-url`, and returns its output and its error, if any.
func run(stdin string, args ...string) (stdout, failure string) {
	var out strings.Builder
	if err := runWith(strings.NewReader(stdin), &out, args...); err != nil {
		failure = err.Error()
	}
	return out.String(), failure
}

// A commandTest wants exactly stdout, and an error that holds failure.
type commandTest struct {
	args, stdin, stdout, failure string
}

func runCommandTests(t *testing.T, tests []commandTest) {
	t.Helper()
	for _, test := range tests {
		stdout, failure := run(test.stdin, strings.Split(test.args, " ")...)
		if stdout != test.stdout || (failure == "") != (test.failure == "") || !strings.Contains(failure, test.failure) {
			t.Errorf("%s < %q\ngot  %q, %q\nwant %q, %q", test.args, test.stdin, stdout, failure, test.stdout, test.failure)
		}
	}
}
