package caddymodule_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
)

// startInsistent runs a back end that redirects uppercase hex, after reading the body or before, and else answers with the body.
func startInsistent(t *testing.T, readsFirst bool) string {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		lower := strings.ToLower(r.RequestURI)
		if lower == r.RequestURI {
			body, _ := io.ReadAll(r.Body)
			_, _ = io.WriteString(w, "got "+string(body))
			return
		}
		if readsFirst {
			_, _ = io.Copy(io.Discard, r.Body)
		}
		http.Redirect(w, r, lower, http.StatusMovedPermanently)
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func TestASecondTryLosesNoBody(t *testing.T) {
	c := testbed.New(t)
	for _, readsFirst := range []bool{true, false} {
		c.Load(testbed.Site("normalize_url\nreverse_proxy " + startInsistent(t, readsFirst)))
		for body, want := range (wants{"": "got ", "data": "301 /%d0%b0"}) {
			r := testbed.NewRequest(t, "/%d0%b0")
			r.Body = io.NopCloser(strings.NewReader(body))
			r.ContentLength = -1
			w := httptest.NewRecorder()
			testbed.Running(t).ServeHTTP(w, r)
			if got := (testbed.Response{Status: w.Code, Header: w.Header(), Body: w.Body.String()}).String(); got != want {
				t.Errorf("with the body %q, got %q, want %q", body, got, want)
			}
		}
	}
}

func TestASecondTryRunsNoHandlerTwice(t *testing.T) {
	c := testbed.New(t)
	peers := c.NewPeers()
	const target = "/news/%d0%b0"
	const late = "normalize_url | reverse_proxy LOWER"
	for site, want := range (wants{
		"handle /other/* { respond other } | handle { " + late + " }": target,
		"header /other A b | handle { " + late + " }":                 target,
		"templates | handle { " + late + " }":                         "301 " + target,
		"route { header A b | " + late + " }":                         "301 " + target,
		"route { route { header A b } | " + late + " }":               "301 " + target,
		"route { bystander | " + late + " }":                          "301 " + target,
	}) {
		c.Load(peers.Caddyfile(site))
		t.Run(site, func(t *testing.T) { c.Expect(t, wants{target: want}) })
	}

	c.Load("{\nlog {\ninclude http.handlers.normalize_url\noutput file DIR/loop.log\n}\n}\n" + peers.Caddyfile("templates | handle { "+late+" }"))
	c.Send(t, target)
	if line := c.LogLines("loop.log", 1)[0]; !strings.Contains(line, "let normalize_url run before every other handler") {
		t.Errorf("logged %s", line)
	}
}

// This is for the race detector, so the upstreams are real: a proxy dials on a goroutine of its own.
func TestWidenedRequestsAndSecondTriesAtOnce(t *testing.T) {
	c := testbed.New(t)
	peers := c.NewPeers()
	c.Load(peers.Caddyfile("normalize_url | forward_auth /admin/* AUTH { uri /check | copy_headers Remote-User } | forward_auth /staff/* RULES { uri /check } | " +
		"basic_auth /stats/* { u HASH } | reverse_proxy /news/* LOWER | reverse_proxy WHO" + testbed.AccessLog))
	var clients sync.WaitGroup
	for range 8 {
		clients.Go(func() {
			for range 10 {
				c.Expect(t, wants{"/admin\nRemote-User: root": "user=", "/staff": "user=", "/stats": "401", "/news/%d0%b0": "/news/%d0%b0"})
			}
		})
	}
	clients.Wait()
}

// SigAlg keeps its spelling, so the second try is not rewritten.
func TestThereIsNoThirdTry(t *testing.T) {
	var requests atomic.Int64
	swap := strings.NewReplacer("%2F", "%2f", "%2f", "%2F")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		w.Header().Set("Location", swap.Replace(r.RequestURI))
		w.WriteHeader(http.StatusFound)
	}))
	t.Cleanup(server.Close)
	c := testbed.Start(t, testbed.Directive("mode redirect")+"reverse_proxy "+server.Listener.Addr().String())
	c.Expect(t, wants{"/sso?SAMLRequest=a&SigAlg=%2F": "302 /sso?SAMLRequest=a&SigAlg=%2F"})
	if requests.Load() != 2 {
		t.Errorf("the back end got %d requests", requests.Load())
	}
}
