// Package expect puts the list of a recipe to a real server. It is apart from
// testbed since it imports the commands, whose own tests import testbed.
package expect

import (
	"net/http"
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/ci"
)

// List sends each request of a recipe's list. Caddy itself must stop those that
// the list denies, and the others must get no error from anyone.
func List(t testing.TB, c *testbed.Caddy, recipe string) {
	t.Helper()
	file := "examples/recipes/" + recipe + ".expect"
	list, err := ci.ParseList(file, []byte(testbed.ReadFile(t, testbed.InRepo(file))))
	testbed.Must(t, err)
	for _, e := range list {
		got := c.Send(t, e.Method+" "+e.Target)
		isMet := got.Status < http.StatusBadRequest
		if e.Want == ci.Deny {
			isMet = isFromCaddy(got)
		}
		if !isMet {
			t.Errorf("%s: %s %s got %d %.100q", e.Place, e.Want, e.Target, got.Status, got.Body)
		}
	}
}

// isFromCaddy reports whether a response is the directive's refusal or that of a
// bare `respond 403`. An application's own 403 has a body.
func isFromCaddy(r testbed.Response) bool {
	switch r.Status {
	case http.StatusBadRequest:
		return r.Rule() != ""
	case http.StatusForbidden:
		return r.Body == ""
	}
	return false
}
