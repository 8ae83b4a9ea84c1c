package audit

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/accesslog"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

func request(target string, f *fate) *line {
	return &line{entry: accesslog.Entry{Target: target}, site: &offline.Site{Normalizes: true}, fate: f}
}

func TestDistinctIsExactUpToTheLimitAndCloseBeyond(t *testing.T) {
	tally := newTally(strings.Clone)
	add := func(from, to int) Report {
		for i := from; i < to; i++ {
			tally.add(request("/"+strconv.Itoa(i), nil))
		}
		return tally.finish()
	}
	if r := add(0, ExactLimit); r.DistinctBefore != ExactLimit || r.DistinctEstimated {
		t.Errorf("at the limit: %+v", r)
	}
	if r := add(ExactLimit-1000, 600_000); r.DistinctAfter < 594_000 || r.DistinctAfter > 606_000 || !r.DistinctEstimated {
		t.Errorf("at 600,000: %+v", r)
	}
}

func TestAFrequentRefusalOutlastsAFloodOfRareOnes(t *testing.T) {
	tally := newTally(strings.Clone)
	refusal := outcome.Refusal(normalize.Default, "", &normalize.Refusal{Rule: normalize.RuleNUL})
	refused := &fate{sum: outcome.Sum("", []outcome.Verdict{refusal})}
	for i := range 2 * maxRemembered {
		tally.add(request("/"+strconv.Itoa(i), refused))
		if i%1000 == 0 {
			tally.add(request("/frequent", refused))
		}
	}
	r := tally.finish()
	if top := r.Refusals[0]; top.Input != "/frequent" || top.Count < 98 || !r.RefusalsEstimated || len(tally.refusals.counts) > maxRemembered {
		t.Errorf("got %+v, with %d remembered", r.Refusals, len(tally.refusals.counts))
	}
}

func TestIncidentsAreSpreadOverRulesAndSites(t *testing.T) {
	var samples incidents
	flood := func(site string, rules, each int) {
		for i := range rules * each {
			incident := Incident{Site: site, Matcher: fmt.Sprint("rule ", i/each), Target: fmt.Sprint("/", i)}
			if !samples.isCrowded(incident.rule()) {
				samples.add(incident)
			}
		}
	}
	expect := func(want ...int) {
		t.Helper()
		got := make([]int, len(want))
		for _, incident := range samples.list() {
			got[incident.Site[0]-'a']++
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %v by site, want %v", got, want)
		}
	}
	flood("a", 1, 1000)
	expect(20)
	flood("b", 1, 1000)
	expect(10, 10)
	flood("c", 100, 10)
	expect(1, 1, 18)
	flood("d", 100, 10)
	expect(1, 1, 9, 9)
	if len(samples.perRule) > maxIncidents || samples.list()[0].Target != "/0" {
		t.Errorf("it counts %d rules, and keeps %v", len(samples.perRule), samples.list())
	}
}

func TestACacheStaysWithinItsBound(t *testing.T) {
	c := cache[int]{maxBytes: 1000}
	for i := range 1000 {
		key := []byte(strconv.Itoa(i))
		c.put(key, &i, 100)
		if got := c.get(key); got == nil || *got != i || len(c.entries) > 11 {
			t.Fatalf("after %d entries it holds %d", i, len(c.entries))
		}
	}
}
