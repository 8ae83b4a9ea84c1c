package advice_test

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed/cli"
)

const proxy = "\nreverse_proxy UPSTREAM\n"

const allowPublic = "handle /public/a/* { reverse_proxy UPSTREAM } | handle { respond 403 }"

// A remedy is named by its fix, or by the first line of its edit.
func remedyName(remedy gjson.Result) string {
	first, _, _ := strings.Cut(remedy.Get("edit.text").Str, "\n")
	return cmp.Or(remedy.Get("fix").Str, strings.TrimSpace(first))
}

// withRemedy returns a Caddyfile after an operator has followed a remedy.
func withRemedy(caddyfile string, remedy gjson.Result) string {
	edit := remedy.Get("edit")
	if !edit.Exists() {
		return strings.ReplaceAll(caddyfile, "normalize_url {\n", "normalize_url {\n"+remedy.Get("fix").Str+"\n")
	}
	first := int(edit.Get("line").Int()) - 1
	lines := slices.Replace(strings.Split(caddyfile, "\n"), first, first+int(edit.Get("replaces").Int()), edit.Get("text").Str)
	return strings.Join(lines, "\n")
}

func TestEachRemedyLetsTheRequestThrough(t *testing.T) {
	const (
		up      = " | reverse_proxy UP"
		admin   = "respond /admin/* 403" + up
		metrics = "respond /metrics 403" + up
	)
	c := testbed.New(t)
	peers := c.NewPeers()
	for _, test := range []struct{ options, site, request, want string }{
		{"", admin, "/admin;x/y", "literal path_params"},
		{"", "@m path *.log | respond @m 403" + up, "/app.log%3B1", "literal path_params"},
		{"", admin, "/admin%5Cy", "literal backslash"},
		{"", admin, "/%2561dmin/y", "literal double_encoding"},
		{"", admin, "/x/%2525252541", "literal double_encoding"},
		{"", metrics, "/metrics%0A", "literal line_feed"},
		{"", "@m query debug=1 | respond @m 403" + up, "/?a;debug=1", "literal query_semicolon"},
		{"", "@m query a_b=1 | respond @m 403" + up, "/?a.b=1", "literal query_names"},
		{"", "@m query ok=1 | reverse_proxy @m UP" + up, "/?ok=1&a;b", "query {\nsemicolon encode\n}"},
		{"", admin, "/bundle/..%2Fa.js", "literal encoded_slash"},
		{"", admin, "/a/..%3B/b", "literal path_params"},
		{"", "uri strip_prefix /pub" + up, "/pub..;/x", "literal path_params"},
		{"", "forward_auth RULES { uri /check }" + up, "/admin;x/y", "literal path_params"},

		// As few names as will do, and none that is there.
		{"", metrics, "/metrics/;x", "literal path_params"},
		{"", "respond /a.php 403" + up, "/index.php/a.php/x", "backend go, reverse_proxy /index.php/a.php/x UP"},
		{"backend php", "respond /a.php 403" + up, "/index.php/a.php/x", "reverse_proxy /index.php/a.php/x UP, literal front_controller"},
		{"", admin, "/a/%252e%252e/b/..%5Cc", "literal backslash double_encoding"},
		{"literal backslash", admin, "/a/%252e%252e/b/..%5Cc", "literal double_encoding"},
		{"literal format_suffix", "handle { normalize_url { mode rewrite } | " + metrics + " }", "/metrics;x", "literal path_params"},

		// %2F stays as it is, since Gitea and npm need it.
		{"", allowPublic, "/public%2Fa/x", "@paths5 path /public/a/* /public%2Fa/x"},
		{"", "@npm path /api/*/npm/* | handle @npm { reverse_proxy UP } | handle { reverse_proxy UP2 }", "/api/ann/npm/@acme%2Fw", "@npm path /api/*/npm/* /api/ann/npm/@acme%2Fw"},
		{"", allowPublic, "/public//a/x", "@paths5 path /public/a/* /public//a/x, double_slash merge"},

		// Keeping the escapes comes before `literal`.
		{"", "@m path_regexp m ^/old/(.*)$ | rewrite @m /new/{re.m.1}" + up, "/old/C%23", "uri @m path_regexp ^/old/(.*)$ /new/$1, literal reparsed"},
		{"", "@m path_regexp /old/(.)(.*) | handle @m { rewrite * /{re.2}{re.1}" + up + " }", "/x/old/a%3Fb", "uri * path_regexp ^.*?(?:/old/(.)(.*)).*$ /$2$1, literal reparsed"},

		// A platform and a route come before `literal`.
		{"", metrics, "/metrics.js", "backend go, reverse_proxy /metrics.js UP"},
		{"", admin, "/index.php/admin/x", "backend go, reverse_proxy /index.php/admin/x UP"},
		{"", metrics, "/metrics/", "reverse_proxy /metrics/ UP, literal trailing_slash"},
		{"backend ruby", metrics, "/metrics.js", "reverse_proxy /metrics.js UP, literal format_suffix"},
		{"", "basic_auth /café { u HASH } | handle { reverse_proxy UP { header_up A b } }", "/caf%C3%A9/", "reverse_proxy /café/ UP {, literal trailing_slash"},
		{"", "respond /metrics 403 | import app UP || (app) { reverse_proxy {args[0]} }", "/metrics/", "reverse_proxy /metrics/ UP, literal trailing_slash"},
		{"", "handle_path /app/* { " + metrics + " }", "/app/metrics/", "reverse_proxy /metrics/ UP, literal trailing_slash"},
		// A route would be for the protected path too, or for more clients.
		{"", "@m path_regexp ^/admin/ | respond @m 403" + up, "/Admin/x", "literal letter_case"},
		{"", "respond /metrics 403 | @in remote_ip 127.0.0.1 | reverse_proxy @in UP", "/metrics/", "literal trailing_slash"},
		{"", "respond /*/a 403" + up, "/%3F/a/", "literal trailing_slash"},
	} {
		caddyfile := peers.Caddyfile("normalize_url {\n" + test.options + "\n}\n" + strings.ReplaceAll(test.site, "UPSTREAM", "UP"))
		request := test.request + "\nHost: a.test"
		isServed := func(caddyfile string) bool {
			c.Load(caddyfile)
			return c.Send(t, request).Status == http.StatusOK
		}
		if isServed(caddyfile) {
			t.Errorf("%q is served without any remedy", test.request)
		}
		e := cli.ExplainRequest(t, c.WriteFile("Caddyfile", c.Expand(caddyfile)), request)
		var names []string
		for _, remedy := range e.Get("remedies").Array() {
			names = append(names, strings.ReplaceAll(remedyName(remedy), peers["UP"], "UP"))
			if !isServed(withRemedy(caddyfile, remedy)) {
				t.Errorf("%s\n%q is not served after %s", test.site, test.request, remedy.Raw)
			}
		}
		showsOneText := e.Get("conflict.matching").Exists() && e.Get("conflict.matching").Str == e.Get("conflict.other").Str
		if strings.Join(names, ", ") != test.want || showsOneText {
			t.Errorf("%s\n%q: want %q, got %s", test.site, test.request, test.want, e.Raw)
		}
	}
}

