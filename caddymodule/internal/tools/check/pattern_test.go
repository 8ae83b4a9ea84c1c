package check

import (
	"strings"
	"testing"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
)

func TestSamples(t *testing.T) {
	for _, test := range []struct {
		syntax        route.Syntax
		pattern, want string
	}{
		{route.Glob, "/Admin/*", "/Admin/a /Admin/"},
		{route.Glob, "/admin*", "/admin /admin/a"},
		{route.Glob, "/admin/**", "/admin/a /admin/"},
		{route.Glob, "*/.git/*", "/.git/a /.git/"},
		{route.Glob, "*.sql", "/a.sql"},
		{route.Glob, "/v?/[bc]/café", "/va/b/caf%C3%A9"},
		{route.Glob, "/a;b", ""},
		{route.Regexp, `^/(admin|staff)/`, "/admin/a /admin/ /staff/a /staff/"},
		{route.Regexp, `(?i)^/up/.*\.php(/|$)`, "/up/a.php/a /up/a.php/ /up/a.php"},
		{route.Regexp, `\.(bak|sql)$`, "/a.bak /.bak /a.sql /.sql"},
		{route.Regexp, `^/v[12]/keys$`, "/v1/keys /v2/keys"},
		{route.Regexp, `^/users/\d+/[^/]+$`, "/users/1/a"},
		{route.Regexp, `/\.php$`, ""},
		{route.URLPattern, "https://a.test/users/:id/keys", "/users/a/keys"},
	} {
		if got := strings.Join(plainWord.samples(route.Pattern{Syntax: test.syntax, Text: test.pattern}), " "); got != test.want {
			t.Errorf("%s: got %q, want %q", test.pattern, got, test.want)
		}
	}
}

func clueOf(globs ...string) survey.Clue {
	var patterns []route.Pattern
	for _, glob := range globs {
		patterns = append(patterns, route.Pattern{Text: glob, Matcher: caddyhttp.MatchPath{glob}})
	}
	return survey.Clue{Pattern: patterns[0], Alternatives: patterns}
}

func TestWhatAMistakenGlobIsMeantFor(t *testing.T) {
	for glob, want := range map[string]string{
		"composer.json":    "/composer.json",
		"./data/*":         "/data/a /data/",
		"'/.htaccess":      "/.htaccess",
		"/a, /b":           "/a /b",
		"*.{sql,bak}":      "/a.sql /.sql /a.bak /.bak",
		"/(a|b)/.*":        "/a/a /a/ /b/a /b/",
		"/login?action=*":  "/login?action=a",
		"/web/#/dashboard": "/web/",
	} {
		if got := strings.Join(meantBy(clueOf(glob)), " "); got != want || !isMistaken(clueOf(glob)) {
			t.Errorf("%s: got %q, want %q, for a mistake", glob, got, want)
		}
	}
	for _, glob := range []string{"/.*", "*~", "/logo.*", "/wiki/C_(language)", "/c++/*", "/My Documents/*", "/a,b", "/l'été", "{env.BASE}/x"} {
		if isMistaken(clueOf(glob)) {
			t.Errorf("%s is a good glob", glob)
		}
	}
}

func TestRegexpForAll(t *testing.T) {
	for globs, want := range map[string]string{
		"/uploads/*.php":         `(?i)^/uploads/.*\.php(/|$)`,
		"/LICENSE *.sql /.git/*": `(?i)^/LICENSE$|\.sql$|^/\.git/`,
		"/users/*/keys/*":        `(?i)^/users/[^/]*/keys/`,
		`~ \.bak$`:               `(?i)\.bak$`,
		"/(a|b":                  "",
	} {
		if got := regexpForAll(clueOf(strings.Fields(globs)...)); got != want {
			t.Errorf("%s: got %s, want %s", globs, got, want)
		}
	}
}

func TestThePretendDisk(t *testing.T) {
	for _, test := range []struct {
		disk       pretendDisk
		has, lacks string
	}{
		{pretendDisk{"/up/a.php/x", "/up/a.php"}, "/srv/up/a.php /srv/index.php", "/srv/up/a.php/x /srv/up/a.php/index.php /srv/b.php"},
		{pretendDisk{"/admin/a", "/admin/a"}, "/srv/index.php /srv/admin/index.php", "/srv/admin/a /srv/admin/a/index.php"},
		{pretendDisk{"/up/", "/up/index.php"}, "/srv/up/index.php", "/srv/up/index.html"},
	} {
		for _, name := range strings.Fields(test.has + " " + test.lacks) {
			if want := strings.Contains(test.has+" ", name+" "); test.disk.has(name) != want {
				t.Errorf("%+v: having %s is not %v", test.disk, name, want)
			}
		}
	}
}
