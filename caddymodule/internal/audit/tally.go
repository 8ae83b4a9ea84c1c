// Package audit adds up the verdicts on the requests of a log, in bounded memory.
package audit

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

const (
	samplesPerRule = 3
	namedSkips     = 5
	topRefusals    = 10
	// maxRefusals bounds the distinct refused targets that are remembered.
	maxRefusals = 50_000
	// maxShown is where a remembered target is cut.
	maxShown = 200
)

// A Report is the result of an audit.
type Report struct {
	// Requests is Unchanged + Rewritten + Refused. A redirect counts as a rewrite.
	Requests  int `json:"requests"`
	Unchanged int `json:"unchanged"`
	Rewritten int `json:"rewritten"`
	Refused   int `json:"refused"`
	// Skipped counts lines, of which FirstSkipped names a few.
	Skipped      int    `json:"skipped"`
	FirstSkipped []Skip `json:"first_skipped"`
	// A refused target counts before, and not after.
	DistinctBefore    uint64 `json:"distinct_before"`
	DistinctAfter     uint64 `json:"distinct_after"`
	DistinctEstimated bool   `json:"distinct_estimated"`

	Rules   map[normalize.Rule]int      `json:"rules"`
	Samples map[normalize.Rule][]Sample `json:"samples"`

	Refusals []Refusal `json:"refusals"`
	// RefusalsEstimated means that the counts in Refusals may be too low.
	RefusalsEstimated bool `json:"refusals_estimated"`
}

// A Skip is a line that was not counted as a request.
type Skip struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Reason string `json:"reason"`
}

// A Sample is a target to which a rule applied. A refused one has no Output.
type Sample struct {
	Input  string `json:"input"`
	Output string `json:"output,omitempty"`
}

// A Refusal is a refused target, and how often it came.
type Refusal struct {
	Input string         `json:"input"`
	Rule  normalize.Rule `json:"rule"`
	Count int            `json:"count"`
}

// A Tally collects a Report.
type Tally struct {
	report        Report
	before, after distinct
	refusals      map[Refusal]int // keys have no Count
	show          func(string) string
}

// NewTally returns a Tally that passes each target which it reports through show.
func NewTally(show func(string) string) *Tally {
	return &Tally{
		report:   Report{Rules: map[normalize.Rule]int{}, Samples: map[normalize.Rule][]Sample{}, FirstSkipped: []Skip{}},
		refusals: map[Refusal]int{},
		show:     show,
	}
}

// Skip counts a line that holds no request.
func (t *Tally) Skip(skip Skip) {
	if t.report.Skipped++; len(t.report.FirstSkipped) < namedSkips {
		t.report.FirstSkipped = append(t.report.FirstSkipped, skip)
	}
}

// Add counts a request.
func (t *Tally) Add(target string, verdicts []outcome.Verdict) {
	r, sum := &t.report, outcome.Sum(target, verdicts)
	r.Requests++
	t.before.add(target)
	switch {
	case max(sum.Action, sum.Would) == outcome.Refused:
		r.Refused++
		t.addRefusal(Refusal{Input: t.shortened(target), Rule: sum.Cause.Rules.First()})
	case sum.Rules != 0:
		r.Rewritten++
		t.after.add(sum.Canonical)
	default:
		r.Unchanged++
		t.after.add(target)
	}
	for rule := range sum.Rules.All() {
		if r.Rules[rule]++; len(r.Samples[rule]) < samplesPerRule {
			if sample := (Sample{t.shortened(target), t.shortened(sum.Canonical)}); !slices.Contains(r.Samples[rule], sample) {
				r.Samples[rule] = append(r.Samples[rule], sample)
			}
		}
	}
}

// shortened also copies, so that no log line is kept alive.
func (t *Tally) shortened(target string) string {
	if len(target) > maxShown {
		return t.show(target[:maxShown]) + "…"
	}
	return strings.Clone(t.show(target))
}

// addRefusal is the Misra-Gries summary: when the table is full, every count
// loses one, so the frequent targets stay.
func (t *Tally) addRefusal(refusal Refusal) {
	if t.refusals[refusal]++; len(t.refusals) <= maxRefusals {
		return
	}
	t.report.RefusalsEstimated = true
	for key := range t.refusals {
		if t.refusals[key]--; t.refusals[key] == 0 {
			delete(t.refusals, key)
		}
	}
}

// Report returns the totals so far.
func (t *Tally) Report() Report {
	r := t.report
	r.DistinctBefore, r.DistinctAfter = t.before.count(), t.after.count()
	r.DistinctEstimated = t.before.sketch != nil || t.after.sketch != nil
	r.Refusals = slices.AppendSeq([]Refusal{}, maps.Keys(t.refusals))
	for i, key := range r.Refusals {
		r.Refusals[i].Count = t.refusals[key]
	}
	slices.SortFunc(r.Refusals, func(a, b Refusal) int {
		return cmp.Or(b.Count-a.Count, strings.Compare(a.Input, b.Input), cmp.Compare(a.Rule, b.Rule))
	})
	r.Refusals = r.Refusals[:min(len(r.Refusals), topRefusals)]
	return r
}
