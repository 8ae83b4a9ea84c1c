package audit_test

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed/cli"
)

func auditJSON(t *testing.T, log string, args ...string) gjson.Result {
	t.Helper()
	stdout, failure := cli.Run(log, append([]string{"audit", "--json"}, args...)...)
	if failure != "" {
		t.Fatal(failure)
	}
	return gjson.Parse(stdout)
}

// incidentIn returns what a report on one request says of it.
func incidentIn(report gjson.Result) string {
	for prefix, field := range map[string]string{"": "got_past", "maybe": "maybe_got_past"} {
		if sample := report.Get(field + "_samples.0"); report.Get(field).Int() > 0 {
			return strings.TrimSpace(prefix + " " + sample.Get("now").Str + " " + sample.Get("matcher").Str)
		}
	}
	return ""
}

// asCommonLog returns the line that Common Log Format has for one of Caddy's.
func asCommonLog(line string) string {
	get := func(path string) string { return gjson.Get(line, path).String() }
	return get("request.remote_ip") + ` - - [01/Jan/2027:00:00:00 +0000] "` + get("request.method") + " " + get("request.uri") + ` HTTP/1.1" ` + get("status") + " 1"
}

// Each request goes to a real Caddy without the directive, whose log is then audited against
// the site with the directive. Text in «» is in the audited config only.
func TestGotPast(t *testing.T) {
	const (
		deny      = "respond /admin/* 403"
		login     = "basic_auth /admin/* { u HASH }"
		service   = "forward_auth /admin/* AUTH { uri / | copy_headers Remote-Groups }"
		exempting = "@x { path /admin/* | not "
		denyRest  = " } | respond @x 403"
		rule      = " path /admin/*"
		proxied   = " || {\nservers { trusted_proxies static 127.0.0.1 } }"
	)
	c := testbed.New(t)
	peers, onlyNow := c.NewPeers(), regexp.MustCompile("«.*?»")
	for _, test := range []struct{ site, request, want, wantOfCommonLog string }{
		{deny, "/admin;x/a", "refused" + rule, "refused" + rule},
		{deny, "/admin", "denied" + rule, "denied" + rule},
		{deny, "/a/..;/admin/b", "refused" + rule, "refused" + rule},
		{deny, "/a/%252e%252e/index.php/admin/b", "refused" + rule, "refused" + rule},
		{deny + " | uri strip_prefix /pub", "/pub..;/admin/b", "refused" + rule, "refused" + rule},
		{deny + " | rewrite /go /{query.p}", "/go?p=admin%3Bx/y", "refused" + rule, "refused" + rule},
		{"@m query debug=1 | respond @m 403", "/?a;debug=1", "refused query debug=1", "refused query debug=1"},
		{"handle /public/* { reverse_proxy UP } | handle { respond 403 }", "/public%2Fa", "refused not path /public/*", "refused not path /public/*"},
		// These are refused, but no reading of them leads to a rule.
		{deny, "/a/..;/b", "", ""},
		{deny, "/search/cd%20..%2F..%2F", "", ""},
		{"reverse_proxy /api/* UP2", "/api;x/a", "", ""},
		{"handle /api/* { respond /api/admin/* 403 | reverse_proxy UP2 }", "/api;x/a", "", ""},
		{"basic_auth { u HASH }", "/a/..;/b\n" + testbed.Login, "", ""},
		{"forward_auth AUTH { uri / }", "/a;x/b", "", ""},
		// However the rule is written, an alias names it.
		{"vars /admin/* blocked yes | @m vars blocked yes | respond @m 403", "/admin", "denied" + rule, "maybe denied" + rule},
		{"rewrite /admin/* /403 | respond /403 403", "/admin", "denied" + rule, "denied" + rule},
		{exempting + "remote_ip 10.0.0.1 } | redir @x /", "/admin", "denied" + rule, "denied" + rule},
		{"@ok not path /login | handle @ok { reverse_proxy UP } | handle { respond 403 }", "/login/", "denied not path /login", "denied not path /login"},
		{deny, "/admin/a", "", ""},
		{deny, "/a%00", "", ""},
		{deny, "/%61;x", "", ""},
		{"error /admin/* 403 | handle_errors { file_server }", "/admin", "denied" + rule, "denied" + rule},
		{deny + " | @ws header Upgrade * | reverse_proxy @ws UP2", "/admin;x/a", "refused" + rule, "refused" + rule},

		{login, "/admin;x/a", "refused" + rule, "refused" + rule},
		{login, "/admin;x/a\n" + testbed.Login, "maybe refused" + rule, "refused" + rule},
		{login, "/admin\nCookie: a=b", "login" + rule, "maybe login" + rule},
		{login, "/admin\n" + testbed.Login, "maybe login" + rule, "maybe login" + rule},
		{login, "/admin/a\n" + testbed.Login, "", ""},
		{"basic_auth { u HASH } | " + deny, "/admin;x/a\n" + testbed.Login, "refused" + rule, "refused" + rule},
		{service, "/admin", "login" + rule, "maybe login" + rule},
		{service, "/admin\nCookie: a=b", "maybe login" + rule, "maybe login" + rule},
		{service, "/admin/a", "", ""},
		{"route { " + service + " | " + exempting + "header Remote-Groups staff" + denyRest + " }", "/admin/a", "", ""},

		{exempting + "remote_ip 127.0.0.1" + denyRest, "/admin;x/a", "", ""},
		{exempting + "header Key k" + denyRest, "/admin/a\nKey: k", "", ""},
		{exempting + "header Key k" + denyRest, "/admin;x/a\nKey: k", "", "maybe refused" + rule},
		{exempting + "header Key k" + denyRest, "/admin;x/a", "refused" + rule, "maybe refused" + rule},
		{exempting + "header Cookie k=1" + denyRest, "/admin/a\nCookie: k=1", "", ""},
		{exempting + "header Cookie k=1" + denyRest, "/admin\nCookie: k=1", "maybe denied" + rule, "maybe denied" + rule},
		{exempting + "protocol http/1.1" + denyRest, "/admin/a", "", ""},
		{exempting + "client_ip 10.0.0.1" + denyRest + proxied, "/admin/a\nX-Forwarded-For: 10.0.0.1", "", ""},
		{exempting + "remote_ip 10.0.0.1" + denyRest + proxied, "/admin\nX-Forwarded-For: 10.0.0.1", "denied" + rule, "maybe denied" + rule},
		{"@staff header Key k | handle @staff { reverse_proxy UP } | " + deny, "/admin/a\nKey: k", "", ""},
		{"@x expression `{cookie.k} != '1'` | respond @x 403", "/a\nCookie: k=1", "", ""},
		{"error /admin/* 403 | handle_errors { respond page 200 }", "/admin/a", "", ""},

		{"«" + deny + "»", "/admin/a", "denied" + rule, "denied" + rule},
		{"«" + login + "»", "/admin/a", "login" + rule, ""},
		{"handle /public/* { reverse_proxy UP } | «handle { respond 403 }»", "/a", "denied not path /public/*", "denied not path /public/*"},
		{"«basic_auth { u HASH }»", "/a", "", ""},
		{"«@x remote_ip 127.0.0.1 | respond @x 403»", "/a", "", ""},
	} {
		site := "reverse_proxy UP | " + testbed.AccessLog + test.site
		c.Dir = t.TempDir()
		before, after := onlyNow.ReplaceAllString(site, ""), strings.NewReplacer("«", "", "»", "").Replace(site)
		c.Load(peers.Caddyfile(before))
		c.Send(t, test.request+"\nHost: a.test")
		line := c.LogLines("access.log", 1)[0]
		for _, mode := range []string{"rewrite", "report"} {
			config := c.WriteFile("Caddyfile", c.Expand(peers.Caddyfile("normalize_url { mode "+mode+" } | "+after)))
			got, gotOfCommonLog := incidentIn(auditJSON(t, line, "--config", config)), incidentIn(auditJSON(t, asCommonLog(line), "--config", config))
			if got != test.want || gotOfCommonLog != test.wantOfCommonLog {
				t.Errorf("%s\n%q in mode %s: got %q and %q, want %q and %q", test.site, test.request, mode, got, gotOfCommonLog, test.want, test.wantOfCommonLog)
			}
		}
	}
}

