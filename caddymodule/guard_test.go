package caddymodule_test

import (
	"strings"
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
)

const (
	ambiguous = "400 ambiguous_route"
	denyAdmin = "\nrespond /admin/* 403\n"
	bak       = "@bak path *.bak\n"
)

type guardTest struct {
	name string
	// site gets the directive in front, unless it has one, and a proxy behind.
	site    string
	refused []string
	passed  []string // untouched
	others  wants
}

type list = []string

func runGuardTests(t *testing.T, tests []guardTest) {
	t.Helper()
	c := testbed.New(t)
	c.WriteFile("index.php", "")
	for _, test := range tests {
		if !strings.Contains(test.site, "normalize_url") {
			test.site = "normalize_url\n" + test.site
		}
		c.Load(testbed.Site(testbed.Lines(test.site) + proxy))
		t.Run(test.name, func(t *testing.T) {
			c.Expect(t, test.others)
			for _, request := range test.refused {
				c.Expect(t, wants{request: ambiguous})
			}
			for _, request := range test.passed {
				_, target := testbed.TargetOf(request)
				c.Expect(t, wants{request: target})
			}
		})
	}
}

func TestGuardComparesReadings(t *testing.T) {
	runGuardTests(t, []guardTest{{
		name:    "deny rule",
		site:    denyAdmin,
		refused: list{"/admin;x/y", "/;/admin/y", "/admin%5Cy", `/admin\y`, "/admin%3Bx/y", "/ADMIN;x/y", "/;x%2Fadmin/y", "/admin;x%2Fz/y"},
		passed:  list{"/app;jsessionid=1", "/a%2Fadmin/y", "/a//b%5C"},
		others:  wants{"/admin/a;x": "403", "/admin%2Fy": "403", "/%2Fadmin/y": "403"},
	}, {
		name:    "allow rule",
		site:    "handle /api/* { reverse_proxy UPSTREAM } | handle { respond 403 }",
		refused: list{"/api%2Fprojects"},
		passed:  list{"/api/projects/a%2Fb", "/api/queues/%2F", "/api//a;b"},
	}, {
		name:    "double slash",
		site:    "respond /a/b/* 403",
		refused: list{"/a/;/b/c"},
		others:  wants{"/a/b//c": "403", "/a//b/c": "403"},
	}, {
		name:    "suffix, substring and glob",
		site:    bak + "respond @bak 403 | @s path *secret/* | respond @s 403 | respond /u/*/key 403",
		refused: list{"/a.bak;x", "/secret;x/a", "/u/a%2Fb/key", "/u//key"},
	}, {
		name:    "not",
		site:    "@outside not path /public/* | respond @outside 403",
		refused: list{"/public%2Fx"},
		passed:  list{"/public/a%2Fb"},
	}, {
		name:    "path_regexp",
		site:    "@m path_regexp ^/a/admin/ | respond @m 403",
		refused: list{"/a/admin;x/y", "/a/;/admin/y", "/a/admin%5Cy"},
		others:  wants{"/a//admin/y": "403", "/a/admin%2Fy": "403"},
		passed:  list{"/a/b;x//y"},
	}, {
		name:    "url_pattern",
		site:    "@m url_pattern /a/admin/:page | respond @m 403",
		refused: list{"/a/admin;x/y", "/a/;/admin/y", "/a/admin%5Cy"},
		others:  wants{"/a//admin/y": "403", "/a/admin%2Fy": "403"},
		passed:  list{"/a/b;x//y"},
	}, {
		name:    "query",
		site:    "@m query debug=1 | respond @m 403",
		refused: list{"/?debug=1&;", "/?a;debug=1", "/?debug=1;a"},
		passed:  list{"/?ids=1;2"},
		others:  wants{"/?debug=1&x=%": "403", "/a;b?debug=1": "403", "/?debug=1" + strings.Repeat(";", 10_000): ambiguous},
	}, {
		name:   "a query does not count at a path matcher",
		site:   denyAdmin,
		passed: list{"/?a;debug=1"},
	}, {
		name:    "a pattern that spells a shape is left out, and no other",
		site:    "@m path /a%2Fb /a%5Cb /a%3Bb /a//b /a;b /admin/* /x%20y/* | reverse_proxy @m UPSTREAM | reverse_proxy 127.0.0.1:0",
		passed:  list{"/a%2Fb", "/a%5Cb", "/a%3Bb", "/a//b", "/a;b", "/x%20y/a;b"},
		refused: list{"/admin;x/y", "/x%20y;z/a"},
	}, {
		name:    "nor is any other reading of its path",
		site:    "@m { path /p/%*/files/* | not path *.png } | respond @m 403 | @n { path /q/a%2Fb/* | path_regexp /secrets$ } | respond @n 403 | reverse_proxy /r/%*/x* UPSTREAM",
		refused: list{"/p/a%2Fb/files/key;.png", "/q/a%2Fb/secrets;x", "/q/a%2Fb/%2573ecrets"},
		passed:  list{"/p/a%2Fb/files/a.png", "/r/a%2Fb/x;jsessionid=1"},
	}, {
		name:    "the canonical form of a signed target",
		site:    "respond /a%5B* 403 | @m vars_regexp {uri} %7E|%5D | respond @m 403",
		refused: list{"/a[1?signature=1", "/b]?signature=1"},
	}, {
		name:    "the wildcard for escaped segments",
		site:    "respond /bands/%* band",
		refused: list{"/bands;x/AC"},
		others:  wants{"/bands/AC%2FDC": "band"},
	}, {
		name:    "a long path with many readings is refused, but only where it holds the word of a rule",
		site:    denyAdmin,
		refused: list{"/a%2Fb;c//admin" + strings.Repeat("x", 8000)},
		passed:  list{"/a%2Fb;c/admin" + strings.Repeat("x", 2048), "/a%2Fb;c//%5C" + strings.Repeat("x", 8000)},
	}, {
		name:   "no path matcher, no refusal",
		passed: list{"/admin;x/y", "/a%2Fb;c//" + strings.Repeat("x", 2048)},
	}})
}

