package check_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed/cli"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/check"
)

type checkOutput struct {
	Findings []check.Finding
	Rules    []check.Rule
}

func checked(t testing.TB, config string, flags ...string) (out checkOutput) {
	t.Helper()
	stdout, failure := cli.Run("", append([]string{"check", "--json", "--config", config}, flags...)...)
	if err := json.Unmarshal([]byte(stdout), &out); err != nil {
		t.Fatalf("%s, for\n%s", failure, testbed.ReadFile(t, config))
	}
	if hasError := slices.ContainsFunc(out.Findings, func(f check.Finding) bool { return f.Level == check.Error }); hasError != (failure != "") {
		t.Errorf("the command's error is %q for %#v", failure, out.Findings)
	}
	return out
}

// eachCheckCase gives a case's global options and directives as lines.
func eachCheckCase(t *testing.T, test func(t *testing.T, options, directives string)) {
	backEnds := strings.NewReplacer(
		"PROXY", "reverse_proxy UPSTREAM", "OTHER", "reverse_proxy localhost:PORT",
		"FILES", "root DIR\nfile_server", "PHP", "root DIR\nphp_fastcgi FASTCGI\nfile_server",
	)
	for _, group := range slices.Sorted(maps.Keys(checkCases)) {
		for i, site := range checkCases[group] {
			parts := strings.Split(" "+site, " || ")
			options, directives := strings.Join(parts[:len(parts)-1], ""), parts[len(parts)-1]
			t.Run(fmt.Sprint(group, "/", i), func(t *testing.T) {
				test(t, testbed.Lines(options)+"\n", backEnds.Replace(testbed.Lines(directives)))
			})
		}
	}
}

var (
	findingMark    = regexp.MustCompile(`!(\w+:\w+:\S*) `)
	fixedAddresses = strings.NewReplacer("UPSTREAM", "app:80", "PORT", "8080", "DIR", "/srv", "FASTCGI", "php:9000")
)

func TestCheckPointsAtTheLineOfEachFinding(t *testing.T) {
	eachCheckCase(t, func(t *testing.T, options, directives string) {
		const bystanderSite = "other.test:8080 {\nrespond /admin/* 403\nrespond page\n}\n"
		for _, files := range []map[string]string{
			{"Caddyfile": options + testbed.Site(directives)},
			{"Caddyfile": options + bystanderSite + "*.test:PORT {\nimport parts/rules\n}", "parts/rules": "# Rules\n" + directives},
			{
				"Caddyfile": options + "import snippets\n" + bystanderSite + "import sites/*", "snippets": "(rules) {\n" + directives + "\n}",
				"sites/a": "http://a.test, http://b.test {\nimport rules\n}",
			},
		} {
			var want, got []string
			dir := t.TempDir()
			for name, content := range files {
				path := testbed.WriteFile(t, dir, name, fixedAddresses.Replace(findingMark.ReplaceAllString(content, "")))
				for i, line := range strings.Split(content, "\n") {
					if mark := findingMark.FindStringSubmatch(line); mark != nil {
						want = append(want, fmt.Sprintf("%s:%d %s", path, i+1, mark[1]))
					}
				}
			}
			for _, f := range checked(t, filepath.Join(dir, "Caddyfile")).Findings {
				got = append(got, fmt.Sprintf("%s %s:%s:%s", f.Place, f.Level, f.Kind, f.Target))
			}
			if !slices.Equal(got, want) {
				t.Fatalf("%q\ngot  %q\nwant %q", files, got, want)
			}
		}
	})
}

