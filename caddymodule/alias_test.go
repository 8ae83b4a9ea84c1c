package caddymodule_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
)

const login = "\n" + testbed.Login

func TestAliasesOfEachKindOfRule(t *testing.T) {
	runGuardTests(t, []guardTest{{
		name:   "they combine",
		site:   "respond /metrics 403 | @m path_regexp ^/stats$ | respond @m 403",
		others: wants{"/index.php/metrics.json/": "403", "/INDEX.PHP/metrics.": "403", "/index.php/Stats.XML": "403"},
		passed: list{"/metrics.tar.gz", "/index.php", "/index.php/x/metrics"},
	}, {
		name:   "a front controller in a directory",
		site:   "respond /blog/admin/* 403",
		others: wants{"/blog/index.php/admin/x": "403", "/blog/index.phpadmin": "403"},
	}, {
		name:   "a regexp with capitals of its own",
		site:   "@m path_regexp ^/Admin/ | respond @m 403 | @n path_regexp ^/p/[A-Z]+/key$ | respond @n 403",
		others: wants{"/admin/x": "403", "/ADMIN": "403", "/p/AB/key/": "403"},
	}, {
		name:   "a regexp with capitals in alternatives, and one that is about capitals",
		site:   "@m path_regexp ^/api/(Admin|Audit)/ | respond @m 403 | @n path_regexp ^/x/[A-Z] | respond @n 403 | @u url_pattern /Staff/:id | respond @u 403",
		others: wants{"/api/admin/x": "403", "/API/Admin/x": "403", "/api/AUDIT": "403", "/staff/1": "403"},
		passed: list{"/x/a", "/api/x"},
	}, {
		name:   "an exact route tells no letter case apart",
		site:   "@m path_regexp ^/metrics$ | respond @m 403 | reverse_proxy /metrics UPSTREAM",
		others: wants{"/METRICS": "403"},
	}, {
		name:    "a pattern that spells an escape",
		site:    "respond /p/acme%2Fsecret 403 | respond /q/%*/keys 403",
		others:  wants{"/p/acme%2Fsecret/": "403", "/p/acme%2Fsecret.json": "403", "/q/a%2Fb/keys/": "403"},
		refused: list{"/p/acme%2Fsecret;x", "/p/acme%2Fsecret/;x"},
		passed:  list{"/p/acme%2Fopen/"},
	}, {
		name:   "a handle that Caddy does not ask",
		site:   "handle /index.php/* { reverse_proxy UPSTREAM } | handle /admin/open/* { reverse_proxy UPSTREAM } | handle /admin/* { respond 403 }",
		others: wants{"/index.php/admin/x": "403"},
		passed: list{"/index.php/shop", "/admin/open/", "/admin/open/x.json"},
	}, {
		name:   "the same upstream, through an error route",
		site:   "root DIR | handle /admin/* { basic_auth { u HASH } | reverse_proxy UPSTREAM } | handle { file_server } | handle_errors 404 { reverse_proxy UPSTREAM } | handle_errors 401 { respond 401 }",
		others: wants{"/admin": "401", "/admin" + login: "/admin"},
	}, {
		name:   "a long list of patterns does not use up the budget",
		site:   "@m path /.* /admin/* /metrics /actuator/* /debug/* /internal/* *.bak *.sql /a /b /c /d /e /f /g /h /i /j /k /l */_* | respond @m 403",
		passed: list{"/files/dir%2Fa.txt?token=" + strings.Repeat("x", 4000), "/img//a.png", "/img/https%3A%2F%2Fcdn.test%2Fmy%2520cat.png"},
	}, {
		name:   "url_pattern",
		site:   "@m url_pattern /users/:id/keys | respond @m 403",
		others: wants{"/Users/1/KEYS": "403", "/users/1/keys/": "403", "/users/1/keys.json": "403"},
	}, {
		name:    "with a reading of the query",
		site:    "@m { path /run | query debug=1 } | respond @m 403",
		others:  wants{"/run/?debug=1": "403"},
		refused: list{"/run/?a;debug=1"},
		passed:  list{"/run/"},
	}, {
		name:   "only where a check is met",
		site:   "handle /api/* { respond /api/admin 403 | reverse_proxy UPSTREAM }",
		passed: list{"/api", "/api;jsessionid=1"},
		others: wants{"/index.php/api/admin/": "403", "/index.php/api/admin": "403", "/api/admin/": "403"},
	}, {
		name:   "behind a rewrite in the route",
		site:   "handle_path /api/* { respond /admin/* 403 | reverse_proxy UPSTREAM }",
		others: wants{"/index.php/api/admin/x": "403"},
		passed: list{"/index.php/api/shop"},
	}, {
		name:   "before the directive",
		site:   "route { basic_auth /admin/* { u HASH } | respond /metrics 403 | request_header -Authorization | normalize_url }",
		others: wants{"/admin": "401", "/admin" + login: "/admin", "/metrics/": "403", "/%6Detrics/": "403"},
	}, {
		name:   "error, with the site's error page",
		site:   "error /metrics 404 | handle_errors { respond `page {err.status_code}` 200 }",
		others: wants{"/metrics/": "page 404"},
	}, {
		name:   "no format suffix before FastCGI",
		site:   "route { respond /robots 403 | reverse_proxy " + startFastCGI(t) + " { transport fastcgi } }",
		others: wants{"/robots/": "403"},
		passed: list{"/robots.txt"},
	}, {
		name:   "the ways to close what the guard's page lists as open",
		site:   "@a path /admin /admin/* | @b path /staff* | @c path *.csv *.csv.* | @d not path_regexp ^/[a-z] | respond @a 403 | respond @b 403 | respond @c 403 | respond @d 403",
		others: wants{"/admin.json": "403", "/staff.json": "403", "/report.csv.json": "403", "/PUBLIC/x": "403"},
	}, {
		name:    "escapes that are nested too deep to decode",
		site:    denyAdmin + "handle /api/* { reverse_proxy UPSTREAM }",
		refused: list{"/%25252561dmin/x", "/x/%2525252541"},
		passed:  list{"/x/%25252541"},
	}})
}

