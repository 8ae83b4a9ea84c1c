package command_test

import (
	"strings"
	"testing"
	"unicode"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed/cli"
)

// everyCommand has each way in which a Caddyfile and a log come to be printed.
var everyCommand = []string{"check", "check --json", "check --sarif", "explain /a /a/ /v2/x /go", "explain --json /a /a/ /v2/x /go", "audit log", "audit --json log"}

func TestNoOutputHoldsASecret(t *testing.T) {
	const secret, generated = "hunter2pw", "q7Lx09bTz4mVw81KpRs3"
	t.Chdir(t.TempDir())
	t.Setenv("NU_API_KEY", secret)
	testbed.WriteFile(t, ".", "log", "/a/\n/%61?access_token="+secret+"\n")
	for _, site := range []string{
		"basic_auth /v2/ { u HASH } | reverse_proxy app:80",
		"basic_auth /v2/* { u HASH } | handle_path /x/* { reverse_proxy app:80 } | reverse_proxy app:80",
		"handle /v2/a* { reverse_proxy app:80 } | handle /v2/*/b { basic_auth { u HASH } | reverse_proxy app:80 }",
		"basic_auth { u x HASH }",
		"normalize_url | respond /a 403 | reverse_proxy app:80 { header_up Authorization \"Bearer " + secret + "\" }",
		"normalize_url | respond /a 403 | import s {$NU_API_KEY} } | (s) { reverse_proxy app:80 { header_up A {args[0]} }",
		"rewrite /go /api?k={env.NU_API_KEY} | reverse_proxy app:80",
		"redir /go https://u:" + secret + "@a.test/",
		"normalize_url | @m { path /a | not query token=" + secret + " } | respond @m 403 | reverse_proxy app:80",
		"normalize_url | @m `path('/a') && {header.X-Token} != '" + secret + "'` | respond @m 403 | reverse_proxy app:80",
		"@m { path /a | header X-Api-Key " + secret + " } | reverse_proxy @m app:80 | respond /a 403",
		"reverse_proxy app:80 { " + generated + " }",
		"reverse_proxy app:80 { lb_retries {$NU_API_KEY} }",
	} {
		site, snippet, _ := strings.Cut(site+" }", " | (s)")
		if snippet != "" {
			snippet = "(s)" + snippet + " | "
		}
		testbed.WriteFile(t, ".", "Caddyfile", testbed.Lines(snippet+":80 { "+site))
		for _, command := range everyCommand {
			got := cli.Transcribe("", append(strings.Fields(command), "--config", "Caddyfile")...)
			for _, value := range []string{secret, generated, testbed.Hash()} {
				if output := got.Stdout + got.Stderr; output == "" || strings.Contains(output, value) {
					t.Errorf("%s of %s:\n%s", command, site, output)
				}
			}
		}
	}
}

func TestWhatIsNamedLikeASecretIsShown(t *testing.T) {
	config := testbed.WriteFile(t, t.TempDir(), "Caddyfile", testbed.Lines(
		"token.example { @secret path /passwords/* /api_key | respond @secret forbidden 403 | header_up_token | "+
			"forward_auth /token auth-service-number-2:80 { uri /check | copy_headers Authorization Remote-User } | reverse_proxy secret-store-backend-01:80 }"))
	for _, command := range []string{"check", "explain /token"} {
		if got := cli.Transcribe("", append(strings.Fields(command), "--config", config)...); got.Stdout == "" || strings.Contains(got.Stdout, "[secret]") {
			t.Errorf("%s: %+v", command, got)
		}
	}
}

func TestNoErrorDrivesTheTerminal(t *testing.T) {
	const escape = "\x1b[2J\u009b"
	t.Chdir(t.TempDir())
	testbed.WriteFile(t, ".", "ok", ":80\nnormalize_url")
	testbed.WriteFile(t, ".", "bad", ":80\nreverse_proxy a:80 {\n"+escape+"\n}")
	testbed.WriteFile(t, ".", "empty"+escape, "")
	for _, args := range []string{
		"$", "audit $", "audit empty$", "audit --$", "audit -$", "audit -c $ ok", "audit -c bad ok", "audit -c ok --envfile $ ok", "audit --json=$",
		"explain -c $ /", "explain -c empty$ /", "explain -c bad /", "explain -X $ /", "explain -H $ /", "explain --client $ /", "explain --host $ /",
		"check -c $", "check --$", "check -c bad", "check -c ok --expect $", "check -c ok --site $", "check -c ok --backend $", "check --fail-on $",
		"encode --as $", "encode --charset $", "decode %$", "decode --$",
	} {
		got := cli.Transcribe("", strings.Fields(strings.ReplaceAll(args, "$", escape))...)
		if !got.HasFailed || strings.ContainsFunc(got.Stdout+got.Stderr, func(r rune) bool { return r != '\n' && unicode.IsControl(r) }) {
			t.Errorf("%s: %#v", args, got)
		}
	}
}
