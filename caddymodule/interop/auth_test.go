//go:build interop

package interop

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
)

// startOAuth2Proxy returns the address of a service that wants testbed.Login for
// all paths but those that its own rule exempts.
func startOAuth2Proxy(t *testing.T, exempt string) string {
	t.Helper()
	s := newSandbox(t)
	testbed.WriteFile(t, s.dir, "htpasswd", "u:"+testbed.Hash()+"\n")
	s.serve("oauth2-proxy --config {dir}/oauth2-proxy.toml --skip-auth-route " + exempt)
	return s.Addr
}

func forwardAuth(service string) string {
	return "forward_auth " + service + " {\nuri /oauth2/auth\ncopy_headers X-Auth-Request-User\n}\n"
}

// A tap stands before an auth service, and notes the URLs that it is asked about.
type tap struct {
	addr  string
	mu    sync.Mutex
	asked []string
}

func newTap(t *testing.T, service string) *tap {
	t.Helper()
	p := new(tap)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: service})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.mu.Lock()
		p.asked = append(p.asked, r.Header.Get("X-Forwarded-Uri"))
		p.mu.Unlock()
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	p.addr = server.Listener.Addr().String()
	return p
}

// take returns the questions since it was last called.
func (p *tap) take() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	asked := p.asked
	p.asked = nil
	return asked
}

func TestWhatOAuth2ProxyIsAsked(t *testing.T) {
	const login = "\n" + testbed.Login
	service := newTap(t, startOAuth2Proxy(t, "!=^/admin/"))
	c := testbed.New(t)
	for _, test := range []struct {
		name, options, request, want string
		asked                        []string
	}{
		{"a public page", "", "/shop/a.css?q=1", "/shop/a.css?q=1", []string{"/shop/a.css?q=1"}},
		{"a stranger", "", "/admin/y", "401", []string{"/admin/y"}},
		{"a user", "", "/admin/y" + login, "/admin/y", []string{"/admin/y"}},
		{"another spelling", "", "/x/../%61dmin/y" + login, "/admin/y", []string{"/admin/y"}},
		{"an alias that nothing names", "", "/index.php/admin/y", "/index.php/admin/y", []string{"/index.php/admin/y"}},

		{"a reading", "", "/%2561dmin/y", "401", []string{"/%2561dmin/y", "/admin/y"}},
		{"a harmless reading", "", "/projects/a%2Fb", "/projects/a%2Fb", []string{"/projects/a%2Fb", "/projects/a/b"}},
		{"a user's reading", "", "/admin;x/y" + login, "/admin;x/y", []string{"/admin;x/y", "/admin/y"}},
		{"a reading that the back end lacks", "literal double_encoding", "/%2561dmin/y", "/%2561dmin/y", []string{"/%2561dmin/y"}},
		// oauth2-proxy exempts no path with a semicolon, and its first no is the answer.
		{"a reading that it knows", "", "/admin;x/y", "401", []string{"/admin;x/y"}},

		{"a public page beside a pattern", "guard /admin/*", "/Shop/Y.css", "/Shop/Y.css", []string{"/Shop/Y.css"}},
		{"a user under a pattern", "guard /admin/*", "/admin/y" + login, "/admin/y", []string{"/admin/y"}},
		{"no slash", "guard /admin/*", "/admin", "401", []string{"/admin", "/admin/"}},
		{"capitals", "guard /admin/*", "/ADMIN/y", "401", []string{"/ADMIN/y", "/admin/y"}},
		{"a front controller", "guard /admin/*", "/index.php/admin/y", "401", []string{"/index.php/admin/y", "/admin/y"}},
		{"a user's alias", "guard /admin/*", "/admin" + login, "/admin", []string{"/admin", "/admin/"}},
	} {
		c.Load(testbed.Site(testbed.Directive(test.options) + forwardAuth(service.addr) + "reverse_proxy UPSTREAM"))
		got := c.Send(t, test.request).String()
		asked := service.take()
		if got != test.want || !slices.Equal(asked, test.asked) {
			t.Errorf("%s: got %q after the questions %q, want %q after %q", test.name, got, asked, test.want, test.asked)
		}
	}
}

// An exemption is safe only if each reading of the path is exempt.
func TestOAuth2ProxyExemptsNoReadingOfAnotherPath(t *testing.T) {
	routes := forwardAuth(startOAuth2Proxy(t, "^/files/[^/]+$")) + "reverse_proxy UPSTREAM"
	const twiceEscaped = "/files/a%252Fb"
	c := testbed.Start(t, routes)
	c.Expect(t, map[string]string{"/files/a": "/files/a", "/files/a/b": "401", twiceEscaped: twiceEscaped})
	c.Load(testbed.Site("normalize_url\n" + routes))
	c.Expect(t, map[string]string{"/files/a": "/files/a", "/files/a/b": "401", twiceEscaped: "401"})
}
