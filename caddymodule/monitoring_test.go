package caddymodule_test

import (
	"crypto/tls"
	"fmt"
	"maps"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/caddyserver/caddy/v2"
	"github.com/tidwall/gjson"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
)

// countsBy adds up a counter or gauge of the running Caddy by one label. Series that lack the label count under "".
func countsBy(t *testing.T, name, label string) map[string]int {
	t.Helper()
	ctx := caddy.ActiveContext()
	families, err := ctx.GetMetricsRegistry().Gather()
	testbed.Must(t, err)
	counts := map[string]int{}
	for _, family := range families {
		if family.GetName() != name {
			continue
		}
		for _, metric := range family.GetMetric() {
			labels := map[string]string{}
			for _, pair := range metric.GetLabel() {
				labels[pair.GetName()] = pair.GetValue()
			}
			counts[labels[label]] += int(metric.GetCounter().GetValue() + metric.GetGauge().GetValue())
		}
	}
	return counts
}

func withoutZeros(counts map[string]int) map[string]int {
	maps.DeleteFunc(counts, func(_ string, count int) bool { return count == 0 })
	return counts
}

func TestTheHostLabelIsThatOfCaddy(t *testing.T) {
	const config = `{"apps": {"http": {"metrics": {%s}, "servers": {"srv0": {
		"listen": ["127.0.0.1:PORT"], "protocols": ["h1"], "automatic_https": {"disable": true}, %s
		"routes": [
			{"match": [{"host": ["A.test", "b.test", "*.wild.test"]}], "handle": [{"handler": "normalize_url"}], "terminal": true},
			{"match": [{"host": ["c.test"], "path": ["/*"]}], "handle": [{"handler": "normalize_url"}], "terminal": true},
			{"handle": [{"handler": "normalize_url"}]}
		]}}}}}`
	const hasTLS = `"tls_connection_policies": [{}],`
	hosts := []string{"a.test", "A.TEST", "a.test:8080", "c.test", "x.wild.test", "*.wild.test", "stranger.test"}
	named := map[string]int{"a.test": 2, "c.test": 1, "_other": 4}
	all := map[string]int{"a.test": 2, "a.test:8080": 1, "c.test": 1, "x.wild.test": 1, "*.wild.test": 1, "stranger.test": 1}

	c := testbed.New(t)
	for _, test := range []struct {
		name, metrics, server string
		isOverTLS             bool
		want                  map[string]int
	}{
		{name: "off", want: map[string]int{"": len(hosts)}},
		{name: "HTTP", metrics: `"per_host": true`, want: named},
		{name: "HTTP beside HTTPS", metrics: `"per_host": true`, server: hasTLS, want: named},
		{name: "HTTPS", metrics: `"per_host": true`, server: hasTLS, isOverTLS: true, want: all},
		{name: "TLS that is not Caddy's", metrics: `"per_host": true`, isOverTLS: true, want: named},
		{name: "catch-all", metrics: `"per_host": true, "observe_catchall_hosts": true`, want: all},
	} {
		c.LoadJSON(fmt.Sprintf(config, test.metrics, test.server))
		for _, host := range hosts {
			r := testbed.NewRequest(t, "/%61\nHost: "+host)
			if test.isOverTLS {
				r.TLS = new(tls.ConnectionState)
			}
			testbed.Running(t).ServeHTTP(httptest.NewRecorder(), r)
		}
		for _, name := range []string{"caddy_http_requests_total", "caddy_normalize_url_requests_total", "caddy_normalize_url_rules_total"} {
			if got := withoutZeros(countsBy(t, name, "host")); !maps.Equal(got, test.want) {
				t.Errorf("%s: %s has %v, want %v", test.name, name, got, test.want)
			}
		}
	}
}

func TestEachSiteIsCountedFromZero(t *testing.T) {
	c := testbed.New(t)
	c.Load("{\nmetrics {\nper_host\n}\n}\n" +
		"http://a.test:PORT {\nnormalize_url" + denyAdmin + proxy + "\n}\n" +
		"http://b.test:PORT {\n" + testbed.Directive("mode report") + proxy + "\n}\n")
	c.Send(t, "/admin;x/y\nHost: a.test")
	want := map[string]int{"a.test": 1, "b.test": 0, "_other": 0}
	testbed.Await(t, "the count", func() bool { return maps.Equal(countsBy(t, "caddy_normalize_url_requests_total", "host"), want) })
}

