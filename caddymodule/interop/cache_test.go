//go:build interop

package interop

import (
	"fmt"
	"strings"
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
)

func TestVarnishMissesOnceForEachResource(t *testing.T) {
	const resources = 10
	spellings := []string{
		"/wiki/caf%%C3%%A9_(%d)?a=1&q=x+y",
		"/wiki/caf%%c3%%a9_%%28%d%%29?a=1&q=x%%20y",
		"/wiki//café_(%d)?q=x+y&a=1",
		"/%%77iki/./caf%%C3%%A9_(%d)?a=1&&q=x+y&",
		"/wiki/old/../caf%%C3%%A9_(%d)?utm_source=mail&a=%%31&q=x+y",
	}
	c := testbed.New(t)
	varnish := newSandbox(t)
	varnish.serve("/usr/sbin/varnishd -F -j none -T none -n {dir}/varnish -s malloc,16m -a 127.0.0.1:{port} -b " + c.Upstream.Addr)
	misses := func(caddyfile string) int {
		// Each load has a new port, and so a new Host and an empty cache.
		c.Load(strings.ReplaceAll(caddyfile, "UPSTREAM", varnish.Addr))
		before := c.Upstream.Requests.Load()
		for resource := range resources {
			for _, spelling := range spellings {
				if got := c.Send(t, fmt.Sprintf(spelling, resource)); !strings.Contains(got.String(), "caf") {
					t.Fatalf("got %q", got)
				}
			}
		}
		return int(c.Upstream.Requests.Load() - before)
	}
	stock := misses(testbed.Site("reverse_proxy UPSTREAM"))
	recipe := misses(testbed.Recipe(t, "cache-keys"))
	if stock != resources*len(spellings) || recipe != resources {
		t.Errorf("%d misses behind stock Caddy, and %d behind the recipe", stock, recipe)
	}
}
