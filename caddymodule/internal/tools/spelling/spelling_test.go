package spelling

import (
	"slices"
	"strings"
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
)

func targetsOf(spellings []Spelling) (targets []string) {
	for _, s := range spellings {
		targets = append(targets, s.Target)
	}
	return targets
}

func TestOf(t *testing.T) {
	for _, test := range []struct {
		target            string
		platforms         []reading.Platform
		first, has, lacks string
	}{
		{"/metrics", nil, "/metrics/", "/METRICS /metrics;x /;/metrics /metrics.json /index.php/metrics /%256Detrics", "/metrics/a"},
		{"/admin/", nil, "/admin", "/admin;x/ /_next/data/BUILD/admin/.json", "/admin.json"},
		{"/Docs/a", nil, "/Docs/a/", "/DOCS/A /Docs/A /Docs%2Fa /Docs%5Ca", ""},
		{"/up/index.php", nil, "/up/index.php/a", "/up/", ""},
		{"/up/a.php", []reading.Platform{reading.Go}, "/up/a.php/", "/up;x/a.php", "/up/a.php/a /index.php/up/a.php"},
		{"/a.csv", nil, "/a.csv/", "", "/a.csv.json"},
		{"/a.csv", []reading.Platform{reading.Ruby}, "/a.csv/", "/a.csv.json", ""},
		{"/?a_b=1", nil, "/?a_b=1&a;b", "/?+a_b=1 /?a.b=1 /?a;a_b=1 /;/?a_b=1", "?a_b=1"},
	} {
		got := targetsOf(Of(test.target, reading.HabitsOf(test.platforms...)))
		isListed := func(target string) bool { return slices.Contains(got, target) }
		isMissing := func(target string) bool { return !isListed(target) }
		if got[0] != test.first || slices.ContainsFunc(strings.Fields(test.has), isMissing) || slices.ContainsFunc(strings.Fields(test.lacks), isListed) {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}

func TestEveryReadingAndAliasHasASpelling(t *testing.T) {
	var written reading.Names
	for _, target := range []string{"/a/b?c=1", "/a/index.php"} {
		for _, s := range Of(target, reading.Habits{}) {
			written |= s.Names
		}
	}
	if missing := reading.Optional &^ reading.Reparsed &^ written; missing != 0 {
		t.Errorf("nothing spells %s", missing)
	}
}

func TestReaders(t *testing.T) {
	slash := Of("/a", reading.Habits{})[0]
	if got, want := slash.Readers(reading.Ruby, reading.Python), []Reader{rails, {anyRouter, reading.Python}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if got := Disguises("/a", "/public/a")[0].Readers(reading.Go); got != nil {
		t.Errorf("Go cuts no segment at a semicolon, but got %v", got)
	}
}

func TestDisguises(t *testing.T) {
	for paths, want := range map[[2]string]string{
		{"/admin/a", "/public/a"}:  "/public/..;/admin/a /admin/a/..%2F..%2Fpublic/a",
		{"/app/a", "/app/x/y/a"}:   "/app/x/y/..;/..;/a /app/a/..%2F..%2Fapp/x/y/a",
		{"/a", "/a.css"}:           "/a;.css /a/..%2Fa.css",
		{"/", "/only-this-answer"}: "",
	} {
		if got := strings.Join(targetsOf(Disguises(paths[0], paths[1])), " "); got != want {
			t.Errorf("%q: got %q, want %q", paths, got, want)
		}
	}
}

func TestMeans(t *testing.T) {
	for _, plain := range []string{"/admin/a", "/admin/", "/up/index.php", "/caf%C3%A9/Menu"} {
		for _, s := range slices.Concat(Of(plain, reading.HabitsOf(reading.Platforms...)), Disguises(plain, "/public/a.css")) {
			if !Means(s.Target, plain) || Means(s.Target, "/other") {
				t.Errorf("%s does not mean just %s", s.Target, plain)
			}
		}
	}
}
