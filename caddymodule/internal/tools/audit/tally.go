// Package audit adds up the verdicts on the requests of a log, in bounded memory.
package audit

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/accesslog"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

const (
	maxSamples   = 3
	maxIncidents = 20
	namedSkips   = 5
	topRows      = 10
	// maxShown is where a remembered text is cut.
	maxShown = 200
)

// A Tally collects a Report.
type Tally struct {
	report        Report
	before, after distinct
	refusals      frequent[normalize.Rule]
	// The detail of a widening is its matcher. Sites and hosts have none.
	widenings, unprotected, unknownHosts frequent[string]
	show                                 func(string) string
}

// NewTally returns a Tally that passes each text which it reports through show.
func NewTally(show func(string) string) *Tally {
	return &Tally{show: show, report: Report{
		Rules: map[normalize.Rule]int{}, Samples: map[normalize.Rule][]Sample{}, FirstSkipped: []Skip{},
		GotPastSamples: []Incident{}, MaybeGotPastSamples: []Incident{}, EncodedDotsSamples: []Sample{}, SignedChangedSamples: []Sample{},
	}}
}

// Skip counts a line that cannot be judged.
func (t *Tally) Skip(file string, line int, reason error) {
	if t.report.Skipped++; len(t.report.FirstSkipped) < namedSkips {
		t.report.FirstSkipped = append(t.report.FirstSkipped, Skip{t.show(file), line, t.show(reason.Error())})
	}
	if host, ok := errors.AsType[offline.UnknownHostError](reason); ok {
		t.unknownHosts.add(t.shortened(string(host)), "")
	}
}

// AddOtherLine counts a line that is understood, and logs no request.
func (t *Tally) AddOtherLine() {
	t.report.OtherLines++
}

// A Replay is a line of a log, and what a config does with its request.
type Replay struct {
	Entry   accesslog.Entry
	Site    *offline.Site
	Request offline.Request
	Result  offline.Result
}

// Add counts a request.
func (t *Tally) Add(replay *Replay) {
	r, input := &t.report, replay.Request.Target
	var sum outcome.Summary
	if replay.Site.Normalizes {
		sum = outcome.Sum(input, replay.Result.Verdicts)
	}
	r.Requests++
	switch {
	case !replay.Site.Normalizes:
		r.Unprotected++
		t.unprotected.add(t.shortened(replay.Site.String()), "")
	case sum.Action == outcome.Refused:
		r.Refused++
		t.refusals.add(t.shortened(input), sum.Cause.Rules.First())
	case sum.Action == outcome.Widened:
		r.Widened++
		t.widenings.add(t.shortened(input), t.shortened(sum.Cause.Conflict.Matcher))
	case sum.Rules != 0:
		r.Rewritten++
	default:
		r.Unchanged++
	}
	if t.before.add(input); sum.Action != outcome.Refused {
		t.after.add(cmp.Or(sum.Canonical, input))
	}
	for rule := range sum.Rules.All() {
		r.Rules[rule]++
		r.Samples[rule] = t.withSample(r.Samples[rule], input, sum.Canonical)
	}
	if sum.Canonical != "" && sum.Canonical != input {
		t.review(&replay.Request, sum.Canonical)
	}
	if stop, ok := replay.gotPast(); ok {
		t.addIncident(replay, stop)
	}
}

// review counts the rewrites that can break a legitimate request.
func (t *Tally) review(req *offline.Request, output string) {
	r := &t.report
	if hasEncodedDotInName(req.Target) && !hasEncodedDotInName(output) {
		r.EncodedDots++
		r.EncodedDotsSamples = t.withSample(r.EncodedDotsSamples, req.Target, output)
	}
	if target.IsSigned(req.Header, req.Target) {
		r.SignedChanged++
		r.SignedChangedSamples = t.withSample(r.SignedChangedSamples, req.Target, output)
	}
}

func hasEncodedDotInName(target string) bool {
	path, _, _ := strings.Cut(target, "?")
	for name := range strings.SplitSeq(strings.ToUpper(path), "/") {
		if strings.LastIndex(name, "%2E") > 0 && name != ".%2E" && name != "%2E%2E" {
			return true
		}
	}
	return false
}

func (t *Tally) withSample(samples []Sample, input, output string) []Sample {
	if len(samples) == maxSamples {
		return samples
	}
	if sample := (Sample{t.shortened(input), t.shortened(output)}); !slices.Contains(samples, sample) {
		return append(samples, sample)
	}
	return samples
}

func (t *Tally) addIncident(replay *Replay, stop stopping) {
	count, samples := &t.report.GotPast, &t.report.GotPastSamples
	if stop.isDoubtful {
		count, samples = &t.report.MaybeGotPast, &t.report.MaybeGotPastSamples
	}
	if *count++; len(*samples) == maxIncidents {
		return
	}
	e := &replay.Entry
	incident := Incident{
		Time: e.Time(), Client: t.shortened(e.ClientIP()), Host: t.shortened(cmp.Or(e.Host, replay.Site.String())), Method: t.shortened(e.Method),
		Target: t.shortened(e.Target), Status: e.Status(), Matcher: t.shortened(stop.matcher), Now: stop.how,
	}
	isRepeat := func(known Incident) bool {
		known.Time = incident.Time
		return known == incident
	}
	if !slices.ContainsFunc(*samples, isRepeat) {
		*samples = append(*samples, incident)
	}
}

// shortened also copies, so that no log line is kept alive.
func (t *Tally) shortened(text string) string {
	if len(text) > maxShown {
		return t.show(text[:maxShown]) + "…"
	}
	return strings.Clone(t.show(text))
}

// Report returns the totals so far.
func (t *Tally) Report() Report {
	r := t.report
	r.DistinctBefore, r.DistinctAfter = t.before.count(), t.after.count()
	r.DistinctEstimated = t.before.sketch != nil || t.after.sketch != nil
	r.Refusals = top(&t.refusals, topRows, func(input string, rule normalize.Rule, count int) Refusal { return Refusal{input, rule, count} })
	r.Widenings = top(&t.widenings, topRows, func(input, matcher string, count int) Widening { return Widening{input, matcher, count} })
	r.RefusalsEstimated, r.WideningsEstimated = t.refusals.isEstimated, t.widenings.isEstimated
	name := func(name, _ string, count int) Name { return Name{name, count} }
	r.UnprotectedSites, r.UnknownHosts = top(&t.unprotected, maxRemembered, name), top(&t.unknownHosts, topRows, name)
	return r
}
