package command

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/audit"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

const barWidth = 30

func number[N int | uint64](n N) string {
	return humanize.Comma(int64(n))
}

func reportText(r *audit.Report) string {
	var out strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&out, format+"\n", args...) }
	share := func(name string, n int) {
		line("  %-18s%11s  %6.2f%%", name, number(n), 100*float64(n)/float64(r.Requests))
	}
	line("%-20s%11s", "Requests", number(r.Requests))
	share("unchanged", r.Unchanged)
	share("rewritten", r.Rewritten)
	share("refused", r.Refused)

	line("\nDistinct targets")
	line("  %-18s%11s\n  %-18s%11s", "before", number(r.DistinctBefore), "after", number(r.DistinctAfter))
	if r.DistinctEstimated {
		line("  Counts over %s are estimated, to about 1%%.", number(audit.ExactLimit))
	}

	rules := slices.SortedFunc(maps.Keys(r.Rules), func(a, b normalize.Rule) int {
		return cmp.Or(r.Rules[b]-r.Rules[a], cmp.Compare(a, b))
	})
	if len(rules) > 0 {
		line("\nRules")
	}
	for _, rule := range rules {
		line("  %-18s%11s  %s", rule, number(r.Rules[rule]), strings.Repeat("█", max(1, barWidth*r.Rules[rule]/r.Rules[rules[0]])))
		for _, sample := range r.Samples[rule] {
			line("      %s\n    → %s", sample.Input, cmp.Or(sample.Output, "refused"))
		}
	}

	if len(r.Refusals) > 0 {
		line("\nMost frequent refusals")
	}
	for _, refusal := range r.Refusals {
		line("  %-18s%11s  %s", refusal.Rule, number(refusal.Count), refusal.Input)
	}
	if r.RefusalsEstimated {
		line("  There were too many refused targets to remember, so these counts may be low.")
	}

	if r.Skipped > 0 {
		line("\n%-20s%11s", "Lines skipped", number(r.Skipped))
	}
	for _, skip := range r.FirstSkipped {
		line("  %s:%d: %s", skip.File, skip.Line, skip.Reason)
	}
	return out.String()
}