func TestGotPastInTheLogOfAServerThatEnforces(t *testing.T) {
	site := testbed.Lines("normalize_url | basic_auth /admin/* { u HASH } | handle_errors 400 { respond page 200 }") + proxy + `
		log {
			output file DIR/access.log
			format filter {
				request>headers>Authorization delete
			}
		}`
	c := testbed.Start(t, site)
	c.Expect(t, map[string]string{"/admin;x/a": "page", "/admin\n" + testbed.Login: "/admin", "/admin/a\n" + testbed.Login: "/admin/a"})
	c.LogLines("access.log", 3)
	report := auditJSON(t, "", "--config", c.WriteFile("Caddyfile", c.Expand(testbed.Site(site))), filepath.Join(c.Dir, "access.log"))
	if got := report.Get("[refused,widened,got_past,maybe_got_past]").Raw; got != "[1,1,0,0]" {
		t.Error(report.Raw)
	}
}

func TestGotPastNamesTheRequest(t *testing.T) {
	c := testbed.Start(t, testbed.AccessLog+denyAdmin+proxy)
	c.Send(t, "/%61dmin;x/a\nHost: a.test")
	line := c.LogLines("access.log", 1)[0] + "\n"
	// The redirect to /admin;x/a comes first, and the refusal with the request that follows.
	report := auditJSON(t, line+line, "--config", c.WriteFile("Caddyfile", c.Expand(testbed.Site(testbed.Directive("mode redirect")+denyAdmin+proxy))))
	const want = `[2,1,"127.0.0.1","a.test","GET","/%61dmin;x/a",200,"path /admin/*"]`
	sample := "got_past_samples.0."
	if report.Get("[got_past,got_past_samples.#,"+sample+strings.Join(strings.Fields("client host method target status matcher"), ","+sample)+"]").Raw != want ||
		report.Get(sample+"time").Time().Sub(time.UnixMilli(int64(1000*gjson.Get(line, "ts").Float()))).Abs() > 2*time.Millisecond {
		t.Error(report.Raw)
	}
}

