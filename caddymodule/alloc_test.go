//go:build !race

// Under the race detector, sync.Pool drops items on purpose.

package caddymodule_test

import (
	"runtime"
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
)

func TestACanonicalTargetCostsNoAllocation(t *testing.T) {
	for _, options := range []string{"", "mode redirect, encode_reserved all, unicode nfc, charset gbk, query.sort, query.drop utm_*"} {
		testbed.Start(t, testbed.Directive(options)+denyAdmin)
		for _, target := range []string{"/", "/caf%C3%A9?a=%2F&b", "/.well-known/a", "/a%2520b?"} {
			serve := handlerCall(t, target)
			if n := testing.AllocsPerRun(20, serve); n != 0 {
				t.Errorf("%q with %q: %v allocations", target, options, n)
			}
		}
	}
}

func TestMemoryGrowsInStepWithTheTarget(t *testing.T) {
	c := testbed.New(t)
	for _, shape := range awkwardShapes {
		loadForShape(c, shape)
		allocated := func(target string) uint64 {
			// Two collections empty the pools, so that their buffers count too.
			runtime.GC()
			runtime.GC()
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			c.Expect(t, wants{target: "204"})
			runtime.ReadMemStats(&after)
			return after.TotalAlloc - before.TotalAlloc
		}
		small, large := allocated(shape.target(1_000)), allocated(shape.target(10_000))
		t.Logf("%s: %.1f times the memory", shape.name, float64(large)/float64(small))
		if large > 16*small {
			t.Errorf("%s: %d bytes, and %d at ten times the size", shape.name, small, large)
		}
	}
}
