package caddymodule_test

import (
	"crypto/tls"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/quic-go/quic-go"
	"github.com/quic-go/quic-go/http3"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
)

var soakTargets = []string{"/plain", "/%7ea//b?z&a", "/a;x/y", "/a", "/a/..%2fb", "/a/y"}

var (
	guardedAnswers = []string{"/plain", "/~a//b?z&a", ambiguous, "403", "400 hidden_dot_segment", "403"}
	stockAnswers   = []string{"/plain", "/%7ea//b?z&a", "/a;x/y", "/a", "/a/..%2fb", "403"}
)

// In a config, TLS stands for the lines that every site needs. A site has answers by its host.
type soakConfig struct {
	name, config string
	answers      map[string][]string
}

var soakConfigs = []soakConfig{
	{
		"top-level-routes", "https://:PORT { TLS | normalize_url | respond /a/* 403 | PROXY }",
		map[string][]string{"a.test": guardedAnswers},
	}, {
		"options", "https://a.test:PORT { TLS | normalize_url { mode redirect | path_params strip | query { sort } } | handle_path /a/* { respond 403 } | PROXY }",
		map[string][]string{"a.test": {"/plain", "308 /~a//b?a&z", "308 /a/y", "403", "400 hidden_dot_segment", "403"}},
	}, {
		"shared-named-route", "&(deny) { respond /a/* 403 } | https://a.test:PORT { TLS | invoke deny | PROXY } | https://b.test:PORT { TLS | normalize_url | invoke deny | PROXY }",
		map[string][]string{"a.test": stockAnswers, "b.test": guardedAnswers},
	}, {
		"only-in-a-named-route", "&(n) { normalize_url } | &(deny) { respond /a/* 403 } | https://a.test:PORT { TLS | invoke n | invoke deny | PROXY }",
		map[string][]string{"a.test": guardedAnswers},
	}, {
		// With no host, the first route has no matcher, and is compiled before the directive is provisioned.
		"only-in-a-named-route-for-any-host", "&(n) { normalize_url } | https://:PORT { TLS | route { invoke n | respond /a/* 403 } | PROXY }",
		map[string][]string{"a.test": guardedAnswers},
	}, {
		"only-in-an-error-route", "https://:PORT { TLS | error 502 | handle_errors { normalize_url | respond /a/* 403 | PROXY } }",
		// Of two errors, Caddy writes the status of the first.
		map[string][]string{"a.test": {"/plain", "/~a//b?z&a", "502 ambiguous_route", "403", "502 hidden_dot_segment", "403"}},
	},
}

// A soak reloads Caddy under the load of HTTP/1.1, HTTP/2 and HTTP/3 clients, so that
// each config gets its first requests from all of them at once.
type soak struct {
	t     *testing.T
	c     *testbed.Caddy
	trust *tls.Config
}

func TestSoakAcrossReloads(t *testing.T) {
	c := testbed.New(t)
	c.Addr = testbed.FreeAddr(t)
	s := soak{t, c, newCertificate(t, c)}
	s.run(len(soakConfigs)) // fills what is made once
	goroutines, heap := runtime.NumGoroutine(), liveHeap()

	s.run(100)
	testbed.Await(t, "goroutines and memory to return", func() bool {
		return runtime.NumGoroutine() <= goroutines && liveHeap() < heap+2<<20
	})
	t.Logf("goroutines: %d, then %d; heap: %d, then %d", goroutines, runtime.NumGoroutine(), heap, liveHeap())
}

func liveHeap() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

// Each config names itself in a header, so that its answers can be held to it.
func (s soak) reload(i int) {
	config := soakConfigs[i%len(soakConfigs)]
	s.c.Reload("{\nauto_https off\nstorage_clean_interval off\norder header first\ngrace_period 1ms\n}\n" + strings.NewReplacer(
		"TLS", "tls DIR/cert.pem DIR/key.pem\nheader Config "+config.name, "PROXY", testbed.Echo("up"),
	).Replace(testbed.Lines(config.config)))
}

func (s soak) transport(version int) (transport http.RoundTripper, closeAll func()) {
	if version == 3 {
		h3 := &http3.Transport{TLSClientConfig: s.trust.Clone(), QUICConfig: &quic.Config{HandshakeIdleTimeout: time.Second, MaxIdleTimeout: time.Second}}
		return h3, func() { _ = h3.Close() }
	}
	tcp := &http.Transport{TLSClientConfig: s.trust.Clone(), Protocols: new(http.Protocols)}
	tcp.Protocols.SetHTTP1(version == 1)
	tcp.Protocols.SetHTTP2(version == 2)
	return tcp, tcp.CloseIdleConnections
}

// run starts the clients before each reload, so that they are knocking when the new config takes over.
func (s soak) run(reloads int) {
	const versions, clientsEach = 3, 2
	s.reload(len(soakConfigs) - 1)
	for i := range reloads {
		var clients sync.WaitGroup
		for client := range versions * clientsEach {
			clients.Go(func() { s.knock(1+client%versions, i%len(soakConfigs), client) })
		}
		s.reload(i)
		clients.Wait()
	}
}

// knock returns once the awaited config has answered every target on every host.
func (s soak) knock(version, awaited, firstTarget int) {
	transport, closeAll := s.transport(version)
	defer func() { closeAll() }()
	deadline := time.Now().Add(time.Minute)
	for host := range soakConfigs[awaited].answers {
		for i := firstTarget; i < firstTarget+len(soakTargets) && !s.t.Failed(); {
			target := i % len(soakTargets)
			got, err := testbed.GetFrom(s.t, transport, "https://"+s.c.Addr, host, soakTargets[target])
			answering := slices.IndexFunc(soakConfigs, func(c soakConfig) bool { return c.name == got.Header.Get("Config") })
			// Any Caddy resets some connections as it swaps listeners, and the old config may lack the host.
			if err == nil && answering >= 0 {
				if want := soakConfigs[answering].answers[host]; want != nil && got.String() != want[target] {
					s.t.Errorf("%s, HTTP/%d: %s%s got %q, want %q", soakConfigs[answering].name, version, host, soakTargets[target], got, want[target])
				}
			}
			switch {
			case err == nil && answering == awaited:
				i++
			case time.Now().After(deadline):
				s.t.Errorf("%s, HTTP/%d: no answer: %v", soakConfigs[awaited].name, version, err)
			default: // a connection stays with the config that accepted it
				closeAll()
				transport, closeAll = s.transport(version)
			}
		}
	}
}
