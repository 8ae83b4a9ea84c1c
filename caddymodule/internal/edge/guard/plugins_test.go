package guard_test

import (
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig/httpcaddyfile"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	_ "github.com/caddynormalizeurl/caddy-normalize-url/caddymodule"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
)

var (
	rateLimitCount atomic.Int64
	cached         sync.Map
)

func prepared(w http.ResponseWriter, r *http.Request) *http.Request {
	return caddyhttp.PrepareRequest(r, caddy.NewReplacer(), w, r.Context().Value(caddyhttp.ServerCtxKey).(*caddyhttp.Server))
}

var plugins = map[string]testbed.ServeFunc{
	"clones": func(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) error {
		return next.ServeHTTP(w, r.Clone(r.Context()))
	},
	"prepares": func(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) error {
		return next.ServeHTTP(w, prepared(w, r))
	},
	"prepares_and_clones": func(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) error {
		r = prepared(w, r.Clone(r.Context()))
		return next.ServeHTTP(w, r.Clone(r.Context()))
	},
	// It sends /again/x to the top of the server as /x.
	"dispatches": func(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) error {
		rest, isAgain := strings.CutPrefix(r.URL.Path, "/again")
		if !isAgain {
			return next.ServeHTTP(w, r)
		}
		again := r.Clone(r.Context())
		again.URL.Path, again.RequestURI = rest, rest
		r.Context().Value(caddyhttp.ServerCtxKey).(http.Handler).ServeHTTP(w, again)
		return nil
	},
	// It denies what starts with /admin/ or /login, by the target as it is spelled.
	"waf": func(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) error {
		if strings.HasPrefix(r.RequestURI, "/admin/") || r.RequestURI == "/login" {
			return caddyhttp.Error(http.StatusForbidden, nil)
		}
		return next.ServeHTTP(w, r)
	},
	"rate_limit": func(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) error {
		rateLimitCount.Add(1)
		return next.ServeHTTP(w, r)
	},
	// It keeps the first answer to each target, and counts on the test to empty it.
	"cache": func(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) error {
		if _, isHit := cached.LoadOrStore(r.RequestURI, true); !isHit {
			return next.ServeHTTP(w, r)
		}
		_, err := w.Write([]byte("hit"))
		return err
	},
	"php": func(w http.ResponseWriter, r *http.Request, _ caddyhttp.Handler) error {
		_, err := w.Write([]byte("php " + r.URL.Path))
		return err
	},
}

func init() {
	for name, serve := range plugins {
		testbed.RegisterPlugin(name, httpcaddyfile.Before, "rewrite", serve)
	}
}

type wants = map[string]string

const (
	ambiguous = "400 ambiguous_route"
	login     = "\n" + testbed.Login
)

// expectOfSites takes sites in the form of sites.tsv.
func expectOfSites(t *testing.T, sites map[string]wants) {
	t.Helper()
	c := testbed.New(t)
	peers := c.NewPeers()
	for site, want := range sites {
		c.Load(peers.Caddyfile(site))
		t.Run(site, func(t *testing.T) { c.Expect(t, want) })
	}
}

func TestAPluginThatCopiesTheRequestUnguardsNothing(t *testing.T) {
	sites := map[string]wants{}
	for _, copies := range []string{"clones", "prepares", "prepares_and_clones"} {
		for _, start := range []string{"normalize_url | " + copies, copies + " | normalize_url", "normalize_url | " + copies + " | uri replace /x/ /y/"} {
			for _, matcher := range []string{"path /admin/*", "`{path}.startsWith('/admin/')`", "vars_regexp {uri} ^/admin/", "vars {zone} closed"} {
				want := wants{"/admin/a": "403", "/%61dmin/a": "403", "/admin;x/a": ambiguous, "/shop;x/a": "/shop;x/a"}
				if strings.HasPrefix(matcher, "path") {
					want["/admin"] = "403"
				}
				// A plugin that makes two copies before the directive leaves placeholders a URL that no handler can reach.
				if strings.HasPrefix(start, "prepares_and_clones") && strings.Contains(matcher, "{uri}") {
					delete(want, "/%61dmin/a")
				}
				sites["@m "+matcher+" | route { "+start+" | map {path} {zone} { ~^/admin/ closed } | respond @m 403 | reverse_proxy UP }"] = want
			}
		}
	}
	// Placeholders keep to the first URL, and so does the rule.
	sites["@m `{path}.startsWith('/admin/')` | route { normalize_url | clones | uri path_regexp ^/ /app/ | respond @m 403 | reverse_proxy UP }"] = wants{
		"/admin;x/a": ambiguous, "/shop;x/a": "/app/shop;x/a",
	}
	expectOfSites(t, sites)
}

