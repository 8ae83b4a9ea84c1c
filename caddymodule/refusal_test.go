package caddymodule_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
)

// The directive refuses the first, and the guard the second.
var refusedRequests = list{"DELETE /docs/..%5Ca.txt", "DELETE /admin;x/y"}

// ourLine stands for the body of a refusal that no error route answers.
const ourLine = "URL refused"

func expectRefusedWithoutBackEnd(t *testing.T, c *testbed.Caddy, config, body string) {
	t.Helper()
	for _, request := range refusedRequests {
		got := c.Send(t, request+"\nHost: a.test")
		isOurs := strings.HasPrefix(got.Body, "URL refused ("+got.Rule()+"): ")
		isRightBody := got.Body == body || body == ourLine && isOurs
		if got.Status != http.StatusBadRequest || !isRightBody || c.Upstream.Requests.Load() > 0 {
			t.Fatalf("%s\n%q got %d %q, after %d requests to the upstream", config, request, got.Status, got.Body, c.Upstream.Requests.Load())
		}
	}
}

func TestARefusedRequestReachesNoBackEnd(t *testing.T) {
	c := testbed.New(t)
	peers := c.NewPeers()
	const site = "normalize_url | respond /admin/* 403 | reverse_proxy DOWN | "
	for config, body := range (wants{
		site + "handle_errors { reverse_proxy UP }":                                                                           ourLine,
		site + "handle_errors { rewrite * /error.html | reverse_proxy UP }":                                                   ourLine,
		site + "handle_errors { normalize_url { guard off } | reverse_proxy UP }":                                             ourLine,
		site + "handle_errors { bystander | respond plugin }":                                                                 ourLine,
		site + "handle_errors { invoke standby } || &(standby) { reverse_proxy UP }":                                          ourLine,
		site + "handle_errors 400 { respond page } | handle_errors 502 { reverse_proxy UP }":                                  "page",
		site + "handle_errors { @gone `{err.status_code} > 0` | reverse_proxy @gone UP }":                                     ourLine,
		"invoke n | respond /admin/* 403 | reverse_proxy DOWN | handle_errors { reverse_proxy UP } || &(n) { normalize_url }": ourLine,
	}) {
		c.Load(peers.Caddyfile(config))
		expectRefusedWithoutBackEnd(t, c, config, body)
	}
}

func TestARefusedRequestReachesNoBackEndInJSON(t *testing.T) {
	c := testbed.New(t)
	for _, server := range []string{
		`"routes": [{"handle": [OURS]}, DENY, {"handle": [PROXY]}], "errors": {"routes": [{"handle": [PROXY]}]}`,
		`"routes": [{"handle": [OURS]}, DENY, {"handle": [PROXY]}], "errors": {"routes": [{"match": [{"method": ["PUT"]}, {"method": ["DELETE"]}], "handle": [PROXY]}]}`,
		// The error route is compiled before the directive is provisioned, so it gets no slot.
		`"named_routes": {"n": {"handle": [OURS]}}, "routes": [{"handle": [{"handler": "invoke", "name": "n"}]}, DENY, {"handle": [PROXY]}],
			"errors": {"routes": [{"handle": [PROXY]}]}`,
		// A subroute's error routes go on with whatever follows it.
		`"routes": [{"handle": [{"handler": "subroute", "routes": [{"handle": [OURS]}, DENY], "errors": {"routes": [{"handle": [{"handler": "vars"}]}]}}, PROXY]}]`,
		`"routes": [{"handle": [OURS, {"handler": "subroute", "routes": [DENY], "errors": {"routes": [{"match": [{"method": ["GET"]}]}]}}, PROXY]}]`,
		`"routes": [{"handle": [OURS, {"handler": "subroute", "routes": [DENY], "errors": {}}, PROXY]}]`,
		`"routes": [{"handle": [{"handler": "subroute", "routes": [{"handle": [OURS]}, DENY], "errors": {}}, PROXY]}]`,
	} {
		c.LoadJSON(testbed.ServerJSON(server))
		body := ourLine
		if strings.Contains(server, "subroute") { // its error routes get the refusal, and answer nothing
			body = ""
		}
		expectRefusedWithoutBackEnd(t, c, server, body)
	}
}

