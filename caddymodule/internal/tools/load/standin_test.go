package load_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/load"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/source"
)

func loadLines(config string) (*load.Source, error) {
	return load.Text("Caddyfile", []byte(testbed.Lines(config)))
}

func TestWhatIsLackingGetsAStandIn(t *testing.T) {
	t.Chdir(t.TempDir())
	// Each config must give the JSON of the one beside it, which needs nothing. A stand-in is wanted as its line and name.
	for _, test := range []struct{ config, like, want string }{
		{"{$A} | respond 200", "unset-a.invalid | respond 200", "1 A"},
		{"{$A}://www.{$B}:{$C}, :{$D} { respond 200 }", "http://www.unset-b.invalid:49154, :49155 { respond 200 }", "1 A, 1 B, 1 C, 1 D"},
		{"*.{env.A} { @h host a.{env.A} | abort @h }", "*.unset-a.invalid { @h host a.unset-a.invalid | abort @h }", "1 A"},
		{"{ | {$A} | http_port {$B} | grace_period {$C} } | {$D} | :80 { {$E} | {$F} a b } | {$G}", "{ | http_port 49153 } | :80", "2 A, 3 B, 4 C, 6 D, 8 E, 9 F, 11 G"},
		{":80 { basic_auth { {$A} {$B} | {$C} } }", ":80 { basic_auth { unset-a.invalid unset-b.invalid } }", "3 A, 3 B, 4 C"},
		{":80 { reverse_proxy {$A} b:{$B} { lb_try_duration {$C} } }", ":80 { reverse_proxy unset-a.invalid b:49153 }", "2 A, 2 B, 3 C"},
		{":80 { reverse_proxy {$A}/* b:80 | respond {$A} 403 | respond /b/{$A} {$B} }", ":80 { reverse_proxy /unset-a/* b:80 | respond /unset-a 403 | respond /b/unset-a 403 }", "2 A, 4 B"},
		{":80 { handle_path {$A}* { root {$B} | file_server {$C} } }", ":80 { handle_path /unset-a* { root /unset-b | file_server } }", "2 A, 3 B, 4 C"},
		{":80 { @m not remote_ip {$A} 10.{$B}.0.0/16 {env.C} | abort @m }", ":80 { @m not remote_ip 198.51.100.1 198.51.100.1 198.51.100.1 | abort @m }", "2 A, 2 B, 2 C"},
		{":80 { redir /a /b {$A} | normalize_url { mode {$B} } | tls {$C} | encode {$D} }", ":80 { redir /a /b | normalize_url | encode }", "2 A, 4 B, 6 C, 7 D"},
		{"(unused) { respond {$A} } | :80 { # {$B} | respond 200 }", ":80 { respond 200 }", ""},
		{"(s) { reverse_proxy {args[0]} } | :80 { import s {$A} | import {$B}/* }", ":80 { reverse_proxy unset-a.invalid }", "2 A, 6 B"},

		{"import a/* | :80 { import b 1 { abort } | invoke c | import b }", ":80", "1 a/*, 3 b, 6 &(c)"},
		{"{ | storage redis | acme_dns a | layer4 { :22 } | servers { trusted_proxies b | listener_wrappers { c | tls } } } | :80",
			"{ | servers { listener_wrappers { tls } } } | :80", "2 caddy.storage.redis, 3 dns.providers.a, 4 layer4, 8 http.ip_sources.b, 10 caddy.listeners.c"},
		{"a.test { tls { dns a | resolvers 192.0.2.1 } | log { output stdout | format b } | encode c gzip }", "a.test { log { output stdout } }",
			"3 dns.providers.a, 8 caddy.logging.encoders.b, 10 http.encoders.c"},
		{":80 { route { reverse_proxy /a b:80 { transport c | lb_policy d | header_up -A } } }", ":80 { route { reverse_proxy /a b:80 { header_up -A } } }",
			"4 http.reverse_proxy.transport.c, 5 http.reverse_proxy.selection_policies.d"},
		{"a.test { tls { client_auth { trusted_ca_cert_file absent.pem } } }", "", "4 trusted_ca_cert_file"},

		{":80 { php_server /a* { root /srv | index a.php | env A 1 } }", ":80 { route /a* { root /srv | php_fastcgi php { index a.php } | file_server } }", "2 php_server"},
		{":80 { php_server { file_server off } | respond /a 403 }", "{ | order route last } | :80 { respond /a 403 | route { php_fastcgi php } }", "2 php_server"},
		{"respond /a 403 | &(n) { abort } | invoke n", "&(n) { abort } | :443 { respond /a 403 | invoke n }", "1 :443"},
		{"{ | debug } | @m path /a | abort @m", "{ | debug } | :443 { @m path /a | abort @m }", "4 :443"},
	} {
		loaded, err := loadLines(test.config)
		if err != nil {
			t.Errorf("%s: %v", test.config, err)
			continue
		}
		var got []string
		for _, s := range loaded.StandIns {
			got = append(got, fmt.Sprint(s.Line, " ", s.Name))
		}
		if strings.Join(got, ", ") != test.want {
			t.Errorf("%s\ngot %q, want %q", test.config, got, test.want)
		}
		if test.like == "" {
			continue
		}
		like, err := loadLines(test.like)
		testbed.Must(t, err)
		if string(loaded.JSON) != string(like.JSON) || like.StandIns != nil {
			t.Errorf("%s\ngot  %s\nwant %s", test.config, loaded.JSON, like.JSON)
		}
	}
}

