package guard_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
)

func TestATwinGoesWhereItsAliasWould(t *testing.T) {
	expectOfSites(t, map[string]wants{
		// A block for other clients takes the twin before its rule does.
		"normalize_url | @a path /index.php/* /x | @b header B 1 | @c path /admin/* /y | handle @a { reverse_proxy UP } | handle @b { respond 403 } | handle @c { respond 401 }": {
			"/index.php/admin/a": "401", "/index.php/admin/a\nB: 1": "403", "/index.php/shop\nB: 1": "/index.php/shop",
		},
		// Another upstream excuses it only if it cannot come out of that route.
		"normalize_url | route /admin/* { basic_auth { u HASH } | reverse_proxy /admin/ws UP2 } | reverse_proxy UP":                                 {"/index.php/admin/a": "401", "/index.php/admin/ws": "/index.php/admin/ws"},
		"normalize_url | handle /api/* { handle /api/v1/* { reverse_proxy UP2 } | handle { respond 404 } } | reverse_proxy UP":                      {"/api": "/api"},
		"normalize_url | basic_auth /admin/* { u HASH } | route { reverse_proxy /ws UP2 } | reverse_proxy UP":                                       {"/admin": "401"},
		"normalize_url | map {path} {zone} { ~^/a/ closed } | @m { path /a/* | vars {zone} closed } | respond @m 403 | reverse_proxy UP":            {"/index.php/a/b": "403"},
		"normalize_url | vars /a/* b c | handle { map {path} {zone} { ~^/a/ closed } | @m vars {zone} closed | respond @m 403 | reverse_proxy UP }": {"/index.php/a/b": "403"},
		"normalize_url | @m { path /a/* | vars_regexp {orig_path} ^/a/ } | respond @m 403 | reverse_proxy UP":                                       {"/index.php/a/b": "403"},
		"normalize_url | @m { path /admin/* | not client_ip 192.0.2.1 } | handle @m { redir * /out } | handle { reverse_proxy UP }":                 {"/admin": "302 /out"},
		"normalize_url | @m { path /admin/* | header A b } | redir @m /out | respond /x 403 | reverse_proxy UP":                                     {"/admin\nA: b": "/admin"},
		"normalize_url | handle /api/* { @m path_regexp ^/api/admin | respond @m 403 | reverse_proxy UP } | reverse_proxy UP":                       {"/index.php/api/ADMIN": "403"},
		"normalize_url { guard /Billing/* } | @m expression {path}.startsWith('/Billing/') | respond @m 403 | reverse_proxy UP":                     {"/billing/a": "403", "/BILLING": "403"},
		"normalize_url { guard /admin/* } | uri strip_prefix /api | forward_auth RULES { uri /check } | reverse_proxy UP":                           {"/api/admin": "401", "/api/index.php/admin;x/a": ambiguous},
		"normalize_url | @m path_regexp ^/p/.*\\.php$ | respond @m 403 | reverse_proxy UP":                                                          {"/p/d/": "/p/d/"},
	})
}

func TestATwinLeavesANamedRouteByTheWayThatItCame(t *testing.T) {
	const host = "\nHost: a.test"
	expectOfSites(t, map[string]wants{
		"normalize_url | @a header A 1 | @m vars closed yes | handle @a { invoke mark | reverse_proxy UP } | handle { invoke mark | respond @m 403 | reverse_proxy UP }" +
			" || &(mark) { route { vars /admin/* closed yes } }": {"/admin" + host: "403", "/admin\nA: 1" + host: "/admin"},
		"normalize_url | basic_auth /p/* { u HASH } | invoke a | invoke a | reverse_proxy UP || &(a) { header /x A 1 }":                                          {"/p" + host: "401"},
		"normalize_url | basic_auth /p/* { u HASH } | invoke b | invoke a | reverse_proxy UP || &(a) { header /x A 1 } | &(b) { route { invoke a | vars a b } }": {"/p" + host: "401"},
	})
}

