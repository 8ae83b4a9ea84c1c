package audit_test

import (
	"encoding/json"
	"maps"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed/cli"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/accesslog"
)

const (
	proxy     = "\nreverse_proxy UPSTREAM\n"
	denyAdmin = "\nrespond /admin/* 403\n"
	signed    = "\nSigned: yes"
)

func TestAudit(t *testing.T) {
	const log = "/a\n/%61\n/%61\n/b%00\nnonsense\n/%7e%c3\n"
	cli.RunTests(t, []cli.Test{{
		Args: "audit", Stdin: log,
		Stdout: `Requests                      5
  unchanged                   1   20.00%
  rewritten                   3   60.00%
  widened                     0    0.00%
  refused                     1   20.00%

Newly stopped                 1
  The log shows no error for 1 of these. The most frequent:
           1  /b%00
                refused for nul

Distinct targets
  before                      4
  after                       2

Rules
  unreserved                  3  ██████████████████████████████
      /%61
    → /a
      /%7e%c3
    → /~%C3
  hex_case                    1  ██████████
      /%7e%c3
    → /~%C3
  nul                         1  ██████████
      /b%00
    → refused

Most frequent refusals
  nul                         1  /b%00

Lines skipped                 1
  standard input:5: not Caddy JSON, Common Log Format, a target or a URL
`}, {
		Args: "audit --json --fail-on-refusal -", Stdin: "/%00",
		Stdout: `{"requests":1,"unchanged":0,"rewritten":0,"widened":0,"refused":1,"unprotected":0,"newly_stopped":1,"served_stopped":1,"asked":0,` +
			`"got_past":0,"maybe_got_past":0,"sites":[],"unprotected_sites":[],` +
			`"stops":[{"site":"","input":"/%00","now":"refused","reason":"nul","count":1}],"stops_estimated":false,` +
			`"got_past_samples":[],"maybe_got_past_samples":[],` +
			`"encoded_dots":0,"encoded_dots_samples":[],"signed_changed":0,"signed_changed_samples":[],` +
			`"skipped":0,"first_skipped":[],"unknown_hosts":[],"other_lines":0,"distinct_before":1,"distinct_after":0,` +
			`"distinct_estimated":false,"rules":{"nul":1},"samples":{"nul":[{"input":"/%00"}]},"widenings":[],"widenings_estimated":false,` +
			`"refusals":[{"input":"/%00","rule":"nul","count":1}],"refusals_estimated":false}` + "\n",
		Failure: "1 of 1 requests would be newly stopped",
	},
		{Args: "audit", Failure: "standard input: no readable line: it is empty"},
		{Args: "audit", Stdin: "/a\nnonsense\n/b\t200\n", Failure: "standard input: more lines were skipped (2) than read (1), " +
			"starting with line 2: not Caddy JSON, Common Log Format, a target or a URL\naudit reads " + accesslog.Formats},
		{Args: "audit", Stdin: startupLine, Failure: "no readable line: it is Caddy's own log"},
		{Args: "audit", Stdin: "\x1f\x8b\x08", Failure: "truncated gzip"},
		{Args: "audit --config -", Stdin: ":80", Failure: "so name a file for the log"},
		{Args: "audit missing.log", Failure: "missing.log: no such file"},
		{Args: "audit --config ../../../../examples/recipes/many-sites.Caddyfile", Stdin: "/a", Failure: "pass --host"},
	})
}

const startupLine = `{"level":"info","ts":1798753000.1,"msg":"serving initial configuration"}` + "\n"

func TestFailOnRefusal(t *testing.T) {
	stock := testbed.WriteFile(t, t.TempDir(), "Caddyfile", ":80\nrespond ok")
	for _, test := range []cli.Test{
		{Stdin: "/%61"},
		{Stdin: startupLine + startupLine + "/a"},
		{Stdin: "/a\nnonsense", Failure: "1 of 2 lines were skipped, starting with standard input:2: not Caddy JSON, Common Log Format, a target or a URL"},
		{Stdin: "/a", Args: "--config " + stock, Failure: stock + ": no site uses normalize_url, so --fail-on-refusal would check nothing"},
	} {
		if _, failure := cli.Run(test.Stdin, strings.Fields("audit --fail-on-refusal "+test.Args)...); failure != test.Failure {
			t.Errorf("%q: got %q, want %q", test.Stdin, failure, test.Failure)
		}
	}
}