func TestAnAbsentDirectiveRunsWhereThePluginWould(t *testing.T) {
	const site = ":80 { reverse_proxy app:80 | other | rate_limit | basic_auth | respond /a 403 | coraza_waf | normalize_url }"
	for options, want := range map[string]string{
		"debug":                                "waf normalize_url rate_limit authentication static_response other reverse_proxy",
		"order coraza_waf after normalize_url": "normalize_url waf rate_limit authentication static_response other reverse_proxy",
		"order other before rate_limit":        "waf normalize_url other rate_limit authentication static_response reverse_proxy",
	} {
		loaded, err := loadLines("{ | " + options + " } | " + site)
		testbed.Must(t, err)
		var got []string
		for _, rest := range strings.Split(string(loaded.JSON), `"handler":"`)[1:] {
			got = append(got, rest[:strings.IndexByte(rest, '"')])
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q", options, got)
		}
	}
}

func TestMistakesAreErrors(t *testing.T) {
	t.Chdir(t.TempDir())
	testbed.WriteFile(t, ".", "dir/self", "import self")
	var doubling strings.Builder
	for i := range 40 {
		fmt.Fprintf(&doubling, "(s%d) { import s%d | import s%[2]d } | ", i, i+1)
	}
	for config, want := range map[string]string{
		" \n":                         "Caddyfile: the file is empty",
		"\xFF\xFE:\x008\x000\x00":     "Caddyfile: the file is not UTF-8 text",
		":80 {\nrespond 200":          "Caddyfile:1: this block has no closing }",
		":80{\nrespond 200\n}":        "Caddyfile:3: this } closes no block",
		":80 {\nhandle {\tabort\n} }": "Caddyfile:2: nothing may follow a {",
		":80 {\nhandle\n{\n} }":       "Caddyfile:3: a { must end the line",
		":80 { abort } | { | debug }": "Caddyfile:4: a block with no address",
		"a.test,b.test { abort }":     `Caddyfile:1: the address "a.test,b.test" holds a comma`,
		"a.test | abort | b.test":     "Caddyfile:3: unrecognized directive: b.test; if it is a site's address",

		":80 { respnd 403 }":                                      "Caddyfile:2: unrecognized directive: respnd; did you mean respond?",
		":80 { route { Redir /a } }":                              "Caddyfile:3: unrecognized directive: Redir; did you mean redir?",
		"reverse_proxy a:80 | normalise-url":                      "Caddyfile:2: unrecognized directive: normalise-url; did you mean normalize_url?",
		":80 { subroute }":                                        "Caddyfile:2: unrecognized directive: subroute; that is the name of a module",
		":80 { @m not paht /a }":                                  "Caddyfile:2: unrecognized matcher: paht; did you mean path?",
		":80 { abort @m }":                                        "unrecognized matcher name: @m",
		":80 { invoke n }":                                        "cannot invoke named route 'n'",
		":80 { basic_auth scrypt }":                               "unrecognized hash algorithm: scrypt, at Caddyfile:2",
		":80 { route { handle_errors { abort } } }":               "or subroute (only handler directives can be used in routes), at Caddyfile:2",
		"(s) { reverse_proxy a:80 { tpo b } } | :80 { import s }": "unrecognized subdirective tpo, at Caddyfile:3, imported at Caddyfile:7",

		"(s) { abort } | (s) { abort }":       "Caddyfile:4: the snippet s is defined twice",
		"(s) { import s } | :80 { import s }": "Caddyfile:2: (s) imports itself",
		"import dir/self":                     "dir/self:1: dir/self imports itself",
		"import dir":                          "is a directory",
		"import":                              "Caddyfile:1: import needs a file",
		doubling.String() + "(s40) { abort } | :80 { import s0 }": "the config takes more than 100 MiB",
		strings.Repeat("route {\n", 1000):                         "Caddyfile:101: blocks are nested more than 100 deep",

		"{\n\"apps\": {,}}":    "Caddyfile:2: invalid character ','",
		`{"apps":{"htpp":{}}}`: "unknown module htpp; did you mean http?",
		`{"apps":{"http":{"servers":{"s":{"routes":[{"handle":[{"handler":"reverse_proxy","upstreams":[null]}]}]}}}}}`: "reverse_proxy: upstreams holds a null",
	} {
		if _, err := loadLines(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.100q: got %v, want %q", config, err, want)
		}
	}
}

