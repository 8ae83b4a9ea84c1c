package audit

import (
	"strconv"
	"strings"
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

func TestDistinctIsExactUpToTheLimitAndCloseBeyond(t *testing.T) {
	tally := NewTally(strings.Clone)
	add := func(from, to int) Report {
		for i := from; i < to; i++ {
			tally.Add("/"+strconv.Itoa(i), nil)
		}
		return tally.Report()
	}
	if r := add(0, ExactLimit); r.DistinctBefore != ExactLimit || r.DistinctEstimated {
		t.Errorf("at the limit: %+v", r)
	}
	if r := add(ExactLimit-1000, 600_000); r.DistinctAfter < 594_000 || r.DistinctAfter > 606_000 || !r.DistinctEstimated {
		t.Errorf("at 600,000: %+v", r)
	}
}

func TestAFrequentRefusalOutlastsAFloodOfRareOnes(t *testing.T) {
	tally := NewTally(strings.Clone)
	refused := []outcome.Verdict{outcome.Refusal(normalize.Default, "", &normalize.Refusal{Rule: normalize.RuleNUL})}
	for i := range 2 * maxRefusals {
		tally.Add("/"+strconv.Itoa(i), refused)
		if i%1000 == 0 {
			tally.Add("/frequent", refused)
		}
	}
	r := tally.Report()
	if top := r.Refusals[0]; top.Input != "/frequent" || top.Count < 98 || !r.RefusalsEstimated || len(tally.refusals) > maxRefusals {
		t.Errorf("got %+v, with %d remembered", r.Refusals, len(tally.refusals))
	}
}
