package caddymodule_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
)

// The race detector is the main judge here, and a panic on a plugin's goroutine ends the process. The proxies
// are in memory, so stock Caddy's own race, between a proxy's dial and the forward_auth before it, cannot arise.
func TestTheGuardUnderConcurrentRequests(t *testing.T) {
	c := testbed.New(t)
	c.WriteGeneratedFiles()
	php := testbed.NewPHP(t)
	b := burster{t: t}
	for seed := range *testbed.SiteCount / 3 {
		g := testbed.NewGenerator(seed).With(testbed.Conditions | testbed.Answers | testbed.Variety)
		options := g.Options().String()
		if seed%4 == 0 {
			options += ", mode report"
		}
		site := strings.NewReplacer(testbed.FastCGI, php, testbed.Placeholder, testbed.Directive(options)).Replace(g.Site())
		if seed%2 == 1 {
			site = strings.ReplaceAll(site, testbed.Latecomer, testbed.Racer)
		}
		c.Load(testbed.Lines("{ | servers { protocols h1 h2c } | } | ") + site)

		b.send(c.Addr, generatedRequests(g))
		testbed.AwaitRefreshes()
		if t.Failed() {
			t.Fatalf("seed %d, options %q:\n%s", seed, options, site)
		}
	}
	t.Logf("%d answers were compared, %d of them stale, and %d requests were cancelled", b.compared.Load(), b.stale.Load(), b.cancelled.Load())
	if b.stale.Load() < 200 || b.cancelled.Load() < 1000 {
		t.Error("those are too few to prove anything")
	}
}

// A burster sends requests all at once, and counts what became of them.
type burster struct {
	t                          *testing.T
	compared, stale, cancelled atomic.Int64
}

// send sends each request over both protocols, which must agree, and once more to cancel it.
func (b *burster) send(addr string, requests []string) {
	http1 := &http.Transport{DisableCompression: true}
	http2 := &http.Transport{DisableCompression: true, Protocols: new(http.Protocols)}
	http2.Protocols.SetUnencryptedHTTP2(true)
	defer http1.CloseIdleConnections()
	defer http2.CloseIdleConnections()

	const clients = 8
	var group sync.WaitGroup
	for client := range clients {
		group.Go(func() {
			for i := client; i < len(requests); i += clients {
				b.compare(http1, http2, addr, requests[i])
				b.cancel([]*http.Transport{http1, http2, http2}[i%3], addr, requests[i])
			}
		})
	}
	group.Wait()
}

func (b *burster) compare(http1, http2 *http.Transport, addr, request string) {
	first, err1 := testbed.Read(http1.RoundTrip(b.clientRequest(b.t.Context(), addr, request)))
	second, err2 := testbed.Read(http2.RoundTrip(b.clientRequest(b.t.Context(), addr, request)))
	if err := errors.Join(err1, err2); err != nil || first.String() != second.String() {
		b.t.Errorf("%q got %q over HTTP/1.1, and %q over HTTP/2: %v", request, first, second, err)
	}
	b.compared.Add(1)
	if first.Body == "stale" {
		b.stale.Add(1)
	}
}

// cancel gives up on a request as soon as it has been sent.
func (b *burster) cancel(transport *http.Transport, addr, request string) {
	ctx, cancel := context.WithCancel(b.t.Context())
	defer cancel()
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteRequest: func(httptrace.WroteRequestInfo) { cancel() }})
	if _, err := testbed.Read(transport.RoundTrip(b.clientRequest(ctx, addr, request))); errors.Is(err, context.Canceled) {
		b.cancelled.Add(1)
	}
}

// clientRequest keeps the target as it is spelled.
func (b *burster) clientRequest(ctx context.Context, addr, request string) *http.Request {
	r := testbed.NewRequest(b.t, request).WithContext(ctx)
	r.URL.Scheme, r.URL.Host = "http", addr
	r.URL.Opaque, _, _ = strings.Cut(r.RequestURI, "?")
	if strings.HasPrefix(r.URL.Opaque, "//") { // which the client would take for a host
		r.URL.Opaque = "//" + r.Host + r.URL.Opaque
	}
	r.RequestURI = ""
	return r
}
