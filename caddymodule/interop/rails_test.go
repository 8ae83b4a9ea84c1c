//go:build interop

package interop

import (
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
)

// Rails reads /users/ann.lee as the user ann in the format lee, so its clients escape the dot.
func TestRailsDeletesTheUserThatWasNamed(t *testing.T) {
	for name, directive := range map[string]string{"stock": "", "directive": "normalize_url"} {
		t.Run(name, func(t *testing.T) {
			c := testbed.Start(t, directive+"\n"+startRails(newSandbox(t)))
			c.Expect(t, map[string]string{"/users": "ann ann.lee bob"})
			c.Expect(t, map[string]string{"DELETE /users/ann%2Elee": "204"})
			c.Expect(t, map[string]string{"/users": "ann bob"})
		})
	}
}