func TestARequestThatAPluginSendsToTheTopIsANewOne(t *testing.T) {
	expectOfSites(t, map[string]wants{
		"route { normalize_url | dispatches | respond /admin/* 403 | reverse_proxy UP }": {"/again/admin": "403", "/again/admin;x/a": ambiguous, "/again/shop": "/shop"},
	})
}

func TestPluginsThatOnlyCheck(t *testing.T) {
	expectOfSites(t, map[string]wants{
		"normalize_url | route /stats/* { waf | basic_auth { u HASH } } | reverse_proxy UP": {"/stats": "401", "/stats" + login: "/stats"},
		"normalize_url | route { waf /login | reverse_proxy UP }":                           {"/login/": "403", "/login.json": "403", "/logins": "/logins"},
		"normalize_url | vars /admin/* a b | route { waf | reverse_proxy UP }":              {"/admin": "/admin", "//admin/a": "403"},
		"normalize_url { guard /admin/* } | route { waf | reverse_proxy UP }":               {"/admin": "403", "/ADMIN/a": "403", "/admin;x/a": ambiguous},
		// With no back end, there is no one to read a URL in another way.
		"normalize_url | route { respond /private/* 403 | waf | respond page }": {"/private;x/a": "page", "/private": "page"},
	})
}

func TestARateLimitCountsARequestOnce(t *testing.T) {
	before := rateLimitCount.Load()
	expectOfSites(t, map[string]wants{
		"normalize_url | route { basic_auth /stats/* { u HASH } | rate_limit | reverse_proxy UP }": {"/stats" + login: "/stats"},
	})
	if count := rateLimitCount.Load() - before; count != 1 {
		t.Errorf("it was counted %d times", count)
	}
}

func TestOtherPluginsAreDoors(t *testing.T) {
	expectOfSites(t, map[string]wants{
		"normalize_url | route { respond /admin/* 403 | respond /robots 403 | php }":                                {"/index.php/admin/a": "403", "/robots.txt": "php /robots.txt"},
		"normalize_url | route { basic_auth /dav/* { u HASH } | clones | file_server }":                             {"/dav": "401"},
		"normalize_url | route { basic_auth /s/* { u HASH } | clones | reverse_proxy /s/* UP2 | reverse_proxy UP }": {"/s": "401"},
		"normalize_url | route /s/* { clones | basic_auth { u HASH } } | reverse_proxy UP":                          {"/s": "401"},
	})
}

func TestATwinsWalkStopsAtTheDoor(t *testing.T) {
	const private = "normalize_url | basic_auth /dav/private/* { u HASH } | "
	const copies = "COPY /dav/private"
	want := wants{copies: "401", copies + login: "plugin /dav/private", "/dav/open": "plugin /dav/open"}
	expectOfSites(t, map[string]wants{
		private + "route /dav/* { answerer } | reverse_proxy UP":                                                   want,
		private + "route /dav/* { answerer } | file_server":                                                        want,
		"normalize_url | handle /dav/private/* { basic_auth { u HASH } | answerer } | answerer | reverse_proxy UP": want,
		// Handed on, it walks on at the next door, with what its checks have given it.
		"normalize_url | route { basic_auth /a/* { u HASH } | relay | @m { expression `path('/a/*')` | vars {http.auth.user.id} u } | respond @m 403 | reverse_proxy UP }": {
			"/a": "401", "/a" + login: "403",
		},
		"normalize_url | route { vars /a/* zone closed | relay | @m vars zone closed | respond @m 403 | reverse_proxy UP }": {"/a": "403"},
	})
}

