//go:build interop

package interop

import (
	"strings"
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
)

// These back ends turn the target down themselves, since it is not UTF-8.
var turnedDown = map[string]string{"Rails": "/%D6%D0%CE%C4", "Tomcat": "/%D6%D0%CE%C4"}

func checkLegitimateTargets(t *testing.T, c *testbed.Caddy, backEnd, proxy string) {
	t.Helper()
	c.Load(testbed.Site("normalize_url\nrespond /admin/* 403\n" + proxy))
	for _, row := range testbed.Cases(t) {
		if row.Options != "" || strings.HasPrefix(row.Want, "400") {
			continue
		}
		got := c.Send(t, row.Target)
		// Some of the back ends do not report a lone question mark.
		arrived := got.Header.Get("X-Target") == row.Want || got.Header.Get("X-Target")+"?" == row.Want
		wasTurnedDown := row.Want == turnedDown[backEnd] && got.String() == "400"
		if !arrived && !wasTurnedDown {
			t.Errorf("%q arrived as %q (%.50s), want %q", row.Target, got.Header.Get("X-Target"), got, row.Want)
		}
	}
}
