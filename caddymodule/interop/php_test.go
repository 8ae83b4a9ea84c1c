//go:build interop

package interop

import (
	"fmt"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
)

// Each rule of these tests must hold with and without backend.
var phpDirectives = []string{"normalize_url\n", testbed.Directive("backend php")}

func TestRuleForScriptsCoversADirectorysIndex(t *testing.T) {
	s := newSandbox(t)
	testbed.WriteFile(t, s.dir, "php/uploads/photos/a.jpg", "photo")
	routes := `@scripts path_regexp ^/uploads/.*\.php$` + "\nrespond @scripts 403\nfile_server\n" + fastCGI("php")(s)
	c := testbed.Start(t, routes)
	c.Expect(t, map[string]string{"/uploads/d/index.php": "403", "/uploads/d/": "upload"})
	for _, directive := range phpDirectives {
		c.Load(testbed.Site(directive + routes))
		c.Expect(t, map[string]string{
			"/uploads/d/index.php":  "403",
			"/uploads/d/":           "403",
			"POST /uploads/%64/?a":  "403",
			"/uploads/photos/a.jpg": "photo",
			// Without an index of its own, a directory goes to the site's.
			"/uploads/photos/": "other",
			"/":                "other",
		})
	}
}

// namesAround returns a name with each byte before it, behind it, and in place of its underscore.
func namesAround(before, after string) (names []string) {
	for b := range 256 {
		forms := []string{fmt.Sprintf("%%%02X", b)}
		if '!' <= b && b <= '~' {
			forms = append(forms, string(rune(b)))
		}
		name := before + "_" + after
		for _, form := range forms {
			names = append(names, form+name, form+form+name, before+form+after, name+form, name+form+"x", "+"+before+form+after)
		}
	}
	return names
}

func TestQueryRuleCoversEachNameThatPHPReadsAlike(t *testing.T) {
	routes := "@rule query a_b=1\nrespond @rule 403\n" + fastCGI("php")(newSandbox(t))
	c := testbed.New(t)
	leaks := func(directive string) (names []string) {
		c.Load(testbed.Site(directive + routes))
		for _, name := range namesAround("a", "b") {
			if gjson.Get(c.Send(t, "/query.php?"+name+"=1").Body, "a_b").Str == "1" {
				names = append(names, name)
			}
		}
		return names
	}
	if names := leaks(""); len(names) == 0 {
		t.Error("no name gets past stock Caddy, so they prove nothing")
	}
	for _, directive := range phpDirectives {
		if names := leaks(directive); len(names) > 0 {
			t.Errorf("%s: PHP got a_b=1 as %q", directive, names)
		}
		c.Expect(t, map[string]string{"/query.php?a.b=2&+c.d=1": `{"a_b":"2","c_d":"1"}`})
	}
}