func TestAnOrderedNameIsNoTypo(t *testing.T) {
	loaded, err := loadLines("{ | order roots first } | :80 { roots }")
	if err != nil || loaded.StandIns[0].Name != "roots" {
		t.Errorf("got %v", err)
	}
}

// outline shows each line that has words as its places, its last line and its words.
func outline(lines []*source.Statement) (shown []string) {
	for _, line := range lines {
		shown = append(shown, fmt.Sprint(line.Imports, line.Place, "-", line.LastLine, line.Words, line.IsVerbatim))
		shown = append(shown, outline(line.Block)...)
	}
	return shown
}

func TestLinesKeepTheirPlaces(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("NU_LINES", "vars a 1\n\nvars b 2")
	testbed.WriteFile(t, ".", "etc/rules", "\uFEFF\r\nimport deny /b\r\n")
	loaded, err := load.File(testbed.WriteFile(t, "etc", "Caddyfile", strings.Join([]string{
		"(deny) {", "respond {args[0]} 403", "}",
		"a.test,", "b.test {",
		"{$NU_LINES}",
		"respond /h <<END", "text", "END",
		"header A \\", "a",
		"import rules",
		"cache {", "ttl {$NU_UNSET}", "}",
		"}",
	}, "\n")))
	testbed.Must(t, err)
	want := []string{
		"[] etc/Caddyfile:4-16 [a.test b.test] true",
		"[] etc/Caddyfile:6-6 [vars a 1] false",
		"[] etc/Caddyfile:6-6 [vars b 2] false",
		"[] etc/Caddyfile:7-9 [respond /h text] true",
		"[] etc/Caddyfile:10-11 [header A a] true",
		"[etc/Caddyfile:12 etc/rules:2] etc/Caddyfile:2-2 [respond /b 403] false",
		"[] etc/Caddyfile:13-15 [cache] true",
		"[] etc/Caddyfile:14-14 [ttl {$NU_UNSET}] false",
	}
	if got := outline(loaded.Blocks); !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestEditsAreMadeInMemory(t *testing.T) {
	t.Chdir(t.TempDir())
	testbed.WriteFile(t, ".", "rules", "header A 1\nheader B 2\nheader C 3")
	loaded, err := loadLines("a.test { import rules } | b.test { abort }")
	testbed.Must(t, err)
	testbed.WriteFile(t, ".", "rules", "}")
	edited, err := loaded.Edited([]source.Edit{
		{File: "rules", First: 1, Last: 0, Text: "vars a 1\nvars b 2"},
		{File: "rules", First: 1, Last: 2, Text: "respond 204"},
	}, func(addresses []string) bool { return addresses[0] == "a.test" })
	testbed.Must(t, err)
	like, err := loadLines("a.test { vars a 1 | vars b 2 | respond 204 | header C 3 }")
	testbed.Must(t, err)
	if string(edited.JSON) != string(like.JSON) || !strings.HasPrefix(loaded.Files["rules"], "header A") {
		t.Errorf("got  %s\nwant %s\nthe original is now %q", edited.JSON, like.JSON, loaded.Files)
	}
	if _, err := loaded.Edited([]source.Edit{{File: "rules", First: 4, Last: 4}}, nil); err == nil {
		t.Error("a line past the end was edited")
	}
}