func TestCheckListsEachRuleAndWhetherItHolds(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	testbed.WriteFile(t, dir, "deny.caddy", "(deny) {\n\trespond {args[0]} 403\n}\n")
	config := testbed.WriteFile(t, dir, "Caddyfile", `import deny.caddy
&(login) {
	basic_auth /staff/* {
		u `+testbed.Hash()+`
	}
}
a.test {
	normalize_url
	invoke login
	import deny /admin/*
	@bots vars kind bot
	abort @bots
	reverse_proxy app:80
}
http://a.test {
	redir https://a.test{uri}
}
b.test {
	@write method POST

	handle /api/* {
		error @write 405
		reverse_proxy api:80
	}
	import deny /api/Keys
}
`)
	cli.RunTests(t, []cli.Test{{Args: "check -c " + config, Failure: "found errors", Stdout: withBackticks(`3 sites: 1 with normalize_url, 1 with an open rule
5 rules: 3 holding, 1 open, 1 untested
1 error, 0 warnings, 1 note

deny.caddy:2: error: 'respond' for /api/Keys comes too late, since 'handle /api/*' at Caddyfile:21 runs first [dead_rule]
  site: b.test
  gets through: /api/Keys to api:80
  fix: move the rule into the block at Caddyfile:21

Caddyfile:12: note: 'abort' could not be tried: no request was found that passes its 'vars' [untested]
  site: a.test

a.test
  holds     Caddyfile:3   basic_auth  path /staff/*
  untested  Caddyfile:12  abort       any path
  holds     deny.caddy:2  respond     path /admin/*
a.test:80 (no normalize_url)
  no rules
b.test (no normalize_url)
  holds  Caddyfile:22  error    path /api/*
  open   deny.caddy:2  respond  path /api/Keys

1 error, 0 warnings, 1 note
`)}})
}

func withBackticks(text string) string {
	return strings.ReplaceAll(text, "'", "`")
}

func TestCheckSaysAThingOnceForASnippet(t *testing.T) {
	t.Chdir(t.TempDir())
	config := testbed.Lines("(rules) { respond /admin/* 403 | respond /metrics 403 }") + "\n"
	for i := range 6 {
		config += fmt.Sprintf("s%d.test {\nimport rules\nreverse_proxy app%[1]d:80\n}\n", i)
	}
	config += testbed.Lines("own.test { import rules | respond /cron.php 403 | respond /vendor/* 403 | php_fastcgi app:9000 }")
	testbed.WriteFile(t, ".", "Caddyfile", config)
	cli.RunTests(t, []cli.Test{{Args: "check --backend node", Failure: "found errors", Stdout: withBackticks(`7 sites: 0 with normalize_url, 7 with an open rule
16 rules: 0 holding, 16 open, 0 untested
13 errors, 3 warnings, 0 notes

Caddyfile:2: error: other spellings of a URL get past 2 rules [leak]
  sites: s0.test; s1.test; s2.test; and 3 more
  Caddyfile:2  'respond' for /admin/*  /admin     to app0:80 for s0.test  (node)
  Caddyfile:3  'respond' for /metrics  /metrics/  to app0:80 for s0.test  (node)
  fix: add to each site:
    normalize_url {
    	backend node
    }

Caddyfile:31: error: other spellings of a URL get past 4 rules [leak]
  site: own.test
  Caddyfile:31  'respond' for /cron.php  /cron.php/a          to cron.php   (php)
  Caddyfile:2   'respond' for /admin/*   /index.php/admin/a   to index.php  (php), a warning
  Caddyfile:3   'respond' for /metrics   /index.php/metrics   to index.php  (php), a warning
  Caddyfile:32  'respond' for /vendor/*  /index.php/vendor/a  to index.php  (php), a warning
  fix: add to the site:
    normalize_url {
    	backend node php
    }

s0.test; s1.test; s2.test; and 4 more (no normalize_url)
  open  Caddyfile:2  respond  path /admin/*
  open  Caddyfile:3  respond  path /metrics
own.test (no normalize_url)
  open  Caddyfile:31  respond  path /cron.php
  open  Caddyfile:32  respond  path /vendor/*

13 errors, 3 warnings, 0 notes
`)}})
}

// Each of these fixes ends its finding, and would take something from a rule.
func TestCheckShowsNoFixThatOpensAnotherRule(t *testing.T) {
	for _, config := range []string{
		"(rules) { respond /api/keys/* 403 } | " +
			"a.test { normalize_url | handle_path /api/* { import rules | reverse_proxy a:80 } } | " +
			"b.test { normalize_url | import rules | reverse_proxy b:80 }",
		"a.test { normalize_url | @a path /api/* /v1/* | @b path /api/admin/* /x | " +
			"handle @a { @key path *.key | respond @key 403 | reverse_proxy a:80 } | " +
			"handle @b { basic_auth { u HASH } | reverse_proxy a:80 } }",
	} {
		findings := checked(t, testbed.WriteFile(t, t.TempDir(), "Caddyfile", testbed.Lines(config))).Findings
		if len(findings) != 1 || findings[0].Kind != check.DeadRule || findings[0].Fix != "" || findings[0].Advice == "" {
			t.Errorf("%s\ngot %#v", config, findings)
		}
	}
}

