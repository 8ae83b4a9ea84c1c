//go:build !race

// Under the race detector, sync.Pool drops items on purpose.

package normalize_test

import (
	"strings"
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// allocationCases are the documented examples, and some that use every buffer.
func allocationCases(t *testing.T) []example {
	long := "/" + strings.Repeat("%e9%97%ad/x/../", 1000) + "?" + strings.Repeat("b=%7e&a&", 1000)
	return append(readCases(t),
		example{target: long},
		example{target: "/wiki/%e9%97%ad"},
		example{target: "/a%2Fb;c//d%5C/.e/%2525%0A"},
		example{policy: policyOf(t, "query.sort, query.duplicates last, query.drop x*"), target: long},
		example{policy: policyOf(t, "unicode nfc"), target: "/x%CC%81"},
	)
}

func TestAllocations(t *testing.T) {
	for _, c := range allocationCases(t) {
		n := must(normalize.New(c.policy))
		result, err := n.Normalize(c.target)
		if err != nil {
			continue
		}
		allocations := func(target string) float64 {
			return testing.AllocsPerRun(20, func() { _, _ = n.Normalize(target) })
		}
		if got := allocations(result.Target); got != 0 {
			t.Errorf("canonical %.80q: %v allocations", result.Target, got)
		}
		if got := allocations(c.target); got > 1 && !result.Rules.Has(normalize.RuleCharset) {
			t.Errorf("rewritten %.80q: %v allocations", c.target, got)
		}
	}
}

func TestAppendingAllocatesNothing(t *testing.T) {
	for _, c := range allocationCases(t) {
		rewriting := must(normalize.New(c.policy))
		for _, n := range []*normalize.Normalizer{rewriting, rewriting.Preserving()} {
			result, err := n.Normalize(c.target)
			if err != nil || result.Rules.Has(normalize.RuleCharset) {
				continue
			}
			// Room for the result is enough, even if the target is longer.
			for _, room := range []int{len(result.Target), len(result.Target) + len(c.target)} {
				dst := make([]byte, 0, room)
				if got := testing.AllocsPerRun(20, func() { _, _, _ = n.AppendNormalize(dst, c.target) }); got != 0 {
					t.Errorf("%.80q with room for %d: %v allocations", c.target, room, got)
				}
			}
		}
	}
}
