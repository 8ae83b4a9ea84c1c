//go:build interop

package interop

import (
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed/expect"
)

func TestNextJS(t *testing.T) {
	const (
		adminData   = "/_next/data/B1/admin/users.json"
		inAdminData = `"route":"admin"`
	)
	s := newSandbox(t)
	startNext(s)
	app := application{testbed.New(t), s}

	t.Run("page data", func(t *testing.T) {
		routes := testbed.Lines("basic_auth /admin* { u HASH } | reverse_proxy UPSTREAM")
		app.load(testbed.Site(routes))
		expectAnswers(t, app.Caddy, map[string]string{"/admin/users": "401", adminData: string(admin)})
		for _, directive := range []string{"normalize_url\n", testbed.Directive("backend node")} {
			app.load(testbed.Site(directive + routes))
			expectAnswers(t, app.Caddy, map[string]string{
				adminData:                          "401",
				adminData + "\n" + testbed.Login:   string(admin),
				"/_next/data/B1/public/admin.json": string(public),
			})
		}
	})

	t.Run("recipe", func(t *testing.T) {
		app.load(testbed.Recipe(t, "nextjs"))
		expect.List(t, app.Caddy, "nextjs")
		app.expectNoSpelling(t, "/admin/users", inAdminData)

		app.load(trustingLoopback(testbed.Recipe(t, "nextjs")))
		app.expectText(t, map[string]string{"/admin/users": inAdminData, adminData: inAdminData})
	})
}
