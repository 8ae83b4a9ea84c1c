package command_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed/cli"
)

const ambiguous = "400 ambiguous_route"

func TestExplain(t *testing.T) {
	const noRules = "  note       no rules were considered; --config names a config that has them\n"
	cli.RunTests(t, []cli.Test{{
		Args: "explain /闭/x/../%7e\x1b /a",
		Stdout: `/闭/x/../%7e\x1B
  unreserved: an unreserved character is escaped
    - /闭/x/../%7e\x1B
               ^^^
    + /闭/x/../~\x1B
               ^
  illegal_byte: a byte stands raw that a URL may not hold
    - /闭/x/../~\x1B
       ^^       ^^^^
    + /%E9%97%AD/x/../~%1B
       ^^^^^^^^^       ^^^
  dot_segment: the path holds a dot segment
    - /%E9%97%AD/x/../~%1B
                ^^^^^
    + /%E9%97%AD/~%1B
  rewritten  /%E9%97%AD/~%1B
  decoded    /闭/~\x1B
` + noRules + `
/a
  unchanged  /a
  decoded    /a
` + noRules}, {
		Args: "explain --json https://a.example/%61?b&c#d /%00",
		Stdout: `{"input":"https://a.example/%61?b&c#d","action":"rewritten","output":"/a?b&c","decoded":"/a?b&c","rules":["unreserved"],` +
			`"steps":[{"rule":"unreserved","before":"/%61?b&c","after":"/a?b&c"}],"no_config":true}` + "\n" +
			`{"input":"/%00","action":"refused","output":"","decoded":"","rules":["nul"],"steps":[],"refused":"nul",` +
			`"reason":"the path holds a NUL byte","advice":"have the client send binary data in the query or the body",` +
			`"remedies":[{"text":"have the client send binary data in the query or the body"}],"newly_stopped":"refused","no_config":true}` + "\n",
	}, {
		Args: "explain --config ../../../../Caddyfile.example /private;x/a",
		Stdout: `/private;x/a
  refused    ambiguous_route: the proxy and a back end could route this target differently
  matcher    path /private/*
  reading    path_params
  matches    /private/a
  but not    /private;x/a
  to do      if your back end does not cut a segment at ; or %3B, add ` + "`literal path_params`" + ` to normalize_url
`},
		{Args: "explain", Failure: "requires at least 1 arg"},
		{Args: "explain --host a.example /", Failure: "needs --config"},
		{Args: "explain --config missing /", Failure: "no such file"},
	})
}

func TestExplainNamesWhatAnAuthServiceIsAsked(t *testing.T) {
	config := testbed.WriteFile(t, t.TempDir(), "Caddyfile", testbed.Lines(":80 { normalize_url | forward_auth auth:80 { uri /check } | reverse_proxy app:80 }"))
	cli.RunTests(t, []cli.Test{{
		Args: "explain --config " + config + " /api/queues/%2F/jobs",
		Stdout: `/api/queues/%2F/jobs
  widened    /api/queues/%2F/jobs
  decoded    /api/queues///jobs
  because    ambiguous_route: the proxy and a back end could route this target differently
  matcher    forward_auth
  reading    encoded_slash
  asks about /api/queues///jobs
  login      it goes on only with valid credentials
  unknown    whether the auth service or plugin allows that too: its rules are not in the config
  to do      if your back end does not split a path at %2F, add ` + "`literal encoded_slash`" + ` to normalize_url
`}})
}

func TestExplainGivesTheVerdictOfTheConfig(t *testing.T) {
	dir := t.TempDir()
	for _, row := range append(testbed.Cases(t), testbed.Case{Target: "/a%zz", Want: "400 bad_escape"}) {
		caddyfile := ":80 {\n" + testbed.Directive(row.Options) + "reverse_proxy 127.0.0.1:0\n}"
		config, err := testbed.Adapt(caddyfile)
		testbed.Must(t, err)
		for _, content := range []string{caddyfile, string(config)} {
			if got := cli.Explained("--config", testbed.WriteFile(t, dir, "config", content), row.Target); got != row.Want {
				t.Errorf("%q with %q: got %q, want %q", row.Target, row.Options, got, row.Want)
			}
		}
	}
}

