package command_test

import (
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed/cli"
)

// takeTestVariables returns and unsets the variables that an envfile of these tests has set.
func takeTestVariables(t *testing.T) map[string]string {
	t.Helper()
	variables := map[string]string{}
	for _, pair := range os.Environ() {
		if name, value, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "NU_") {
			variables[name] = value
			testbed.Must(t, os.Unsetenv(name))
		}
	}
	return variables
}

func TestEnvfilesAreReadAsCaddyReadsThem(t *testing.T) {
	dir := t.TempDir()
	config, second := testbed.WriteFile(t, dir, "Caddyfile", ":80\nnormalize_url\n"), testbed.WriteFile(t, dir, "second", "NU_A=second\nNU_Z=z")
	for _, content := range []string{
		"", "NU_A=1\nNU_A=2\nNU_SET=file", "# c\n\n  export NU_A=a b  \nNU_B=\nNU_C=a=b # c\nNU_D=$NU_A",
		`NU_A="a b"` + "\nNU_B='a'\n" + `NU_C="a#b"` + "\n" + `NU_D="a\"b"`, "NU_A=\"a\n b \\\"c\\\" d\ne\"\nNU_B=b\n",
		"NU_A=\"a\" # c\nNU_B=b\n", "NU_A='a\\'\nb'\n", "NU_A=\"\n", "NU_A=\"open\n\n",
		"NU_A", "=a", "NU_A =a", "NU_A= a", "NU_A=\ta",
	} {
		t.Setenv("NU_SET", "environment")
		wantErr := cli.RunCaddy(t, "environ", "--envfile", testbed.WriteFile(t, dir, "env", content), "--envfile", second)
		want := takeTestVariables(t)
		for _, saved := range []string{content, "\uFEFF" + strings.ReplaceAll(content, "\n", "\r\n")} {
			t.Setenv("NU_SET", "environment")
			_, failure := cli.Run("", "explain", "--config", config, "--envfile", testbed.WriteFile(t, dir, "env", saved)+","+second, "/")
			if got := takeTestVariables(t); !maps.Equal(got, want) || (wantErr != nil) != strings.Contains(failure, "env:1: the line must be KEY=VALUE") {
				t.Errorf("%q: got %q, %q; Caddy has %q, %v", saved, got, failure, want, wantErr)
			}
		}
	}
	cli.RunTests(t, []cli.Test{
		{Args: "audit --envfile " + second, Failure: "needs --config"},
		{Args: "audit --config " + config + " --envfile missing", Failure: "--envfile: open missing: no such file"},
	})
}

func TestEachCommandWarnsOnceOfEachStandIn(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Cleanup(func() { takeTestVariables(t) })
	testbed.WriteFile(t, ".", "rules", "\nrespond {$NU_PRIVATE} 403\nheader A {$NU_\x1b}\nabort {$NU_PATH}")
	testbed.WriteFile(t, ".", "env", "NU_PRIVATE=/private/*")
	testbed.WriteFile(t, ".", "log", "/private;x/a\n")
	config := testbed.Lines("normalize_url | import rules | import absent | cache | cache /a | @geo geo | tls { dns other } | reverse_proxy a:{$NU_PORT} b:{$NU_PORT}")
	want := strings.Join([]string{
		"Warning: <stdin>:1: there is no site address, so the file is taken as the body of a site",
		"Warning: <stdin>:3: `absent` is not found, so any rule in it is unseen",
		"Warning: <stdin>:4: `cache` is not in this build of Caddy, and is taken as a plugin that stops no request",
		"Warning: <stdin>:6: the matcher `geo` is not in this build of Caddy, so what it matches is unknown",
		"Warning: <stdin>:8: `dns.providers.other` is not in this build of Caddy, and is left out",
		"Warning: rules:4: {$NU_PATH} is not set, and is taken as /unset-nu-path",
		`Warning: these are not set, and no rule uses them: {$NU_PORT} {$NU_\x1B}`,
	}, "\n") + "\n"
	for args, shows := range map[string]string{"check": "rules:2", "explain /private;x/a": "path /private/*", "audit log": "/private;x/a"} {
		got := cli.Transcribe(config, append(strings.Fields(args), "--config", "-", "--envfile", "env")...)
		if !strings.HasPrefix(got.Stderr, want) || !strings.Contains(got.Stdout, shows) {
			t.Errorf("%s: got\n%s%s", args, got.Stderr, got.Stdout)
		}
	}
}
