//go:build interop

package interop

import (
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
)

// React Router runs a page's action for a POST to the page's data.
func TestReactRouterRunsNoActionPastARule(t *testing.T) {
	posts := []string{"POST /admin.data", "POST /metrics.data", "POST /metrics/.data", "POST /metrics/_.data", "POST /public.data"}
	for name, test := range map[string]struct{ directive, actionsRun string }{
		"stock":        {"", `["admin","metrics","metrics","metrics","public"]`},
		"directive":    {"normalize_url\n", `["public"]`},
		"backend node": {testbed.Directive("backend node"), `["public"]`},
	} {
		t.Run(name, func(t *testing.T) {
			rules := testbed.Lines("respond /admin/* 403 | basic_auth /metrics { u HASH } | ")
			c := testbed.Start(t, test.directive+rules+startReactRouter(newSandbox(t)))
			for _, post := range posts {
				c.Send(t, post)
			}
			c.Expect(t, map[string]string{"/actions-run": test.actionsRun})
		})
	}
}