func TestGuardFollowsTheRoutes(t *testing.T) {
	runGuardTests(t, []guardTest{{
		name:    "handle_path, directive outside",
		site:    "handle_path /api/* { respond /admin/* 403 }",
		refused: list{"/api/admin;x/y"},
		passed:  list{"/admin;x/y"},
		others:  wants{"/api/a%2Fb": "/a%2Fb"},
	}, {
		name:    "handle_path, directive inside",
		site:    "handle_path /api/* { normalize_url | respond /admin/* 403 }",
		refused: list{"/api/admin;x/y", "/api/x//../admin;x/y", "/api/admin//../y"},
		others:  wants{"/api/a%2fb": "/a%2Fb", "/api/a/../b": "/b"},
	}, {
		name:    "rewrite",
		site:    "rewrite * /app{uri} | respond /app/admin/* 403",
		refused: list{"/admin;x/y", "/admin%3Bx/y"},
		others:  wants{"/a;x": "/app/a;x"},
	}, {
		name:    "rewrite with captures, vars and map",
		site:    "vars a app | map {method} {b} { GET v1 } | @m path_regexp ^/old/(.*) | rewrite @m /{vars.a}/{b}/{re.1} | respond /app/v1/admin/* 403",
		refused: list{"/old/admin;x/y"},
	}, {
		name:   "a rewrite exposes a hidden dot segment",
		site:   "handle_path /pub* { reverse_proxy UPSTREAM }",
		others: wants{"/pub..;/x": "400 hidden_dot_segment", "/pub..%252Fx": "400 hidden_dot_segment"},
	}, {
		name:    "a rewrite under a condition",
		site:    "@m header A b | route @m { rewrite * /app{uri} | respond /app/in/* 403 } | respond /app/out/* 403" + denyAdmin,
		refused: list{"/in;x/y\nA: b", "/out;x/y\nA: b", "/admin;x/y"},
		passed:  list{"/in;x/y", "/out;x/y"},
	}, {
		name:    "host and method are asked",
		site:    "@h { host other.example | path /h/* } | @m { method POST | path /m/* } | respond @h 403 | respond @m 403",
		passed:  list{"/h;x/y", "/m;x/y"},
		refused: list{"/h;x/y\nHost: other.example", "POST /m;x/y"},
	}, {
		name:    "and so are all other matchers",
		site:    "@a { header A b | path /a/* } | respond @a 403 | @b header B c | handle @b { respond /b/* 403 } | handle { respond /c/* 403 }",
		refused: list{"/a;x/y\nA: b", "/b;x/y\nB: c", "/c;x/y"},
		passed:  list{"/a;x/y", "/b;x/y", "/c;x/y\nB: c"},
	}, {
		name:    "a pattern with an empty placeholder",
		site:    "basic_auth /none { } | @m not path /{http.auth.user.id}x/* | route { respond @m 404 | respond /x/admin/* 403 }",
		refused: list{"/x/admin;x/y"},
	}, {
		name:    "a handle that matches shadows the later ones",
		site:    bak + "handle /api/* { header A b } | handle { respond @bak 403 }",
		passed:  list{"/api/a.bak;x"},
		refused: list{"/a.bak;x"},
	}, {
		name:    "nothing follows a response",
		site:    bak + "route { reverse_proxy /api/* UPSTREAM | respond @bak 403 }",
		passed:  list{"/api/a.bak;x"},
		refused: list{"/a.bak;x"},
	}, {
		name:    "forward_auth and early hints are no response",
		site:    "route { forward_auth UPSTREAM { uri /auth } | respond 103" + denyAdmin + " }",
		refused: list{"/admin;x/y"},
	}, {
		name:   "a set with a file matcher",
		site:   "root DIR | php_fastcgi " + startFastCGI(t),
		passed: list{"/w/C:%5C", "/wiki/Foo%2F", "/dav/;notes.txt"},
	}, {
		name:   "routes for response headers, compression and logging",
		site:   "@css path *.css | header @css Cache-Control public | encode /js/* gzip | log_skip /health | route /img/* { header A b }",
		passed: list{"/a.css;jsessionid=1", "/js;x/a", "/health;x", "/img;x/a"},
	}, {
		name:    "a rule on the original URL, behind a rewrite",
		site:    "map {orig_uri} {zone} { ~^/b/ closed } | rewrite * /index | @a vars_regexp {orig_path} ^/a/ | @b vars {zone} closed | respond @a 403 | respond @b 403",
		refused: list{"/a;x/y", "/b;x/y"},
		others:  wants{"/c;x/y": "/index", "/a/y": "403", "/b/y": "403"},
	}, {
		name:    "a rule on the response of the back end",
		site:    "reverse_proxy UPSTREAM { handle_response { route { respond /admin/* 403 | copy_response } } }",
		refused: list{"/admin;x/y"},
		passed:  list{"/shop;x/y"},
	}, {
		name:    "a rule in intercept",
		site:    "intercept { handle_response { error /admin/* 403 } }",
		refused: list{"/admin;x/y"},
	}, {
		name:    "a back end that looks like forward_auth",
		site:    "route { respond /admin/* 403 | reverse_proxy UPSTREAM { method GET | handle_response { respond found } } | abort }",
		refused: list{"/admin;x/y"},
	}, {
		name:    "a plugin's handler may be a back end",
		site:    "route { respond /admin/* 403 | bystander | abort }",
		refused: list{"/admin;x/y"},
	}, {
		name:    "files that are picked by more than a suffix",
		site:    "@m path_regexp /uploads/.*$ | handle @m { file_server }",
		refused: list{"/uploads;x/shell.jsp"},
	}, {
		name:    "a way in for %2F needs a later route that is open to this client",
		site:    "@ext header External 1 | route { handle /@acme/* { reverse_proxy UPSTREAM } | respond @ext 403 }",
		passed:  list{"/@acme%2Fw"},
		refused: list{"/@acme%2Fw\nExternal: 1", "/.%2F@acme/w"},
	}, {
		name:    "a request header is more than cosmetic",
		site:    "request_header /admin/* Role admin",
		refused: list{"/admin;x/y"},
	}})
}

