package guard_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/caddyserver/caddy/v2"
	"github.com/tidwall/gjson"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
)

const (
	sixPatterns = "normalize_url { guard /admin/* *.php /index.php/*/settings.php /.a* /b/* */settings } | "
	manyAliases = "/index.php/index.php.a;x/a.php/b/admin/;x///settings.php/"
)

func TestTheTwinsOfARequestRunAtMost16Logins(t *testing.T) {
	auth := startService(t, 0)
	c := testbed.New(t)
	ask := "forward_auth " + auth.addr + " { uri /check } | "
	for _, test := range []struct {
		site, target, want string
		questions          int
	}{
		{sixPatterns + ask, manyAliases, ambiguous, 1},
		{sixPatterns + ask, "/index.php/b/c", "/index.php/b/c", 3},
		// The request's own aliases count, and so do those at an earlier door.
		{"normalize_url { guard /b/* } | route { " + strings.Repeat(ask, 16) + "} | ", "/b", "/b", 32},
		{"normalize_url { guard /b/* } | route { " + strings.Repeat(ask, 17) + "} | ", "/b", ambiguous, 17},
		{"normalize_url { guard /b/* } | route { " + strings.Repeat(ask, 9) + "relay | " + strings.Repeat(ask, 9) + "} | ", "/b", ambiguous, 27},
	} {
		c.Load(testbed.Site(testbed.Lines(test.site + "reverse_proxy UPSTREAM")))
		c.Expect(t, wants{test.target: test.want})
		if got := len(strings.Fields(auth.questions())); got != test.questions {
			t.Errorf("%s: the service got %d questions, want %d", test.target, got, test.questions)
		}
	}
}

// A countedHash takes the password that equals it.
type countedHash struct{}

var comparisons atomic.Int64

func init() {
	caddy.RegisterModule(countedHash{})
}

func (countedHash) CaddyModule() caddy.ModuleInfo {
	return caddy.ModuleInfo{ID: "http.authentication.hashes.counted", New: func() caddy.Module { return new(countedHash) }}
}

func (countedHash) Compare(hashed, plain []byte) (bool, error) {
	comparisons.Add(1)
	return string(hashed) == "$"+string(plain), nil
}

func TestEachBasicAuthRunsOnce(t *testing.T) {
	const basicAuth = `{"handler": "authentication", "providers": {"http_basic": {"hash": {"algorithm": "counted"}, "accounts": [{"username": "u", "password": "$x"}]}}}`
	const ours = `{"handle": [{"handler": "normalize_url", "guard": {"patterns": ["/admin/*", "/admin", "/index.php/admin/*"]}}]}`
	c := testbed.New(t)
	for _, match := range []string{`{"path": ["*"]}`, `{"path": ["/admin*", "/index.php/admin/*"]}`} {
		c.LoadJSON(testbed.ServerJSON(fmt.Sprintf(`"routes": [%s, {"match": [%s], "handle": [%s]}, {"handle": [PROXY]}]`, ours, match, basicAuth)))
		before := comparisons.Load()
		c.Expect(t, wants{"/index.php/admin" + login: "/index.php/admin", "/index.php/admin": "401"})
		if count := comparisons.Load() - before; count != 1 {
			t.Errorf("for %s, the password was compared %d times", match, count)
		}
	}
}

func TestModeReportAsksTheServiceAndRunsNoOtherCheck(t *testing.T) {
	auth := startService(t, 0)
	c := testbed.New(t)
	c.Load(testbed.Site(testbed.Lines("normalize_url { mode report | guard /admin/* /shop/* } | route { rate_limit /limited/* | basic_auth /shop/* { u HASH } | "+
		"forward_auth "+auth.addr+" { uri /check } | reverse_proxy UPSTREAM }") + testbed.AccessLog))
	for i, test := range []struct{ target, questions, wouldStop string }{
		{"/admin", "/admin /admin/", "true"},
		{"/shop", "/shop /shop/", "false"},
		{"/blog;x", "/blog;x /blog", "false"},
		{"/limited", "/limited /limited/", "false"},
		{"/%61", "/%61", ""},
	} {
		limited := rateLimitCount.Load()
		c.Expect(t, wants{test.target: test.target})
		logged := gjson.Get(c.LogLines("access.log", i+1)[i], "normalize_url")
		if got := auth.questions(); got != test.questions || logged.Get("would_stop").Raw != test.wouldStop || rateLimitCount.Load() != limited {
			t.Errorf("%s: it was asked %q, and the log has %s", test.target, got, logged.Raw)
		}
	}
}

func TestAServiceThatMayWriteGetsNoTwin(t *testing.T) {
	const post = " { uri /check | method POST | copy_headers Remote-Groups } | "
	expectOfSites(t, map[string]wants{
		"normalize_url | handle /admin/* { forward_auth ACCEPTS" + post + "reverse_proxy UP } | handle { reverse_proxy UP }":                                 {"/admin\nCookie: in": "403"},
		"normalize_url | handle /admin/* { forward_auth ACCEPTS" + post + "reverse_proxy UP2 } | handle { reverse_proxy UP }":                                {"/admin": "/admin"},
		"normalize_url | route { reverse_proxy /admin/* ACCEPTS { rewrite /check | @ok status 2xx | handle_response @ok { vars a b } } | reverse_proxy UP }": {"/admin": "403"},
		// Where the request meets it too, the twin has the request's answer, and not the client's header.
		"normalize_url | vars /admin/* a b | route { forward_auth AUTH" + post + "@m { path /admin/* | not header Remote-Groups admin } | respond @m 403 | reverse_proxy UP }": {
			"/admin\nRemote-Groups: admin": "403",
		},
		"normalize_url | vars /admin/* a b | route { forward_auth AUTH" + post + "@m { path /admin/* | not header Remote-Groups staff } | respond @m 403 | reverse_proxy UP }": {
			"/admin": "/admin",
		},
	})
}

func TestATwinSeesNothingThatTheRequestHasGotSinceTheFork(t *testing.T) {
	expectOfSites(t, map[string]wants{
		"normalize_url | route { vars /admin/* a b | forward_auth /admin ALLOWS { uri /check } | @no not vars {rp.header.X-Allowed} yes | respond @no 403 | reverse_proxy UP }": {"/admin": "403"},
		"normalize_url | route { vars /admin/* a b | @p path_regexp ^/(\\w+)$ | vars @p c d | @no vars {re.1} \"\" | respond @no 403 | reverse_proxy UP }":                      {"/admin": "403"},
	})
}