func TestTheFixesOfCheckShutWordPressUploads(t *testing.T) {
	c := testbed.New(t)
	config := testbed.Site(testbed.Lines("root DIR | rewrite /uploads/*.php /index.php | php_fastcgi 127.0.0.1:0 | file_server"))
	out := checkedLive(t, c, config)
	for len(out.Findings) > 0 {
		config = applyFix(t, config, out.Findings[0])
		out = checkedLive(t, c, config)
	}
	if len(out.Rules) != 1 || out.Rules[0].Status != check.Holds {
		t.Errorf("got %#v for\n%s", out.Rules, config)
	}
	c.WriteFile("uploads/2027/t.php", "")
	c.WriteFile("uploads/2027/index.php", "")
	c.Expect(t, map[string]string{"/uploads/2027/t.php": "403", "/uploads/2027/t.php/x": "403", "/uploads/2027/": "403"})
}

func TestCheckTriesAPluginsMatcherBothWaysAndNamesThePlugin(t *testing.T) {
	for site, want := range map[string]string{
		"@geo not geo_plugin XX | handle @geo { abort } | respond /admin/* 403 | reverse_proxy app:80": "untested: 'abort' could;leak: 'respond' for;",
		"normalize_url | @m { path /admin/* | geo_plugin XX } | respond @m 403 | reverse_proxy app:80": "untested: 'respond' could;",
		"normalize_url | respond {$UNSET_PREFIX}/admin/* 403 | reverse_proxy app:80":                   "untested: 'respond' could;",
		"route /admin/* { authorize with policy } | reverse_proxy app:80":                              "leak: 'authorize' for;unseen: the plugin 'authorize';",
		"route { coraza_waf { load_owasp_crs } | normalize_url | reverse_proxy app:80 }":               "plugin_first: the plugin 'coraza_waf';unseen: the plugin 'coraza_waf';",
	} {
		got := ""
		for _, f := range checked(t, testbed.WriteFile(t, t.TempDir(), "Caddyfile", testbed.Lines("a.test { "+site+" }"))).Findings {
			got += fmt.Sprintf("%s: %s;", f.Kind, regexp.MustCompile(`^(the plugin \S+|\S+ \S+)`).FindString(f.Message))
		}
		if got != withBackticks(want) {
			t.Errorf("%s\ngot  %s\nwant %s", site, got, withBackticks(want))
		}
	}
}

func TestCheckAdvisesTheBackendThatItIsGiven(t *testing.T) {
	for site, want := range map[string]string{
		"respond /admin/* 403 | reverse_proxy app:80":                                       "/admin normalize_url {\n\tbackend ruby\n}",
		"normalize_url | respond /admin/* 403 | reverse_proxy app:80":                       "/admin.json normalize_url {\n\tbackend ruby\n}",
		"normalize_url { letter_case lower } | respond /admin/* 403 | reverse_proxy app:80": "/admin.json backend ruby",
	} {
		findings := checked(t, testbed.WriteFile(t, t.TempDir(), "Caddyfile", testbed.Lines("a.test { "+site+" }")), "--backend", "ruby").Findings
		if len(findings) != 1 || findings[0].Target+" "+findings[0].Fix != want {
			t.Errorf("%s\ngot %#v, want %q", site, findings, want)
		}
	}
}