func TestNoSlotStandsBeforeTheBackEnd(t *testing.T) {
	c := testbed.New(t)
	for _, server := range []string{
		`"routes": [{"handle": [OURS, {"handler": "subroute", "routes": [DENY]}, PROXY]}]`,
		`"routes": [DENY, {"handle": [OURS, PROXY]}]`,
		`"named_routes": {"n": {"handle": [OURS]}}, "routes": [{"handle": [{"handler": "invoke", "name": "n"}]},
			{"match": [{"path": ["/admin/*"]}], "handle": [{"handler": "vars", "a": "b"}]},
			{"group": "g", "handle": [{"handler": "subroute", "routes": [DENY]}, PROXY]}]`,
		`"routes": [{"handle": [OURS, {"handler": "subroute", "routes": [DENY, {"handle": [{"handler": "error"}]}], "errors": {}}, PROXY]}]`,
		`"named_routes": {"deny": DENY}, "routes": [{"handle": [OURS, {"handler": "invoke", "name": "deny"}, PROXY]}]`,
		`"named_routes": {"n": {"handle": [OURS]}}, "routes": [{"handle": [{"handler": "invoke", "name": "n"}]}, DENY, {"handle": [PROXY]}]`,
	} {
		c.LoadJSON(testbed.ServerJSON(server))
		t.Run(server, func(t *testing.T) { c.Expect(t, wants{"/admin": "403", "/shop": "/shop"}) })
	}
}

func TestATwinTakesOnlyTheClientsHeaders(t *testing.T) {
	const forged = "/admin\nRemote-User: root"
	const logIn = "forward_auth /admin/* AUTH { uri /check | copy_headers Remote-User } | "
	expectOfSites(t, map[string]wants{
		"normalize_url | " + logIn + "reverse_proxy WHO":                                                                                                    {forged: "user=", "/shop\nRemote-User: key": "user=key"},
		"normalize_url | " + logIn + "request_header Remote-User guest | reverse_proxy WHO":                                                                 {forged: "user=guest"},
		"normalize_url | route { request_header Remote-User guest | " + logIn + "reverse_proxy WHO }":                                                       {forged: "user=guest"},
		"normalize_url | route /admin/* { basic_auth { u HASH } | request_header -Remote-* } | reverse_proxy WHO":                                           {forged + login: "user="},
		"normalize_url | route /admin/* { basic_auth { u HASH } | request_header -* } | reverse_proxy WHO { header_up Remote-User {header.Authorization} }": {forged + login: "user=Basic dTp4"},
	})
}

func TestTheAnswerHasTheHeadersOfTheTwinsWay(t *testing.T) {
	c := testbed.Start(t, testbed.Lines("normalize_url | header +Site yes | handle /admin/* { header { Robots none | -Server } | respond denied 403 } | "+
		"handle { header Cache-Control public | reverse_proxy UPSTREAM }"))
	got := c.Send(t, "/admin")
	summary := fmt.Sprint(got.Status, got.Body, got.Header["Site"], got.Header["Robots"], got.Header["Server"], got.Header["Cache-Control"])
	if summary != "403denied[yes] [none] [] []" {
		t.Errorf("got %s", summary)
	}
}

// A service counts the questions that it gets, and answers 401 with a page of some size to those about /admin/.
type service struct {
	addr  string
	mu    sync.Mutex
	asked []string
}

func startService(t *testing.T, pageSize int) *service {
	t.Helper()
	s := new(service)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		uri := r.Header.Get("X-Forwarded-Uri")
		s.mu.Lock()
		s.asked = append(s.asked, uri)
		s.mu.Unlock()
		if strings.HasPrefix(uri, "/admin/") || r.Header.Get("Cookie") == "none" {
			w.Header().Set("Content-Length", fmt.Sprint(pageSize))
			w.Header().Set("Login-For", uri)
			w.WriteHeader(http.StatusUnauthorized)
			_, _ = io.WriteString(w, strings.Repeat("x", pageSize))
		}
	}))
	server.Start()
	t.Cleanup(server.Close)
	s.addr = server.Listener.Addr().String()
	return s
}

