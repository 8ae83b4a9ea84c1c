package caddymodule_test

import (
	"cmp"
	"regexp"
	"strings"
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
)

const allowPublic = "handle /public/a/* { reverse_proxy UPSTREAM } | handle { respond 403 }"

var namedPath = regexp.MustCompile(`whose only matcher is (\S+)`)

func TestEachPieceOfAdviceLetsTheRequestPass(t *testing.T) {
	c := testbed.New(t)
	for _, test := range []struct{ options, rules, request, reading, fix string }{
		{"", denyAdmin, "/admin;x/y", "path_params", "literal path_params"},
		{"", "@m path *.log | respond @m 403", "/app.log%3B1", "path_params", "literal path_params"},
		{"", denyAdmin, "/admin%5Cy", "backslash", "literal backslash"},
		{"", denyAdmin, "/%2561dmin/y", "double_encoding", "literal double_encoding"},
		{"", denyAdmin, "/x/%2525252541", "double_encoding", "literal double_encoding"},
		{"", "respond /metrics 403", "/metrics%0A", "line_feed", "literal line_feed"},
		{"", "respond /metrics 403", "/metrics/;x", "path_params,trailing_slash", "literal path_params trailing_slash"},
		{"", "@m query debug=1 | respond @m 403", "/?a;debug=1", "query_semicolon", "literal query_semicolon"},
		{"", "@m query ok=1 | reverse_proxy @m UPSTREAM", "/?ok=1&a;b", "query_semicolon", "query {\nsemicolon encode\n}"},
		{"", allowPublic, "/public%2Fa/x", "encoded_slash", "encoded_slash decode"},
		{"", allowPublic, "/public//a/x", "double_slash", "double_slash merge"},
		{"", "", "/bundle/..%2Fa.js", "", "literal encoded_slash"},
		{"", "", "/a/..%3B/b", "", "literal path_params"},
		{"", "", "/a/%252e%252e/b/..%5Cc", "", "literal backslash double_encoding"},
		{"", "uri strip_prefix /pub", "/pub..;/x", "", "literal path_params"},
		{"", "respond /metrics 403", "/metrics/", "trailing_slash", "literal trailing_slash"},
		{"", "respond /metrics 403", "/metrics.js", "format_suffix", "literal format_suffix"},
		{"", denyAdmin, "/index.php/admin/x", "front_controller", "literal front_controller"},
		{"", "respond /a.php 403", "/a.php/x", "path_info", "literal path_info"},
		{"", "@m path_regexp ^/admin/ | respond @m 403", "/Admin/x", "letter_case", "literal letter_case"},
		{"trailing_slash add", "respond /docs 403", "/docs", "trailing_slash", ""},
	} {
		site := func(options, routes string) string {
			return testbed.Site("normalize_url {\n" + test.options + "\n" + options + "\n}\n" + testbed.Lines(test.rules) + "\n" + routes + proxy)
		}
		passes := func(config string) bool {
			c.Load(config)
			before := c.Upstream.Requests.Load()
			return c.Send(t, test.request).Status == 200 && c.Upstream.Requests.Load() > before
		}
		if passes(site("", "")) {
			t.Errorf("%q passes without any advice", test.request)
		}
		e := explainRequest(t, c.WriteFile("Caddyfile", c.Expand(site("", ""))), test.request)
		advice, fix := e.Get("advice").Str, e.Get("fix").Str
		if e.Get("conflict.reading").Str != test.reading || fix != test.fix || !strings.Contains(advice, strings.TrimSuffix(strings.TrimPrefix(fix, "query {\n"), "\n}")) {
			t.Errorf("%q: %s", test.request, e.Raw)
		}
		if fix != "" && !passes(site(fix, "")) {
			t.Errorf("%q does not pass with %q", test.request, fix)
		}
		path := namedPath.FindStringSubmatch(advice)
		if isWidened := e.Get("action").Str == "widened" && test.reading != "letter_case"; isWidened != (path != nil) || isWidened && !passes(site("", "reverse_proxy "+path[1]+" UPSTREAM")) {
			t.Errorf("%q does not pass with a route of its own: %s", test.request, advice)
		}
	}
}

func TestAdviceOnATargetThatAMatcherSawAsSent(t *testing.T) {
	c := testbed.New(t)
	for _, test := range []struct{ before, request, advice, after, requestAfter string }{
		{"handle /pub/* { normalize_url | reverse_proxy UPSTREAM }", "/x//../pub/y", "move it out of route and handle", "normalize_url | handle /pub/* { header A b }", ""},
		{"handle /pub/* { normalize_url | reverse_proxy UPSTREAM }", "/x//../pub/y", "send its canonical form", "", "/x/pub/y"},
		{"normalize_url { preserve * } | " + allowPublic, "/public/./a/x", "keep preserve from this request", "normalize_url | " + allowPublic, ""},
		{"normalize_url { preserve * } | " + allowPublic, "/public/./a/x", "leave out the . segment", "", "/public/a/x"},
	} {
		c.Load(testbed.Site(testbed.Lines(test.before) + proxy))
		e := explainRequest(t, c.WriteFile("Caddyfile", c.Expand(testbed.Site(testbed.Lines(test.before)+proxy))), test.request)
		if got := c.Send(t, test.request).String(); got != ambiguous || !strings.Contains(e.Get("advice").Str, test.advice) {
			t.Errorf("%q got %q: %s", test.request, got, e.Raw)
		}
		if test.after != "" {
			c.Load(testbed.Site(testbed.Lines(test.after) + proxy))
		}
		if got := c.Send(t, cmp.Or(test.requestAfter, test.request)); got.Status != 200 {
			t.Errorf("%q got %q after the advice %q", test.request, got, test.advice)
		}
	}
}