func TestCheckReadsJSON(t *testing.T) {
	const config = `{"apps": {"http": {"servers": {"main": {"listen": [":8080"], "routes": [FIRST
	{"match": [{"host": ["a.test"]}], "terminal": true, "handle": [{"handler": "subroute", "routes": [
		{"match": [{"path": ["/files/*"]}], "handle": [{"handler": "file_server"}]},
		{"match": [{"path": ["/files/keys/*"]}], "handle": [{"handler": "error", "status_code": 403}]},
		{"match": [{"path": ["/admin/*"], "method": ["POST"]}], "handle": [{"handler": "error", "status_code": 403}]},
		{"match": [{GLOB}], "handle": [{"handler": "headers"}]},
		{"handle": [{"handler": "reverse_proxy", "upstreams": [{"dial": "app:80"}]}]}
	]}]}
]}}}}}`
	findings := func(first, glob string) (all []check.Finding, short string) {
		text := strings.NewReplacer("FIRST", first, "GLOB", glob).Replace(config)
		all = checked(t, testbed.WriteFile(t, t.TempDir(), "caddy.json", text)).Findings
		for _, f := range all {
			short += fmt.Sprintf("%d %s %s%s;", f.Line, f.Kind, f.Method, f.Target)
		}
		return all, short
	}
	const dead = "4 dead_rule /files/keys/a;"
	all, got := findings("", `"path": ["/(a|b)/.*"]`)
	if want := dead + "5 leak POST/admin;6 not_a_glob /a/a;"; got != want {
		t.Fatalf("got %q, want %q", got, want)
	}
	if _, got := findings(all[1].Fix+",", all[2].Fix); got != dead {
		t.Errorf("with the fixes of %#v, got %q", all, got)
	}
}

func TestCheckWritesEveryJSONField(t *testing.T) {
	const file = `"site":":8080","file":"../../../../examples/leaky.Caddyfile","line":2,`
	cli.RunTests(t, []cli.Test{
		{Args: "check --json -c ../../../../examples/recipes/literal-plus.Caddyfile", Stdout: `{"findings":[],"rules":[]}` + "\n"},
		{Args: "check --json -c ../../../../examples/leaky.Caddyfile", Failure: "found errors", Stdout: `{"findings":[{"level":"error","kind":"leak",` + file +
			`"matcher":"path /admin/*","message":"` + "`respond`" + ` for /admin/* misses a URL that Express reads as /admin/","witness":"/admin","reaches":"127.0.0.1:9000",` +
			`"platforms":["go","dotnet","node","ruby","java"],` +
			`"advice":"add to the site","fix":"normalize_url"}],"rules":[{` + file + `"directive":"respond","matcher":"path /admin/*","status":"open"}]}` + "\n"},
	})
}

func TestCheckKeepsAConfigFromDrivingTheTerminal(t *testing.T) {
	config := testbed.WriteFile(t, t.TempDir(), "Caddy\x1bfile", ":80\nrespond /a\x1bc\a/* 403\nhandle {\nfile_server\n}")
	stdout, _ := cli.Run("", "check", "-c", config)
	if strings.ContainsAny(stdout, "\x1b\a") || !strings.Contains(stdout, `handle /a\x1Bc\x07/* {`) {
		t.Errorf("got %q", stdout)
	}
}

func TestTheExamplesCheckClean(t *testing.T) {
	files, err := filepath.Glob("../../../../examples/recipes/*.Caddyfile")
	testbed.Must(t, err)
	for _, file := range append(files, "../../../../Caddyfile.example") {
		// A dry run stops nothing, and check must say so. It is clean once it enforces.
		if text := testbed.ReadFile(t, file); strings.Contains(text, "\tmode report") {
			if findings := checked(t, file).Findings; len(findings) != 1 || findings[0].Fix != "mode rewrite" {
				t.Errorf("%s: %#v", file, findings)
			}
			file = testbed.WriteFile(t, t.TempDir(), filepath.Base(file), strings.Replace(text, "\tmode report", "\tmode rewrite", 1))
		}
		// The sites of a recipe share one upstream only so that a test can run them.
		findings := slices.DeleteFunc(checked(t, file).Findings, func(f check.Finding) bool { return f.Kind == check.BackDoor && f.Host != "" })
		if len(findings) > 0 {
			t.Errorf("%s: %#v", file, findings)
		}
	}
}