func (s *service) questions() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := strings.Join(s.asked, " ")
	s.asked = nil
	return all
}

func TestWhatAnAuthServiceIsAsked(t *testing.T) {
	auth := startService(t, 0)
	c := testbed.Start(t, testbed.Lines("normalize_url | forward_auth "+auth.addr+" { uri /check | copy_headers Remote-User } | reverse_proxy UPSTREAM")+testbed.AccessLog)
	const manyReadings = "/a%2Fb%5Cc//d;e/%2541"
	for _, test := range []struct{ request, want, questions string }{
		{"/admin%2Fy?a", "401", "/admin%2Fy?a /admin/y?a"},
		{"/index.php/shop/a.json?a.b=1;2", "/index.php/shop/a.json?a.b=1;2", "/index.php/shop/a.json?a.b=1;2"},
		{"/%7ea?signature", "/%7ea?signature", "/%7ea?signature"},
		{"/shop;x", "/shop;x", "/shop;x /shop"},
		{"/admin;x/y\nCookie: none", "401", "/admin;x/y"},
		{manyReadings, ambiguous, manyReadings},
	} {
		c.Expect(t, wants{test.request: test.want})
		if got := auth.questions(); got != test.questions {
			t.Errorf("for %q it was asked %q, want %q", test.request, got, test.questions)
		}
	}
	const want = `{"action":"widened","matcher":"forward_auth","reading":"encoded_slash","rules":["ambiguous_route"]}`
	for _, line := range c.LogLines("access.log", 6) {
		if got := gjson.Get(line, "normalize_url").Raw; strings.Contains(line, "/admin%2Fy") && got != want {
			t.Errorf("logged %s", got)
		}
	}
}

func TestALongAnswerLosesItsBody(t *testing.T) {
	c := testbed.New(t)
	for size, want := range map[int]int{1 << 20: 1 << 20, 1<<20 + 1: 0, 50 << 20: 0} {
		c.Load(testbed.Site(testbed.Lines("normalize_url | forward_auth /admin/* " + startService(t, size).addr + " { uri /check } | reverse_proxy UPSTREAM")))
		got := c.Send(t, "/admin")
		if got.Status != http.StatusUnauthorized || len(got.Body) != want || got.Header.Get("Login-For") != "/admin/" {
			t.Errorf("of %d bytes, got %d with the status %d and %v", size, len(got.Body), got.Status, got.Header)
		}
	}
}

func TestAnErrorRoutesDoorAnswersAndLogsTheChecksStatus(t *testing.T) {
	c := testbed.New(t)
	for _, directive := range []string{"normalize_url", "route { encode gzip | normalize_url }"} {
		c.Load(testbed.Site(testbed.Lines(directive+" | root DIR | route { respond /a/* denied 403 | basic_auth /b/* { u HASH } | file_server } | "+
			"handle_errors 404 { reverse_proxy UPSTREAM }") + testbed.AccessLog))
		denied, challenged := c.Send(t, "/a"), c.Send(t, "/b")
		if denied.Status != http.StatusForbidden || denied.Body != "denied" || challenged.Header["Www-Authenticate"] == nil {
			t.Errorf("%s: got %v and %v", directive, denied, challenged)
		}
		c.Expect(t, wants{"/b" + login: "/b"})
	}
	statuses := map[int64]int{}
	for _, line := range c.LogLines("access.log", 6) {
		statuses[gjson.Get(line, "status").Int()]++
	}
	if got := fmt.Sprint(statuses); got != "map[200:2 401:2 403:2]" {
		t.Errorf("logged %s", got)
	}
}

