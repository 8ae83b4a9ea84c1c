package offline_test

import (
	"encoding/json"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/check"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/load"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline"
)

// loadAndCheck returns the error of a config that does not load. What does load is checked, which serves it.
func loadAndCheck(t *testing.T, text string) error {
	t.Helper()
	defer func() {
		if cause := recover(); cause != nil {
			t.Errorf("%v, for\n%s", cause, text)
		}
	}()
	source, err := load.Text("config", []byte(text))
	if err != nil {
		return err
	}
	config, err := offline.New(source, offline.Changes{})
	if err != nil {
		return err
	}
	_, err = check.New(config, nil).Report(func(*offline.Site) bool { return true })
	return err
}

func TestConfigsThatCannotServe(t *testing.T) {
	for config, want := range map[string]string{
		"# nothing":     "config: the config has no HTTP site",
		"(s) { abort }": "config: the config has no HTTP site",
		"{ | debug }":   "config: the config has no HTTP site",
		"{}":            "config: the config has no HTTP site",
		"null":          "config: the config has no HTTP site",
		"@@HOST@@ { respond /a 403 | reverse_proxy app:80 }": "cannot define a matcher outside of a site block",
		"@@HOST@@ { header A b }":                            "cannot define a matcher outside of a site block",
		"@@HOST@@ | respond /a 403":                          "cannot define a matcher outside of a site block",
		"[]":                                                 "config: json: cannot unmarshal array",

		":80 { map {a} {a} { b c } }": "the map to {a} reads its own output: {a} reads {a}",
		"a.test { map {path} {a} { default {b} } | handle_errors { map {path} {b} { /c {a} } } }": "{a} reads {b} reads {a}",

		":80 { map {a} {b} { c d } | handle /a { map {b} {a} { c d } } }": "{a} reads {b} reads {a}",

		"&(a) { invoke a } | :80 { invoke a }":                                                            "the named route a invokes itself: a, then a",
		"&(a) { handle /a { invoke b } } | &(b) { invoke a } | :80 { invoke a }":                          "the named route a invokes itself: a, then b, then a",
		"&(a) { reverse_proxy a:80 { handle_response { invoke a } } } | :80 { normalize_url | invoke a }": "the named route a invokes itself",
	} {
		if err := loadAndCheck(t, testbed.Lines(config)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", config, err, want)
		}
	}
}

func TestTheStatusOfAResponseThatFails(t *testing.T) {
	for site, want := range map[string]int{
		"respond /x/* a 42":   444,
		"respond /x/* a 1000": 444,
		"normalize_url | error /x/* 404 | handle_errors { respond /x/y 403 | reverse_proxy app:80 }": 403,
	} {
		if got := serve(loadLines(t, ":80 { "+site+" }"), "a.test", offline.Request{Target: "/x/y/"}).Status; got != want {
			t.Errorf("%s: got %d, want %d", site, got, want)
		}
	}
}

func TestMapsMayReadEachOtherWithoutACycle(t *testing.T) {
	testbed.Must(t, loadAndCheck(t, testbed.Lines("a.test { map {a} {b} { ~(?P<b>.) ${b} } } | b.test { map {b} {a} { c d } }")))
	testbed.Must(t, loadAndCheck(t, testbed.Lines(":80 { handle /a { map {a} {b} { c d } } | handle { map {b} {a} { c d } } }")))
}

var everyKindOfLine = testbed.Lines(`{ | order vars first | servers { trusted_proxies static 10.0.0.0/8 } }
(s) { respond {args[0]} 403 }
&(n) { header A 1 }
a.test { normalize_url { preserve /p | guard /g | query { drop a } }
	@a { not path /a | path_regexp ^/b | header_regexp A b | vars_regexp c d | query e=f | file g | remote_ip 10.0.0.1 }
	map {path} {b} { ~^/c d }
	uri query -a
	uri path_regexp ^/d /e
	request_header A b c
	basic_auth @a { u HASH }
	forward_auth /f auth:80 { uri /g | copy_headers H }
	intercept { replace_status 204 }
	invoke n
	import s /h
	handle_path /i/* { try_files {path} /j | file_server }
	handle_errors 404 { redir * /k }
	reverse_proxy app:80 { header_up A b c | rewrite /l }
}`)

// TestNoMissingWordOrLineCrashes takes each away in turn.
func TestNoMissingWordOrLineCrashes(t *testing.T) {
	testbed.Must(t, loadAndCheck(t, everyKindOfLine))
	lines := strings.Split(everyKindOfLine, "\n")
	for i, line := range lines {
		words := strings.Fields(line)
		faulty := []string{""}
		for j := range words {
			faulty = append(faulty, strings.Join(words[:j], " ")+" "+strings.Join(words[j+1:], " "))
			faulty = append(faulty, strings.Join(words[:j], " ")+" {$NU_UNSET} "+strings.Join(words[j+1:], " "))
		}
		for _, changed := range faulty {
			_ = loadAndCheck(t, strings.Join(lines[:i], "\n")+"\n"+changed+"\n"+strings.Join(lines[i+1:], "\n"))
		}
	}
}