func TestACacheIsADoorAndPicksNoBackEnd(t *testing.T) {
	cached.Clear()
	c := testbed.New(t)
	peers := c.NewPeers()
	c.Load(peers.Caddyfile("normalize_url | @css path *.css | cache @css | reverse_proxy UP"))
	// The second would have a page cached as a style sheet.
	c.Expect(t, wants{"/a.css;jsessionid=1": "/a.css;jsessionid=1", "/account;.css": ambiguous})

	c.Load(peers.Caddyfile("normalize_url | @m path /admin/* /metrics | handle @m { basic_auth { u HASH } | reverse_proxy UP } | " +
		"handle /stats/* { basic_auth { u HASH } | reverse_proxy UP2 } | handle { cache | reverse_proxy UP }"))
	c.Expect(t, wants{"/admin" + login: "/admin", "/metrics.json" + login: "/metrics.json", "/stats": "/stats"})
	c.Expect(t, wants{"/admin": "401", "/metrics.json": "401", "/admin" + login: "hit"})
}

func TestATunnelServesNoPage(t *testing.T) {
	const tunnel = "CONNECT a.test:80"
	const refused = "400 opaque_target"
	const php = "root DIR | respond /* 403 | php_fastcgi DOWN { try_files {path} index.php }"
	c := testbed.New(t)
	c.WriteFile("index.php", "")
	peers := c.NewPeers()
	for site, want := range map[string]wants{
		php:                    {tunnel: refused, tunnel + "?rest.route=/x": refused, tunnel + "?": refused},
		"respond /* 403 | php": {tunnel: refused},
		"root DIR | respond /* 403 | file_server browse":             {tunnel: refused},
		"respond /* 403 | reverse_proxy UP { method GET }":           {tunnel: refused},
		"respond /* 403 | reverse_proxy UP { rewrite /index.php }":   {tunnel: refused},
		"respond /* 403 | reverse_proxy UP":                          {tunnel: "a.test:80"},
		"route { respond /admin/* 403 | rewrite * /app | answerer }": {tunnel: "plugin /app"},
	} {
		c.Load(peers.Caddyfile("normalize_url | " + site))
		t.Run(site, func(t *testing.T) { c.Expect(t, want) })
	}
}

func TestAURLThatAPluginHasJudgedKeepsItsMeaning(t *testing.T) {
	behindWAF := func(options string) string {
		return "route { waf | " + testbed.Directive(options) + "reverse_proxy UP }"
	}
	expectOfSites(t, map[string]wants{
		behindWAF(""): {
			"//admin/a": "//admin/a", "///%7ea": "///~a", "POST /x/../admin/a?b": "308 /admin/a?b", "//x/%2e./admin/a": "308 /admin/a",
			"/%7ea?b[]=%": "/~a?b%5B%5D=%25", "/a/..;/b": "400 hidden_dot_segment",
		},
		behindWAF("letter_case lower, trailing_slash add"):                        {"/ADMIN/": "308 /admin/", "PUT /admin": "308 /admin/", "/a/": "/a/"},
		behindWAF("encoded_slash decode, path_params strip, double_slash merge"):  {"/admin%2Fa": "308 /admin/a", "/admin;x/a": "308 /admin/a", "//admin/a": "308 /admin/a"},
		behindWAF("query.sort, query.drop x, query.plus space, query.drop_empty"): {"/?b=1+2&x&&a": "/?a&b=1%202"},
		behindWAF("charset gbk"):   {"/?q=%CE%C4": "308 /?q=%E6%96%87"},
		behindWAF("mode report"):   {"/x/../a": "/x/../a"},
		behindWAF("mode reject"):   {"//a": "400 leading_slashes"},
		behindWAF("mode redirect"): {"//a": "308 /a", "POST //a": "//a"},

		"route { rate_limit | normalize_url | reverse_proxy UP }":                         {"//x/../a": "/a"},
		"route { waf /login | normalize_url | reverse_proxy UP }":                         {"//x/../a": "/a"},
		"route { waf | normalize_url | respond /secret/* 403 | reverse_proxy UP }":        {"//secret/a": "403", "//secret": "403"},
		"route { waf | normalize_url | handle /a/* { reverse_proxy UP } | respond 403 }":  {"//a/b": ambiguous},
		"forward_auth RULES { uri /check } | handle { normalize_url | reverse_proxy UP }": {"//admin/a": "401", "/%61dmin/a": "401"},
		"basic_auth { u HASH } | handle { normalize_url | reverse_proxy UP }":             {"//x/../a" + login: "/a"},
	})
}