// The client decides whether these rewrites apply, so it must gain nothing by them.
func TestGuardFollowsARewriteThatTheRequestCallsFor(t *testing.T) {
	const rewriteAndDeny = " | rewrite @m /app{uri} | respond /app/admin/* 403"
	tests := []guardTest{{
		name:    "header",
		site:    "@m header A b" + rewriteAndDeny,
		refused: list{"/admin;x/y\nA: b"},
		passed:  list{"/admin;x/y"},
		others:  wants{"/a;x\nA: b": "/app/a;x"},
	}, {
		name:    "query",
		site:    "@m query v=2" + rewriteAndDeny,
		refused: list{"/admin;x/y?v=2"},
		passed:  list{"/admin;x/y?v=1"},
	}, {
		name:    "captures of a header",
		site:    "@m header_regexp A (.+) | rewrite @m /{re.1}{uri} | respond /app/admin/* 403",
		refused: list{"/admin;x/y\nA: app"},
		others:  wants{"/admin;x/y\nA: other": "/other/admin;x/y"},
	}, {
		name:    "the fallback of a rewrite that does not apply",
		site:    "@m header A b | rewrite @m /mobile{uri} | rewrite * /app{uri} | respond /app/admin/* 403",
		refused: list{"/admin;x/y"},
		others:  wants{"/admin;x/y\nA: b": "/mobile/admin;x/y"},
	}, {
		name:    "a file",
		site:    "root DIR | @m `file('index.php')`" + rewriteAndDeny,
		refused: list{"/admin;x/y"},
	}, {
		name:   "hidden dots behind two rewrites",
		site:   "@m header A b | route { rewrite @m /pub{uri} | uri strip_prefix /pub/x }",
		others: wants{"/x..;/y\nA: b": "400 hidden_dot_segment"},
	}}
	for _, matcher := range []string{
		"not header A b", "protocol http", "remote_ip 127.0.0.1", "client_ip 127.0.0.1", "vars {method} GET", "vars_regexp {method} ^G",
		"`{method} == 'GET'`", "`!header({'A': 'b'})`",
	} {
		tests = append(tests, guardTest{name: matcher, site: "@m " + matcher + rewriteAndDeny, refused: list{"/admin;x/y"}})
	}
	runGuardTests(t, tests)
}