// TestNoEmptyValueInJSONCrashes puts null, and an empty value of its own type, in the place of each.
func TestNoEmptyValueInJSONCrashes(t *testing.T) {
	adapted, err := testbed.Adapt(everyKindOfLine)
	testbed.Must(t, err)
	var root any
	testbed.Must(t, json.Unmarshal(adapted, &root))
	var visit func(value any, set func(any))
	visit = func(value any, set func(any)) {
		faulty := []any{nil}
		switch v := value.(type) {
		case map[string]any:
			faulty = append(faulty, struct{}{})
			for key, inner := range v {
				visit(inner, func(other any) { v[key] = other })
			}
		case []any:
			faulty = append(faulty, []any{})
			for i, inner := range v {
				visit(inner, func(other any) { v[i] = other })
			}
		case string:
			faulty = append(faulty, "")
		}
		for _, other := range faulty {
			set(other)
			text, _ := json.Marshal(root)
			_ = loadAndCheck(t, string(text))
		}
		set(value)
	}
	visit(root, func(other any) { root = other })
}

func TestWhatDoublesAgainAndAgainIsRefused(t *testing.T) {
	steps := func(text string) string {
		return ":80 { normalize_url | route { " + testbed.Numbered(40, text) + " } | reverse_proxy app:80 }"
	}
	snippets := func(text string) string {
		return testbed.Numbered(40, "(s#) { "+text+" }") + "(s40) { respond {args[0]} } | :80 { import s0 a }"
	}
	for _, config := range []string{
		steps("rewrite * {path}{path}"), steps("route { rewrite * {uri}{uri} }"), steps("route /a* { rewrite * ?{query}{query} }"),
		steps("rewrite * /{file}{file}"), steps("@m# path_regexp (.*) | route @m# { rewrite * {re.1}{re.1} }"),
		steps("vars a {vars.a}{vars.a}x"), steps("vars a#+1 {vars.a#}{vars.a#}x"), steps("@m# vars_regexp a (.*) | vars @m# a {re.1}{re.1}x"),
		steps("map {path} {m#+1} { default {m#}{m#} }"), steps("map {path} {m#} { default {m#+1}{m#+1} }"),
		steps("map {m#}{m#} {m#+1} { a b }"), steps("map {m#}x {m#+1} { ~(.*) ${1}${1} }"),
		steps("request_header A {header.a}{header.A}x"), steps("request_header +A {header.A}x"), steps("request_header A a aa"),
		steps("uri replace a aa"), steps("uri replace a bb | uri replace b aa"), steps("uri replace / {path}"),
		steps("uri path_regexp (.*) $1$1"), steps("uri path_regexp . xx"), steps("uri query +a {query}"), steps("uri query a a aa"),
		":80 { handle_errors { " + testbed.Numbered(40, "uri replace a aa") + " } }",
		testbed.Numbered(40, "&(n#) { route { invoke n#+1 | invoke n#+1 } }") + "&(n40) { vars a {vars.a}x } | :80 { invoke n0 }",
		snippets("import s#+1 {args[0]}{args[0]}"), snippets("import s#+1 {args[:]} {args[:]}"), snippets("import s#+1 a | import s#+1 a"),
		snippets("import s#+1 " + strings.Repeat("{args[0]}", 1000)),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		err := loadAndCheck(t, testbed.Lines(config))
		runtime.ReadMemStats(&after)
		if err == nil || !regexp.MustCompile(`^config:\d+: .*MiB$`).MatchString(err.Error()) {
			t.Errorf("%.150s: got %v", config, err)
		}
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 200<<20 {
			t.Errorf("%.150s: it allocated %d MiB", config, allocated>>20)
		}
	}
}

func TestWhatOnlyLooksAsIfItDoublesLoads(t *testing.T) {
	for _, lines := range []string{
		"rewrite /a# {path}{path}", "handle /a# { rewrite * {uri}?from={uri} }", "route /a# { rewrite * {path}{path} | reverse_proxy app:80 }",
		"uri /old#/* query +from {uri}", "@m# path_regexp ^/old#/ | route @m# { rewrite * /app?{query}&from={uri} }",
		"uri replace ä# ae", "uri replace // /", "route { @m# path_regexp ^/(.)(.*) | rewrite @m# /{re.2}/{re.1}?{query} }",
		"route { rewrite * /a{uri} }", "route { rewrite * {dir}a/{file} }", "uri path_regexp ^/a#/(.*)/(.*) /b/$2/$1", "map {m#} {m#+1} { ~(.*) a${1} }",
	} {
		if _, err := offline.Load(testbed.WriteFile(t, t.TempDir(), "Caddyfile", testbed.Lines(":80 { "+testbed.Numbered(100, lines)+" }"))); err != nil {
			t.Errorf("%s: %v", lines, err)
		}
	}
}