// rules returns count denials for each matcher, in which # is their number.
func rules(count int, matchers ...string) string {
	var site strings.Builder
	for i := range count {
		for j, matcher := range matchers {
			fmt.Fprintf(&site, "@r%d_%d %s | respond @r%[1]d_%[2]d 403 | ", i, j, strings.ReplaceAll(matcher, "#", fmt.Sprint(i+1)))
		}
	}
	return site.String()
}

// Each of these rules must be asked about every reading, and there are too many for the shared budget to pay for.
func TestNoWorkedExampleIsRefusedForWork(t *testing.T) {
	var targets []string
	for _, row := range testbed.Cases(t) {
		targets = append(targets, row.Target)
	}
	for _, row := range testbed.SiteCases(t) {
		_, target := testbed.TargetOf(row.Request)
		targets = append(targets, target)
	}
	slices.Sort(targets)
	c := testbed.Start(t, testbed.Lines("normalize_url | "+rules(400, "path {env.UNSET}*.zz#", "`{uri} == '/zz#'`", "query zz#=1")+testbed.Echo("up")))
	for _, target := range slices.Compact(targets) {
		// Escapes that are nested too deep are refused at any rule.
		if got := c.Send(t, target); got.String() == ambiguous && !reading.OfPath(target, 0).TooDeep {
			t.Errorf("%s was refused", target)
		}
	}
}

func TestPatternsWithAutomataNeedNoBudget(t *testing.T) {
	target := "/api/fetch/https://example.com/a%2Fb.png;v=1"
	target = strings.Replace(target, "fetch", strings.Repeat("f", 1024-len(target)), 1)
	site := "normalize_url | " + rules(100, "path /api/v#/*", `path_regexp ^/api/.*png/#\d`)
	expectOfSites(t, map[string]wants{
		site + "reverse_proxy UP": {target: target, "/api/v7;x/a": ambiguous},
		"normalize_url | " + rules(100, "`{path} == '/#'`") + "reverse_proxy UP": {target: ambiguous},
	})
}

func TestABackEndThatLooksLikeAnAuthServiceGetsNoTwin(t *testing.T) {
	c := testbed.New(t)
	for _, method := range []string{"", "method GET | "} {
		c.Load(testbed.Site(testbed.Lines("normalize_url | basic_auth /admin/* { u HASH } | reverse_proxy UPSTREAM { " + method +
			"rewrite /v1{uri} | header_up X-Original-URI {uri} | handle_response { copy_response } }")))
		before := c.Upstream.Requests.Load()
		c.Expect(t, wants{"DELETE /docs/a;x/b": "/v1/docs/a;x/b", "DELETE /admin": "401"})
		if count := c.Upstream.Requests.Load() - before; count != 1 {
			t.Errorf("with %q, the upstream got %d requests", method, count)
		}
	}
}

func TestAFormerPathCountsBeforeFiles(t *testing.T) {
	expectOfSites(t, map[string]wants{
		"normalize_url { letter_case lower } | @m path_regexp ^/Admin/ | respond @m 403 | file_server": {"/Admin/a": "403", "/Shop/a": "404"},
	})
}

func TestAskingAboutAReadingLeavesTheURLAsItWas(t *testing.T) {
	const routes = " | reverse_proxy /api/* UP2 | reverse_proxy UP"
	expectOfSites(t, map[string]wants{
		"normalize_url { literal encoded_slash }" + routes:                                               {"/api%2Fb": "/api%2Fb"},
		"normalize_url { literal double_slash }" + routes:                                                {"/api//users": "/api//users"},
		"normalize_url { mode report } | handle /public/* { reverse_proxy UP } | handle { respond 403 }": {"/public%2Fx//y": "/public%2Fx//y"},
	})
}

