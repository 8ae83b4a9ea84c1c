package ci_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed/cli"
)

// checkHere checks a config, given in its one-line form, as the Caddyfile of the working directory.
func checkHere(t *testing.T, config, flags string) cli.Transcript {
	t.Helper()
	testbed.WriteFile(t, ".", "Caddyfile", testbed.Lines(config))
	return cli.Transcribe("", append([]string{"check"}, strings.Fields(flags)...)...)
}

// shown returns some fields of each finding that a query picks from the JSON of a check.
func shown(tr cli.Transcript, query string, fields ...string) string {
	var findings []string
	for _, f := range gjson.Get(tr.Stdout, "findings.#("+query+")#").Array() {
		var values []string
		for _, field := range fields {
			values = append(values, f.Get(field).String())
		}
		findings = append(findings, strings.Join(strings.Fields(strings.Join(values, " ")), " "))
	}
	return tr.Stderr + strings.Join(findings, ", ")
}

func TestExpectations(t *testing.T) {
	t.Chdir(t.TempDir())
	const app, admin = " | reverse_proxy app:80", "respond /admin 403 | reverse_proxy app:80"
	// Each failure is wanted as its line and its witness.
	for _, test := range []struct{ site, list, flags, want string }{
		{"normalize_url | " + admin, "deny /admin | allow / | allow /administer | deny /admin/", "", ""},
		{"normalize_url | " + admin, "allow /a | deny /a | allow /admin | allow /a%00", "", "2 /a, 3 /admin, 4 /a%00"},
		{admin, "deny /admin", "", "1 /admin/"},
		{"normalize_url { mode report } | " + admin, "deny /admin", "", "1 /admin/"},
		{"normalize_url { guard off } | " + admin, "deny /admin", "", "1 /admin/"},
		{"normalize_url { mode redirect } | " + admin, "deny //admin | deny //a | allow //a | allow //admin", "", "2 //a, 4 //admin"},
		{"normalize_url | @q query a=1 | respond @q 403" + app, "deny /?a=1 | allow /?a=2", "", ""},
		{"@q query a=1 | respond @q 403" + app, "deny /?a=1", "", "1 /?a=1&a;b"},

		// Only the spellings of the site's back end count.
		{"respond /admin* 403" + app, "deny /admin", "", "1 /;/admin"},
		{"respond /admin* 403" + app, "deny /admin", "--backend go", ""},
		{"respond /admin* 403" + app, "deny /admin", "--backend php", "1 /index.php/admin"},
		{"respond /admin* 403 | php_fastcgi app:9000", "deny /admin", "", "1 /index.php/admin"},
		{"normalize_url { backend go } | " + admin, "deny /admin | allow /admin.json", "--backend ruby", ""},
		{"normalize_url { literal trailing_slash } | " + admin, "deny /admin | allow /admin/", "", ""},
		{"respond /a.txt 403 | file_server { disable_canonical_uris }", "deny /a.txt | allow /b.txt", "", "1 /a.txt/"},
		{"respond /a.txt 403 | file_server", "deny /a.txt", "", ""}, // the file server redirects /a.txt/ to the rule
		{"normalize_url | respond /admin 403 | handle_path /api/* { reverse_proxy app:80 }" + app, "deny /admin", "", "1 /api/admin"},
		{"respond /a.txt* 403 | file_server", "deny /a.txt", "", ""},
		{"handle /admin { basic_auth { u HASH } | reverse_proxy other:80 } | handle { reverse_proxy app:80 }", "deny /admin", "", ""},
		{"handle /admin { respond 403 } | handle { reverse_proxy app:80 }", "deny /admin", "", "1 /admin/"},
		{"handle /public/* { reverse_proxy app:80 } | respond 403", "deny /admin", "", "1 /public/..;/admin"},
		{"normalize_url | handle /public/* { reverse_proxy app:80 } | respond 403", "deny /admin | allow /public/a", "", ""},

		// A stranger has no login and no trusted address.
		{"normalize_url | basic_auth /a { u HASH }" + app, "deny /a | allow /a", "", "2 /a"},
		{"normalize_url | @out not remote_ip 10.0.0.0/8 | redir @out /login" + app, "deny /a | allow /a", "", "2 /a"},
		{"normalize_url | redir /docs /docs/" + app, "allow /docs", "", ""},
		{"normalize_url | reverse_proxy /a app:80", "allow /a | allow /b | deny /b", "", "2 /b"},
		{"normalize_url | @m { method POST | path /a } | respond @m 403" + app, "deny POST /a | deny /a post | allow /a | deny PUT /a", "", "4 PUT /a"},
	} {
		testbed.WriteFile(t, ".", "list", testbed.Lines(test.list))
		got := checkHere(t, "a.test { "+test.site+" }", "--json --expect list "+test.flags)
		failures := shown(got, `kind=="unexpected"`, "line", "method", "witness")
		if failures != test.want || test.want != "" && !got.HasFailed {
			t.Errorf("%s\n%s %s\ngot %q, want %q", test.site, test.list, test.flags, failures, test.want)
		}
	}
}

