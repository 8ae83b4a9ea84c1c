package audit_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"runtime"
	"strings"
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed/cli"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline"
)

// Each request also goes to a real Caddy, without and with the directive, and with no credentials.
func TestTheGateFailsForWhatIsNewlyStopped(t *testing.T) {
	const (
		deny    = "respond /admin/* 403"
		login   = "basic_auth /admin/* { u HASH }"
		service = "forward_auth RULES { uri /check }"
		failing = "@m expression `path_regexp('^/admin/') && int({method}) > 0` | header @m A b"
	)
	c := testbed.New(t)
	peers := c.NewPeers()
	for _, test := range []struct{ options, site, target, want, live string }{
		{"", deny, "/admin;x/a", "refused", "200 400"},
		{"", deny, "/a%00", "refused", "200 400"},
		{"", "rewrite /{file}", "/a/b%3F", "refused", "200 400"},
		{"mode reject", deny, "/%61", "refused", "200 400"},
		{"", "respond /w/maintenance 403", "/w/index.php/Maintenance", "denied", "200 403"},
		{"", "@m { path /admin/* | not remote_ip 10.0.0.1 } | redir @m /", "/admin", "denied", "200 302"},
		{"letter_case lower", "@m path_regexp ^/admin/ | respond @m 403", "/ADMIN/a", "denied", "200 403"},
		{"letter_case lower", failing, "/ADMIN/a", "denied", "200 500"},
		{"mode redirect", deny, "/%61dmin", "denied", "200 308"},
		{"mode report", deny, "/admin", "denied", "200 200"},
		{"", login, "/admin", "login", "200 401"},
		{"", login + " | basic_auth { other HASH }", "/admin", "login", "401 401"},
		{"", "basic_auth { u HASH } | " + deny, "/admin;x/a", "refused", "401 401"},
		{"", service, "/admin;x/a", "asked", "200 401"},
		{"", service, "/shop;x/a", "asked", "200 200"},
		{"guard /admin/*", service, "/admin", "asked", "200 401"},

		{"", deny, "/%61", "", "200 200"},
		{"", deny, "/admin/a", "", "403 403"},
		{"", deny, "/admin/..%2Fadmin/a", "", "403 400"},
		{"", failing, "/%61dmin/a", "", "500 500"},
		{"", deny, "/100%", "", "400 400"},
		{"", login, "/%61dmin/a", "", "401 401"},
		{"", login + " | basic_auth { u HASH }", "/admin", "", "401 401"},
		{"", "handle /admin/* { basic_auth { u HASH } | reverse_proxy UP } | handle { basic_auth { u HASH } | reverse_proxy UP }", "/admin", "", "401 401"},
		{"", service, "/%61", "", "200 200"},
		{"literal path_params", service, "/admin;x/a", "", "200 200"},
	} {
		stock := peers.Caddyfile(test.site + " | reverse_proxy UP")
		guarded := peers.Caddyfile("normalize_url {\n" + test.options + "\n}\n" + test.site + " | reverse_proxy UP")
		c.Load(stock)
		before := c.Send(t, test.target).Status
		c.Load(guarded)
		if live := fmt.Sprint(before, c.Send(t, test.target).Status); live != test.live {
			t.Errorf("%s\n%q: the server answers %s, want %s", test.site, test.target, live, test.live)
		}
		config := c.WriteFile("Caddyfile", c.Expand(guarded))
		_, failure := cli.Run(test.target, "audit", "--fail-on-refusal", "--config", config)
		got := auditJSON(t, test.target, "--config", config).Get("stops.0.now").Str
		explained := cli.ExplainRequest(t, config, test.target).Get("newly_stopped").Str
		if got != test.want || explained != test.want || (failure == "") != (test.want == "") {
			t.Errorf("%s\n%q: audit says %q and fails with %q, explain says %q; want %q", test.site, test.target, got, failure, explained, test.want)
		}
	}
}

func asLogLine(t *testing.T, request string) string {
	t.Helper()
	r := testbed.NewRequest(t, request)
	line, err := json.Marshal(map[string]any{
		"logger":  "http.log.access",
		"request": map[string]any{"method": r.Method, "host": r.Host, "uri": r.RequestURI, "headers": r.Header, "remote_ip": "127.0.0.1"},
	})
	testbed.Must(t, err)
	return string(line) + "\n"
}

// serveAsAuditAssumes adds credentials to a request that an error route forwards for want of them,
// since audit takes each login to be valid.
func serveAsAuditAssumes(t *testing.T, request string) (sent string, got testbed.Response) {
	t.Helper()
	got = testbed.Serve(t, testbed.Running(t), request)
	if wasForwarded(got) && got.Header.Get("Www-Authenticate") != "" {
		request += "\n" + testbed.Login
		got = testbed.Serve(t, testbed.Running(t), request)
	}
	return request, got
}

