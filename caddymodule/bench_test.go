package caddymodule_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
)

func runningServer(t testing.TB) *caddyhttp.Server {
	t.Helper()
	app, err := caddy.ActiveContext().App("http")
	testbed.Must(t, err)
	return app.(*caddyhttp.App).Servers["srv0"]
}

var doNothing = caddyhttp.HandlerFunc(func(http.ResponseWriter, *http.Request) error { return nil })

// handlerCall calls the first handler of the running Caddy, and nothing else.
// The target must be one that it leaves unchanged.
func handlerCall(t testing.TB, target string) func() {
	t.Helper()
	server, w := runningServer(t), httptest.NewRecorder()
	r := caddyhttp.PrepareRequest(httptest.NewRequestWithContext(t.Context(), http.MethodGet, target, nil), caddy.NewReplacer(), w, server)
	return func() {
		if err := server.Routes[0].Handlers[0].ServeHTTP(w, r, doNothing); err != nil || r.RequestURI != target {
			t.Fatalf("%.50q became %.50q, %v", target, r.RequestURI, err)
		}
	}
}

func hundredRoutes(matcher string) string {
	var routes strings.Builder
	for i := range 100 {
		fmt.Fprintf(&routes, "@m%d "+matcher+"\nrespond @m%[1]d 403\n", i)
	}
	return routes.String()
}

// With one reading, the guard adds nothing, however many routes there are.
func BenchmarkGuardOneReading(b *testing.B) {
	for _, guard := range []string{"guard off", ""} {
		b.Run(map[bool]string{true: "on", false: "off"}[guard == ""], func(b *testing.B) {
			testbed.Start(b, testbed.Directive(guard)+hundredRoutes("path /route%[1]d/*"))
			serve := handlerCall(b, "/presentations/2013/images/caf%C3%A9.png?size=2")
			b.ReportAllocs()
			for b.Loop() {
				serve()
			}
		})
	}
}

// The targets pass all 100 routes, with as many long readings as are allowed.
// The result is the guard's time over that of Caddy's own routing.
func BenchmarkGuardWorstCase(b *testing.B) {
	const start = "/a;b%2Fc%3Bd%2Fe/f%3Bg%2Fh;i%2Fj/;/%3B/%2F"
	filled := func(start, filler string, size int) string {
		return start + strings.Repeat(filler, (size-len(start))/len(filler))
	}
	for _, routes := range []struct{ name, matcher string }{
		{"prefix", "path /route%[1]d/*"}, {"glob", "path /*/route%[1]d/*"}, {"substring", "path */route%[1]d/*"},
		{"anchored-regexp", "path_regexp ^/route%[1]d/"}, {"unanchored-regexp", `path_regexp \w\.route%[1]d$`},
	} {
		for _, target := range []struct{ name, text string }{
			{"15KB-long-segment", filled(start, "x", 15_000)},
			{"15KB-clean-for-Caddy", filled("/a;b%2Fc%3Bd%2Fe/f%3Bg%2Fh;i%2Fj/;/%3B/", "x", 15_000)},
			{"15KB-short-segments", filled(start, "/x", 15_000)},
			{"15KB-all-shapes", filled(start, "/a;b%2Fc%3Bd", 15_000)},
			{"2KB-four-shapes", filled(start+"%5Ck;l%5Cm//n%3Bo%5Cp/", "x", 2048)},
		} {
			b.Run(routes.name+"/"+target.name, func(b *testing.B) {
				testbed.Start(b, "normalize_url\n"+hundredRoutes(routes.matcher))
				guard, server, w := handlerCall(b, target.text), runningServer(b), httptest.NewRecorder()
				routing := server.Routes[1:].Compile(doNothing)
				r := caddyhttp.PrepareRequest(httptest.NewRequestWithContext(b.Context(), http.MethodGet, target.text, nil), caddy.NewReplacer(), w, server)
				b.ReportMetric(medianRatio(b, guard, func() { testbed.Must(b, routing.ServeHTTP(w, r)) }), "x-routing")
			})
		}
	}
}

// medianRatio runs the two in turns, so that both meet the same noise.
func medianRatio(b *testing.B, work, baseline func()) float64 {
	b.Helper()
	var ratios []float64
	for b.Loop() {
		start := time.Now()
		work()
		middle := time.Now()
		baseline()
		ratios = append(ratios, float64(middle.Sub(start))/float64(time.Since(middle)))
	}
	slices.Sort(ratios)
	return ratios[len(ratios)/2]
}

type awkwardShape struct {
	name, options string
	start, unit   string
}

func (s awkwardShape) target(units int) string {
	var target strings.Builder
	target.WriteString(s.start)
	for i := range units - 1 {
		// The numbers are in no order, and only some units take one.
		target.WriteString(strings.Replace(s.unit, "N", fmt.Sprintf("%04d", i*7919%10_000), 1))
	}
	return target.String()
}

var awkwardShapes = []awkwardShape{
	{"dots", "", "/", "a/b/./c/../../%2e%2e/"},
	{"escapes", "", "/", "%e9%97%ad%7e|%2541"},
	{"marks", "unicode nfc", "/e", "%CC%81%CC%A3%CC%81"},
	{"accents", "unicode nfc", "/", "e%CC%81%CC%A3o%CC%81"},
	{"legacy-text", "charset gbk", "/", "%D6%D0%CE%C4%D6%D0"},
	{"pairs", "query.sort, query.duplicates last, query.drop *x*y", "/?a", "&parameterN=%2f"},
	{"readings", "", "/", "a;b%2Fc%3Bd%2F%2Fe/"},
}

func loadForShape(c *testbed.Caddy, shape awkwardShape) {
	c.Load("{\nservers {\nmax_header_size 1MB\n}\n}\n" + testbed.Site(testbed.Directive(shape.options)+denyAdmin+"respond 204"))
}

// The result is the time of a whole request of 10,000 units over that of 1,000.
func BenchmarkTenTimesTheSize(b *testing.B) {
	for _, shape := range awkwardShapes {
		b.Run(shape.name, func(b *testing.B) {
			loadForShape(testbed.New(b), shape)
			server := runningServer(b)
			serve := func(target string) func() {
				return func() {
					w := httptest.NewRecorder()
					if server.ServeHTTP(w, httptest.NewRequestWithContext(b.Context(), http.MethodGet, target, nil)); w.Code != http.StatusNoContent {
						b.Fatal(w.Code, w.Header())
					}
				}
			}
			b.ReportMetric(medianRatio(b, serve(shape.target(10_000)), serve(shape.target(1_000))), "x-time")
		})
	}
}
