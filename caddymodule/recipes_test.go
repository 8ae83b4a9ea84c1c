package caddymodule_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed/cli"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed/expect"
)

func TestRecipes(t *testing.T) {
	const key = "/bucket//a%2fb%7e?uploads&%61"
	recipes := map[string]wants{
		"rollout": {"/%7ea/../b": "/%7ea/../b", "/admin;x/y": "/admin;x/y", "/admin/y": "403"},
		"cache-keys": {
			"/wiki//A_(b)?q=a+b&&utm_source=x&ids=1,2": "/wiki/A_%28b%29?ids=1%2C2&q=a%20b",
			"/wiki/A_%28b%29?ids=1%2c2&q=a%20b":        "/wiki/A_%28b%29?ids=1%2C2&q=a%20b",
		},
		"canonical-redirects": {"/A//Caf%c3%a9/?gclid=1&": "308 /a/caf%C3%A9", "/a/caf%C3%A9": "/a/caf%C3%A9", "POST /a//b": "/a/b"},
		"signed-requests": {
			key:                        "/bucket//a%2Fb~?uploads&a",
			key + "&X-Amz-Signature=1": key + "&X-Amz-Signature=1",
			key + "\nAuthorization: AWS4-HMAC-SHA256 Credential=a":    key,
			key + "\nAuthorization: X-Matrix origin=a.example":        key,
			key + "\nSignature: sig1=:YQ==:":                          key,
			key + "\nAuthorization: Digest username=a":                key,
			key + "\nAuthorization: SharedKey a:b":                    key,
			key + "\nX-Twilio-Signature: a":                           key,
			"/bucket/./a?X-Amz-Signature=1":                           "/bucket/./a?X-Amz-Signature=1",
			"/admin%3bx/y\nAuthorization: X-Matrix origin=a.example":  ambiguous,
			"/a/../admin/y\nAuthorization: X-Matrix origin=a.example": "400 dot_segment",
		},
		"guard-only": {
			key: key, "/a/./b": "/a/./b", "/%61dmin/y": "403", "/%61dmin": "403", "/%61dmin;x/y": ambiguous, "/a/../b": "400 dot_segment", "//a": "400 leading_slashes",
		},
		"strict-tomcat": {
			"/java/%61": "/java/a", "/java/a;x": "400 path_params", "/java/a%2fb": "400 encoded_slash",
			"/java;x/a": ambiguous, "/other/a%2fb;x": "/other/a%2Fb;x",
		},
		"authelia": {
			"/shop": "/shop", "/shop/a%2Fb": "/shop/a%2Fb", "/admin/y": "401", "/admin": "401", "/ADMIN/y": "401", "/admin;x/y": ambiguous,
		},
		"legacy-gbk":   {"/%D6%D0?q=%CE%C4": "/%E4%B8%AD?q=%E6%96%87", "/%E4%B8%AD": "/%E4%B8%AD"},
		"literal-plus": {"/a+b?q=say+hello%2B": "/a+b?q=say%20hello%2B"},
		"many-sites": {
			"/%61?utm_x\nHost: shop.localhost": "/a", "/admin;x/y\nHost: shop.localhost": ambiguous,
			"/%61?utm_x\nHost: blog.localhost": "/a", "/admin;x/y\nHost: blog.localhost": "/admin;x/y",
			"/%61?utm_x\nHost: git.localhost": "/a", "/status.bot\nHost: git.localhost": "/status.bot", "/status/\nHost: git.localhost": "403",
		},
	}
	for _, name := range recipeNames(t, ".Caddyfile") {
		if recipes[name] == nil && !slices.Contains(recipeNames(t, ".expect"), name) {
			t.Errorf("the recipe %s has no test", name)
		}
	}
	for name, want := range recipes {
		t.Run(name, func(t *testing.T) {
			c := testbed.New(t)
			// RULES stands in for Authelia.
			c.Load(strings.ReplaceAll(testbed.Recipe(t, name), "127.0.0.1:9091", c.NewPeers()["RULES"]))
			c.Expect(t, want)
		})
	}
}

func TestRolloutRecipeReports(t *testing.T) {
	c := testbed.New(t)
	c.Load(testbed.Recipe(t, "rollout"))
	requests := []string{"/%7ea/../b", "/admin;x/y", "/admin/y"}
	for _, request := range requests {
		c.Send(t, request)
	}
	log := strings.Join(c.LogLines("access.log", len(requests)), "\n")
	if strings.Count(log, `"action":"reported"`) != 2 {
		t.Errorf("log:\n%s", log)
	}
	metrics := c.Send(t, "/metrics").Body
	if !strings.Contains(metrics, `caddy_normalize_url_requests_total{action="reported"} 2`) {
		t.Errorf("metrics:\n%s", metrics)
	}
}

func TestRecipesMeetTheirListsInCheck(t *testing.T) {
	for _, name := range recipeNames(t, ".expect") {
		recipe := "../examples/recipes/" + name
		stdout, failure := cli.Run("", "check", "--config", recipe+".Caddyfile", "--expect", recipe+".expect", "--fail-on", "note")
		if failure != "" {
			t.Errorf("%s: %s\n%s", name, failure, stdout)
		}
	}
}

// The back end here serves everything. The interop suite has the real applications.
func TestRecipesMeetTheirListsInCaddy(t *testing.T) {
	php := testbed.NewPHP(t)
	for _, name := range recipeNames(t, ".expect") {
		t.Run(name, func(t *testing.T) {
			c := testbed.New(t)
			recipe := testbed.Recipe(t, name)
			if strings.Contains(recipe, "php_fastcgi") {
				recipe = strings.ReplaceAll(recipe, "UPSTREAM", php)
			}
			c.Load(recipe)
			expect.List(t, c, name)
		})
	}
}

func TestEachRecipeIsInTheDocs(t *testing.T) {
	page := testbed.ReadFile(t, "../docs/recipes.md")
	for _, suffix := range []string{".Caddyfile", ".expect"} {
		for _, name := range recipeNames(t, suffix) {
			if !strings.Contains(page, "(../examples/recipes/"+name+suffix+")") {
				t.Errorf("no link to %s", name+suffix)
			}
		}
	}
}

// recipeNames returns the recipes that have a file with a suffix.
func recipeNames(t *testing.T, suffix string) (names []string) {
	t.Helper()
	files, err := filepath.Glob("../examples/recipes/*" + suffix)
	if len(files) == 0 {
		t.Fatalf("no recipe ends in %s: %v", suffix, err)
	}
	for _, file := range files {
		names = append(names, strings.TrimSuffix(filepath.Base(file), suffix))
	}
	return names
}