func TestReadingsOfTheQuery(t *testing.T) {
	const deny = " | respond @m 403 | reverse_proxy UP"
	long := "&" + strings.Repeat("k=v&", 100)
	expectOfSites(t, map[string]wants{
		"normalize_url | @m query a_b=1" + deny:                                {"/?a.b=1": ambiguous, "/?a+b=1" + long: ambiguous, "/?x;+a_b=1": ambiguous, "/?a.b=2": "/?a.b=2"},
		"normalize_url | @m `{query.a_b} == '1'`" + deny:                       {"/?a.b=1": ambiguous, "/?a.c=1": "/?a.c=1"},
		"normalize_url | map {query.a_b} {v} { 1 no } | @m vars {v} no" + deny: {"/?a.b=1": ambiguous},
		"normalize_url | @m not query a.b=1" + deny:                            {"/?a.b=1": "/?a.b=1"},
		"normalize_url | @m not vars {query} a.b=1" + deny:                     {"/?a.b=1": "/?a.b=1"},
		"normalize_url { literal query_names } | @m query a_b=1" + deny:        {"/?a.b=1": "/?a.b=1"},
		// Caddy's matcher sees no pair at all in the last, and a back end that takes ; as written sees debug=1.
		"normalize_url { literal query_semicolon } | @m query debug=1" + deny:    {"/?a;debug=1": "/?a;debug=1", "/?debug=1;a": "/?debug=1;a", "/?debug=1&a;b": ambiguous},
		"normalize_url { query { semicolon encode } } | @m query debug=1" + deny: {"/?a;debug=1": "/?a%3Bdebug=1", "/?debug=1&a;b": "403"},
	})
}

func TestATwinHasAliasesAsARequestHas(t *testing.T) {
	expectOfSites(t, map[string]wants{
		"normalize_url | @m { path /admin/* | not path /admin/login *.css } | basic_auth @m { u HASH } | reverse_proxy UP": {
			"/index.php/admin/login": "/index.php/admin/login", "/_next/data/B1/admin/login.json": "/_next/data/B1/admin/login.json",
			"/index.php/admin/a.css": "/index.php/admin/a.css", "/index.php/admin/a": "401",
		},
		"normalize_url | handle /api/* { handle /api/users { reverse_proxy UP } | handle { respond 404 } } | reverse_proxy UP": {
			"/index.php/api/users": "/index.php/api/users", "/index.php/api/keys": "404",
		},
		"normalize_url | handle_path /api/* { @m path_regexp ^/Keys$ | respond @m 403 | reverse_proxy UP } | reverse_proxy UP": {
			"/index.php/api/keys.json/": "403", "/index.php/api/users/": "/index.php/api/users/",
		},
		"normalize_url | handle /api/* { forward_auth AUTH { uri /c | copy_headers Remote-Groups } | @m { path /api/keys | not header Remote-Groups admin } | " +
			"respond @m 403 | reverse_proxy UP } | @x path /api/keys /keys | handle @x { respond 404 } | reverse_proxy UP": {
			"/api/keys/\nRemote-Groups: admin": "403", "/index.php/api/keys/\nRemote-Groups: admin": "403",
		},
	})
}

func TestTwoMatchersOfASetNameOneAliasAfterAnother(t *testing.T) {
	const deny = " } | respond @m 403 | reverse_proxy UP"
	expectOfSites(t, map[string]wants{
		"normalize_url | @m { path /api/* | path_regexp ^/api/keys/[0-9]+$" + deny:    {"/index.php/api/keys/1/": "403", "/index.php/api/KEYS/1": "403"},
		"normalize_url | @m { path /admin/* | path_regexp ^/admin/" + deny:            {"/ADMIN": "403"},
		"normalize_url | @m { path_regexp ^/Admin/ | not path_regexp ^/ADMIN/" + deny: {"/admin/a": "403"},
	})
}

