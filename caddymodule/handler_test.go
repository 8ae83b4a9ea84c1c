package caddymodule_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/fcgi"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/quic-go/quic-go/http3"

	_ "github.com/caddynormalizeurl/caddy-normalize-url/caddymodule"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
)

const (
	proxy = "\nreverse_proxy UPSTREAM\n"

	messy     = "/%7eme/x/../a%2fb|?%61=%c3%a9"
	canonical = "/~me/a%2Fb%7C?a=%C3%A9"
)

// wants maps requests to the String of their responses.
type wants = map[string]string

func TestCases(t *testing.T) {
	c := testbed.New(t)
	for _, copies := range []int{1, 2} {
		for _, row := range testbed.Cases(t) {
			c.Load(testbed.Site(strings.Repeat(testbed.Directive(row.Options), copies) + proxy))
			before := c.Upstream.Requests.Load()
			c.Expect(t, wants{row.Target: row.Want})
			if strings.HasPrefix(row.Want, "400") && c.Upstream.Requests.Load() != before {
				t.Errorf("%q was refused, yet reached the upstream", row.Target)
			}
		}
	}
}

// newCertificate writes DIR/cert.pem and DIR/key.pem for 127.0.0.1, and returns what a client needs to trust them.
func newCertificate(t *testing.T, c *testbed.Caddy) *tls.Config {
	t.Helper()
	issuer := httptest.NewTLSServer(nil)
	issuer.Close()
	key, err := x509.MarshalPKCS8PrivateKey(issuer.TLS.Certificates[0].PrivateKey)
	testbed.Must(t, err)
	c.WriteFile("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issuer.Certificate().Raw})))
	c.WriteFile("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	roots := x509.NewCertPool()
	roots.AddCert(issuer.Certificate())
	return &tls.Config{RootCAs: roots}
}

func TestHTTP2AndHTTP3(t *testing.T) {
	c := testbed.New(t)
	trust := newCertificate(t, c)
	c.Load(`{
		auto_https off
		storage_clean_interval off
	}
	https://127.0.0.1:PORT {
		tls DIR/cert.pem DIR/key.pem
		normalize_url
		reverse_proxy /lower/* ` + c.NewPeers()["LOWER"] + `
		reverse_proxy UPSTREAM
	}`)

	h2 := &http.Transport{TLSClientConfig: trust.Clone(), Protocols: new(http.Protocols)}
	h2.Protocols.SetHTTP2(true)
	defer h2.CloseIdleConnections()
	h3 := &http3.Transport{TLSClientConfig: trust}
	defer func() { testbed.Must(t, h3.Close()) }()

	rows := append(testbed.Cases(t), testbed.Case{Target: "/a b?c d", Want: "/a%20b?c%20d"}, testbed.Case{Target: "/lower/%d0%b0", Want: "/lower/%d0%b0"})
	for version, transport := range map[string]http.RoundTripper{"HTTP/2": h2, "HTTP/3": h3} {
		for _, row := range rows {
			if row.Options != "" {
				continue
			}
			if got, err := testbed.Get(t, transport, "https://"+c.Addr, row.Target); got.String() != row.Want || err != nil {
				t.Errorf("%s: %q got %q, %v, want %q", version, row.Target, got, err, row.Want)
			}
		}
	}
}

func TestOtherFormsOfTarget(t *testing.T) {
	testbed.Start(t, "normalize_url\nrespond {method}:{http.request.orig_uri.path}{http.request.orig_uri.prefixed_query}").Expect(t, wants{
		"http://site.example/a/../%62?%63": "GET:/b?c",
		"http://site.example":              "GET:/",
		"http:?a":                          "GET:/?a",
		"GET *":                            "GET:*",
		"CONNECT site.example:443":         "CONNECT:",
		"CONNECT /a/../rpc":                "CONNECT:/rpc",
		"http:admin/x":                     "400 opaque_target",
		"http:443":                         "400 opaque_target",
		"/a%zz":                            "400", // from Go, before any handler
		"/?" + strings.Repeat("&", 10_000): "400 too_many_params",
	})
}

func TestEveryoneSeesTheCanonicalTarget(t *testing.T) {
	for name, test := range map[string]struct{ site, want string }{
		"placeholders": {"respond `{uri} {orig_uri} {query} {http.request.orig_uri.query}`", canonical + " " + canonical + " a=%C3%A9 a=%C3%A9"},
		"matchers":     {"@m {\npath /~me/a%2Fb*\nquery a=é\n}\nrespond @m yes", "yes"},
		"rewrite":      {"uri strip_prefix /~me" + proxy, "/a%2Fb%7C?a=%C3%A9"},
		"error routes": {"error 502\nhandle_errors {" + proxy + "}", canonical},
		"forward_auth": {"forward_auth UPSTREAM {\nuri /auth\ncopy_headers X-Forwarded-Uri>Seen\n}\nrespond {header.Seen}", canonical},
		"templates":    {"templates\nheader Content-Type text/plain\nrespond `{{.OriginalReq.URL}} {{.Req.RequestURI}}`", canonical + " " + canonical},
	} {
		t.Run(name, func(t *testing.T) {
			// Written last, the directive still runs first.
			testbed.Start(t, test.site+"\nnormalize_url").Expect(t, wants{messy: test.want})
		})
	}
}

// startFastCGI answers with REQUEST_URI.
func startFastCGI(t *testing.T) (addr string) {
	t.Helper()
	listener := testbed.Listen(t)
	go func() {
		_ = fcgi.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.WriteString(w, r.URL.RequestURI())
		}))
	}()
	return listener.Addr().String()
}