func TestGuardWhereTheDirectiveStandsLate(t *testing.T) {
	runGuardTests(t, []guardTest{{
		name:    "dots may not leave the route",
		site:    "handle /pub/* { normalize_url | reverse_proxy UPSTREAM } | handle { respond 403 }",
		refused: list{"/x//../pub/y", "/pub/a%2Fb/../../y"},
		others:  wants{"/pub/x//../y": "/pub/x/y", "/x/../pub/y": "/pub/y"},
	}, {
		name:    "nor enter one that has been passed",
		site:    "route {" + denyAdmin + "normalize_url }",
		refused: list{"/admin//../y", "/admin;x/y"},
	}, {
		name:    "nor may an option",
		site:    "@m query debug=1 | route { respond @m 403" + denyAdmin + "normalize_url { path_params strip } }",
		refused: list{"/admin;x/y", "/?debug=1&x=%"},
		others:  wants{"/a;x/y": "/a/y"},
	}, {
		name:    "a rule is judged by the request as it was then",
		site:    "@m { path /admin/* | header A 1 | vars v 1 } | route { vars v 1 | respond @m 403 | request_header -A | vars v 2 | normalize_url }",
		refused: list{"/admin;x/y\nA: 1"},
		passed:  list{"/admin;x/y"},
	}, {
		name:   "nor may dots climb out of an earlier rewrite",
		site:   "@m path_regexp ^/pub(.*) | rewrite @m /static/{re.1} | rewrite * /app{uri} | handle { normalize_url }",
		others: wants{"/../x": "400 hidden_dot_segment", "/pub../admin/x/..": "400 hidden_dot_segment", "/%61": "/app/a"},
	}, {
		name:   "a dropped parameter is no reading",
		site:   "@m query debug=1 | handle @m { normalize_url { query { drop debug } } | reverse_proxy UPSTREAM } | handle { respond 403 }",
		others: wants{"/a?debug=1": "/a"},
	}, {
		name:   "first, it leaves nothing to disagree about",
		site:   "normalize_url { path_params strip }" + denyAdmin,
		others: wants{"/admin//../y": "403", "/admin;x/y": "403", "/x//../admin/y": "/x/admin/y"},
	}})
}

