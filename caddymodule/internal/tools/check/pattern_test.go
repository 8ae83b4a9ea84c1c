package check

import (
	"strings"
	"testing"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
)

func clueOf(globs ...string) *survey.Clue {
	condition := route.NewCondition(caddyhttp.MatcherSets{{new(caddyhttp.MatchPath(globs))}})
	return survey.SetsOf(&route.Route{Condition: condition})[0][0].Clues[0]
}

func TestWhatAMistakenGlobIsMeantFor(t *testing.T) {
	for glob, want := range map[string]string{
		"composer.json":    "/composer.json",
		"./data/*":         "/data/a",
		"'/.htaccess":      "/.htaccess",
		"/a, /b":           "/a",
		"*.{sql,bak}":      "/a.bak",
		"/(a|b)/.*":        "/a/a",
		"/login?action=*":  "/login?action=a",
		"/web/#/dashboard": "/web/",
	} {
		if got := targetMeantBy(clueOf(glob)); got != want || !isMistaken(clueOf(glob)) {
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