func TestAnOptionThatChangesThePathOpensNoRule(t *testing.T) {
	runGuardTests(t, []guardTest{{
		name:   "add",
		site:   "normalize_url { trailing_slash add | literal trailing_slash } | respond /secret 403 | respond /* page",
		others: wants{"/secret": "403", "/secret/": "page"},
	}, {
		name:   "add, and a rewrite",
		site:   "normalize_url { trailing_slash add } | handle_path /api/* { respond /secret 403 | respond page }",
		others: wants{"/api/secret": "403", "/api/secret.json": "page"},
	}, {
		name:   "remove",
		site:   "normalize_url { trailing_slash remove } | basic_auth /private/* { u HASH }",
		others: wants{"/private/": "401", "/private/" + login: "/private"},
	}, {
		name:   "lower",
		site:   "normalize_url { letter_case lower } | @m path_regexp ^/[A-Z]+/key$ | respond @m 403",
		others: wants{"/AB/key": "403", "/AB/other": "/ab/other"},
	}, {
		name:   "behind the rule",
		site:   "route { respond /secret 403 | handle /docs/* { normalize_url { trailing_slash remove } } | normalize_url { trailing_slash remove } | respond page }",
		others: wants{"/secret/": "403", "/docs/": "page"},
	}})
}

// A forward_auth service that lets in the user "ann", and sends all others to its login page.
func startAuthService(t *testing.T) (addr string, asked *atomic.Value) {
	t.Helper()
	asked = new(atomic.Value)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		before, _ := asked.Load().(string)
		asked.Store(before + r.Header.Get("X-Forwarded-Uri") + " ")
		w.Header().Set("Remote-User", r.Header.Get("Cookie"))
		if r.Header.Get("Cookie") != "ann" {
			http.Redirect(w, r, "/login", http.StatusFound)
		}
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String(), asked
}

