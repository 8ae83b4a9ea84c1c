package offline_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed/cli"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline"
)

// inMemory returns a request as Send takes it, as one from loopback for Site.Serve.
func inMemory(t *testing.T, request string) *offline.Request {
	t.Helper()
	r := testbed.NewRequest(t, request)
	return &offline.Request{Method: r.Method, Host: r.Host, Target: r.RequestURI, Header: r.Header, RemoteIP: "127.0.0.1"}
}

// expectEqualShortcuts reports whether the request passed the sieve.
func expectEqualShortcuts(t *testing.T, caddyfile string, config *offline.Config, req *offline.Request) bool {
	t.Helper()
	site, err := config.Find(req, "")
	testbed.Must(t, err)
	full, sieve := site.ServeInFull(req), site.SieveFor(req.Host)
	if direct := site.Serve(req); !reflect.DeepEqual(direct, full) {
		t.Fatalf("%s\n%+v\nin full: %+v\ndirectly: %+v", caddyfile, req, full, direct)
	}
	isIdle := full.Verdicts == nil && full.Logins == nil && full.Denial == nil
	passesWrongly := sieve.Passes(req.Target) && !isIdle
	// A directive that stands only in error routes does not make a site protected.
	hasUnknownDirective := !site.Normalizes && full.Verdicts != nil && !strings.Contains(caddyfile, "handle_errors")
	if passesWrongly || hasUnknownDirective {
		t.Fatalf("%s\n%+v passes the sieve, or its site %s is taken to lack the directive, but gets %+v", caddyfile, req, site, full)
	}
	return sieve.Passes(req.Target)
}

func TestShortcutsEqualTheFullRouteOnGeneratedSites(t *testing.T) {
	dir, passed := t.TempDir(), 0
	t.Setenv("NU_NAME", "debug")
	options := []string{"", "", "mode report", "mode redirect", "guard /a/*", "trailing_slash add", "letter_case lower", "query.drop debug", "query.drop {env.NU_NAME}"}
	hosts := []string{"a.test", "A.TEST:8080", "b.test", "x.b.test", "a.x.test", "c.example"}
	for seed := range *testbed.SiteCount {
		g := testbed.NewGenerator(seed).With(testbed.Conditions | testbed.Answers)
		var caddyfile strings.Builder
		for i, address := range []string{"http://a.test", "http://*.test", "http://*.b.test", "http://a.*.test", ""} {
			site := strings.NewReplacer("http://a.test:PORT", address+":8080", ":PORT", address+":8080", "&(n", fmt.Sprint("&(s", i), "invoke n", fmt.Sprint("invoke s", i),
				testbed.Placeholder, testbed.Directive(options[g.IntN(len(options))])).Replace(g.Site())
			// Alone, a site for any host has its routes at the top level.
			if address == "" || seed%4 != 0 {
				caddyfile.WriteString(site)
			}
		}
		config, err := offline.Load(testbed.WriteFile(t, dir, "Caddyfile", caddyfile.String()))
		testbed.Must(t, err)
		for range 3 * testbed.RequestsPerSite {
			req := inMemory(t, g.Request())
			req.Host = hosts[g.IntN(len(hosts))]
			if expectEqualShortcuts(t, caddyfile.String(), config, req) {
				passed++
			}
		}
	}
	if passed < 500 {
		t.Errorf("only %d requests passed the sieve", passed)
	}
}