func TestASiteOnAnotherPortIsCountedFromZero(t *testing.T) {
	c := testbed.New(t)
	c.LoadJSON(`{"apps": {"http": {"metrics": {"per_host": true}, "servers": {"srv0": {
		"listen": ["127.0.0.1:PORT"], "protocols": ["h1"], "automatic_https": {"disable": true}, "tls_connection_policies": [{}],
		"routes": [{"match": [{"host": ["a.test"]}], "handle": [{"handler": "normalize_url"}]}]}}}}}`)
	host := c.Expand("a.test:PORT")
	for count := range 2 {
		if got := countsBy(t, "caddy_normalize_url_requests_total", "host"); !maps.Equal(got, map[string]int{host: count, "_other": 0}) {
			t.Errorf("after %d requests, got %v", count, got)
		}
		r := testbed.NewRequest(t, "/%61\nHost: "+host)
		r.TLS = new(tls.ConnectionState)
		testbed.Running(t).ServeHTTP(httptest.NewRecorder(), r)
	}
}

// ownLog is the global option that sends Caddy's own log to a file, at the default level.
const ownLog = "log {\noutput file DIR/caddy.log\n}\n"

// ownLogLines returns what the directive has written to ownLog so far.
func ownLogLines(t *testing.T, c *testbed.Caddy) []string {
	t.Helper()
	return slices.DeleteFunc(c.LogLines("caddy.log", 1), func(line string) bool {
		return gjson.Get(line, "logger").Str != "http.handlers.normalize_url"
	})
}

func TestARefusalIsLoggedWithoutItsURL(t *testing.T) {
	c := testbed.New(t)
	c.Load("{\n" + ownLog + "}\n" +
		"http://a.test:PORT {\nnormalize_url" + denyAdmin + proxy + "\nhandle_errors {\nrespond /* oops\n}\n}\n" +
		"http://b.test:PORT {\n" + testbed.Directive("mode report") + proxy + "\n}\n" +
		"http://c.test:PORT {\n" + testbed.Directive("mode reject") + proxy + "\n}\n")
	for _, request := range []string{
		"/secret\nHost: a.test",
		"/%73ecret\nHost: a.test",
		"/admin\nHost: a.test",
		"/secret%00\nHost: a.test",
		"/admin;secret/y?secret\nHost: a.test",
		"/secret%00\nHost: b.test",
		"/secret%41\nHost: c.test",
	} {
		c.Send(t, request)
	}
	var got []string
	for _, line := range ownLogLines(t, c) {
		if strings.Contains(line, "secret") || strings.Contains(line, "127.0.0.1") {
			t.Errorf("the line gives too much away: %s", line)
		}
		got = append(got, gjson.Get(line, "[level,msg,host,rule,matcher,reading,skipped]").Raw)
	}
	want := []string{
		`["info","refused a request","a.test","nul",0]`,
		`["info","refused a request","a.test","ambiguous_route","path /admin/*","path_params",0]`,
		`["info","refused a request","c.test","unreserved",0]`,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAFloodOfRefusalsHidesNoOtherRuleOrSite(t *testing.T) {
	c := testbed.New(t)
	c.Load("{\n" + ownLog + "}\nhttp://a.test:PORT {\nnormalize_url\n}\nhttp://b.test:PORT {\nnormalize_url\n}\n")
	const flood = 1000
	for range flood {
		testbed.Serve(t, testbed.Running(t), "/%00\nHost: a.test")
	}
	c.Send(t, "/..%2F\nHost: a.test")
	c.Send(t, "/%00\nHost: b.test")
	lines := map[string]int{}
	for _, line := range ownLogLines(t, c) {
		lines[gjson.Get(line, "host").Str+" "+gjson.Get(line, "rule").Str]++
	}
	isSampled := lines["a.test nul"] >= 10 && lines["a.test nul"] < flood/10
	if !isSampled || lines["a.test hidden_dot_segment"] != 1 || lines["b.test nul"] != 1 {
		t.Errorf("got the lines %v", lines)
	}
}