func TestTheExampleOfCheckInTheDocs(t *testing.T) {
	blocks := regexp.MustCompile("(?s)```caddyfile\n(.*?)```\\s+```console\n\\$ caddy normalize-url check\n(.*?)```").
		FindStringSubmatch(testbed.ReadFile(t, testbed.InRepo("docs/check.md")))
	if blocks == nil {
		t.Fatal("the page has no example")
	}
	t.Chdir(t.TempDir())
	testbed.WriteFile(t, ".", "Caddyfile", blocks[1])
	cli.RunTests(t, []cli.Test{{Args: "check", Stdout: blocks[2], Failure: "found errors"}})
}

func TestAFixIsTheSameForAFileAsPeopleSaveIt(t *testing.T) {
	const clean = "a.test {\n\tnormalize_url\n\tbasic_auth / {\n\t\tu {$CHECK_SECRET}\n\t}\n\treverse_proxy app:80\n}\n"
	t.Setenv("CHECK_SECRET", testbed.Hash())
	for _, config := range []string{clean, "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"), strings.TrimSuffix(clean, "\n")} {
		findings := checked(t, testbed.WriteFile(t, t.TempDir(), "Caddyfile", config)).Findings
		if want := "basic_auth {"; len(findings) != 1 || findings[0].Fix != want {
			t.Errorf("%q: got %#v, want the fix %q", config, findings, want)
		}
	}
}

func TestCheckNotesAnotherSiteForTheSameBackEnd(t *testing.T) {
	const guarded = "a.test { normalize_url | root /srv/a | respond /admin/* 403 | END } | "
	for other, want := range map[string]string{
		"b.test { END }":                                        "b.test/admin/a",
		"b.test { handle_path /a/* { END } }":                   "b.test/a/admin/a",
		"b.test { normalize_url | respond /admin/* 404 | END }": "",
		"b.test { reverse_proxy other:80 app:80 }":              "b.test/admin/a",
		"b.test { reverse_proxy {env.CHECK_UNSET}:80 }":         "",
		"b.test { reverse_proxy other:80 }":                     "",
	} {
		got := ""
		config := strings.ReplaceAll(testbed.Lines(guarded+other), "END", "reverse_proxy app:80")
		for _, f := range checked(t, testbed.WriteFile(t, t.TempDir(), "Caddyfile", config)).Findings {
			got += f.Host + f.Target
			if f.Level != check.Note || f.Kind != check.BackDoor {
				t.Errorf("%s: got %#v", other, f)
			}
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", other, got, want)
		}
	}
	// One PHP serves many applications.
	config := strings.ReplaceAll(testbed.Lines(guarded+"b.test { root /srv/b | END }"), "END", "php_fastcgi php:9000")
	if findings := checked(t, testbed.WriteFile(t, t.TempDir(), "Caddyfile", config)).Findings; len(findings) > 0 {
		t.Errorf("got %#v", findings)
	}
}

func TestEveryAnalyzerIsInTheManual(t *testing.T) {
	page := testbed.ReadFile(t, testbed.InRepo("docs/check.md"))
	for _, analyzer := range check.Analyzers {
		if !strings.Contains(page, fmt.Sprintf("\n| `%s` |", analyzer.Name)) {
			t.Errorf("the table of findings lacks %s", analyzer.Name)
		}
	}
}

func TestTheTextOfCheckKeepsTheFindingsOfOneLineApart(t *testing.T) {
	config := testbed.WriteFile(t, t.TempDir(), "Caddyfile", testbed.Lines("a.test { rewrite /up/*.php /index.php | php_fastcgi app:9000 }"))
	stdout, _ := cli.Run("", "check", "-c", config)
	if got := regexp.MustCompile(`\[\w+\]`).FindAllString(stdout, -1); !slices.Equal(got, []string{"[shallow_glob]", "[back_door]"}) {
		t.Errorf("got %s", stdout)
	}
}

func TestCheckNotesAMissingImport(t *testing.T) {
	config := testbed.WriteFile(t, t.TempDir(), "Caddyfile", testbed.Lines("a.test { normalize_url | import rules/*.caddy | reverse_proxy app:80 }"))
	if findings := checked(t, config).Findings; len(findings) != 1 || findings[0].Kind != check.NotTried || findings[0].Line != 3 {
		t.Errorf("got %#v", findings)
	}
}