// The generated sites have no files, and few matchers of the query.
func TestTheSieveEqualsTheFullRouteOnSitesWithFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"index.php", "a/index.php", "a/b.php", "a/b.css", "b/index.html", "...", "a?b;c", "a#b", "{uri}", ".a.php"} {
		testbed.WriteFile(t, ".", name, "")
	}
	const php = "php_fastcgi app:9000"
	serving := []string{
		php, php + " | file_server", php + " { try_files {path} {path}.php =404 }", php + " { try_files {path} /a;b/index.php }",
		php + " { try_files {path} /index.php?{query} }", "try_files {path} {path}/ /index.php | " + php, "route { " + php + " | RULE }",
		"try_files {path} {path}/ /index.php?{query} | " + php, "try_files {path}.php {path}/index.html | " + php,
		"route { try_files {path} /a/index.php | rewrite /a/* /x..{uri} | uri strip_prefix /x | reverse_proxy app:80 }",
		"route { try_files {path} /a/index.php | RULE | reverse_proxy app:80 }", "route { try_files {path} | reverse_proxy app:80 }",
		"file_server | handle_errors 404 { respond /a/* 403 | reverse_proxy app:80 }",
		"route { try_files {path} /a/*.php | normalize_url { letter_case lower } | reverse_proxy app:80 }",
	}
	rules := []string{
		"", "", "respond /a/* 403", "respond /b 403", "respond */b.php 403", "respond */index.html 403", "@m path *.php | respond @m 403", "@m path_regexp ^/a/.*\\.php$ | respond @m 403",
		"@m query a_b=1 | reverse_proxy @m other:80", "@m { path /b/* | not remote_ip 10.0.0.1 } | redir @m /", "handle_errors { respond /b* 403 }",
	}
	random, passed := rand.New(rand.NewPCG(1, 0)), 0
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for _, serves := range serving {
		for _, rule := range rules {
			site := serves + " | " + rule
			if strings.Contains(serves, "RULE") && !strings.HasPrefix(rule, "handle_errors") {
				site = strings.Replace(serves, "RULE", rule, 1)
			}
			caddyfile := testbed.Lines(":80 { normalize_url | " + pick("", "root * .") + " | " + strings.Replace(site, "RULE", "", 1) + " }")
			config, err := offline.Load(testbed.WriteFile(t, ".", "Caddyfile", caddyfile))
			testbed.Must(t, err)
			for range 100 {
				target := pick("", "", "/index.php", "/a", "/x") + pick("/", "/a", "/b", "/b.php", "/b.css", "/...", "/a%3Fb%3Bc", "/a%23b", "/%7Buri%7D", "/.a.php", "/%C3%A9") +
					pick("", "", "/", "/x") + pick("", "", "?a.b=1", "?a_b=1", "?x;a_b=1", "?+a_b=1")
				if expectEqualShortcuts(t, caddyfile, config, &offline.Request{Target: target}) {
					passed++
				}
			}
		}
	}
	if passed < 500 {
		t.Errorf("only %d requests passed the sieve", passed)
	}
}

func TestShortcutsEqualTheFullRouteOnTheExamples(t *testing.T) {
	c := testbed.New(t)
	c.Addr = "127.0.0.1:8080"
	peers := c.NewPeers()
	compare := func(caddyfile string, req *offline.Request) {
		config, err := offline.Load(c.WriteFile("Caddyfile", c.Expand(caddyfile)))
		testbed.Must(t, err)
		expectEqualShortcuts(t, caddyfile, config, req)
	}
	for _, row := range testbed.SiteCases(t) {
		compare(peers.Caddyfile(row.Site), inMemory(t, row.Request))
	}
	for _, row := range testbed.Cases(t) {
		compare(testbed.Site(testbed.Directive(row.Options)+"reverse_proxy UPSTREAM"), &offline.Request{Target: row.Target})
	}
	// A route that sets the Host header sends the request to another site's routes.
	compare(`{"apps": {"http": {"servers": {"s": {"routes": [
		{"handle": [{"handler": "headers", "request": {"set": {"Host": ["b.test"]}}}]},
		{"match": [{"host": ["a.test"]}], "terminal": true},
		{"match": [{"host": ["b.test"]}], "handle": [{"handler": "error", "status_code": 403}]}]}}}}}`, inMemory(t, "/"))
}

func TestOnlyTheDirectivesOwnSiteCountsAsProtected(t *testing.T) {
	config, err := offline.FromJSON([]byte(`{"apps": {"http": {"servers": {"s": {"routes": [
		{"handle": [{"handler": "vars", "a": "b"}]},
		{"match": [{"host": ["a.test"]}], "terminal": true},
		{"match": [{"host": ["b.test"]}], "handle": [{"handler": "normalize_url"}], "terminal": true},
		{"match": [{"host": ["c.test"]}]},
		{"handle": [{"handler": "normalize_url"}]}]}}}}}`))
	testbed.Must(t, err)
	for host, want := range map[string]bool{"a.test": false, "b.test": true, "c.test": true} {
		if site := config.Best(host, ""); site.Normalizes != want || site.String() != host {
			t.Errorf("%s: the site %s has Normalizes %v", host, site, site.Normalizes)
		}
	}
}

