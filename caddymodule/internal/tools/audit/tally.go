package audit

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

const (
	maxSamples = 3
	namedSkips = 5
	topRows    = 10
	// maxShown is where a remembered text is cut.
	maxShown     = 200
	maxKeptAlike = 20
	maxKept      = 2000
)

// A tally collects a Report.
type tally struct {
	report        Report
	before, after distinct
	refusals      frequent[normalize.Rule]
	// The detail of a widening is its matcher. Hosts have none.
	widenings, unknownHosts frequent[string]
	stops, asked            frequent[stopDetail]
	gotPast, maybeGotPast   incidents
	// rows are in the config's order. Sites that only a path tells apart share one.
	rows  []*Site
	rowOf map[*offline.Site]*Site
	// kept has the targets of the requests in the rows' Stopped.
	kept      map[stopDetail][]string
	keptCount int
	show      func(string) string
}

type stopDetail struct {
	site   string
	how    Stop
	reason string
}

func (d stopDetail) compare(other stopDetail) int {
	return cmp.Or(cmp.Compare(d.site, other.site), cmp.Compare(d.how, other.how), cmp.Compare(d.reason, other.reason))
}

func newTally(show func(string) string) *tally {
	return &tally{show: show, kept: map[stopDetail][]string{}, rowOf: map[*offline.Site]*Site{}, report: Report{
		Rules: map[normalize.Rule]int{}, Samples: map[normalize.Rule][]Sample{}, FirstSkipped: []Skip{},
		EncodedDotsSamples: []Sample{}, SignedChangedSamples: []Sample{},
	}}
}

func (t *tally) listSites(sites []*offline.Site) {
	addressesOf := func(site *offline.Site) string { return strings.Join(site.ListenAddresses(), ", ") }
	firstOf := map[string]*offline.Site{}
	isOnSeveralPorts := map[string]bool{}
	for _, site := range sites {
		name := site.String()
		firstOf[name] = cmp.Or(firstOf[name], site)
		isOnSeveralPorts[name] = isOnSeveralPorts[name] || addressesOf(site) != addressesOf(firstOf[name])
	}

	byName := map[string]*Site{}
	for _, site := range sites {
		name := site.String()
		if isOnSeveralPorts[name] {
			name += " on " + addressesOf(site)
		}
		row := byName[name]
		if row == nil {
			row = &Site{Name: t.shortened(name)}
			byName[name] = row
			t.rows = append(t.rows, row)
		}
		row.HasDirective = row.HasDirective || site.Normalizes
		t.rowOf[site] = row
	}
}

// skip counts a line that cannot be judged.
func (t *tally) skip(file string, line int, reason error) {
	t.report.Skipped++
	if len(t.report.FirstSkipped) < namedSkips {
		t.report.FirstSkipped = append(t.report.FirstSkipped, Skip{t.show(file), line, t.show(reason.Error())})
	}
	if host, ok := errors.AsType[offline.UnknownHostError](reason); ok {
		t.unknownHosts.add(t.shortened(string(host)), "")
	}
}

// add counts a request.
func (t *tally) add(l *line) {
	t.report.add(l)
	siteName := ""
	if row := t.rowOf[l.site]; row != nil {
		row.add(l)
		siteName = row.Name
	}
	input := l.entry.Target
	t.before.add(input)
	if l.fate == nil {
		t.after.add(input)
		return
	}
	t.addVerdict(input, &l.fate.sum)
	if l.fate.rewrites(input) {
		t.review(l)
	}
	if l.stop != "" && l.wasServed {
		detail := stopDetail{siteName, l.stop, t.shortened(l.fate.stoppedFor)}
		if l.stop == Asked {
			t.asked.add(t.shortened(input), detail)
		} else {
			t.stops.add(t.shortened(input), detail)
			t.keepForAdvice(l, detail)
		}
	}
	if l.gotPast != nil {
		t.addIncident(l, siteName)
	}
}

// keepForAdvice keeps the first few requests that are stopped for one reason, by one set of readings.
func (t *tally) keepForAdvice(l *line, detail stopDetail) {
	row := t.rowOf[l.site]
	if row == nil || t.keptCount == maxKept {
		return
	}
	if cause := l.fate.sum.Cause; cause != nil && cause.Conflict != nil {
		detail.reason += cause.Conflict.Names.String()
	}
	if kept := t.kept[detail]; len(kept) < maxKeptAlike && !slices.Contains(kept, l.entry.Target) {
		req := l.entrance.request(l.entry.Clone())
		t.kept[detail] = append(kept, req.Target)
		t.keptCount++
		row.Stopped = append(row.Stopped, req)
	}
}

