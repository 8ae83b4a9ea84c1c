//go:build interop

package interop

import (
	"strings"
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed/expect"
)

const (
	userList = "/wp-json/wp/v2/users"
	// inUserList is in WordPress' answer to it.
	inUserList = `"slug":"annlee"`
)

func TestWordPress(t *testing.T) {
	blog := startWordPress(t)

	t.Run("front controllers", func(t *testing.T) {
		const routes = "root DIR/wordpress\nrespond /wp-json/* 403\nphp_fastcgi UPSTREAM"
		leaks := map[string]string{}
		denials := map[string]string{}
		for _, scripts := range []string{
			"/index.php", "/index.php/index.php", "/wp-blog-header.php", "/wp-blog-header.php/index.php",
			"/wp-activate.php", "/wp-signup.php", "/wp-trackback.php",
		} {
			leaks[scripts+userList] = inUserList
			denials[scripts+userList] = "403"
		}
		blog.load(testbed.Site(routes))
		blog.expectText(t, leaks)
		for _, directive := range phpDirectives {
			blog.load(testbed.Site(directive + routes))
			blog.Expect(t, denials)
			blog.expectText(t, map[string]string{"/hello-world/": "Hello world!"})
		}
	})

	t.Run("recipe", func(t *testing.T) {
		testbed.WriteFile(t, blog.sandbox.dir, "wordpress/wp-content/uploads/2024/05/photo.jpg", "photo")
		testbed.WriteFile(t, blog.sandbox.dir, "wordpress/.well-known/security.txt", "contact")
		blog.load(testbed.Recipe(t, "wordpress"))
		expect.List(t, blog.Caddy, "wordpress")
		blog.expectNoSpelling(t, userList, inUserList)

		blog.load(trustingLoopback(testbed.Recipe(t, "wordpress")))
		blog.expectText(t, map[string]string{userList: inUserList, "/wp-login.php": "loginform"})
	})

	// docs/recipes.md warns of these.
	t.Run("second names", func(t *testing.T) {
		blog.load(testbed.Recipe(t, "wordpress"))
		blog.expectText(t, map[string]string{
			"/wp-json/wp/v2/posts?_embed=author": inUserList,
			"/wp-sitemap-users-1.xml":            "/author/annlee/",
			"/feed/":                             "annlee",
		})
		blog.Expect(t, map[string]string{"/?author=1": "301 http://" + blog.Addr + "/author/annlee/"})
		if got := blog.postForm("/?_method=GET", "rest_route=/wp/v2/users"); !strings.Contains(got, inUserList) {
			t.Errorf("rest_route in a form got %.200q", got)
		}
	})
}
