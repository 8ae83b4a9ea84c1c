package guard_test

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig/caddyfile"
	"github.com/tidwall/gjson"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
)

const withH2C = "{\nservers {\nprotocols h1 h2c\n}\n}\n"

func transports(t *testing.T) map[string]http.RoundTripper {
	h2c := &http.Transport{Protocols: new(http.Protocols)}
	h2c.Protocols.SetUnencryptedHTTP2(true)
	h1 := new(http.Transport)
	t.Cleanup(h2c.CloseIdleConnections)
	t.Cleanup(h1.CloseIdleConnections)
	return map[string]http.RoundTripper{"HTTP/1.1": h1, "HTTP/2": h2c}
}

// Over HTTP/2, any use of the finished writer panics, and nothing catches that on the plugin's goroutine.
func TestRoutesThatRunAfterTheHandlerHasReturned(t *testing.T) {
	c := testbed.New(t)
	peers := c.NewPeers()
	for _, site := range []string{
		"respond /admin/* 403",
		"abort /admin/*",
		"basic_auth /admin/* { u HASH }",
		"forward_auth /admin/* RULES { uri /check }",
		"@m { path /admin/* | expression `path('/admin/*') && {http.response.header.Open} != 'yes'` } | respond @m 403",
		"respond /admin/* 403 | handle_errors { respond failed }",
	} {
		for mode, wantDeliveries := range map[string]int64{"rewrite": 1, "report": 3} {
			c.Load(withH2C + peers.Caddyfile("normalize_url { mode "+mode+" } | latecomer | "+site+" | reverse_proxy UP"))
			for version, transport := range transports(t) {
				before := c.Upstream.Requests.Load()
				for _, target := range []string{"/admin", "/admin;x/a", "/shop"} {
					if got, err := testbed.Get(t, transport, "http://"+c.Addr, target); err != nil || got.String() != "stale" {
						t.Errorf("%s, mode %s, %s: %s got %q, %v", site, mode, version, target, got, err)
					}
					testbed.AwaitRefreshes()
				}
				if got := c.Upstream.Requests.Load() - before; got != wantDeliveries {
					t.Errorf("%s, mode %s, %s: the upstream got %d requests, want %d", site, mode, version, got, wantDeliveries)
				}
			}
		}
	}
}

// This is for the race detector. No proxy is reached, since one writes the vars on stock Caddy too.
func TestRoutesThatRunBesideTheEndOfTheRequest(t *testing.T) {
	c := testbed.New(t)
	const rules = "@m `{path}.startsWith('/staff/')` | respond @m 403 | respond /admin/* 403 | answerer | log_append uri {uri} | log_append rules {vars.normalize_url_rules}"
	c.Load(withH2C + testbed.Site(testbed.Lines("normalize_url | racer | "+rules+" | handle_errors { respond failed }")+testbed.AccessLog))
	var clients sync.WaitGroup
	for version, transport := range transports(t) {
		for _, target := range []string{"/admin", "/admin;x/a", "/staff;x/a", "/%61dmin", "/shop;x"} {
			clients.Go(func() {
				for range 20 {
					if got, err := testbed.Get(t, transport, "http://"+c.Addr, target); err != nil || got.String() != "stale" {
						t.Errorf("%s: %s got %q, %v", version, target, got, err)
					}
				}
			})
		}
	}
	clients.Wait()
	testbed.AwaitRefreshes()
}

// So is this: the proxy of forward_auth reads the vars on the goroutine that dials.
func TestAVerdictBehindAnAuthServiceReachesThePlaceholders(t *testing.T) {
	c := testbed.New(t)
	c.WriteFile("static/a.txt", "file")
	c.Load(c.NewPeers().Caddyfile("normalize_url | root DIR | header >Rules {vars.normalize_url_rules} | forward_auth RULES { uri /check } | file_server" + testbed.AccessLog))
	var clients sync.WaitGroup
	for range 16 {
		clients.Go(func() {
			for range 5 {
				if got := c.Send(t, "/static%2Fa.txt"); got.String() != "file" || got.Header.Get("Rules") != "ambiguous_route" {
					t.Errorf("got %v with %v", got, got.Header)
				}
			}
		})
	}
	clients.Wait()
	for _, line := range c.LogLines("access.log", 80) {
		if action := gjson.Get(line, "normalize_url.action").Str; action != "widened" {
			t.Fatalf("logged %s", line)
		}
	}
}

// A fragile matcher panics on any path that starts with /admin/.
type fragile struct{}

func init() {
	caddy.RegisterModule(fragile{})
}

func (fragile) CaddyModule() caddy.ModuleInfo {
	return caddy.ModuleInfo{ID: "http.matchers.fragile", New: func() caddy.Module { return new(fragile) }}
}

func (fragile) UnmarshalCaddyfile(*caddyfile.Dispenser) error { return nil }

func (fragile) MatchWithError(r *http.Request) (bool, error) {
	if strings.HasPrefix(r.URL.Path, "/admin/") {
		panic("the matcher has broken")
	}
	return false, nil
}

func TestAPanicInASlot(t *testing.T) {
	const target = "/admin;x/a"
	const rule = " | @m fragile | respond @m 403 | "
	expectOfSites(t, map[string]wants{
		"normalize_url" + rule + "reverse_proxy UP":                                            {target: "500", "/shop;x": "/shop;x"},
		"normalize_url" + rule + "reverse_proxy UP | handle_errors { reverse_proxy UP2 }":      {target: "500"},
		"normalize_url { mode report }" + rule + "reverse_proxy UP":                            {target: target},
		"route { normalize_url { mode report }" + rule + "normalize_url | reverse_proxy UP }":  {target: "500"},
		"route { @m fragile | respond @m 403 | normalize_url | reverse_proxy UP }":             {target: "500"},
		"normalize_url | route { latecomer | @m fragile | respond @m 403 | reverse_proxy UP }": {target: "stale"},
		"route { latecomer | normalize_url" + rule + "reverse_proxy UP }":                      {target: "stale"},
	})
	testbed.AwaitRefreshes()
}