func TestARequestInMemoryLooksAsItDoesToTheServer(t *testing.T) {
	c := testbed.New(t)
	const shown = "/{http.request.local.host}/{http.request.local.port}/{remote_host}/{client_ip}/{vars.trusted_proxy}/{scheme}/" +
		"{header.A_b},{header.A-B},{header.A.c},{header.P_x},{header.P-X}"
	for _, options := range []string{
		"trace", "trusted_proxies static 10.0.0.0/8", "trusted_proxies static private_ranges",
		"trusted_proxies static private_ranges\ntrusted_proxies_strict", "trusted_proxies static 127.0.0.1\nclient_ip_headers X-Real-IP X-Forwarded-For",
		"expected_underscore_headers a_b P_*", "expected_dot_headers A.c",
	} {
		caddyfile := "{\nservers {\n" + options + "\n}\n}\nhttp://a.test" + testbed.Site("bind 127.0.0.2\nlog\nrewrite "+shown+"\n"+testbed.Echo("up"))
		c.Load(caddyfile)
		config, err := offline.Load(c.WriteFile("Caddyfile", c.Expand(caddyfile)))
		testbed.Must(t, err)
		live := testbed.Server{Addr: strings.Replace(c.Addr, "127.0.0.1", "127.0.0.2", 1)}
		for _, headers := range []string{
			"", "\nX-Forwarded-For: nonsense, 192.0.2.7:1, 192.0.2.8,10.0.0.1", "\nX-Forwarded-For: 10.0.0.1\nX-Forwarded-For: 2001:db8::1%eth0",
			"\nX-Forwarded-For: 10.0.0.2\nX-Real-IP: 192.0.2.9", "\nA_b: 1\nA-B: 2\nA.c: 3\nP_x: 4\nP-X: 5", "\nA_b: 1\nA_b: 2",
		} {
			req := inMemory(t, "/"+headers)
			site, err := config.Find(req, "")
			testbed.Must(t, err)
			if got, want := site.Serve(req).Target, live.Send(t, "/\nHost: a.test"+headers).String(); got != want {
				t.Errorf("%q, %q: got %s, want %s", options, headers, got, want)
			}
		}
	}
}

func TestATargetWithoutASchemeGetsThatOfItsSite(t *testing.T) {
	dir := t.TempDir()
	for site, want := range map[string]string{
		"a.test {": "https", "a.test:8443 {": "https", ":443 {": "https", ":8443 {\ntls internal": "https",
		"http://a.test {": "http", "http://a.test:8080 {": "http", ":8080 {": "http", "{\nhttp_port 81\n}\na.test:81 {": "http",
	} {
		config := testbed.WriteFile(t, dir, "Caddyfile", site+"\nnormalize_url\n@x protocol "+want+"\nerror @x 403\n}")
		if got := cli.ExplainRequest(t, config, "/"); got.Get("denied").Int() != http.StatusForbidden {
			t.Errorf("%q is not taken to speak %s: %s", site, want, got.Raw)
		}
	}
}

func TestJSONTyposAreRefusedAsByCaddyValidate(t *testing.T) {
	dir := t.TempDir()
	// Each word in capitals is a place for a typo.
	const config = `{TOP "@id": "x", "storage": {STORAGE "module": "file_system", "root": "$dir"},
		"logging": {"logs": {"default": {"writer": {"output": "discard"}, "encoder": {"format": "filter", "fields": {"a": {FILTER "filter": "delete"}}}}}},
		"apps": {"tls": {TLS "disable_storage_clean": true}, "http": {APP "servers": {"s": {SERVER "listen": ["127.0.0.1:0"],
		"trusted_proxies": {SOURCE "source": "static"}, "routes": [{ROUTE "handle": [
			{DIRECTIVE "handler": "normalize_url"},
			{"handler": "encode", "encodings": {"gzip": {ENCODER "level": 1}}},
			{"handler": "subroute", "routes": [{"match": [{"not": [{"path_regexp": {MATCHER "pattern": "a"}}]}], "handle": [
				{"handler": "authentication", "providers": {"http_basic": {PROVIDER "hash": {HASH "algorithm": "bcrypt"}}}},
				{PROXY "handler": "reverse_proxy", "upstreams": [{UPSTREAM "dial": "127.0.0.1:0"}], "transport": {TRANSPORT "protocol": "http"},
					"load_balancing": {"selection_policy": {"policy": "cookie", "fallback": {FALLBACK "policy": "first"}}},
					"handle_response": [{"routes": [{"handle": [{RESPONSE "handler": "static_response"}]}]}]}]}]}]}]}}}}}`
	places := regexp.MustCompile(`\{[A-Z]+ `)
	mistakes := [][2]string{{"", ""}, {`"gzip"`, `"gzpi"`}, {`"http_basic"`, `"http_basci"`}, {`"protocol"`, `"name"`}, {`"tls":`, `"tsl":`}, {`{ENCODER "level": 1}`, "null"}}
	for _, place := range places.FindAllString(config, -1) {
		mistakes = append(mistakes, [2]string{place, `{"typo": 1, `})
	}
	for _, mistake := range mistakes {
		content := places.ReplaceAllString(strings.Replace(strings.Replace(config, mistake[0], mistake[1], 1), "$dir", dir, 1), "{")
		want := cli.RunCaddy(t, "validate", "--config", testbed.WriteFile(t, dir, "caddy.json", content))
		_, got := offline.Load(testbed.WriteFile(t, dir, "caddy.json", "\uFEFF"+content))
		if isSound := mistake[0] == ""; (got == nil) != isSound || (want == nil) != isSound || strings.Contains(mistake[1], "typo") && !strings.Contains(got.Error(), "typo") {
			t.Errorf("%q: got %v; caddy validate says %v", mistake, got, want)
		}
	}
}