func TestAuditWritesNoControlBytes(t *testing.T) {
	const controls = "\x1b[2J\x07\x7f\u009b\x9b\u202e\r"
	file := testbed.WriteFile(t, t.TempDir(), "log"+controls[:5], controls+"\n"+
		`192.0.2.7 - - [01/Jan/2027:00:00:00 +0000] "GET /%00\x1b[2J\x07\x7f\xc2\x9b\x9b\xe2\x80\xae\rx HTTP/1.1" 200 1`+"\n")
	for _, format := range []string{"--json=false", "--json"} {
		stdout, failure := cli.Run("", "audit", format, file)
		if strings.ContainsFunc(stdout, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) || r == unicode.ReplacementChar }) ||
			!strings.Contains(stdout, `\x1B[2J`) || failure != "" {
			t.Errorf("got %q, %q", stdout, failure)
		}
	}
}

func TestAuditOfTheServersLogEqualsItsMetrics(t *testing.T) {
	c := testbed.New(t)
	config := testbed.Site("@signed header Signed yes\n" + testbed.Directive("preserve @signed") +
		"handle /q* {\n" + testbed.Directive("query.sort, query.duplicates reject") + "}\n" +
		"@post {\nmethod POST\npath /form/*\n}\nrespond @post 403\nrespond /metrics 403" + denyAdmin + testbed.AccessLog + proxy)
	c.Load(config)
	requests := []string{"/metrics/", "/%6Detrics.json", "/admin;x/y", "/form;x/y", "POST /form;x/y", "/%61" + signed, "/a/../b" + signed, "http:x", "http://a.example", "CONNECT a.example:1"}
	for _, row := range testbed.Cases(t) {
		requests = append(requests, row.Target)
	}
	for _, request := range requests {
		c.Send(t, request)
	}
	c.LogLines("access.log", len(requests))
	actions, rules := c.Counters("requests"), c.Counters("rules")

	stdout, failure := cli.Run("", "audit", "--json", "--config", c.WriteFile("Caddyfile", c.Expand(config)), filepath.Join(c.Dir, "access.log"))
	var got struct {
		Requests, Rewritten, Widened, Refused int
		Rules                                 map[string]int
	}
	if err := json.Unmarshal([]byte(stdout), &got); err != nil || rules["ambiguous_route"] != 2 || actions["widened"] < 2 || got.Widened != actions["widened"] ||
		got.Requests != len(requests) || got.Rewritten != actions["rewritten"] || got.Refused != actions["refused"] || !maps.Equal(got.Rules, rules) {
		t.Errorf("audit: %+v, %q\nmetrics: %v, %v", got, failure, actions, rules)
	}
}

func TestAuditWithoutAConfigEqualsThatOfTheBareDirective(t *testing.T) {
	c := testbed.Start(t, testbed.AccessLog+proxy)
	count := 0
	for _, row := range append(testbed.Cases(t), testbed.Case{Target: "/a%2eb%2Ec"}, testbed.Case{Target: "http://a.example/%61"}) {
		for _, request := range []string{row.Target, "PUT " + row.Target, row.Target + "\nSignature: x"} {
			c.Send(t, request)
			count++
		}
	}
	log := strings.Join(c.LogLines("access.log", count), "\n")
	got, want := auditJSON(t, log), auditJSON(t, log, "--config", c.WriteFile("Caddyfile", ":80\nnormalize_url"))
	// Only a config has sites.
	withoutSites := regexp.MustCompile(`"sites":\[.*?\]|"site":".*?"`)
	if withoutSites.ReplaceAllString(got.Raw, "") != withoutSites.ReplaceAllString(want.Raw, "") || got.Get("rewritten").Int() < 50 {
		t.Errorf("got  %s\nwant %s", got.Raw, want.Raw)
	}
}

func TestAuditTakesTheProtocolFromTheLog(t *testing.T) {
	c := testbed.New(t)
	config := testbed.Lines("{\nservers { protocols h1 h2c } }\n") +
		testbed.Site(testbed.Lines("normalize_url | @old { path /admin/* | not protocol http/2+ } | respond @old 403")+testbed.AccessLog+proxy)
	c.Load(config)
	h2c := &http.Transport{Protocols: new(http.Protocols)}
	h2c.Protocols.SetUnencryptedHTTP2(true)
	defer h2c.CloseIdleConnections()
	for i, transport := range []*http.Transport{h2c, {DisableKeepAlives: true}} {
		live, err := testbed.Get(t, transport, "http://"+c.Addr, "/admin;x/a")
		testbed.Must(t, err)
		refused := auditJSON(t, c.LogLines("access.log", i+1)[i], "--config", c.WriteFile("Caddyfile", c.Expand(config))).Get("refused").Bool()
		if want := transport != h2c; refused != want || (live.Rule() != "") != want {
			t.Errorf("request %d: the server answers %s, and audit says refused: %v", i, live, refused)
		}
	}
}
