package caddymodule_test

import (
	"fmt"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
)

func wantStatus(b *testing.B, server http.Handler, targets []string, want int) {
	b.Helper()
	for _, target := range targets {
		if _, status := newBatch(b, []string{target}).serve(server); status != want {
			b.Fatalf("%.60q got %d, want %d", target, status, want)
		}
	}
}

var rewrittenTargets = []string{"/wiki/caf%c3%a9", "/%7eme/index.html", "/search?tags[]=a&tags[]=b", "/a/../b.css", "//favicon.ico"}

// Whole requests to a site with 20 deny rules, beside stock Caddy on the same site.
func BenchmarkRequest(b *testing.B) {
	for _, kind := range []struct {
		name    string
		targets []string
		// Stock Caddy gets these instead, and denies them.
		denied []string
	}{
		{name: "plain", targets: testbed.PlainTargets(b)},
		{name: "rewritten", targets: rewrittenTargets},
		{name: "several-readings", targets: []string{"/api/v4/projects/group%2Fproject", "/shop/cart;jsessionid=0123456789ABCDEF", "/bucket//key", "/users/a%2Fb/keys"}},
		{name: "refused", targets: []string{"/admin;x/users", "/metrics%0A", "/static/..%2Fadmin/users"}, denied: []string{"/admin/users", "/metrics", "/admin/users"}},
	} {
		b.Run(kind.name, func(b *testing.B) {
			r := startRivals(b, "", twentyRules, "")
			if kind.denied != nil {
				wantStatus(b, r.ours, kind.targets, http.StatusBadRequest)
				wantStatus(b, r.theirs, kind.denied, http.StatusForbidden)
				r.race(b, kind.targets, kind.denied)
				return
			}
			if kind.name != "plain" { // a real log has requests that the rules deny
				wantStatus(b, r.ours, kind.targets, http.StatusOK)
			}
			r.race(b, kind.targets, kind.targets)
		})
	}
}

// With no rule, there is no matcher that the guard could save asking.
func BenchmarkRequestWithoutRules(b *testing.B) {
	targets := testbed.PlainTargets(b)
	startRivals(b, "", testbed.Echo("up"), "").race(b, targets, targets)
}

// With respond for a back end, stock Caddy does little but match, and so the directive's share is at its largest.
func BenchmarkRequestToRespond(b *testing.B) {
	for name, end := range map[string]string{"alone": "respond ok", "before-a-proxy": respondBeforeProxy} {
		b.Run(name, func(b *testing.B) {
			r := startRivals(b, "", twentyDenials+end, "")
			wantStatus(b, r.ours, rewrittenTargets, http.StatusOK)
			plain := testbed.PlainTargets(b)
			b.Run("plain", func(b *testing.B) { r.race(b, plain, plain) })
			b.Run("rewritten", func(b *testing.B) { r.race(b, rewrittenTargets, rewrittenTargets) })
		})
	}
}

// Sites that only their path tells apart each stand before the directives of the others.
func BenchmarkRequestAmong1000PathSites(b *testing.B) {
	c := testbed.New(b)
	_, otherPort, _ := strings.Cut(testbed.FreeAddr(b), ":")
	sites := func(port, first string) string {
		return repeated(1000, "http://a.test:"+port+"/site#/* { "+first+" | respond /site#/admin/* 403 | "+testbed.Echo("up")+"}")
	}
	c.Load(namedServers(otherPort) + sites("PORT", "normalize_url") + sites(otherPort, ""))
	servers := testbed.Servers(b)
	r := rivals{servers["ours"], servers["theirs"]}
	targets := []string{"/site7/blog/a.html", "/site500/", "/site999/images/Logo.png"}
	wantStatus(b, r.ours, targets, http.StatusOK)
	wantStatus(b, r.ours, []string{"/site500/admin;x/y"}, http.StatusBadRequest)
	r.race(b, targets, targets)
}