func TestRewritesThatDeserveALook(t *testing.T) {
	c := testbed.Start(t, testbed.AccessLog+proxy)
	tests := []struct{ request, want string }{
		{"/ann%2elee", "[1,1,0]"}, {"PUT /ann%2Elee", "[0,0,0]"}, {"PUT /ann%2elee", "[1,0,0]"}, {"/%2Eenv", "[1,0,0]"}, {"/a/%2E%2E/b?c%2Ed", "[1,0,0]"},
		{"/%61?X-Amz-Signature=1", "[1,0,1]"}, {"/%61\nSignature: 1", "[1,0,1]"}, {"/%7e?signature=1", "[0,0,0]"},
		// The log hides the scheme, so this may be any login.
		{"/%7e\n" + testbed.Login, "[1,0,0]"}, {"/%61\n" + testbed.Login, "[1,0,0]"},
	}
	for i, test := range tests {
		c.Send(t, test.request)
		if got := auditJSON(t, c.LogLines("access.log", i+1)[i]).Get("[rewritten,encoded_dots,signed_changed]").Raw; got != test.want {
			t.Errorf("%q: got %s, want %s", test.request, got, test.want)
		}
	}
}

func TestEachFindingOfAnAuditHasASection(t *testing.T) {
	config := testbed.WriteFile(t, t.TempDir(), "Caddyfile", testbed.Lines(
		"a.test { normalize_url | respond /metrics 403 | basic_auth /admin/* { u HASH } | reverse_proxy 127.0.0.1:0 } | b.test { respond ok }"))
	line := func(host, target string) string {
		return host + `:443 192.0.2.7 - - [01/Jan/2027:12:00:00 +0100] "GET ` + target + ` HTTP/1.1" 200 1` + "\n"
	}
	cli.RunTests(t, []cli.Test{{
		Args: "audit --config " + config,
		Stdin: line("a.test", "/metrics/") + line("a.test", "/admin") + line("a.test", "/a%2Eb?signature=1") +
			line("b.test", "/%61") + line("c.test", "/") + startupLine,
		Stdout: `Requests                      4
  unchanged                   0    0.00%
  rewritten                   1   25.00%
  widened                     2   50.00%
  refused                     0    0.00%
  unprotected                 1   25.00%

  Requests  Rewritten  Widened  Refused  Got past  Enforcing          Site
         3          1        2        0         1  stops 2 served     a.test
         1          0        0        0         0  unprotected        b.test
  An unprotected site lacks normalize_url. Add it to a copy of the config, and audit that.

Newly stopped                 2
  The log shows no error for 2 of these. The most frequent:
           1  a.test  /admin
                sent to the login for path /admin/*
           1  a.test  /metrics/
                denied by path /metrics

Got past a rule               1
  The log shows 2xx for these, and a path rule would now stop them.
  2027-01-01T12:00:00+01:00  192.0.2.7  a.test  GET /metrics/
    was 200, now denied by path /metrics

May have got past             1
  The log shows 2xx for these. Whether a path rule would now stop them turns on a login, header or address that it lacks.
  2027-01-01T12:00:00+01:00  192.0.2.7  a.test  GET /admin
    was 200, now sent to the login for path /admin/*

Distinct targets
  before                      4
  after                       4

Rules
  alias                       2  ██████████████████████████████
  unreserved                  1  ███████████████
      /a%2Eb?signature=1
    → /a.b?signature=1

%2E inside a name             1
  If your back end tells ann%2Elee from ann.lee, as Rails does, add ` + "`encoded_dot keep`" + ` to normalize_url.
      /a%2Eb?signature=1
    → /a.b?signature=1

Signed, yet changed           1
  If the signature covers the URL, it will fail: match these requests with ` + "`preserve`" + `.
      /a%2Eb?signature=1
    → /a.b?signature=1

Most frequent widenings
                              1  /admin must also pass the rule for path /admin/*
                              1  /metrics/ must also pass the rule for path /metrics

Lines skipped                 1
  standard input:5: the config has no site for the host "c.test"; to use another site, pass --host

Most frequent hosts that the config lacks
  c.test                      1

Other loggers' lines          1

If all that a site would newly stop is your own traffic, and no attack
  a.test: if your back end does not ignore a trailing slash, add ` + "`literal trailing_slash`" + ` to normalize_url (targets tried: 2)
`}})
}

func TestAuditOfAStockConfig(t *testing.T) {
	report := auditJSON(t, "/%61\n/%zz", "--config", testbed.WriteFile(t, t.TempDir(), "Caddyfile", ":8080\nrespond ok"))
	if got := report.Get("[requests,unprotected,unprotected_sites,rules]").Raw; got != `[2,2,[{"name":":8080","count":2}],{}]` {
		t.Error(report.Raw)
	}
}