func TestGuardOption(t *testing.T) {
	runGuardTests(t, []guardTest{{
		name:   "off",
		site:   "normalize_url { guard off }" + denyAdmin,
		passed: list{"/admin;x/y"},
		others: wants{"/a/..;/b": "400 hidden_dot_segment"},
	}, {
		name:    "patterns add to the routes",
		site:    "normalize_url { guard /Billing/* *.key }" + denyAdmin,
		refused: list{"/billing;x/y", "/a.key;x", "/billing/a.key;x", "/admin;x/y"},
		passed:  list{"/billing/a;x"},
	}, {
		name:    "patterns also hold after a rewrite",
		site:    "normalize_url { guard /billing/* } | uri strip_prefix /api",
		refused: list{"/api/billing;x/y"},
	}})
}

func TestGuardAcrossSitesAndNamedRoutes(t *testing.T) {
	c := testbed.New(t)
	c.Load(`
	&(deny) {
		respond /admin/* 403
	}
	&(normalize) {
		normalize_url
	}
	http://a.example:PORT {
		normalize_url
		invoke deny
		reverse_proxy UPSTREAM
	}
	http://b.example:PORT {
		normalize_url
		reverse_proxy UPSTREAM
	}
	http://c.example:PORT {
		@mobile header Mobile yes
		handle @mobile {
			invoke normalize
			reverse_proxy UPSTREAM
		}
		handle {
			route {
				respond /admin/* 403
				invoke normalize
				reverse_proxy UPSTREAM
			}
		}
	}`)
	c.Expect(t, wants{
		"/admin;x/y\nHost: a.example":   ambiguous,
		"/admin;x/y\nHost: b.example":   "/admin;x/y",
		"/admin//../y\nHost: c.example": ambiguous,
	})
}

func TestGuardInJSONAndAcrossReloads(t *testing.T) {
	c := testbed.New(t)
	for _, denied := range []string{"a", "b", "a"} {
		c.LoadJSON(`{"apps": {"http": {"servers": {"s": {"listen":[":PORT"],
			"named_routes": {"loop": {"match": [{"header": {"Never": []}}], "handle": [{"handler": "invoke", "name": "loop"}]}},
			"routes": [
				{"handle": [{"handler": "normalize_url"}]},
				{"match": [{"header": {"Never": []}}], "handle": [{"handler": "invoke", "name": "loop"}]},
				{"match": [{"path": ["/end/*"]}], "terminal": true},
				{"match": [{"path": ["/` + denied + `/*"]}, {"path": ["*.bak"]}], "handle": [{"handler": "static_response", "status_code": 403}]},
				{"handle": [{"handler": "reverse_proxy", "upstreams": [{"dial": "UPSTREAM"}]}]}
		]}}}}}`)
		want := wants{"/a;x/y": "/a;x/y", "/b;x/y": "/b;x/y", "/end/a.bak;x": "", "/" + denied + "/a.bak;x": "403"}
		want["/"+denied+";x/y"] = ambiguous
		c.Expect(t, want)
	}
}

func TestGuardLeavesNoTrace(t *testing.T) {
	c := testbed.Start(t, `
		normalize_url
		@all path_regexp ^/(.*)$
		@exact {
			path_regexp ^/(a)/(y)$
			header Never *
		}
		route {
			vars @all seen {re.1}
			respond @exact 403
			rewrite * /{re.1}/{vars.seen}{uri}
		}`+proxy)
	// The readings and aliases match both regexps too, with other captures.
	c.Expect(t, wants{"/a;x/y": "/a;x/y/a;x/y/a;x/y", "/a/y/": "/a/y//a/y//a/y/"})
}
