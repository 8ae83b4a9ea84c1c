package caddymodule_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/quic-go/quic-go/http3"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
)

func TestATwinLeavesTheBodyToTheBackEndInEachVersionOfHTTP(t *testing.T) {
	backEnd := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		size, _ := io.Copy(io.Discard, r.Body) // an error shows as a short body
		_, _ = fmt.Fprintf(w, "%s, %d bytes, user=%s", r.RequestURI, size, r.Header.Get("Remote-User"))
	}))
	defer backEnd.Close()
	c := testbed.New(t)
	trust := newCertificate(t, c)
	peers := c.NewPeers()
	c.Load(testbed.Lines("{\nauto_https off | storage_clean_interval off }\nhttps://127.0.0.1:PORT { tls DIR/cert.pem DIR/key.pem | normalize_url | " +
		"forward_auth " + peers["RULES"] + " { uri /check } | " +
		"forward_auth /staff/* " + peers["AUTH"] + " { uri /check | copy_headers Remote-User } | " +
		"basic_auth /panel/* { u HASH } | respond /metrics closed 403 | reverse_proxy " + backEnd.Listener.Addr().String() + " }"))

	h1 := &http.Transport{TLSClientConfig: trust.Clone()}
	defer h1.CloseIdleConnections()
	h2 := &http.Transport{TLSClientConfig: trust.Clone(), Protocols: new(http.Protocols)}
	h2.Protocols.SetHTTP2(true)
	defer h2.CloseIdleConnections()
	h3 := &http3.Transport{TLSClientConfig: trust}
	defer func() { testbed.Must(t, h3.Close()) }()

	const size = 50_000
	for version, transport := range map[string]http.RoundTripper{"HTTP/1.1": h1, "HTTP/2": h2, "HTTP/3": h3} {
		for target, want := range (wants{
			"/index.php/staff/x": "/index.php/staff/x, 50000 bytes, user=",
			"/shop;id=1":         "/shop;id=1, 50000 bytes, user=root",
			"/admin;x/y":         "401",
			"/panel":             "401",
			"/metrics.json":      "403",
		}) {
			// A length of -1 is not stated.
			for _, length := range []int64{size, -1} {
				request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "https://"+c.Addr+target, strings.NewReader(strings.Repeat("x", size)))
				testbed.Must(t, err)
				request.ContentLength = length
				request.Header.Set("Remote-User", "root")
				got, err := testbed.Read(transport.RoundTrip(request))
				if err != nil || got.String() != want {
					t.Errorf("%s: %s of length %d got %q, %v, want %q", version, target, length, got, err, want)
				}
			}
		}
	}
}