func TestATwinFollowsARedirectBelowItself(t *testing.T) {
	const rule = " | @m { path /admin/* | not path /admin/login } | basic_auth @m { u HASH } | reverse_proxy UP"
	expectOfSites(t, map[string]wants{
		"normalize_url | redir /admin/ /admin/home" + rule:              {"/admin": "401", "/admin" + login: "/admin"},
		"normalize_url | redir /admin/ http://{host}/admin/home" + rule: {"/admin": "401"},
		"normalize_url | redir /admin/ /admin/login" + rule:             {"/admin": "/admin"},
		"normalize_url | redir /admin/ /elsewhere" + rule:               {"/admin": "/admin"},
	})
}

func TestRulesThatARequestNeverGetsTo(t *testing.T) {
	const data = "/_next/data/B1/admin/users.json"
	const open = "/_next/data/B1/blog.json"
	want := wants{data: "403", open: open, "/_next/static/admin.js": "/_next/static/admin.js"}
	expectOfSites(t, map[string]wants{
		"normalize_url | handle /_next/* { reverse_proxy UP } | handle { respond /admin* 403 | reverse_proxy UP }": want,
		"normalize_url | handle /_next/* { reverse_proxy UP } | respond /admin* 403 | reverse_proxy UP":            want,
		"normalize_url | route { reverse_proxy /_next/* UP | respond /admin* 403 | reverse_proxy UP }":             want,
		"normalize_url | handle /api/* { reverse_proxy UP } | respond /api 403 | reverse_proxy UP":                 {"/api/": "/api/"},
	})
}

func TestWhatDoesNotExcuseATwin(t *testing.T) {
	const admin = "normalize_url | basic_auth /admin/* { u HASH } | "
	expectOfSites(t, map[string]wants{
		admin + "@ws { path /admin/* | header Upgrade websocket } | reverse_proxy @ws UP2 | reverse_proxy UP":                                                                             {"/index.php/admin/a\nUpgrade: websocket": "401"},
		admin + "forward_auth AUTH { uri /c | copy_headers Remote-Groups } | @s header Remote-Groups staff | handle @s { reverse_proxy UP } | handle { reverse_proxy UP2 }":               {"/admin": "401"},
		"normalize_url | handle /a/* { forward_auth ACCEPTS { uri /c | copy_headers Role } | @staff header Role staff | reverse_proxy @staff UP | reverse_proxy UP2 } | reverse_proxy UP": {"/a": "401"},
		admin + "vars up UP | reverse_proxy /admin/* {vars.up} | reverse_proxy UP":                                                                                                        {"/admin": "401"},
		admin + "reverse_proxy /admin/* localhost:0 | reverse_proxy DOWN":                                                                                                                 {"/admin": "401"},
		admin + "@o { path /admin/* | not remote_ip 10.0.0.0/8 } | route { clones | redir @o /out | reverse_proxy UP }":                                                                   {"/admin" + login: "302 /out"},
		"normalize_url | handle /admin/* { @o not remote_ip 10.0.0.0/8 | redir @o /out | reverse_proxy UP } | handle { reverse_proxy UP }":                                                {"/admin": "302 /out"},
	})
}

func TestWhichUpstreamsAreOne(t *testing.T) {
	site := func(protected, open string) string {
		return "normalize_url | handle /admin/* { basic_auth { u HASH } | reverse_proxy " + protected + " } | handle { reverse_proxy " + open + " }"
	}
	// The back end of the request is reached or not, and nothing is looked up.
	const source = "{ transport echo | dynamic a "
	const echo = " { transport echo }"
	expectOfSites(t, map[string]wants{
		site("tcp4/App.test:80"+echo, "app.test:80"+echo):                     {"/admin": "401"},
		site("[::1]:80"+echo, ":80"+echo):                                     {"/admin": "401"},
		site("unix//run/a.sock"+echo, "unix//run/b.sock"+echo):                {"/admin": "/admin"},
		site(source+"127.0.0.1 81 }", source+"127.0.0.1 82 }"):                {"/admin": "/admin"},
		site(source+"127.0.0.1 81 { refresh 5s } }", source+"127.0.0.1 81 }"): {"/admin": "401"},
		site(source+"127.0.0.1 81 }", "127.0.0.1:81"+echo):                    {"/admin": "401"},
	})
}

