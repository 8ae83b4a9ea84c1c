package command

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/audit"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

const (
	barWidth = 30
	// maxSites is how many rows the table by site has at most.
	maxSites = 100
)

func number[N int | uint64](n N) string {
	return humanize.Comma(int64(n))
}

// A reportWriter writes the sections of an audit's text. It leaves out those that have nothing to say.
type reportWriter struct {
	*audit.Report
	text strings.Builder
}

func reportText(r *audit.Report) string {
	w := reportWriter{Report: r}
	w.totals()
	w.sites()
	w.stops()
	w.incidents("Got past a rule", r.GotPast, r.GotPastSamples, "The log shows 2xx for these, and a path rule would now stop them.")
	w.incidents("May have got past", r.MaybeGotPast, r.MaybeGotPastSamples,
		"The log shows 2xx for these. Whether a path rule would now stop them turns on a login, header or address that it lacks.")
	w.distinct()
	w.rules()
	w.review("%2E inside a name", r.EncodedDots, r.EncodedDotsSamples,
		"If your back end tells ann%2Elee from ann.lee, as Rails does, add `encoded_dot keep` to normalize_url.")
	w.review("Signed, yet changed", r.SignedChanged, r.SignedChangedSamples,
		"If the signature covers the URL, it will fail: match these requests with `preserve`.")
	w.widenings()
	w.refusals()
	w.skipped()
	w.advice()
	return w.text.String()
}

func (w *reportWriter) line(format string, args ...any) {
	fmt.Fprintf(&w.text, format+"\n", args...)
}

// heading starts a section, unless its count is 0.
func (w *reportWriter) heading(title string, count int) (started bool) {
	if count > 0 {
		w.line("\n%-20s%11s", title, number(count))
	}
	return count > 0
}

// title starts a list, unless it has no rows.
func (w *reportWriter) title(title string, rows int) {
	if rows > 0 {
		w.line("\n%s", title)
	}
}

func (w *reportWriter) warnIfEstimated(isEstimated bool, which string) {
	if isEstimated {
		w.line("  There were too many %s targets to remember, so these counts may be low.", which)
	}
}

func (w *reportWriter) totals() {
	share := func(name string, n int) {
		w.line("  %-18s%11s  %6.2f%%", name, number(n), 100*float64(n)/float64(w.Requests))
	}
	w.line("%-20s%11s", "Requests", number(w.Requests))
	share("unchanged", w.Unchanged)
	share("rewritten", w.Rewritten)
	share("widened", w.Widened)
	share("refused", w.Refused)
	if w.Unprotected > 0 {
		share("unprotected", w.Unprotected)
	}
}

var stopTexts = map[audit.Stop]string{
	audit.Refused: "refused for", audit.Denied: "denied by", audit.Login: "sent to the login for", audit.Asked: "put to it under another URL, for",
}

func (w *reportWriter) sites() {
	if len(w.Sites) == 0 {
		return
	}
	shown := w.Sites[:min(len(w.Sites), maxSites)]
	const row = "%10s%11s%9s%9s%10s  %-17s  %s"
	w.line("\n"+row, "Requests", "Rewritten", "Widened", "Refused", "Got past", "Enforcing", "Site")
	for _, s := range shown {
		w.line(row, number(s.Requests), number(s.Rewritten), number(s.Widened), number(s.Refused), number(s.GotPast), readiness(&s), s.Name)
	}
	if len(shown) < len(w.Sites) {
		w.line("  --json has the other %s sites.", number(len(w.Sites)-len(shown)))
	}
	if w.Unprotected > 0 {
		w.line("  An unprotected site lacks normalize_url. Add it to a copy of the config, and audit that.")
	}
}

// readiness says what enforcing would mean for the requests that a site served.
func readiness(s *audit.Site) string {
	switch {
	case s.WouldStopServed:
		return "stops " + number(s.ServedStopped) + " served"
	case s.Asked > 0:
		return "asks about " + number(s.Asked)
	case !s.HasDirective, s.Unprotected > 0:
		return "unprotected"
	case s.Requests == 0:
		return "no requests"
	}
	return "stops none served"
}

