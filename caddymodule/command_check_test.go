package caddymodule_test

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
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/check"
)

type checkOutput struct {
	Findings []check.Finding
	Rules    []check.Rule
}

func checked(t testing.TB, config string) (out checkOutput) {
	t.Helper()
	stdout, failure := run("", "check", "--json", "--config", config)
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
				t.Fatalf("%v\ngot  %q\nwant %q", files, got, want)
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
	@bots header User-Agent *bot*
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
		reverse_proxy app:80
	}
	import deny /api/keys
}
`)
	runCommandTests(t, []commandTest{{args: "check -c " + config, failure: "found errors", stdout: "deny.caddy:2: error: `respond` for /api/keys comes too late, " +
		"since `handle /api/*` at Caddyfile:21 runs first [dead_rule]" + `
  site: b.test
  gets through: /api/keys
  fix: replace the rule with this, above Caddyfile:21:
    handle /api/keys {
    	respond 403
    }

a.test
  holds     Caddyfile:3   basic_auth  path /staff/*
  untested  Caddyfile:12  abort       any path
  holds     deny.caddy:2  respond     path /admin/*
b.test (no normalize_url)
  holds  Caddyfile:22  error    path /api/*
  open   deny.caddy:2  respond  path /api/keys
a.test:80 (no normalize_url)
  no rules

1 error, 0 warnings, 0 notes
`}})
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
	if want := dead + "5 leak POST/admin;x/a;6 not_a_glob /a/a;"; got != want {
		t.Fatalf("got %q, want %q", got, want)
	}
	if _, got := findings(all[1].Fix+",", all[2].Fix); got != dead {
		t.Errorf("with the fixes of %#v, got %q", all, got)
	}
}

func TestCheckWritesEveryJSONField(t *testing.T) {
	const file = `"site":":8080","file":"../examples/leaky.Caddyfile","line":2,`
	runCommandTests(t, []commandTest{
		{args: "check --json -c ../examples/recipes/literal-plus.Caddyfile", stdout: `{"findings":[],"rules":[]}` + "\n"},
		{args: "check --json -c ../examples/leaky.Caddyfile", failure: "found errors", stdout: `{"findings":[{"level":"error","kind":"leak",` + file +
			`"matcher":"path /admin/*","message":"` + "`respond`" + ` for /admin/* misses a URL that Tomcat reads as /admin/a","witness":"/admin;x/a",` +
			`"advice":"add to the site","fix":"normalize_url"}],"rules":[{` + file + `"directive":"respond","matcher":"path /admin/*","status":"open"}]}` + "\n"},
	})
}

func TestCheckKeepsAConfigFromDrivingTheTerminal(t *testing.T) {
	config := testbed.WriteFile(t, t.TempDir(), "Caddy\x1bfile", ":80\nrespond /a\x1bc\a/* 403\nhandle {\nfile_server\n}")
	stdout, _ := run("", "check", "-c", config)
	if strings.ContainsAny(stdout, "\x1b\a") || !strings.Contains(stdout, `handle /a\x1Bc\x07/* {`) {
		t.Errorf("got %q", stdout)
	}
}

func TestTheExamplesCheckClean(t *testing.T) {
	files, err := filepath.Glob("../examples/recipes/*")
	testbed.Must(t, err)
	for _, file := range append(files, "../Caddyfile.example") {
		// A dry run stops nothing, and check must say so. It is clean once it enforces.
		if text := testbed.ReadFile(t, file); strings.Contains(text, "\tmode report") {
			if findings := checked(t, file).Findings; len(findings) != 1 || findings[0].Fix != "mode rewrite" {
				t.Errorf("%s: %#v", file, findings)
			}
			file = testbed.WriteFile(t, t.TempDir(), filepath.Base(file), strings.Replace(text, "\tmode report", "\tmode rewrite", 1))
		}
		if findings := checked(t, file).Findings; len(findings) > 0 {
			t.Errorf("%s: %#v", file, findings)
		}
	}
}

func TestTheExampleOfCheckInTheDocs(t *testing.T) {
	blocks := regexp.MustCompile("(?s)```caddyfile\n(.*?)```\\s+```console\n\\$ caddy normalize-url check\n(.*?)```").
		FindStringSubmatch(testbed.ReadFile(t, "../docs/check.md"))
	if blocks == nil {
		t.Fatal("the page has no example")
	}
	t.Chdir(t.TempDir())
	testbed.WriteFile(t, ".", "Caddyfile", blocks[1])
	runCommandTests(t, []commandTest{{args: "check", stdout: blocks[2], failure: "found errors"}})
}

func BenchmarkCheck1000Sites(b *testing.B) {
	var config strings.Builder
	for i := range 1000 {
		// Every other site has the directive, where each spelling has to be tried.
		fmt.Fprintf(&config, "site%d.test {\n%s\n}\n", i, testbed.Lines(strings.Repeat("normalize_url | ", i%2)+
			"@hidden path /.git/* *.sql /metrics | respond @hidden 404 | basic_auth /admin/* { u HASH } | "+
			"handle /static/* { file_server } | reverse_proxy app:80"))
	}
	file := testbed.WriteFile(b, b.TempDir(), "Caddyfile", config.String())
	for b.Loop() {
		if rules := checked(b, file).Rules; len(rules) != 2000 {
			b.Fatalf("got %d rules", len(rules))
		}
	}
}