func TestADenyMustHoldWhateverAPluginsMatcherAnswers(t *testing.T) {
	t.Chdir(t.TempDir())
	testbed.WriteFile(t, ".", "list", "deny /a\ndeny /b\ndeny /c\nallow /a")
	got := checkHere(t, "a.test { normalize_url | @a { geo | path /a } | @b { path /b | not geo } | @bot bots | "+
		"abort @bot | respond @a 403 | respond @b 403 | respond /c 403 | reverse_proxy app:80 }", "--json --expect list")
	if failures := shown(got, `kind=="unexpected"`, "line", "witness"); !strings.HasSuffix(failures, "\n1 /a, 2 /b") {
		t.Errorf("got %q", failures)
	}
}

func TestAnAuthServiceDecidesForItself(t *testing.T) {
	t.Chdir(t.TempDir())
	testbed.WriteFile(t, ".", "list", "deny /a\nallow /a\ndeny /denied\ndeny /password")
	got := checkHere(t, "a.test { normalize_url | forward_auth auth:80 { uri /check } | basic_auth /password { u HASH } | "+
		"respond /denied 403 | reverse_proxy app:80 }", "--json --expect list")
	findings := shown(got, `file=="list"`, "line", "level", "kind")
	if findings != "1 note untested, 2 error unexpected" || strings.Count(got.Stdout, "decides for itself") != 2 {
		t.Errorf("got %q in %s", findings, got.Stdout)
	}
}

func TestAListReadsAsItIsSaved(t *testing.T) {
	t.Chdir(t.TempDir())
	const clean = "deny /a\n\nallow POST https://a.test/caf%C3%A9\n\ndeny https://a.test/\n"
	outputFor := func(list string) cli.Transcript {
		testbed.WriteFile(t, ".", "list", list)
		return checkHere(t, "a.test { normalize_url | respond /café 403 | reverse_proxy app:80 }", "--expect list")
	}
	want := outputFor(clean)
	if !strings.Contains(want.Stdout, "list:3: error: `allow POST a.test/caf%C3%A9` gets 403 from `respond`") {
		t.Fatalf("got %+v", want)
	}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	testbed.Must(t, err)
	for _, saved := range []string{
		"\uFEFF" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "\n", "\r"), utf16,
		"DENY\t/a # why\n# deny /b\n  Allow  HTTPS://A.TEST/café#top  post \n \t\ndeny\u00A0https://a.test",
	} {
		if got := outputFor(saved); got != want {
			t.Errorf("%q: got\n%+v\nwant\n%+v", saved, got, want)
		}
	}
}

const twoSites = "a.test { normalize_url | respond /a 403 | reverse_proxy app:80 } | *.b.test { respond /b 403 | reverse_proxy app:80 } | :8080 { respond 200 }"

func TestMistakesInListsAndFlags(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, test := range []struct{ list, flags, want string }{
		{"# nothing", "--expect list", "list: the list has no deny or allow line"},
		{"\nblock /a", "--expect list", `list:2: a line starts with deny or allow, not with "block"`},
		{"deny", "--expect list", "list:1: deny takes one URL"},
		{"deny /a /b", "--expect list", "list:1: deny takes one URL"},
		{"deny admin.php", "--expect list", `list:1: "admin.php" is no URL`},
		{"deny /caf\xE9", "--expect list", "list:1: the URL is not UTF-8"},
		{"deny https://c.test/a", "--expect list", `list:1: the config has no site for the host "c.test"`},
		{"deny /a", "--expect list", "list:1: the config has several sites"},
		{"", "--expect missing", "--expect: open missing"},
		{"", "--site c.test", `no site "c.test"; it has a.test, b.test`},
		{"", "--site a.test:8443", `no site "a.test:8443"`},
		{"", "--fail-on errors", "valid levels are error, warning, note"},
		{"", "--backend perl", "valid values are go,"},
		{"", "--json --sarif", "choose one"},
	} {
		testbed.WriteFile(t, ".", "list", test.list)
		got := checkHere(t, "a.test { respond 200 } | b.test { respond 200 }", test.flags)
		if !got.HasFailed || got.Stdout != "" || !strings.Contains(got.Stderr, test.want) {
			t.Errorf("%q %s: got %+v, want %q", test.list, test.flags, got, test.want)
		}
	}
}

