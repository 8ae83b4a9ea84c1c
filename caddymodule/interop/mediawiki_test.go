//go:build interop

package interop

import (
	"strings"
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed/expect"
)

// inEditor is the name of the editor's text area.
const inEditor = "wpTextbox1"

func TestMediaWiki(t *testing.T) {
	wiki := startMediaWiki(t)
	loginToEdit := testbed.Lines("@edit query action=edit | basic_auth @edit { u HASH } | " +
		"root DIR/mediawiki | php_fastcgi UPSTREAM { try_files {path} /w/index.php }")

	t.Run("query names", func(t *testing.T) {
		leaks := map[string]string{}
		refusals := map[string]string{}
		for _, query := range []string{"+action=edit", "%20%20action=edit", "action%00x=edit"} {
			leaks["/wiki/AC/DC?"+query] = inEditor
			refusals["/wiki/AC/DC?"+query] = "400 ambiguous_route"
		}
		wiki.load(testbed.Site(loginToEdit))
		wiki.expectText(t, leaks)
		for _, directive := range phpDirectives {
			wiki.load(testbed.Site(directive + loginToEdit))
			wiki.Expect(t, refusals)
			wiki.expectText(t, map[string]string{"/wiki/AC/DC": "A band.", "/wiki/AC/DC?action=edit\n" + testbed.Login: inEditor})
		}
	})

	t.Run("recipe", func(t *testing.T) {
		testbed.WriteFile(t, wiki.sandbox.dir, "mediawiki/w/images/a/ab/Photo.jpg", "photo")
		testbed.WriteFile(t, wiki.sandbox.dir, "mediawiki/w/images/deleted/a/photo.jpg", "withdrawn")
		wiki.load(testbed.Recipe(t, "mediawiki"))
		expect.List(t, wiki.Caddy, "mediawiki")
		wiki.expectNoSpelling(t, "/w/images/deleted/a/photo.jpg", "withdrawn")
	})

	// docs/recipes.md warns of these.
	t.Run("second names", func(t *testing.T) {
		wiki.load(testbed.Site("normalize_url\nrespond /wiki/Maintenance 403\n" + loginToEdit))
		wiki.Expect(t, map[string]string{"/wiki/Maintenance": "403"})
		const text = "A chore."
		wiki.expectText(t, map[string]string{
			"/w/index.php/Maintenance":                 text,
			"/w/index.php?title=Maintenance":           text,
			"/w/index.php?curid=6":                     text,
			"/wiki/Special:Export/Maintenance":         text,
			"/w/api.php?action=parse&page=Maintenance": text,
			"/w/rest.php/v1/page/Maintenance":          text,
		})
		if got := wiki.postForm("/wiki/AC/DC", "action=edit"); !strings.Contains(got, inEditor) {
			t.Errorf("action in a form got %.200q", got)
		}
	})
}