func TestFastCGI(t *testing.T) {
	c, php := testbed.New(t), "\nroot DIR\nphp_fastcgi "+startFastCGI(t)
	c.WriteFile("index.php", "")
	for _, site := range []string{
		"normalize_url",
		// The internal rewrite must not end up in REQUEST_URI.
		"route {\nrewrite * /index.php?%7e\nnormalize_url\n}",
		"route {\nrewrite * /index.php?x\nnormalize_url\n}",
		// The handler then gets a copy of the request.
		"route {\nrequest_header A b\ntimeouts {\nread_timeout 1m\n}\nnormalize_url\n}",
	} {
		c.Load(testbed.Site(site + php))
		c.Expect(t, wants{messy: canonical})
	}
}

func TestFileServer(t *testing.T) {
	c := testbed.Start(t, "normalize_url\nroot DIR\nfile_server")
	c.WriteFile("~me/café 50%.txt", "found")
	c.WriteFile("~me/index.html", "")
	c.Expect(t, wants{"/%7eme/x/../caf%c3%a9%2050%25.txt": "found", "//x/../%7eme?%61": "308 /~me/?a"})
}

func TestARefusalNamesItsRuleAndHidesItsTarget(t *testing.T) {
	const refused = "/secret/..%2fx?secret"
	c := testbed.Start(t, "normalize_url\nhandle_errors {\nrespond `{err.status_code} {err.message} {uri} {orig_uri}`\n}"+proxy)
	got := c.Send(t, refused)
	if want := "400 URL refused (hidden_dot_segment): the path hides a dot segment behind an escape, a backslash or a semicolon / /"; got.Status != 400 || got.Body != want {
		t.Errorf("got %d %q, want %q", got.Status, got.Body, want)
	}
	if got, want := got.Header.Get("Proxy-Status"), `caddy; error=http_request_error; details="hidden_dot_segment"`; got != want {
		t.Errorf("got Proxy-Status %q, want %q", got, want)
	}

	for _, inErrorRoute := range []string{"", "normalize_url", testbed.Directive("mode redirect")} {
		c.Load(testbed.Site(testbed.Directive("encoded_slash reject") + "handle_errors {\n" + inErrorRoute + proxy + "}"))
		c.Expect(t, wants{refused: "400 encoded_slash", "DELETE /secret%2fx": "400 encoded_slash", "http:secret": "400 opaque_target"})
	}
	if n := c.Upstream.Requests.Load(); n != 0 {
		t.Errorf("%d refused requests reached the upstream", n)
	}
}

func TestCaddyfileExample(t *testing.T) {
	c := testbed.New(t)
	_, upstreamPort, _ := strings.Cut(testbed.FreeAddr(t), ":")
	c.Load(strings.NewReplacer("8080", "PORT", "8081", upstreamPort).Replace(testbed.ReadFile(t, "../Caddyfile.example")))
	c.Expect(t, wants{"/%7eme/x/../caf%c3%a9": "/~me/caf%C3%A9", "/private/a": "403", "/private": "403", "/index.php/private/a": "403", "/private%5Ca": "400 ambiguous_route"})
	if got := c.Send(t, "/private;x/a"); !strings.HasPrefix(got.Body, "URL refused (ambiguous_route): ") {
		t.Errorf("got %d %q", got.Status, got.Body)
	}
}
