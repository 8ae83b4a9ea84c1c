package source_test

import (
	"strings"
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/load"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/source"
)

func TestPatches(t *testing.T) {
	widen := func(s *source.Statement) source.Patch {
		return s.ReplaceGlobs(func(glob string) []string { return []string{glob + "*"} })
	}
	copyForB := func(s *source.Statement) source.Patch { return s.CopyForPath("/b") }
	addB := func(s *source.Statement) source.Patch { return s.AddGlob("/a", "/b") }
	// Each patch is for the last directive of the site. One that cannot be written leaves the site as it is.
	for _, test := range []struct {
		site       string
		patch      func(*source.Statement) source.Patch
		text, want string
	}{
		{"basic_auth /a {\n\t\tu hash\n\t}", widen, "basic_auth /a* {", "basic_auth /a* {\n\t\tu hash\n\t}"},
		{"respond /a \"two\nlines\" 403", widen, "respond /a* \"two\nlines\" 403", "respond /a* \"two\nlines\" 403"},
		{"respond /a \\\n403", widen, "respond /a* 403", "respond /a* 403"},
		{"respond /a {$NU_UNSET:403}", widen, "", "respond /a {$NU_UNSET:403}"},
		{"handle /a {\n\t\tabort\n\t}", addB, "@paths2 path /a /b\nhandle @paths2 {", "@paths2 path /a /b\n\thandle @paths2 {\n\t\tabort\n\t}"},
		{"reverse_proxy /a* app:80", copyForB, "reverse_proxy /b app:80", "reverse_proxy /b app:80\n\treverse_proxy /a* app:80"},
		{"@m path /a\n\treverse_proxy @m app:80", copyForB, "", "@m path /a\n\treverse_proxy @m app:80"},
		{"@m path_regexp ^/(.*)$\n\trewrite @m /a/{re.1}", (*source.Statement).KeepEscapes,
			"uri @m path_regexp ^/(.*)$ /a/$1", "@m path_regexp ^/(.*)$\n\turi @m path_regexp ^/(.*)$ /a/$1"},
		{"@m path_regexp ^/(.*)$\n\trewrite @m /{re.1}?a", (*source.Statement).KeepEscapes, "", "@m path_regexp ^/(.*)$\n\trewrite @m /{re.1}?a"},
	} {
		for _, lineEnd := range []string{"\n", "\r\n"} {
			loaded, err := load.Text("Caddyfile", []byte(strings.ReplaceAll(":80 {\n\t"+test.site+"\n}", "\n", lineEnd)))
			testbed.Must(t, err)
			directives := loaded.Blocks[0].Block
			patch := test.patch(directives[len(directives)-1])
			edited, err := loaded.Edited(patch.Edits, nil)
			testbed.Must(t, err)
			got := strings.ReplaceAll(edited.Files["Caddyfile"], "\r", "")
			if strings.ReplaceAll(patch.Text, "\r", "") != test.text || got != ":80 {\n\t"+test.want+"\n}" {
				t.Errorf("%q: got %q, and\n%s", test.site, patch.Text, got)
			}
		}
	}
}