func TestExplainChoosesTheSite(t *testing.T) {
	dir := t.TempDir()
	site := func(address, options string) string { return address + " {\n" + testbed.Directive(options) + "}\n" }
	many := testbed.WriteFile(t, dir, "many", site("a.example", "path_params strip")+site("http://a.example", "path_params reject")+
		site("*.b.example", "query.sort")+"plain.example {\nrespond ok\n}")
	one := testbed.WriteFile(t, dir, "one", site("*.b.example", "query.sort"))
	late := testbed.WriteFile(t, dir, "late", ":80 {\nroute {\nrewrite * /a;b\n"+testbed.Directive("path_params reject")+"}\n}")
	none := testbed.WriteFile(t, dir, "none", "a.example {\nrespond ok\n}")
	anyHost := testbed.WriteFile(t, dir, "any", ":80\nnormalize_url\n@www host www.example\nredir @www /\nrespond /a 403\nreverse_proxy 127.0.0.1:0")
	const unknown = `the config has no site for the host "c.example"; to use another site, pass --host`
	for args, want := range map[string]string{
		many + " https://a.example/%61;x":                       "/a",
		many + " http://a.example/%61;x":                        "400 path_params",
		many + " https://plain.example/%61":                     "/%61",
		many + " --host x.b.example /?b&a":                      "/?a&b",
		many + " --host x.b.example https://old.example/?b&a":   "/?a&b",
		many + " --host x.b.example https://plain.example/?b&a": "/?b&a",
		many + " /":                         "/: the config has several sites, and the request names none: pass --host or a whole URL",
		many + " https://c.example/":        "https://c.example/: " + unknown,
		many + " --host c.example /":        many + `: no site for --host "c.example"`,
		late + " /plain":                    "400 path_params",
		one + " /?b&a":                      "/?a&b",
		one + " https://c.example/?b&a":     "https://c.example/?b&a: " + unknown,
		none + " https://a.example/?b&a":    "/?b&a",
		none + " /?b&a":                     "/?b&a",
		anyHost + " /a;x":                   ambiguous,
		anyHost + " http://c.example/a;x":   ambiguous,
		anyHost + " http://www.example/a;x": "/a;x",
	} {
		if got := cli.Explained(strings.Fields("--config " + args)...); got != want {
			t.Errorf("%s: got %q, want %q", args, got, want)
		}
	}
}

func TestExplainNamesWhatTheConfigLacks(t *testing.T) {
	config := testbed.WriteFile(t, t.TempDir(), "Caddyfile", testbed.Lines(
		"*.example { normalize_url } | a.example, b.example { error /private 403 | handle_errors { file_server } }"))
	cli.RunTests(t, []cli.Test{{
		Args: "explain --config " + config + " https://c.test/ https://a.example/private https://c.example/%61",
		Stdout: `https://a.example/private
  unchanged  /private
  decoded    /private
  site       a.example, b.example is unprotected: it lacks normalize_url
  denied     403, by a rule of the site

https://c.example/%61
  unreserved: an unreserved character is escaped
    - /%61
       ^^^
    + /a
       ^
  rewritten  /a
  decoded    /a
`,
		Failure: `https://c.test/: the config has no site for the host "c.test"`,
	}})
}

func TestExplainListensDialsAndWritesNothing(t *testing.T) {
	c := testbed.New(t)
	c.Addr = testbed.Listen(t).Addr().String() // taken, so that listening would fail
	config := c.WriteFile("Caddyfile", c.Expand(`http://127.0.0.1:PORT {
		bind 127.0.0.1`+testbed.AccessLog+`
		route {
			forward_auth UPSTREAM {
				uri /auth
			}
			encode /js/* gzip
			normalize_url
			reverse_proxy /api/* UPSTREAM {
				health_uri /health
			}
			@bak path *.bak
			respond @bak 403
			reverse_proxy UPSTREAM
		}
	}`))
	// The stand-ins also keep their meaning for the guard.
	for target, want := range map[string]string{"/%61": "/a", "/js;x/a": "/js;x/a", "/api/a.bak;x": "/api/a.bak;x", "/a.bak;x": ambiguous} {
		if got := cli.Explained("--config", config, target); got != want {
			t.Errorf("%q: got %q, want %q", target, got, want)
		}
	}
	if _, err := os.Stat(filepath.Join(c.Dir, "access.log")); err == nil || c.Upstream.Requests.Load() > 0 {
		t.Errorf("log: %v; requests to the upstream: %d", err, c.Upstream.Requests.Load())
	}
}
