package reading_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
)

func TestAliasesCombine(t *testing.T) {
	for path, want := range map[string][]string{
		"/":              nil,
		"/metrics":       {"/metrics/ trailing_slash", "/metrics/index.php directory_index"},
		"/metrics.json":  {"/metrics.json/ trailing_slash", "/metrics format_suffix", "/metrics/ format_suffix"},
		"/app.config.js": {"/app.config.js/ trailing_slash"},
		"/v1.1":          {"/v1.1/ trailing_slash"},
		"/.env":          {"/.env/ trailing_slash"},
		"/xmlrpc.php/x":  {"/xmlrpc.php path_info", "/xmlrpc.php/x/ trailing_slash", "/xmlrpc.php/x/index.php directory_index"},
		"/A/": {
			"/A trailing_slash", "/A/index.php directory_index",
			"/a/ letter_case", "/a trailing_slash,letter_case", "/a/index.php directory_index,letter_case",
		},
		"/blog/index.php/x": {
			"/blog/x front_controller", "/blog/index.php path_info", "/blog/index.php/x/ trailing_slash", "/blog/x/ front_controller,trailing_slash",
			"/blog/index.php/x/index.php directory_index",
		},
	} {
		var got []string
		for _, alias := range reading.Aliases(path, reading.Habits{}) {
			got = append(got, alias.Path+" "+alias.Names.String())
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q has %q, want %q", path, got, want)
		}
	}
}

func pathsOf(aliases []reading.Alias) string {
	var paths []string
	for _, alias := range aliases {
		paths = append(paths, alias.Path)
	}
	return strings.Join(paths, " ")
}

func TestEachAliasAlone(t *testing.T) {
	for name, wants := range map[reading.Names]map[string]string{
		reading.FrontController: {
			"/index.php": "", "/apirest.php/a": "", "/myindex.php/a": "", "/INDEX.phpa": "/a", "/wp-blog-header.php/a": "/a",
			"/b/index.php/index.php/index.php/a": "/b/a /b/index.php/a", "/wp-blog-header.php/index.php/a": "/a /index.php/a",
		},
		reading.PathInfo: {"/a.php": "", "/a.phpx/b": "", "/d/a.PHP/b.php/c": "/d/a.PHP"},
		reading.PageData: {
			"/_next/data/B1/a/b.json": "/a/b", "/base/_next/data/B1/a.json": "/base/a",
			"/_next/data/B1/index.json": "/", "/_next/data/B1.json": "", "/_next/data/B1/a.js": "",
			"/a/__data.json": "/a", "/_payload.json": "/", "/a/my_payload.json": "", "/a/_payloadéjson": "/a", "/a.html__data.json": "/a.html",
			"/a.data": "/a", "/a/.data": "/a/", "/a/_.data": "/a/", "/_root.data": "/", "/a/q-data.json": "/a",
			"/base/page-data/a/b/page-data.json": "/base/a/b", "/page-data/index/page-data.json": "/", "/page-data/app-data.json": "",
		},
		reading.DirectoryIndex: {"/": "", "/a.css": "", "/d": "/d/index.php", "/d/": "/d/index.php"},
	} {
		for path, want := range wants {
			if got := pathsOf(reading.Aliases(path, reading.Habits{Lacks: ^name})); got != want {
				t.Errorf("%s of %q: got %q, want %q", name, path, got, want)
			}
		}
	}
}

func TestAPlatformThatTakesAnyFormat(t *testing.T) {
	habits := reading.HabitsOf(reading.Ruby)
	habits.Lacks |= reading.TrailingSlash
	for path, want := range map[string]string{
		"/a.csv.json": "/a /a.csv /a/ /a.csv/", "/v1.1": "/v1 /v1/", "/.env": "", "/.env.json": "/.env /.env/", "/a.b/c": "",
		"/a.b.c.d.e.f": "/a /a.b /a.b.c /a.b.c.d.e /a/ /a.b/ /a.b.c/ /a.b.c.d.e/",
	} {
		if got := pathsOf(reading.Aliases(path, habits)); got != want {
			t.Errorf("%q: got %q, want %q", path, got, want)
		}
	}
}

func TestPlatformsAddUp(t *testing.T) {
	both := reading.HabitsOf(reading.Go, reading.Node, reading.Java)
	const want = "front_controller,path_info,directory_index"
	if both.Lacks.String() != want || !both.TakesAnyFormat {
		t.Errorf("got %+v, want all but %s, and any format", both, want)
	}
	if joined := reading.HabitsOf(reading.Node).Or(reading.HabitsOf(reading.Java)); joined != both {
		t.Errorf("got %+v, want %+v", joined, both)
	}
}