func TestARouteForThePathInJSON(t *testing.T) {
	c := testbed.New(t)
	for _, site := range []string{"respond /metrics 403" + proxy, "handle /metrics { respond 403 } | handle { header A b" + proxy + " }"} {
		compact, err := testbed.Adapt(strings.ReplaceAll(testbed.Site(testbed.Lines("normalize_url | "+site)), "PORT", "8080"))
		testbed.Must(t, err)
		for _, config := range []string{string(compact), "\n" + gjson.GetBytes(compact, "@pretty").Raw} {
			config = strings.ReplaceAll(config, "UPSTREAM:80", "UPSTREAM")
			remedy := cli.ExplainRequest(t, c.WriteFile("caddy.json", c.Expand(config)), "/metrics/").Get("remedies.0")
			if !strings.Contains(remedy.Get("text").Str, `"match": [{"path": ["/metrics/"]}]`) {
				t.Fatalf("%s\ngot %s", config, remedy.Raw)
			}
			c.LoadJSON(strings.ReplaceAll(gjson.Get(withRemedy(config, remedy), "@ugly").Raw, `":8080"`, `":PORT"`))
			c.Expect(t, map[string]string{"/metrics/": "/metrics/", "/metrics": "403", "/metrics.json": "403"})
		}
	}
}

