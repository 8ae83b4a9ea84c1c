//go:build !race

// Under the race detector, sync.Pool drops items on purpose.

package normalize_test

import (
	"strings"
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

func TestAllocations(t *testing.T) {
	long := "/" + strings.Repeat("%e9%97%ad/x/../", 1000) + "?" + strings.Repeat("b=%7e&a&", 1000)
	cases := append(readCases(t),
		example{target: long},
		example{target: "/a%2Fb;c//d%5C/.e/%2525%0A"},
		example{policy: policyOf(t, "query.sort, query.duplicates last, query.drop x*"), target: long},
		example{policy: policyOf(t, "unicode nfc"), target: "/x%CC%81"},
	)
	for _, c := range cases {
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
