// Package coraza tests the handler in one Caddy with a real firewall. It is a
// module of its own, so that those who build the handler don't inherit Coraza.
package coraza

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	_ "github.com/corazawaf/coraza-caddy/v2"

	_ "github.com/caddynormalizeurl/caddy-normalize-url/caddymodule"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
)

type wants = map[string]string

// An order is the global options that give Coraza its place.
type order string

const (
	firewallFirst  order = "order coraza_waf first" // as Coraza's README has it
	firewallAfter  order = "order coraza_waf after normalize_url"
	directiveFirst order = firewallFirst + "\n" + advice

	advice = "order normalize_url first" // as the warning at load has it
)

func (o order) site(directives string) string {
	return "{\n" + string(o) + "\n}\n" + testbed.Site(directives)
}

func inEachOrder(t *testing.T, test func(*testing.T, *testbed.Caddy, order)) {
	for _, o := range []order{firewallFirst, firewallAfter, directiveFirst} {
		t.Run(string(o), func(t *testing.T) { test(t, testbed.New(t), o) })
	}
}

// Conditions of Coraza's rules.
const (
	adminPath = `REQUEST_FILENAME "@beginsWith /admin/"`
	rootUser  = `ARGS:user "@streq root"`
)

// firewall returns a Coraza for the requests that match, which answers 403 on a condition.
func firewall(matcher, condition string) string {
	return "coraza_waf " + matcher + " {\ndirectives `\nSecRuleEngine On\nSecRequestBodyAccess On\n" +
		"SecRule " + condition + ` "id:1,phase:2,deny,status:403"` + "\n`\n}\n"
}

const proxy = "reverse_proxy UPSTREAM\n"

func TestFirewallAloneMissesOtherSpellings(t *testing.T) {
	c := testbed.New(t)
	c.Load(firewallFirst.site(firewall("*", adminPath) + proxy))
	c.Expect(t, wants{"/admin/a": "403", "//admin/a": "//admin/a", "/x/../admin/a": "/x/../admin/a"})
}

func TestFirewallBehindTheDirectiveJudgesTheCanonicalPath(t *testing.T) {
	c := testbed.New(t)
	for _, o := range []order{firewallAfter, directiveFirst} {
		c.Load(o.site("normalize_url\n" + firewall("*", adminPath) + proxy))
		c.Expect(t, wants{
			"/admin/a": "403", "/%61dmin/a": "403", "//admin/a": "403", "/x/../admin/a": "403", "POST /./admin/a": "403",
			"//shop/x/../%7eann": "/shop/~ann",
		})
	}
}

// What Coraza has let through must not become a path that it would have denied.
func TestDirectiveBehindTheFirewallMakesNoOtherPath(t *testing.T) {
	c := testbed.New(t)
	for options, want := range map[string]wants{
		"": {
			"/admin/a":           "403",
			"/%61dmin/a":         "403",
			"//admin/a":          "//admin/a",
			"/x/../admin/a":      "308 /admin/a",
			"/x/%2e%2e/admin/a":  "308 /admin/a",
			"POST /./admin/a":    "308 /admin/a",
			"/shop/%7eann?%61=1": "/shop/~ann?a=1",
		},
		"letter_case lower":            {"/ADMIN/a": "308 /admin/a"},
		"path_params strip":            {"/admin;x/a": "308 /admin/a"},
		"backslash slash":              {"/admin%5Ca": "308 /admin/a"},
		"trailing_slash add":           {"/admin": "308 /admin/"},
		"query.sort, query.drop utm_*": {"/shop?b=1&utm_x=1&a=1": "/shop?a=1&b=1"},
		"mode report":                  {"/x/../admin/a": "/x/../admin/a"},
	} {
		c.Load(firewallFirst.site(testbed.Directive(options) + firewall("*", adminPath) + proxy))
		c.Expect(t, want)
	}
}

