//go:build !race

// Under the race detector, sync.Pool drops items on purpose.

package caddymodule_test

import (
	"math"
	"net/http"
	"runtime"
	"slices"
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
)

func allocated(f func()) (objects, bytes uint64) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.Mallocs - before.Mallocs, after.TotalAlloc - before.TotalAlloc
}

func TestAPlainRequestCostsOneAllocationMoreThanAnEmptyHandler(t *testing.T) {
	targets := testbed.PlainTargets(t)
	targets = slices.Repeat(targets, 1+300/len(targets)) // enough to drown what a pool allocates now and then
	for _, site := range []string{twentyRules, testbed.Echo("up")} {
		r := startRivals(t, "", site, testbed.Bystander)
		// The least of some rounds leaves out what other goroutines allocate.
		perRequest := func(server http.Handler) float64 {
			least := ^uint64(0)
			for range 5 {
				requests := newBatch(t, targets)
				objects, _ := allocated(func() { requests.serve(server) })
				least = min(least, objects)
			}
			return float64(least) / float64(len(targets))
		}
		ours, theirs := perRequest(r.ours), perRequest(r.theirs)
		t.Logf("%.2f allocations a request, against %.2f", ours, theirs)
		if math.Round(ours-theirs) > 1 { // pools and the odd rewritten target add fractions
			t.Error("that is more than one more")
		}
	}
}

func TestMemoryGrowsInStepWithTheTarget(t *testing.T) {
	c := testbed.New(t)
	for _, shape := range awkwardShapes {
		loadForShape(c, shape)
		bytesFor := func(target string) uint64 {
			// Two collections empty the pools, so that their buffers count too.
			runtime.GC()
			runtime.GC()
			_, bytes := allocated(func() {
				if got := c.Send(t, target); got.Status != http.StatusOK {
					t.Errorf("%s: got %s", shape.name, got)
				}
			})
			return bytes
		}
		small, large := bytesFor(shape.target(1_000)), bytesFor(shape.target(10_000))
		t.Logf("%s: %.1f times the memory", shape.name, float64(large)/float64(small))
		if large > 16*small {
			t.Errorf("%s: %d bytes, and %d at ten times the size", shape.name, small, large)
		}
	}
}