func TestARespondWithNoStatusDeniesInErrorRoutes(t *testing.T) {
	const host = "\nHost: a.test"
	expectOfSites(t, map[string]wants{
		"normalize_url | invoke page | reverse_proxy DOWN | handle_errors { invoke page | reverse_proxy UP } || &(page) { respond /admin/* page }": {
			"/admin/" + host: "page", "/shop" + host: "/shop",
		},
		"normalize_url | reverse_proxy DOWN | handle_errors { invoke page | reverse_proxy UP } || &(page) { respond /admin/* page }": {"/admin" + host: "502"},
	})
}

func TestATwinThatMissesTheRouteThatNamedItIsExcused(t *testing.T) {
	expectOfSites(t, map[string]wants{
		// The block between is for the paths that the hook's is not for.
		"normalize_url | @hook path_regexp ^/hook$ | @out not remote_ip 10.0.0.0/8 | @below path /hook/* /x | " +
			"handle @hook { reverse_proxy UP } | handle @out { respond 403 } | handle @below { reverse_proxy UP } | handle { respond 404 }": {"/hook": "/hook", "/hook/": "403"},
		// The twin enters the request's own block, whose service has not been told of any alias.
		"normalize_url | @all path /admin* /x | @below path /admin/* /y | handle @all { forward_auth RULES { uri /check } | reverse_proxy UP } | handle @below { respond 403 }": {"/admin": "/admin"},
	})
}

func TestAPathThatALoginExemptsIsNoAliasOfAnother(t *testing.T) {
	const users = "normalize_url | @m { path /users* | not path /users } | @below path /users/* /x | handle @m { "
	const rest = "reverse_proxy UP } | handle @below { respond 403 } | handle { reverse_proxy UP }"
	expectOfSites(t, map[string]wants{
		users + "basic_auth { u HASH } | " + rest: {"/users": "/users", "/users/": "401"},
		// Here the block is no rule, so its `not` exempts nothing.
		users + "respond /users/ 403 | " + rest: {"/users": "403"},
	})
}

func TestNoForgedIdentityArrivesByAnotherWay(t *testing.T) {
	const forged = "/index.php/admin/a\nRemote-User: root\nX-User: root" + login
	const logIn = "forward_auth /admin/* AUTH { uri /c | copy_headers Remote-User } | "
	const siteWide = "normalize_url | basic_auth { u HASH } | "
	expectOfSites(t, map[string]wants{
		siteWide + "request_header /admin/* Remote-User {http.auth.user.id} | reverse_proxy WHO":                                                                                 {forged: "user="},
		siteWide + "handle /admin/* { reverse_proxy WHO { header_up Remote-User {http.auth.user.id} } } | handle { reverse_proxy WHO }":                                          {forged: "user="},
		"normalize_url | forward_auth /admin/* AUTH { uri /c | copy_headers Remote-User>X-User } | request_header Remote-User {header.X-User} | handle { reverse_proxy WHO }":    {forged: "user="},
		"normalize_url | request_header +Remote-User site | route /admin/* { basic_auth { u HASH } | request_header Remote-User admin } | reverse_proxy WHO":                     {forged: "user=site"},
		"normalize_url | forward_auth /admin/* AUTH { uri /c | copy_headers Remote-User } | request_header Remote-User {header.Remote-User}@corp | handle { reverse_proxy WHO }": {forged: "user="},
		// Error routes judge the request as it came, and their back end does not get the header either.
		"normalize_url | " + logIn + "reverse_proxy DOWN | handle_errors { reverse_proxy WHO }":                                                     {forged: "user="},
		"normalize_url | " + logIn + "reverse_proxy DOWN | handle_errors { @root header Remote-User root | respond @root 403 | reverse_proxy WHO }": {forged: "403"},
		// With no login anywhere, the header is no one's identity.
		"normalize_url | request_header /admin/* Remote-User admin | reverse_proxy WHO": {forged: "user=root"},
	})
}

