package audit

import (
	"strconv"
	"strings"
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// adder returns a function that adds a request with the given verdicts to tally.
func adder(tally *Tally) func(target string, verdicts []outcome.Verdict) {
	return func(target string, verdicts []outcome.Verdict) {
		tally.Add(&Replay{Site: &offline.Site{Normalizes: true}, Request: offline.Request{Target: target}, Result: offline.Result{Verdicts: verdicts}})
	}
}

func TestDistinctIsExactUpToTheLimitAndCloseBeyond(t *testing.T) {
	tally := NewTally(strings.Clone)
	addRequest := adder(tally)
	add := func(from, to int) Report {
		for i := from; i < to; i++ {
			addRequest("/"+strconv.Itoa(i), nil)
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
	addRequest := adder(tally)
	refused := []outcome.Verdict{outcome.Refusal(normalize.Default, "", &normalize.Refusal{Rule: normalize.RuleNUL})}
	for i := range 2 * maxRemembered {
		addRequest("/"+strconv.Itoa(i), refused)
		if i%1000 == 0 {
			addRequest("/frequent", refused)
		}
	}
	r := tally.Report()
	if top := r.Refusals[0]; top.Input != "/frequent" || top.Count < 98 || !r.RefusalsEstimated || len(tally.refusals.counts) > maxRemembered {
		t.Errorf("got %+v, with %d remembered", r.Refusals, len(tally.refusals.counts))
	}
}