func TestSitesAreChosen(t *testing.T) {
	t.Chdir(t.TempDir())
	for flags, want := range map[string]string{
		"":                             `["a.test","*.b.test"]`,
		"--site A.test":                `["a.test"]`,
		"--site https://a.test:443/":   `["a.test"]`,
		"--site x.b.test":              `["*.b.test"]`,
		"--site *.b.test --site :8080": `["*.b.test"]`,
		"--site :8080":                 `[]`,
	} {
		got := checkHere(t, twoSites, "--json "+flags)
		if sites := gjson.Get(got.Stdout, "rules.#.site").Raw; sites != want || got.HasFailed != strings.Contains(want, "b.test") {
			t.Errorf("%s: got %s, want %s\n%+v", flags, sites, want, got)
		}
	}
	if got := checkHere(t, twoSites, "--site c.test"); !strings.Contains(got.Stderr, "no site") {
		t.Errorf("a site for any host has taken an unknown name: %+v", got)
	}
	testbed.WriteFile(t, ".", "list", "deny /c\ndeny https://a.test/d\ndeny https://x.b.test/e")
	for flags, want := range map[string]string{
		"--site a.test":                 "1 a.test, 2 a.test",
		"--site a.test --site *.b.test": "1 a.test, 1 *.b.test, 2 a.test, 3 *.b.test",
	} {
		if got := shown(checkHere(t, twoSites, "--json --expect list "+flags), `kind=="unexpected"`, "line", "site"); got != want {
			t.Errorf("%s: got %q, want %q", flags, got, want)
		}
	}
}

func TestFailOn(t *testing.T) {
	t.Chdir(t.TempDir())
	for site, want := range map[string][]string{
		"respond /a 403 | reverse_proxy app:80":                                  {"error", "warning", "note"},
		"normalize_url { trailing_slash remove } | file_server":                  {"warning", "note"},
		"normalize_url | forward_auth auth:80 { uri /a } | reverse_proxy app:80": {"note"},
		"normalize_url | respond /a 403 | reverse_proxy app:80":                  {},
	} {
		for _, level := range []string{"error", "warning", "note"} {
			if got := checkHere(t, "a.test { "+site+" }", "--fail-on "+level); got.HasFailed != slices.Contains(want, level) {
				t.Errorf("%s, --fail-on %s: got %+v", site, level, got)
			}
		}
	}
}

func TestCommentsAcceptFindings(t *testing.T) {
	t.Chdir(t.TempDir())
	const accept, a, b = "# normalize-url: accept ", "respond /a 403", "respond /b 403"
	testbed.WriteFile(t, ".", "rules/a", "\uFEFF"+accept+"leak\r\n"+a+"\r\n")
	for _, test := range []struct{ lines, want string }{
		{a + " " + accept + "leak", "2 leak true"},
		{accept + "leak, since it is public | " + a, "3 leak true"},
		{"#Normalize-URL: Accept LEAK | # It is public. | " + a, "4 leak true"},
		{"import rules/a", "2 leak true"},
		{a + " " + accept + "leak | " + b, "2 leak true, 3 leak"},
		{accept + "leak | " + a + " | " + b, "3 leak true, 4 leak"},
		{accept + "leak |  | " + a, "4 leak, 2 unused_accept"},
		{accept + "dead_rule | " + a, "3 leak, 2 unused_accept"},
		{accept + "dead_rule, leak | " + a, "3 leak true, 2 unused_accept"},
		{accept + "leek | " + a, "3 leak, 2 unused_accept"},
		{"# normalize-url: ignore leak | " + a, "3 leak, 2 unused_accept"},
	} {
		got := checkHere(t, "a.test { "+test.lines+" | reverse_proxy app:80 }", "--json --fail-on warning")
		findings := shown(got, `level!="note"`, "line", "kind", "accepted")
		if findings != test.want || got.HasFailed == strings.HasSuffix(test.want, "true") {
			t.Errorf("%s: got %q, failed: %v; want %q", test.lines, findings, got.HasFailed, test.want)
		}
	}
	other := strings.Replace(twoSites, b, b+" "+accept+"leak", 1)
	if got := checkHere(t, other, "--site a.test --fail-on warning"); got.HasFailed {
		t.Errorf("a comment in a site that is not checked has failed the check: %+v", got)
	}
}