func TestWideningLeavesTheRealRequestAsItIs(t *testing.T) {
	auth, asked := startAuthService(t)
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _ = io.WriteString(w, strings.Join([]string{r.Method, r.RequestURI, string(body), r.Header.Get("Remote-User"), r.Header.Get("Seen")}, "|"))
	}))
	defer app.Close()
	proxy := "reverse_proxy " + app.Listener.Addr().String() + " { header_up Seen {vars.zone}{http.auth.user.id} }"
	c := testbed.Start(t, testbed.Lines("normalize_url | handle_path /admin/* { vars zone admin | method PUT | forward_auth "+auth+
		" { uri /check | copy_headers Remote-User } | "+proxy+" } | handle { "+proxy+" }"))

	c.Expect(t, wants{"/admin": "302 /login"})
	c.Expect(t, wants{"/admin/x\nCookie: ann": "PUT|/x||ann|admin{http.auth.user.id}"})
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+c.Addr+"/index.php/admin/x?a", strings.NewReader("body"))
	testbed.Must(t, err)
	request.Header.Set("Cookie", "ann")
	got, err := testbed.Read(http.DefaultClient.Do(request))
	if want := "POST|/index.php/admin/x?a|body||{http.auth.user.id}"; got.String() != want || err != nil || asked.Load() != "/ /x /x?a " {
		t.Errorf("got %q, %v, want %q; the service was asked about %q", got, err, want, asked.Load())
	}
}

func TestALaterRuleSeesWhatAnEarlierRouteDidToTheAlias(t *testing.T) {
	auth := testbed.New(t).NewPeers()["AUTH"]
	logIn := "forward_auth /admin/* " + auth + " { uri /check | copy_headers Remote-Groups } | "
	deny := func(condition string) string { return "@m { path /admin/* | " + condition + " } | respond @m 403" }
	const forged = "\nRemote-Groups: admin"
	runGuardTests(t, []guardTest{{
		name:    "a forged header does not count",
		site:    logIn + deny("not header Remote-Groups admin"),
		others:  wants{"/admin/x" + forged: "403", "/admin" + forged: "403", "/index.php/admin/x" + forged: "403"},
		refused: list{"/index.php/admin;x/y" + forged},
	}, {
		name:    "nor one that the site removes",
		site:    "request_header /admin/* -Remote-Groups | " + deny("not header Remote-Groups admin"),
		others:  wants{"/admin/x" + forged: "403", "/admin" + forged: "403"},
		refused: list{"/index.php/admin;x/y" + forged},
	}, {
		name:   "the service's header does",
		site:   logIn + deny("not header Remote-Groups staff"),
		passed: list{"/admin/x", "/admin"},
	}, {
		name:   "and the user",
		site:   "basic_auth /admin/* { u HASH } | " + deny("not vars {http.auth.user.id} u"),
		passed: list{"/admin/x" + login, "/admin" + login},
	}})
}

func TestAFailedLoginStopsAnAliasHoweverItsPageIsServed(t *testing.T) {
	auth, _ := startAuthService(t)
	var tests []guardTest
	for page, want := range (wants{"copy_response 418": "418 /login", "reverse_proxy UPSTREAM": "403", "root DIR | rewrite * /index.php | file_server { status 401 }": "401"}) {
		check := auth + " { uri /check | @bad status 302 | handle_response @bad { " + page + " } }"
		for _, site := range []string{"forward_auth /admin/* " + check, "handle /admin/* { forward_auth " + check + " | reverse_proxy UPSTREAM }"} {
			tests = append(tests, guardTest{name: page, site: site, others: wants{"/index.php/admin/x": want}, passed: list{"/admin\nCookie: ann"}})
		}
	}
	runGuardTests(t, tests)
}