func TestLoadWarnsOnceOfTheOrder(t *testing.T) {
	inEachOrder(t, func(t *testing.T, c *testbed.Caddy, o order) {
		logged := o + "\nlog {\noutput file DIR/caddy.log\n}"
		c.Load(logged.site("normalize_url\n" + firewall("*", adminPath) + proxy))
		c.Expect(t, wants{"/a": "/a"})
		log := strings.Join(c.LogLines("caddy.log", 1), "\n")
		want := map[order]int{firewallFirst: 1}[o]
		if got := strings.Count(log, advice); got != want {
			t.Errorf("the log names the right order %d times, want %d:\n%s", got, want, log)
		}
	})
}

func TestLoginBesideTheFirewallCoversAliases(t *testing.T) {
	inEachOrder(t, func(t *testing.T, c *testbed.Caddy, o order) {
		login := testbed.Lines("basic_auth { u HASH }")
		c.Load(o.site("normalize_url\nroute /admin/* {\n" + firewall("*", rootUser) + login + "\n}\n" + proxy))
		c.Expect(t, wants{
			"/admin/a":                           "401",
			"/admin":                             "401",
			"/index.php/admin/a":                 "401",
			"/admin;x/a":                         "400 ambiguous_route",
			"/admin\n" + testbed.Login:           "/admin",
			"/admin?user=root\n" + testbed.Login: "403",
			"/shop?user=root":                    "/shop?user=root",
		})
	})
}

func TestFirewallForOnePathCoversItsAliases(t *testing.T) {
	inEachOrder(t, func(t *testing.T, c *testbed.Caddy, o order) {
		c.Load(o.site("normalize_url\n@login path /login\n" + firewall("@login", rootUser) + proxy))
		c.Expect(t, wants{
			"/login?user=root":           "403",
			"/login/?user=root":          "403",
			"/login.json?user=root":      "403",
			"/index.php/login?user=root": "403",
			"/login;x?user=root":         "400 ambiguous_route",
			"/login/?user=ann":           "/login/?user=ann",
			"/shop?user=root":            "/shop?user=root",
		})
	})
}

// Coraza reads the body of a request that it judges, which the back end still needs.
func TestBodyOfAnAliasArrivesWhole(t *testing.T) {
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) }))
	defer echo.Close()
	inEachOrder(t, func(t *testing.T, c *testbed.Caddy, o order) {
		c.Load(o.site("normalize_url\n" + firewall("/login", rootUser) + "reverse_proxy " + echo.URL))
		for _, path := range []string{"/login", "/login/"} {
			if got := postForm(t, c, path, "user=ann"); got != "user=ann" {
				t.Errorf("%s: got %q", path, got)
			}
		}
		if got := postForm(t, c, "/login", "user=root"); got != "403" {
			t.Errorf("Coraza does not judge the body: got %q", got)
		}
	})
}

func postForm(t *testing.T, c *testbed.Caddy, path, form string) string {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+c.Addr+path, strings.NewReader(form))
	testbed.Must(t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := testbed.Read(http.DefaultClient.Do(request))
	testbed.Must(t, err)
	return response.String()
}

// Coraza calls PrepareRequest, and wraps the ResponseWriter.
func TestRulesBehindTheFirewallHold(t *testing.T) {
	inEachOrder(t, func(t *testing.T, c *testbed.Caddy, o order) {
		rules := "respond /private/* 403\n@key expression {path}.startsWith('/keys/')\nrespond @key 403\n"
		c.Load(o.site("normalize_url\n" + firewall("*", rootUser) + rules + proxy))
		c.Expect(t, wants{
			"/private/a":    "403",
			"/private":      "403",
			"/private;x/a":  "400 ambiguous_route",
			"/keys/a":       "403",
			"/keys;x/a":     "400 ambiguous_route",
			"/shop;x/a%2Fb": "/shop;x/a%2Fb",
		})
	})
}