func TestNoRewriteHandsOnADotSegment(t *testing.T) {
	c := testbed.New(t)
	peers := c.NewPeers()
	const capture = "@m path_regexp ^/pub(.*) | "
	for _, site := range []string{
		"normalize_url | " + capture + "route { rewrite @m /static/{re.1} } | reverse_proxy UP",
		"normalize_url | " + capture + "handle @m { handle { reverse_proxy UP { rewrite /static/{re.1} } } }",
		"normalize_url | " + capture + "route { vars @m rest {re.1} } | reverse_proxy UP { rewrite /static/{vars.rest} }",
		"normalize_url | map {path} {rest} { ~^/pub(.*) ${1} } | reverse_proxy UP { rewrite /static/{rest} }",
		"normalize_url | uri path_regexp ^/pub /static/ | handle /a/* { respond a } | handle { reverse_proxy UP }",
		capture + "rewrite @m /static/{re.1} | handle { normalize_url | reverse_proxy UP }",
		"invoke n | reverse_proxy UP { rewrite /static/{query.p} } || &(n) { normalize_url }",
	} {
		// With no host, the routes are top-level ones.
		for _, config := range []string{peers.Caddyfile(site), strings.Replace(peers.Caddyfile(site), "http://a.test", "", 1)} {
			c.Load(config)
			const host = "\nHost: a.test"
			for request, want := range (wants{"/pub../admin?p=../admin": "400 hidden_dot_segment", "/pubs?p=s": "/static/s?p=s"}) {
				if got := c.Send(t, request+host).String(); got != want {
					t.Errorf("%s\n%q got %q, want %q", config, request, got, want)
				}
			}
		}
	}
}

// As it would be on a Caddy that no longer asks the guard's slots.
func TestTheDirectiveDoesNotServeUnguarded(t *testing.T) {
	c := testbed.Start(t, "normalize_url"+denyAdmin+proxy)
	server, w := testbed.Running(t), httptest.NewRecorder()
	r := caddyhttp.PrepareRequest(testbed.NewRequest(t, "/admin;x/y"), caddy.NewReplacer(), w, server)
	err := server.Routes[0].Handlers[0].ServeHTTP(w, r, server.Routes[1:].Compile(nil))
	if err == nil || !strings.Contains(err.Error(), "HTTP 500: normalize_url: the route guard was not asked") || c.Upstream.Requests.Load() > 0 {
		t.Errorf("got %v", err)
	}
}

func TestOtherPluginsStillFindTheHostsOfTopLevelRoutes(t *testing.T) {
	c := testbed.New(t)
	c.Load("http://a.test:PORT/admin/*, http://b.test:PORT/x/* {\nrespond 403\n}\nhttp://c.test:PORT/y/* {\nrespond 403\n}\nhttp://a.test" + testbed.Site("normalize_url"+proxy))
	c.Expect(t, wants{"/admin;x/y\nHost: a.test": ambiguous, "/x/y\nHost: b.test": "403", "/x/y\nHost: a.test": "/x/y", "/y/z\nHost: c.test": "403"})
	var hosts []string
	for _, route := range testbed.Running(t).Routes {
		for _, matcher := range slices.Concat(route.MatcherSets...) {
			if m, ok := matcher.(*caddyhttp.MatchHost); ok {
				hosts = append(hosts, *m...)
			}
		}
	}
	slices.Sort(hosts)
	if !slices.Equal(hosts, list{"a.test", "a.test", "b.test", "c.test"}) {
		t.Errorf("found %q", hosts)
	}
}

func TestARequestThatIsDeniedForAnAliasReachesNoBackEnd(t *testing.T) {
	c := testbed.New(t)
	peers := c.NewPeers()
	const standby = " | reverse_proxy DOWN | handle_errors { reverse_proxy UP }"
	for _, site := range []string{
		"normalize_url | error /metrics 404 | respond /metrics/* 403" + standby,
		"normalize_url | error /metrics 404" + standby,
		"normalize_url | basic_auth /metrics { u HASH } | forward_auth RULES { uri /check }" + standby,
		"normalize_url | route { normalize_url | error /metrics 404 }" + standby,
		"invoke n | error /metrics 404" + standby + " || &(n) { normalize_url }",
	} {
		c.Load(peers.Caddyfile(site))
		got := c.Send(t, "POST /metrics/\nHost: a.test")
		isDenied := got.Status > http.StatusBadRequest && got.Status <= http.StatusNotFound
		if !isDenied || c.Upstream.Requests.Load() > 0 {
			t.Fatalf("%s\ngot %q, after %d requests to the upstream", site, got, c.Upstream.Requests.Load())
		}
	}
}