func TestAWidenedRequestGetsTheRulesOwnAnswer(t *testing.T) {
	c := testbed.Start(t, testbed.Lines("normalize_url | header { +Policy strict | -Server } | respond /a `no entry` 403 | basic_auth /b bcrypt Staff { u HASH } | abort /c")+proxy)
	if got := c.Send(t, "/a/"); got.Status != http.StatusForbidden || got.Body != "no entry" || len(got.Header["Policy"]) != 1 || got.Header["Server"] != nil {
		t.Errorf("got %d %q with %v", got.Status, got.Body, got.Header)
	}
	if got := c.Send(t, "/b/").Header.Get("Www-Authenticate"); got != `Basic realm="Staff"` {
		t.Errorf("got the challenge %q", got)
	}
	if got, err := testbed.Get(t, http.DefaultTransport, "http://"+c.Addr, "/c/"); err == nil {
		t.Errorf("got %q, want a closed connection", got)
	}
	if n := c.Upstream.Requests.Load(); n > 0 {
		t.Errorf("%d requests reached the upstream", n)
	}
}

func TestModeReportSaysWhatWouldHappenAndStopsNothing(t *testing.T) {
	auth, asked := startAuthService(t)
	c := testbed.Start(t, testbed.Lines("normalize_url { mode report } | forward_auth /admin/* "+auth+" { uri /check }")+testbed.AccessLog+proxy)
	for i, test := range [][2]string{
		{"/admin", `{"action":"reported","would":"widened","would_stop":true,"matcher":"path /admin/*","reading":"trailing_slash","rules":["alias"]}`},
		{"/admin;x/y", `{"action":"reported","would":"refused","matcher":"path /admin/*","reading":"path_params","rules":["ambiguous_route"]}`},
		// Once rewritten, it would have met the rule.
		{"/admin//../y", `{"action":"reported","would":"rewritten","rules":["dot_segment"]}`},
	} {
		c.Expect(t, wants{test[0]: test[0]})
		if got := gjson.Get(c.LogLines("access.log", i+1)[i], "normalize_url").Raw; got != test[1] {
			t.Errorf("%q logged %s, want %s", test[0], got, test[1])
		}
	}
	if asked.Load() != "/admin/ " {
		t.Errorf("the auth service was asked about %q", asked.Load())
	}
}

func TestASecondDirectiveOnlyAddsToTheGuard(t *testing.T) {
	var tests []guardTest
	for _, lax := range []string{"guard off", "literal path_params trailing_slash", "mode report"} {
		for _, site := range []string{
			"normalize_url | route { normalize_url { LAX } | respond /admin/* 403 }",
			"normalize_url { LAX } | route { normalize_url | respond /admin/* 403 }",
			"normalize_url { LAX } | route { respond /admin/* 403 | normalize_url }",
		} {
			site = strings.Replace(site, "LAX", lax, 1)
			tests = append(tests, guardTest{name: site, site: site, refused: list{"/admin;x/y"}, others: wants{"/admin": "403"}})
		}
	}
	runGuardTests(t, tests)
}

func TestTheIndexOfADirectory(t *testing.T) {
	c := testbed.New(t)
	for _, file := range []string{"index.php", "uploads/d/index.php", "blog/index.php"} {
		c.WriteFile(file, "")
	}
	t.Chdir(c.Dir)
	php := "php_fastcgi " + startFastCGI(t)
	const scripts = `@m path_regexp ^/uploads/.*\.php$ | `
	denied := wants{"/uploads/d/": "403", "/uploads/none/": "/uploads/none/", "/uploads/none": "/uploads/none", "/blog/": "/blog/"}
	for site, want := range map[string]wants{
		scripts + "root DIR | respond @m 403 | " + php:                                                                           denied,
		scripts + "root . | respond @m 403 | " + php:                                                                             denied,
		`@m { path /uploads/* | path_regexp \.php$ } | root DIR | respond @m 403 | ` + php:                                       denied,
		scripts + "root DIR | handle @m { respond 403 } | handle { try_files {path}/index.php {path} /index.php | " + php + " }": {"/uploads/d": "403"},
		"@m path *.php | root DIR | respond @m 403 | " + php:                                                                     {"/uploads/d/": "/uploads/d/"},
		"root DIR | respond /index.php 403 | " + php:                                                                             {"/": "/"},
	} {
		c.Load(testbed.Site(testbed.Lines("normalize_url | " + site)))
		t.Run(site, func(t *testing.T) { c.Expect(t, want) })
	}
}
