package command_test

import (
	"net/http"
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
		Args: "explain /闭/x/../%7e\u009b /a",
		Stdout: `/闭/x/../%7e\xC2\x9B
  unreserved: an unreserved character is escaped
    - /闭/x/../%7e\xC2\x9B
               ^^^
    + /闭/x/../~\xC2\x9B
               ^
  illegal_byte: a byte stands raw that a URL may not hold
    - /闭/x/../~\xC2\x9B
       ^^       ^^^^^^^^
    + /%E9%97%AD/x/../~%C2%9B
       ^^^^^^^^^       ^^^^^^
  dot_segment: the path holds a dot segment
    - /%E9%97%AD/x/../~%C2%9B
                ^^^^^
    + /%E9%97%AD/~%C2%9B
  rewritten  /%E9%97%AD/~%C2%9B
  decoded    /闭/~\xC2\x9B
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
  login      the auth service at auth:80 decides for itself whether it goes on
  unknown    whether the auth service or plugin allows that too: its rules are not in the config
  ends at    reverse_proxy, ` + config + `:6
  upstream   app:80
  arrives as GET /api/queues/%2F/jobs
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
  ends at    file_server, ` + config + `:7
  file       private
  arrives as GET /private

https://c.example/%61
  unreserved: an unreserved character is escaped
    - /%61
       ^^^
    + /a
       ^
  rewritten  /a
  decoded    /a
  ends at    no directive, with 200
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

func TestExplainWithNoConfigRefusesWhatTheServerDoes(t *testing.T) {
	c := testbed.Start(t, "normalize_url\nreverse_proxy UPSTREAM")
	for _, target := range []string{"/a\x1b", "/a\x7f", "/a%zz", "/%61", "/a\xff"} {
		got, live := cli.Explained(target), c.Send(t, target)
		if strings.HasPrefix(got, "400") != (live.Status == http.StatusBadRequest) {
			t.Errorf("%q: explain says %q, and the server %s", target, got, live)
		}
	}
}

func TestExplainAdvisesWhereOneDirectiveRewritesAndAnotherReports(t *testing.T) {
	config := testbed.WriteFile(t, t.TempDir(), "Caddyfile", testbed.Lines(
		":80 { route { normalize_url { guard off } | normalize_url { mode report } | respond /admin/* 403 | reverse_proxy app:80 } }"))
	got := cli.ExplainRequest(t, config, "/%61dmin;x/y").Get("[action,would,newly_stopped,fix]").Raw
	if got != `["rewritten","refused","refused","literal path_params"]` {
		t.Error(got)
	}
}

func TestExplainSaysWhereARequestEnds(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, test := range []struct{ site, target, want string }{
		{"rewrite * /mq{uri} | reverse_proxy mq:80", "/q/%2F/jobs",
			`{"directive":"reverse_proxy","at":"Caddyfile:4","upstream":"mq:80","method":"GET","target":"/mq/q///jobs"}`},
		{"reverse_proxy {host}:81 { method PUT | rewrite /x{uri} }", "/%61?b",
			`{"directive":"reverse_proxy","at":"Caddyfile:3","upstream":"localhost:81","method":"PUT","target":"/x/a?b"}`},
		{"root /srv | handle_path /f/* { file_server }", "/f/a%20b",
			`{"directive":"file_server","at":"Caddyfile:5","file":"/srv/a b","method":"GET","target":"/a%20b"}`},
		{"php_fastcgi php:9000", "/a?b",
			`{"directive":"php_fastcgi","at":"Caddyfile:3","upstream":"php:9000","method":"GET","target":"/index.php?b","request_uri":"/a?b"}`},
		{"redir /a /b{uri}", "/a", `{"directive":"redir","at":"Caddyfile:3","status":302,"location":"/b/a"}`},
		{"respond /a 403 | reverse_proxy app:80", "/a/", `{"directive":"respond","at":"Caddyfile:3","status":403}`},
		{"respond /a 403 | reverse_proxy app:80", "/a;x", ""},
	} {
		testbed.WriteFile(t, ".", "Caddyfile", testbed.Lines(":80 { normalize_url | "+test.site+" }"))
		if got := cli.ExplainRequest(t, "Caddyfile", test.target).Get("end").Raw; got != test.want {
			t.Errorf("%s, %s: got %s", test.site, test.target, got)
		}
	}
}