// Each of these headers doubles the number of ways.
func TestARuleWithTooManyWaysToTryIsUntested(t *testing.T) {
	site := "a.test { normalize_url | " + testbed.Numbered(30, "@h# header Accept-#+1 x | request_header @h# Seen-# yes") + "respond /admin/* 403 | reverse_proxy app:80 }"
	out := checked(t, testbed.WriteFile(t, t.TempDir(), "Caddyfile", testbed.Lines(site)))
	if len(out.Findings) != 1 || !strings.Contains(out.Findings[0].Message, "too many ways") || out.Rules[0].Status != check.Untested {
		t.Errorf("got %#v", out)
	}
}

func TestCheckShowsNoFixThatMovesOtherRequests(t *testing.T) {
	t.Chdir(t.TempDir())
	testbed.WriteFile(t, ".", "list", "allow /files/public/a.key")
	for site, flags := range map[string][]string{
		"basic_auth / { u HASH } | respond /up ok | reverse_proxy app:80": nil,
		"respond /files/*.key 403 | file_server":                          {"--expect", "list"},
	} {
		findings := checked(t, testbed.WriteFile(t, ".", "Caddyfile", testbed.Lines("a.test { normalize_url | "+site+" }")), flags...).Findings
		if len(findings) != 1 || findings[0].Fix != "" || findings[0].Advice == "" {
			t.Errorf("%s\ngot %#v", site, findings)
		}
	}
}

func TestTheFixOfAShallowGlobKeepsWordPressWorking(t *testing.T) {
	c := testbed.New(t)
	config := testbed.Site(testbed.Lines("normalize_url | root DIR | @m path /uploads/*.php /wp-includes/*.php | respond @m 403 | file_server"))
	c.Load(applyFix(t, config, checkedLive(t, c, config).Findings[0]))
	c.WriteFile("wp-includes/js/tinymce/wp-tinymce.php", "script")
	c.Expect(t, map[string]string{"/uploads/2027/a.php": "403", "/wp-includes/a.php": "403", "/wp-includes/js/tinymce/wp-tinymce.php": "script"})
}

func TestCheckShowsNoPasswordHash(t *testing.T) {
	for _, site := range []string{
		"basic_auth /v2/ { u HASH } | reverse_proxy app:80",
		"try_files {path} /index.php | basic_auth /admin/* { u HASH } | php_fastcgi app:9000",
		"route /admin/* { basic_auth { u HASH } } | handle { reverse_proxy app:80 }",
	} {
		config := testbed.WriteFile(t, t.TempDir(), "Caddyfile", testbed.Lines("a.test { normalize_url | "+site+" }"))
		for _, format := range []string{"--json=false", "--json", "--sarif"} {
			if stdout, _ := cli.Run("", "check", "-c", config, format); !strings.Contains(stdout, "basic_auth") || strings.Contains(stdout, testbed.Hash()[7:]) {
				t.Errorf("%s %s\ngot %s", site, format, stdout)
			}
		}
	}
}

func TestManyRewritesToOnePageLeaveARuleHolding(t *testing.T) {
	site := "a.test { normalize_url | " + testbed.Numbered(100, "rewrite /old# /new#") + "respond /admin/* 403 | reverse_proxy app:80 }"
	if out := checked(t, testbed.WriteFile(t, t.TempDir(), "Caddyfile", testbed.Lines(site))); out.Rules[0].Status != check.Holds {
		t.Errorf("got %#v", out)
	}
}

func TestCheckTakesAllSpellingsOfAnAddressForOneUpstream(t *testing.T) {
	for upstream, isSame := range map[string]bool{"app:80": true, "tcp/app:80": true, "APP.:80": true, "app:81": false, "other:80": false} {
		site := "a.test { normalize_url | respond /admin/* 403 | handle_path /v1/* { reverse_proxy " + upstream + " } | reverse_proxy app:80 }"
		out := checked(t, testbed.WriteFile(t, t.TempDir(), "Caddyfile", testbed.Lines(site)))
		if hasBackDoor := len(out.Findings) == 1 && out.Findings[0].Kind == "back_door"; hasBackDoor != isSame {
			t.Errorf("%s: want a back door: %t, got %v", upstream, isSame, out.Findings)
		}
	}
}