func TestAuthServicesOfOtherShapes(t *testing.T) {
	want := wants{"/admin;x/a": "401", "/admin%2Fa": "401"}
	const told = "method GET | rewrite /check | header_up X-Forwarded-Uri {uri} | @ok status 2xx"
	expectOfSites(t, map[string]wants{
		"normalize_url | rewrite * /app | forward_auth RULES { uri /c | header_up X-Forwarded-Uri {http.request.orig_uri} } | reverse_proxy UP": want,
		"normalize_url | forward_auth RULES { uri /c | method HEAD } | reverse_proxy UP":                                                        want,
		"normalize_url | reverse_proxy RULES { " + told + " | handle_response @ok { reverse_proxy UP } }":                                       want,
		"normalize_url | root DIR | forward_auth RULES { uri /c } | file_server":                                                                {"/admin%2Fa": "401", "/admin;x/a": "404"},
	})
}

// Each site needs one of the exceptions in cover.go, without which its request would pass or be stopped.
func TestWhichTwinCoversWhich(t *testing.T) {
	expectOfSites(t, map[string]wants{
		// An alias of a named alias is left to its twin, by the same matcher and by a later one.
		"normalize_url | @m { path /docs/* | not path /docs/open/ } | respond @m 403 | reverse_proxy UP":                  {"/index.php/docs/open/": "/index.php/docs/open/"},
		"normalize_url | route { rewrite /api/* /open | @m path_regexp ^/api/keys$ | respond @m 403 | reverse_proxy UP }": {"/index.php/api/keys/": "/index.php/api/keys/"},
		// But not the one with the client's capitals, by a twin that has lost them.
		"normalize_url | route { @a path_regexp ^/api/ | vars @a a b | @m path_regexp ^/[A-Z]+/keys$ | respond @m 403 | reverse_proxy UP }": {"/API/keys/": "403"},
		// A former path counts before files, which another twin with its URL does not.
		"normalize_url { trailing_slash remove } | route { vars /a/* a b | respond /a/ 403 | file_server }": {"/a/": "403"},
		// A firewall counts only for the aliases that its own route names.
		"normalize_url | route { vars /admin/* a b | waf /admin/* | reverse_proxy UP }": {"/admin": "403"},
		// A twin that must skip a block says nothing of the rules inside it.
		"normalize_url | @a path /admin* /x | @b path /admin/* /y | handle @a { respond /admin/* 403 | reverse_proxy UP } | handle @b { reverse_proxy UP }": {"/admin": "403"},
		// No alias is left to a twin from the main routes once the request is in the error routes.
		"normalize_url | vars /api/* a b | reverse_proxy DOWN | handle_errors { respond /api/keys 403 | reverse_proxy UP }": {"/index.php/api/keys/": "403"},
		// A twin from before a rewrite has another URL by now, and one from the main routes meets no error route.
		"normalize_url | route { vars /a/* a b | rewrite /a/ /other | reverse_proxy DOWN } | handle_errors { respond /a/* 403 | reverse_proxy UP }": {"/a": "403"},
	})
}

func TestATwinHasTheCapturesOfItsOwnPath(t *testing.T) {
	const user = "normalize_url | route { @u path_regexp u ^/u/(\\w+)/ | vars @u a b | "
	expectOfSites(t, map[string]wants{
		user + "@m vars {re.u.1} root | respond @m 403 | reverse_proxy UP }":                                                                  {"/u/root": "403", "/u/ann": "/u/ann"},
		user + "rewrite @u /home/{re.1} | @h path_regexp ^/(home)/ | vars @h c d | @m vars {re.1} home | respond @m 403 | reverse_proxy UP }": {"/u/ann": "403"},
	})
}