// logsByLiveAnswer logs requests that stock Caddy forwards, by whether the site with the directive stops them or forwards them too.
func logsByLiveAnswer(t *testing.T, c *testbed.Caddy, g *testbed.Generator, site string) map[bool]string {
	t.Helper()
	c.Load(strings.ReplaceAll(site, testbed.Placeholder, testbed.Bystander))
	var forwarded []string
	for range testbed.RequestsPerSite {
		if request, got := serveAsAuditAssumes(t, g.Request()); wasForwarded(got) {
			forwarded = append(forwarded, request)
		}
	}
	c.Load(strings.ReplaceAll(site, testbed.Placeholder, "normalize_url"))
	logs := map[bool]string{}
	for _, request := range forwarded {
		request, got := serveAsAuditAssumes(t, request)
		isStopped := got.Status >= http.StatusBadRequest || got.Rule() != ""
		// The rest are the site's own answers, which the canonical form has met.
		if isStopped || wasForwarded(got) {
			logs[isStopped] += asLogLine(t, request)
		}
	}
	return logs
}

// Of the requests that stock Caddy forwards, audit names all that a real directive turns away.
// Of those that still get there, it calls none refused or denied.
func TestNewlyStoppedOnGeneratedSites(t *testing.T) {
	c := testbed.New(t)
	total := 0
	for seed := range *testbed.SiteCount / 2 {
		g := testbed.NewGenerator(seed).With(testbed.Conditions)
		site := g.Site()
		logs := logsByLiveAnswer(t, c, g, site)
		site = strings.ReplaceAll(site, testbed.Placeholder, "normalize_url")
		config := c.WriteFile("Caddyfile", c.Expand(site))
		for isStopped, log := range logs {
			report := auditJSON(t, log, "--config", config)
			missesOne := isStopped && report.Get("newly_stopped").Int() != report.Get("requests").Int()
			turnsOneAway := report.Get("refused").Int() > 0 || report.Get(`stops.#(now="denied")`).Exists()
			namesOneWrongly := !isStopped && turnsOneAway
			if missesOne || namesOneWrongly {
				t.Fatalf("seed %d:\n%s\nstopped: %v\n%s%s", seed, site, isStopped, log, report.Raw)
			}
		}
		total += strings.Count(logs[true], "\n")
	}
	if total < 200 {
		t.Errorf("only %d requests were newly stopped", total)
	}
}

func vhostLine(host, target string, status int) string {
	return fmt.Sprintf(`%s:443 192.0.2.7 - - [01/Jan/2027:12:00:00 +0100] "GET %s HTTP/1.1" %d 1`+"\n", host, target, status)
}

