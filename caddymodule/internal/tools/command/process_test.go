package command_test

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	caddycmd "github.com/caddyserver/caddy/v2/cmd"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
)

const asCaddy = "NORMALIZE_URL_TEST_AS_CADDY"

// TestMain lets the test binary be caddy, for the tests that need a process of their own.
func TestMain(m *testing.M) {
	if os.Getenv(asCaddy) != "" {
		caddycmd.Main()
		return
	}
	m.Run()
}

// checkInProcess returns the exit status of caddy normalize-url check, a space, and its standard error.
func checkInProcess(t *testing.T, stdin, args string) string {
	t.Helper()
	binary, err := os.Executable()
	testbed.Must(t, err)
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), binary, append([]string{"normalize-url", "check"}, strings.Fields(args)...)...)
	cmd.Env = append(os.Environ(), asCaddy+"=1")
	cmd.Stdin = strings.NewReader(stdin)
	cmd.Stderr = &stderr
	_ = cmd.Run() // its error is the status
	return fmt.Sprint(cmd.ProcessState.ExitCode(), " ", stderr.String())
}

func TestTheExitStatusOfCheck(t *testing.T) {
	const warned = ":80 { normalize_url { trailing_slash remove } | file_server }"
	// Caddy's adapter logs a warning for each of these lines.
	const deprecated = "a.test/a { normalize_url | basicauth { u HASH } | reverse_proxy app:80 { header_up X-Forwarded-For {remote_host} } }"
	for _, test := range []struct{ args, stdin, want string }{
		{"-c ../../../../Caddyfile.example", "", "0 "},
		{"-c ../../../../examples/leaky.Caddyfile", "", "1 "},
		{"-c -", warned, "0 "},
		{"-c - --fail-on warning", warned, "1 "},
		{"-c -", deprecated, "0 "},
		{"-c -", ":80 { reverse_proxy {$NU_UNSET} }", "0 Warning: <stdin>:2: {.NU_UNSET} is not set.*\n"},
		{"-c - --json", ":80 { respnd 403 }", "2 Error: <stdin>:2: unrecognized directive: respnd; did you mean respond\\?\n"},
		{"-c -", "", "2 Error: <stdin>: the file is empty\n"},
		{"", "", "2 Error: open Caddyfile: .*\n"},
		{"--jsn", "", "2 Error: unknown flag: --jsn\n"},
		{"Caddyfile", "", "2 Error: .*--config\n"},
	} {
		got := checkInProcess(t, testbed.Lines(test.stdin), test.args)
		if !regexp.MustCompile("^" + test.want + "$").MatchString(got) {
			t.Errorf("%s < %q: got %q, want %q", test.args, test.stdin, got, test.want)
		}
	}
}