func (w *reportWriter) stops() {
	if w.heading("Newly stopped", w.NewlyStopped) {
		if w.ServedStopped == 0 {
			w.line("  The log shows an error for each of these.")
		} else {
			w.line("  The log shows no error for %s of these. The most frequent:", number(w.ServedStopped))
		}
		w.stopped(false)
	}
	if w.heading("Asked", w.Asked) {
		w.line("  An auth service or a plugin decides on these. With `mode report`, the log says what a service answered.")
		w.stopped(true)
	}
	w.warnIfEstimated(w.StopsEstimated, "such")
}

func (w *reportWriter) stopped(isAsked bool) {
	for _, s := range w.Stops {
		if (s.Now == audit.Asked) == isAsked {
			w.line("  %10s  %s", number(s.Count), strings.TrimSpace(s.Site+"  "+s.Input))
			w.line("  %10s    %s %s", "", stopTexts[s.Now], s.Reason)
		}
	}
}

func (w *reportWriter) advice() {
	advised := slices.DeleteFunc(slices.Clone(w.Sites), func(s audit.Site) bool { return s.Advice == "" })
	w.title("If all that a site would newly stop is your own traffic, and no attack", len(advised))
	for _, s := range advised {
		w.line("  %s: %s (targets tried: %d)", s.Name, s.Advice, len(s.Stopped))
	}
}

func (w *reportWriter) incidents(title string, count int, samples []audit.Incident, meaning string) {
	if !w.heading(title, count) {
		return
	}
	w.line("  %s", meaning)
	for _, i := range samples {
		when := "-"
		if !i.Time.IsZero() {
			when = i.Time.Format(time.RFC3339)
		}
		w.line("  %s  %s  %s  %s %s", when, cmp.Or(i.Client, "-"), cmp.Or(i.Host, "-"), i.Method, i.Target)
		w.line("    was %d, now %s %s", i.Status, stopTexts[i.Now], i.Matcher)
	}
}

func (w *reportWriter) distinct() {
	w.line("\nDistinct targets")
	w.line("  %-18s%11s\n  %-18s%11s", "before", number(w.DistinctBefore), "after", number(w.DistinctAfter))
	if w.DistinctEstimated {
		w.line("  Counts over %s are estimated, to about 1%%.", number(audit.ExactLimit))
	}
}

func (w *reportWriter) rules() {
	rules := slices.SortedFunc(maps.Keys(w.Rules), func(a, b normalize.Rule) int {
		return cmp.Or(w.Rules[b]-w.Rules[a], cmp.Compare(a, b))
	})
	w.title("Rules", len(rules))
	for _, rule := range rules {
		w.line("  %-18s%11s  %s", rule, number(w.Rules[rule]), strings.Repeat("█", max(1, barWidth*w.Rules[rule]/w.Rules[rules[0]])))
		if rule != normalize.RuleAlias { // it changes no target, and has a section of its own
			w.samples(w.Samples[rule])
		}
	}
}

func (w *reportWriter) samples(samples []audit.Sample) {
	for _, sample := range samples {
		w.line("      %s\n    → %s", sample.Input, cmp.Or(sample.Output, "refused"))
	}
}

func (w *reportWriter) review(title string, count int, samples []audit.Sample, advice string) {
	if w.heading(title, count) {
		w.line("  %s", advice)
		w.samples(samples)
	}
}

func (w *reportWriter) widenings() {
	w.title("Most frequent widenings", len(w.Widenings))
	for _, widening := range w.Widenings {
		w.line("  %29s  %s must also pass the rule for %s", number(widening.Count), widening.Input, widening.Matcher)
	}
	w.warnIfEstimated(w.WideningsEstimated, "widened")
}

func (w *reportWriter) refusals() {
	w.title("Most frequent refusals", len(w.Refusals))
	for _, refusal := range w.Refusals {
		w.line("  %-18s%11s  %s", refusal.Rule, number(refusal.Count), refusal.Input)
	}
	w.warnIfEstimated(w.RefusalsEstimated, "refused")
}

func (w *reportWriter) skipped() {
	w.heading("Lines skipped", w.Skipped)
	for _, skip := range w.FirstSkipped {
		w.line("  %s:%d: %s", skip.File, skip.Line, skip.Reason)
	}
	w.title("Most frequent hosts that the config lacks", len(w.UnknownHosts))
	for _, host := range w.UnknownHosts {
		w.line("  %-18s %10s", host.Name, number(host.Count))
	}
	w.heading("Other loggers' lines", w.OtherLines)
}