func TestTheWordsOfAnAdvice(t *testing.T) {
	const (
		up    = " | reverse_proxy app:80"
		php   = " | php_fastcgi app:9000"
		login = "basic_auth /admin/* { u HASH }"
	)
	t.Chdir(t.TempDir())
	for _, test := range []struct{ site, request, want string }{
		{"respond /metrics 403" + up, "/metrics.js", "if this site's back ends run on go, dotnet or php, name their platform in normalize_url, as in `backend go`; " +
			"or, if /metrics.js is a page of its own, give it a route: add `reverse_proxy /metrics.js app:80` above Caddyfile:4"},
		{"respond /w/maintenance 403" + php, "/w/index.php/Maintenance", "if /w/index.php/Maintenance is a page of its own, give it a route: " +
			"add `php_fastcgi /w/index.php/Maintenance app:9000` above Caddyfile:4; " +
			"or, if your back end does not route by what follows index.php, add `literal front_controller` to normalize_url"},
		{"respond /a 403" + php, "/a/__data.json", "if this site's back ends run on php, name their platform in normalize_url, as in `backend php`; " +
			"or, if /a/__data.json is a page of its own, give it a route: add `php_fastcgi /a/__data.json app:9000` above Caddyfile:4"},
		{"handle { normalize_url | respond /a 403" + up + " }", "/a;x",
			"if your back end does not cut a segment at ; or %3B, add `literal path_params` to each normalize_url of the site"},
		{"respond /admin/* 403" + up, "/admin/..%2Fadmin/x", "nothing in normalize_url: a rule of the site denies this request without it too"},
		{"basic_auth /api/*/npm/* { u HASH }" + up, "/api/ann/npm/@acme%2Fw", "if this path belongs on that route as it is spelled, " +
			"add `@paths3 path /api/*/npm/* /api/ann/npm/@acme%2Fw` above Caddyfile:3, and write `@paths3` there for /api/*/npm/*"},
		{"respond /a 403 | reverse_proxy /* app:{$PORT:80} { # a comment | header_up A b }", "/a/", "if /a/ is a page of its own, give it a route: " +
			"add `reverse_proxy /a/ app:{$PORT:80}` above Caddyfile:4, with the block of Caddyfile:4; " +
			"or, if your back end does not ignore a trailing slash, add `literal trailing_slash` to normalize_url"},
		{"rewrite /{file}" + up, "/a/b%3F", "in the place of Caddyfile:3, change the path with `uri path_regexp`, which keeps every escape; or, if any client " +
			"may steer what the site's rewrites and redirects make, past its rules or to another host, add `literal reparsed` to normalize_url"},
		{"reverse_proxy app:80", "/a\x1b", "have the client escape the target: Go's server refuses it before any directive runs"},
		{login + " | basic_auth { u HASH }" + up, "/admin", ""},
	} {
		testbed.WriteFile(t, ".", "Caddyfile", testbed.Lines(":80 { normalize_url | "+test.site+" }"))
		if got := cli.ExplainRequest(t, "Caddyfile", test.request); got.Get("advice").Str != test.want {
			t.Errorf("%s\n%q: got %s\nwant %s", test.site, test.request, got.Raw, test.want)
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
		e := cli.ExplainRequest(t, c.WriteFile("Caddyfile", c.Expand(testbed.Site(testbed.Lines(test.before)+proxy))), test.request)
		if got := c.Send(t, test.request).String(); got != "400 ambiguous_route" || !strings.Contains(e.Get("advice").Str, test.advice) {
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