func TestAuditSaysWhichSitesAreReady(t *testing.T) {
	const site = " { normalize_url | respond /admin/* 403 | reverse_proxy app:80 } | "
	config := testbed.WriteFile(t, t.TempDir(), "Caddyfile", testbed.Lines(
		"idle.test"+site+"ready.test"+site+"http://ready.test"+site+"busy.test"+site+"bare.test { respond ok }"))
	log := vhostLine("ready.test", "/%61", 200) + vhostLine("ready.test", "/admin", 404) + "http://ready.test/\n" +
		vhostLine("busy.test", "/admin;x/a", 200) + vhostLine("busy.test", "/admin", 302) + vhostLine("bare.test", "/", 200)
	const table = `
  Requests  Rewritten  Widened  Refused  Got past  Enforcing          Site
         2          0        1        1         1  stops 2 served     busy.test
         1          0        0        0         0  unprotected        bare.test
         2          1        1        0         0  stops none served  ready.test on :443
         1          0        0        0         0  stops none served  ready.test on :80
         0          0        0        0         0  no requests        idle.test
`
	if stdout, failure := cli.Run(log, "audit", "--config", config); !strings.Contains(stdout, table) {
		t.Error(stdout, failure)
	}
	got := auditJSON(t, log, "--config", config).Get("sites.#.[name,requests,newly_stopped,served_stopped,has_directive,would_stop_served]").Raw
	const want = `[["busy.test",2,2,2,true,true],["bare.test",1,0,0,false,false],` +
		`["ready.test on :443",2,1,0,true,false],["ready.test on :80",1,0,0,true,false],["idle.test",0,0,0,true,false]]`
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestAFloodOnOneRuleLeavesSamplesForTheOthers(t *testing.T) {
	const site = " { normalize_url | respond /admin/* 403 | respond /metrics 403 | reverse_proxy app:80 } | "
	config := testbed.WriteFile(t, t.TempDir(), "Caddyfile", testbed.Lines("a.test"+site+"b.test"+site))
	var log strings.Builder
	for i := range 100 {
		log.WriteString(vhostLine("a.test", fmt.Sprint("/search/cd%20..%2F..%2F", i), 200) + vhostLine("a.test", fmt.Sprint("/admin;x/", i), 200))
	}
	log.WriteString(vhostLine("a.test", "/metrics/", 200) + vhostLine("b.test", "/admin;x/0", 200))
	got := auditJSON(t, log.String(), "--config", config).Get("[got_past,got_past_samples.#,got_past_samples.18.target,got_past_samples.19.site]").Raw
	if got != `[102,20,"/metrics/","b.test"]` {
		t.Error(got)
	}
	if got := auditJSON(t, log.String()).Get("[refused,got_past]").Raw; got != "[100,0]" {
		t.Errorf("without a config: %s", got)
	}
}

// rulesOnTheClient each read something of a request beside its target. Those that start with ! read more than audit follows.
var rulesOnTheClient = []string{
	"", "basic_auth { u HASH }", "rewrite /app{uri}", "@c method POST", "@c header Role staff", "@c not header_regexp role ^st",
	"@c remote_ip 10.0.0.1", "@c not client_ip 10.0.0.2", "@c protocol http/2+", "@c protocol grpc", "@c protocol https",
	"@c vars {header.Role} staff", "@c vars {cookie.k} 1", "@c vars client_ip 10.0.0.2", "@c vars {client_ip} 10.0.0.2", "@c vars_regexp {remote_host} 1$",
	"@c path /{header.Role}/*", "@c `{header.Role} == 'staff'`", "map {header.Role} {zone} { staff in } | @c vars {zone} in",
	"vars who {header.Role} | @c vars who staff", "request_header Who {header.Role} | @c header Who staff",
	"rewrite /{header.Role}{uri} | @c path /staff/*", "invoke named", "respond /a/* ok { close } | error /b 404 | handle_errors { @e header Role staff | respond @e 200 }",
	"!@c `header({'Role': 'staff'})`", "!@c `remote_ip('10.0.0.1')`", "!@c vars {http.request.proto} HTTP/2.0",
	"!route { rewrite /%7e{uri} | normalize_url { trailing_slash add | preserve @p } } | @p header Role staff",
}

func configOnTheClient(t *testing.T) string {
	caddyfile := "{\nservers { trusted_proxies static 10.0.0.1 192.0.2.1 } } | &(named) { @c header Role staff | respond @c 403 } | "
	for i, rule := range rulesOnTheClient {
		if strings.Contains(rule, "@c") {
			rule += " | reverse_proxy @c other:80 | handle @c { respond /b 403 | respond /staff/b 403 | basic_auth /a/* { u HASH } }"
		}
		caddyfile += fmt.Sprintf("s%d.test, http://s%[1]d.test { normalize_url { query { drop utm } } | %s | reverse_proxy app:80 } | ", i, strings.TrimPrefix(rule, "!"))
	}
	return testbed.WriteFile(t, t.TempDir(), "Caddyfile", testbed.Lines(caddyfile))
}

// randomLog returns Caddy's lines, which depend on nothing but query: it gives that of each.
func randomLog(t *testing.T, query func(line int) string) string {
	random := rand.New(rand.NewPCG(1, 0))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	var log strings.Builder
	for i := range 200 * len(rulesOnTheClient) {
		header := http.Header{}
		for _, field := range []string{"Role: staff", "Cookie: k=1", "Content-Type: application/grpc", "Signature: 1", "X-Forwarded-For: 10.0.0.2"} {
			if random.IntN(2) == 0 {
				name, value, _ := strings.Cut(field, ": ")
				header.Set(name, value)
			}
		}
		request := map[string]any{
			"method": pick("GET", "GET", "POST"), "host": fmt.Sprintf("s%d.test", i%len(rulesOnTheClient)), "proto": pick("HTTP/1.1", "HTTP/2.0"),
			"uri":       pick("/a/x", "/a", "/b", "/b/", "/staff/b", "/b;x", "/a/%7e") + "?" + query(i),
			"remote_ip": pick("10.0.0.1", "10.0.0.2", ""), "client_ip": pick("10.0.0.2", "10.0.0.3", ""), "headers": header, pick("tls", "tls", "plain"): header,
		}
		testbed.Must(t, json.NewEncoder(&log).Encode(map[string]any{"logger": "http.log.access", "request": request, "status": 200 + random.IntN(2)*204}))
	}
	return log.String()
}

// No rule reads the query, so giving each line its own changes nothing but that each is routed.
func TestRememberingALineEqualsRoutingEach(t *testing.T) {
	config := configOnTheClient(t)
	remembered := auditJSON(t, randomLog(t, func(int) string { return "same" }), "--config", config)
	routed := auditJSON(t, randomLog(t, func(line int) string { return fmt.Sprint(line) }), "--config", config)
	for _, site := range routed.Get("sites").Array() {
		if got := remembered.Get(`sites.#(name=` + site.Get("name").Raw + `)`); got.Raw != site.Raw {
			t.Errorf("got  %s\nwant %s", got.Raw, site.Raw)
		}
	}
	if got, want := remembered.Get("[rules,signed_changed]").Raw, routed.Get("[rules,signed_changed]").Raw; got != want || routed.Get("got_past").Int() < 100 {
		t.Errorf("got %s, want %s, of which %s got past", got, want, routed.Get("got_past"))
	}

	loaded, err := offline.Load(config)
	testbed.Must(t, err)
	for i, rule := range rulesOnTheClient {
		host := fmt.Sprintf("s%d.test", i)
		if isRemembered := loaded.Best(host, "").LikenessFor(host).Covers("/b"); isRemembered == strings.HasPrefix(rule, "!") {
			t.Errorf("%s: remembered: %v", rule, isRemembered)
		}
	}
}

func TestAnAuditDoesNotDependOnTheCores(t *testing.T) {
	config := configOnTheClient(t)
	log := randomLog(t, func(line int) string { return fmt.Sprint(line % 7) }) + "nonsense\n"
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	alone := auditJSON(t, log, "--config", config)
	runtime.GOMAXPROCS(8)
	if together := auditJSON(t, log, "--config", config); together.Raw != alone.Raw {
		t.Errorf("got  %s\nwant %s", together.Raw, alone.Raw)
	}
}

func wasForwarded(r testbed.Response) bool {
	return r.Header["Seen"] != nil
}

func TestWhatAnAuthServiceDecidesIsOnlyAsked(t *testing.T) {
	c := testbed.New(t)
	site := c.NewPeers().Caddyfile("normalize_url { mode report } | forward_auth RULES { uri /check } | reverse_proxy UP" + testbed.AccessLog)
	c.Load(site)
	targets := []string{"/admin;x/a", "/shop;x/a", "/shop;y/a"}
	for _, target := range targets {
		c.Send(t, target)
	}
	config := c.WriteFile("Caddyfile", c.Expand(site))
	for log, want := range map[string]string{
		strings.Join(targets, "\n"):                                `[0,0,3,false,["asked","asked","asked"]]`,
		strings.Join(c.LogLines("access.log", len(targets)), "\n"): `[1,1,0,true,["denied"]]`,
	} {
		if got := auditJSON(t, log, "--config", config).Get("[newly_stopped,served_stopped,asked,sites.0.would_stop_served,stops.#.now]").Raw; got != want {
			t.Errorf("got %s, want %s, for\n%s", got, want, log)
		}
	}
}

func TestAuditEndsWithTheOneChangeThatLetsAllThrough(t *testing.T) {
	config := testbed.WriteFile(t, t.TempDir(), "Caddyfile", testbed.Lines(
		":80 { normalize_url { mode report } | respond /metrics 403 | @php path *.php | respond @php 403 | reverse_proxy app:80 }"))
	for log, want := range map[string]string{
		"/metrics.js /a.php/issues /a": "backend go",
		"/metrics/ /metrics;x":         "literal path_params trailing_slash",
		"/metrics.js /metrics/":        "literal trailing_slash format_suffix",
		"/metrics.js /a%00":            "",
		"/a":                           "",
	} {
		log = strings.ReplaceAll(log, " ", "\n")
		if got := auditJSON(t, log, "--config", config).Get("sites.0.fix").Str; got != want {
			t.Errorf("%q: got %q, want %q", log, got, want)
		}
		stdout, _ := cli.Run(log, "audit", "--config", config)
		if lines := strings.Split(stdout, "\n"); want != "" && !strings.Contains(lines[len(lines)-2], "`"+want+"`") {
			t.Errorf("%q: got\n%s", log, stdout)
		}
	}
}

func TestAPathThatARewriteCutsShortGotPastItsRule(t *testing.T) {
	config := testbed.WriteFile(t, t.TempDir(), "Caddyfile", testbed.Lines(
		"a.test { normalize_url | handle /app/metrics { respond 403 } | @m path_regexp ^/app/(.*)$ | handle @m { rewrite * /{re.1} | reverse_proxy app:80 } }"))
	log := vhostLine("a.test", "/app/metrics%3F", 200) + vhostLine("a.test", "/app/%256Detrics", 200) + vhostLine("a.test", "/app/C%23", 200)
	if got := auditJSON(t, log, "--config", config).Get("[refused,rules.reparsed,got_past]").Raw; got != "[3,2,2]" {
		t.Error(got)
	}
}