func (c *Counts) add(l *line) {
	c.Requests++
	switch {
	case !l.site.Normalizes:
		c.Unprotected++
	case l.fate == nil:
		c.Unchanged++
	case l.fate.sum.Action == outcome.Refused:
		c.Refused++
	case l.fate.sum.Action == outcome.Widened:
		c.Widened++
	case l.fate.sum.Rules != 0:
		c.Rewritten++
	default:
		c.Unchanged++
	}
	switch {
	case l.stop == Asked && l.wasServed:
		c.Asked++
	case l.stop == Asked, l.stop == "":
	case l.wasServed:
		c.ServedStopped++
		c.NewlyStopped++
	default:
		c.NewlyStopped++
	}
	switch {
	case l.isDoubtful:
		c.MaybeGotPast++
	case l.gotPast != nil:
		c.GotPast++
	}
}

func (t *tally) addVerdict(input string, sum *outcome.Summary) {
	if sum.Action == outcome.Refused {
		t.refusals.add(t.shortened(input), sum.Cause.Rules.First())
	} else {
		t.after.add(cmp.Or(sum.Canonical, input))
	}
	if sum.Action == outcome.Widened {
		t.widenings.add(t.shortened(input), t.shortened(sum.Cause.Conflict.Matcher))
	}
	for rule := range sum.Rules.All() {
		t.report.Rules[rule]++
		t.report.Samples[rule] = t.withSample(t.report.Samples[rule], input, sum.Canonical)
	}
}

// review counts the rewrites that can break a legitimate request.
func (t *tally) review(l *line) {
	r := &t.report
	input, output := l.entry.Target, l.fate.sum.Canonical
	if hasEncodedDotInName(input) && !hasEncodedDotInName(output) {
		r.EncodedDots++
		r.EncodedDotsSamples = t.withSample(r.EncodedDotsSamples, input, output)
	}
	if l.breaksSignature {
		r.SignedChanged++
		r.SignedChangedSamples = t.withSample(r.SignedChangedSamples, input, output)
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

func (t *tally) withSample(samples []Sample, input, output string) []Sample {
	if len(samples) == maxSamples {
		return samples
	}
	sample := Sample{t.shortened(input), t.shortened(output)}
	if slices.Contains(samples, sample) {
		return samples
	}
	return append(samples, sample)
}

func (t *tally) addIncident(l *line, siteName string) {
	samples := &t.gotPast
	if l.isDoubtful {
		samples = &t.maybeGotPast
	}
	matcher := t.shortened(l.gotPast.rule)
	if samples.isCrowded(ruleOfSite{siteName, matcher}) {
		return
	}
	e := &l.entry
	samples.add(Incident{
		Time: e.Time(), Client: t.shortened(e.ClientIP()), Site: siteName, Host: cmp.Or(t.shortened(e.Host), siteName),
		Method: t.shortened(e.Method), Target: t.shortened(e.Target), Status: e.Status(), Matcher: matcher, Now: l.gotPast.how,
	})
}

// shortened also copies, so that no log line is kept alive.
func (t *tally) shortened(text string) string {
	if len(text) > maxShown {
		return t.show(text[:maxShown]) + "…"
	}
	return strings.Clone(t.show(text))
}

func (t *tally) finish() Report {
	r := t.report
	r.Sites, r.UnprotectedSites = t.sites()
	r.GotPastSamples = t.gotPast.list()
	r.MaybeGotPastSamples = t.maybeGotPast.list()
	r.DistinctBefore = t.before.count()
	r.DistinctAfter = t.after.count()
	r.DistinctEstimated = t.before.sketch != nil || t.after.sketch != nil
	asStopped := func(input string, d stopDetail, count int) Stopped {
		return Stopped{d.site, input, d.how, d.reason, count}
	}
	r.Stops = append(top(&t.stops, maxIncidents, stopDetail.compare, asStopped), top(&t.asked, maxIncidents, stopDetail.compare, asStopped)...)
	r.StopsEstimated = t.stops.isEstimated || t.asked.isEstimated
	r.Refusals = top(&t.refusals, topRows, cmp.Compare, func(input string, rule normalize.Rule, count int) Refusal {
		return Refusal{input, rule, count}
	})
	r.RefusalsEstimated = t.refusals.isEstimated
	r.Widenings = top(&t.widenings, topRows, cmp.Compare, func(input, matcher string, count int) Widening {
		return Widening{input, matcher, count}
	})
	r.WideningsEstimated = t.widenings.isEstimated
	r.UnknownHosts = top(&t.unknownHosts, topRows, cmp.Compare, func(name, _ string, count int) Name { return Name{name, count} })
	return r
}

// sites puts first those that need the most attention.
func (t *tally) sites() (all []Site, unprotected []Name) {
	all, unprotected = []Site{}, []Name{}
	for _, row := range t.rows {
		row.WouldStopServed = row.ServedStopped > 0
		all = append(all, *row)
	}
	slices.SortStableFunc(all, func(a, b Site) int {
		return cmp.Or(b.ServedStopped-a.ServedStopped, b.Asked-a.Asked, b.Unprotected-a.Unprotected, b.Requests-a.Requests)
	})
	for _, site := range all {
		if site.Unprotected > 0 {
			unprotected = append(unprotected, Name{site.Name, site.Unprotected})
		}
	}
	return all, unprotected
}