func BenchmarkInstallHandleBlocks(b *testing.B) {
	const block = `{"group": "g", "match": [{"path": ["/t#/*"]}], "handle": [{"handler": "subroute", "routes": [
		{"match": [{"path": ["/t#/admin/*"]}], "handle": [{"handler": "static_response", "status_code": 403}]},
		{"handle": [{"handler": "reverse_proxy", "transport": {"protocol": "echo"}, "upstreams": [{"dial": "up#:80"}]}]}]}]},`
	for _, count := range []int{500, 5000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			benchmarkInstall(b, `{"handle": [{"handler": "normalize_url"}]},`+repeated(count, block), "/t7/admin;x/y")
		})
	}
}

func BenchmarkInstall10000Sites(b *testing.B) {
	site := `{"match": [{"host": ["s#.test"]}], "terminal": true, "handle": [{"handler": "subroute", "routes": [
		{"handle": [{"handler": "normalize_url"}]},
		{"match": [{"path": ["/admin/*"]}], "handle": [{"handler": "static_response", "status_code": 403}]},
		{"match": [{"path_regexp": {"pattern": "\\.(bak|sql)$"}}], "handle": [{"handler": "static_response", "status_code": 403}]},
		{"handle": [{"handler": "reverse_proxy", "transport": {"protocol": "echo"}, "upstreams": [{"dial": "up:80"}]}]}]}]},`
	benchmarkInstall(b, repeated(10_000, site), "/admin;x/y\nHost: s9999.test")
}

// benchmarkInstall takes routes that each end in a comma, and a request that the guard refuses.
// The config is provisioned and not started, so that it is this request which installs the guard.
func benchmarkInstall(b *testing.B, routes, request string) {
	app := `{"servers": {"srv0": {"automatic_https": {"disable": true}, "routes": [` + strings.TrimSuffix(routes, ",\n") + `]}}}`
	var seconds []float64
	for b.Loop() {
		quiet := &caddy.Logging{Logs: map[string]*caddy.CustomLog{caddy.DefaultLoggerName: {BaseLog: caddy.BaseLog{Level: "ERROR"}}}}
		ctx, err := caddy.ProvisionContext(&caddy.Config{Logging: quiet, AppsRaw: caddy.ModuleMap{"http": []byte(app)}})
		testbed.Must(b, err)
		provisioned, err := ctx.App("http")
		testbed.Must(b, err)
		runtime.GC()
		start := time.Now()
		got := testbed.Serve(b, provisioned.(*caddyhttp.App).Servers["srv0"], request)
		seconds = append(seconds, time.Since(start).Seconds())
		if got.String() != ambiguous {
			b.Fatal(got)
		}
	}
	b.ReportMetric(median(seconds), "install-s")
	b.ReportMetric(0, "ns/op")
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
	{"readings", "", "/administrator/", "abc;def/ghi%5Cjkl/"},
}

func loadForShape(c *testbed.Caddy, shape awkwardShape) {
	c.Load("{\nservers {\nmax_header_size 1MB\n}\n}\n" + testbed.Site(testbed.Directive(shape.options)+denyAdmin+testbed.Echo("up")))
}

// The result is the time of a whole request of 10,000 units over that of 1,000.
func BenchmarkTenTimesTheSize(b *testing.B) {
	for _, shape := range awkwardShapes {
		b.Run(shape.name, func(b *testing.B) {
			loadForShape(testbed.New(b), shape)
			server, large, small := testbed.Running(b), []string{shape.target(10_000)}, []string{shape.target(1_000)}
			wantStatus(b, server, large, http.StatusOK)
			var ratios []float64
			for b.Loop() {
				largeTime, _ := newBatch(b, large).serve(server)
				smallTime, _ := newBatch(b, small).serve(server)
				ratios = append(ratios, float64(largeTime)/float64(smallTime))
			}
			b.ReportMetric(median(ratios), "x-time")
		})
	}
}
