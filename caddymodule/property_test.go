package caddymodule_test

import (
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

func wasForwarded(r testbed.Response) bool {
	return r.Header["Seen"] != nil
}

func generatedRequests(g *testbed.Generator) []string {
	requests := make([]string, testbed.RequestsPerSite)
	for i := range requests {
		requests[i] = g.Request()
	}
	return requests
}

// A trial is one request to one site, with the directive in each of its forms.
type trial struct {
	testbed.Trip
	t    *testing.T
	site string
	// stock has probes, and a bystander in place of the directive.
	guarded, unguarded, reported, stock *testbed.Journey
	// met counts, over all trials, the cases in which a property had something to say.
	met map[string]int
}

// Each property returns what is wrong with a trial, or "". Stock Caddy is running, and is the judge.
var properties = []func(*trial) string{
	(*trial).reportChangesNothing,
	(*trial).noDirectiveChangesNothing,
	(*trial).backEndsGetTheSameOrNothing,
	(*trial).noDoorKeepsTheAnswer,
	(*trial).ordinaryURLIsNotRefused,
	(*trial).forwardedHasNoDeniedReading,
	(*trial).stoppedHasAStoppedAlias,
	(*trial).aliasesHold,
}

// enoughCases are how many of each kind the sites must meet, or the test proves little. The default number meets about twice these.
var enoughCases = map[string]int{
	"no directive":                                1500,
	"no door":                                     800,
	"refused":                                     400,
	"forwarded":                                   7000,
	"forwarded again by an error route":           800,
	"forwarded less a header":                     40,
	"reading of a forwarded request":              6000,
	"stopped as stock Caddy stops the alias":      100,
	"stopped as stock Caddy stops it further on":  20,
	"stopped at the door of an error route":       7,
	"stopped with 401":                            40,
	"stopped with 403":                            60,
	"stopped with 500":                            10,
	"alias that a path rule stops":                40,
	"identity that the alias would have replaced": 14,
}

func TestTheGuardAgainstStockCaddyOnGeneratedSites(t *testing.T) {
	c := testbed.New(t)
	met := map[string]int{}
	for seed := range *testbed.SiteCount {
		for _, tr := range trialsOf(t, c, seed, met) {
			if problem := tr.firstProblem(); problem != "" {
				t.Errorf("seed %d: %s\n%s\n%q from %s\nguard on:  %s\nguard off: %s",
					seed, problem, tr.site, tr.Request, tr.Client, show(tr.guarded), show(tr.unguarded))
				break
			}
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(met)) {
		t.Logf("%7d %s", met[kind], kind)
	}
	for kind, enough := range enoughCases {
		if met[kind] < enough {
			t.Errorf("%d cases of the kind %q are too few to prove anything", met[kind], kind)
		}
	}
}

// trialsOf leaves stock Caddy running.
func trialsOf(t *testing.T, c *testbed.Caddy, seed uint64, met map[string]int) []*trial {
	g := testbed.NewGenerator(seed).With(testbed.Conditions | testbed.Answers)
	site := g.Site()
	trials := make([]*trial, testbed.RequestsPerSite)
	for i := range trials {
		trials[i] = &trial{Trip: g.Trip(), t: t, site: site, met: met}
	}
	siteWith := func(directive string) string { return strings.ReplaceAll(site, testbed.Placeholder, directive) }

	c.Load(siteWith("normalize_url"))
	for _, tr := range trials {
		tr.guarded = tr.follow(tr.Trip)
	}
	c.Load(siteWith(testbed.Directive("guard off")))
	for _, tr := range trials {
		tr.unguarded = tr.follow(tr.Trip)
	}
	c.Load(siteWith(testbed.Directive("mode report")))
	for _, tr := range trials {
		tr.reported = tr.follow(tr.Trip)
	}
	// LoadJSON picks a port, which the adapter wants now.
	c.LoadJSON(strings.Replace(testbed.WithProbes(t, strings.Replace(siteWith(testbed.Bystander), "PORT", "8080", 1)), ":8080", ":PORT", 1))
	for _, tr := range trials {
		tr.stock = tr.follow(tr.Trip)
	}
	return trials
}

func (tr *trial) follow(trip testbed.Trip) *testbed.Journey {
	return testbed.Follow(tr.t, testbed.Running(tr.t), trip)
}

// ask sends the same client to stock Caddy with another target.
func (tr *trial) ask(other string, detours testbed.Detours) *testbed.Journey {
	_, target := testbed.TargetOf(tr.Request)
	return tr.follow(testbed.Trip{Request: strings.Replace(tr.Request, target, other, 1), Client: tr.Client, Detours: detours})
}

func (tr *trial) firstProblem() string {
	for _, property := range properties {
		if problem := property(tr); problem != "" {
			return problem
		}
	}
	return ""
}

func show(j *testbed.Journey) string {
	return fmt.Sprintf("%d %q after %d questions and the deliveries %v", j.Status, j.Body, j.Questions, j.Deliveries)
}

func isSameAnswer(a, b *testbed.Journey) bool {
	return a.Status == b.Status && a.Body == b.Body && a.Header.Get("Location") == b.Header.Get("Location")
}

func isSameJourney(a, b *testbed.Journey) bool {
	return isSameAnswer(a, b) && a.Questions == b.Questions && reflect.DeepEqual(a.Deliveries, b.Deliveries)
}

// canonical is the target that the directive makes.
func (tr *trial) canonical() string {
	_, target := testbed.TargetOf(tr.Request)
	canonical, _ := normalize.Target(target)
	return canonical
}

// isOrdinary reports whether the target is canonical, and has no other reading.
func (tr *trial) isOrdinary() bool {
	_, target := testbed.TargetOf(tr.Request)
	return slices.Equal(slowReadings(tr.canonical(), false), []string{target})
}

// directiveIn returns the index of the first mark at which stock Caddy's request met the directive, or -1.
func directiveIn(j *testbed.Journey) int {
	return slices.IndexFunc(j.Marks, func(m testbed.Mark) bool { return m.Probe != nil && m.Probe.Next == testbed.Bystander })
}

func (tr *trial) hasErrorRoutes() bool {
	return strings.Contains(tr.site, "handle_errors")
}

// wasRefused is also true of an odd target that has lost its way in the error routes. Caddy then sends the first error, with no rule.
func (tr *trial) wasRefused() bool {
	if tr.guarded.Rule() != "" {
		return true
	}
	if !tr.hasErrorRoutes() || tr.isOrdinary() || tr.guarded.Body != "" {
		return false
	}
	marks := slices.Concat(tr.stock.Marks, tr.ask(tr.canonical(), nil).Marks)
	return slices.ContainsFunc(marks, func(m testbed.Mark) bool { return m.Failure == tr.guarded.Status })
}

func (tr *trial) reportChangesNothing() string {
	// It does ask auth services about twins.
	reported := *tr.reported
	reported.Questions = min(reported.Questions, tr.stock.Questions)
	if !isSameJourney(&reported, tr.stock) {
		return "mode report gives " + show(tr.reported) + ", and stock Caddy " + show(tr.stock)
	}
	return ""
}

func (tr *trial) noDirectiveChangesNothing() string {
	if directiveIn(tr.stock) >= 0 {
		return ""
	}
	tr.met["no directive"]++
	if !isSameJourney(tr.guarded, tr.stock) {
		return "the request met no directive, yet stock Caddy gives " + show(tr.stock)
	}
	return ""
}

func (tr *trial) backEndsGetTheSameOrNothing() string {
	if len(tr.guarded.Deliveries) > len(tr.unguarded.Deliveries) {
		return "a back end got a request that it does not get with the guard off"
	}
	for i, got := range tr.guarded.Deliveries {
		tr.met["forwarded"]++
		if i > 0 {
			tr.met["forwarded again by an error route"]++
		}
		want := tr.unguarded.Deliveries[i]
		want.Header = tr.withoutDropped(want.Header, got.Header)
		if !reflect.DeepEqual(got, want) {
			return "the guard changed what a back end gets"
		}
	}
	if wasForwarded(tr.guarded.Response) && !isSameAnswer(tr.guarded, tr.unguarded) {
		return "the guard changed the answer of a back end"
	}
	return ""
}

// withoutDropped returns want less the headers that got lacks, if they are the client's own and no credentials.
func (tr *trial) withoutDropped(want, got http.Header) http.Header {
	want = want.Clone()
	for name, sent := range testbed.NewRequest(tr.t, tr.Request).Header {
		isCredential := name == "Authorization" || name == "Cookie"
		if got[name] == nil && slices.Equal(want[name], sent) && !isCredential {
			tr.met["forwarded less a header"]++
			delete(want, name)
		}
	}
	return want
}

func (tr *trial) noDoorKeepsTheAnswer() string {
	if len(tr.unguarded.Deliveries) > 0 || tr.wasRefused() || directiveIn(tr.stock) < 0 {
		return ""
	}
	tr.met["no door"]++
	if !isSameJourney(tr.guarded, tr.unguarded) {
		return "the request meets no door, yet the guard changed its answer, or asked about it"
	}
	return ""
}

func (tr *trial) ordinaryURLIsNotRefused() string {
	if !tr.wasRefused() {
		return ""
	}
	tr.met["refused"]++
	if tr.isOrdinary() {
		return "a URL that has no readings was refused"
	}
	return ""
}

func (tr *trial) forwardedHasNoDeniedReading() string {
	directive := directiveIn(tr.stock)
	isGuardedAtOnce := directive >= 0 && tr.stock.DeliveriesBefore(directive) == 0
	if !isGuardedAtOnce || len(tr.guarded.Deliveries) == 0 {
		return ""
	}
	// An error route may forward even a request that a rule has denied.
	if tr.ask(tr.canonical(), nil).StopAfter(0) != 0 {
		return ""
	}
	isRewritten := strings.Contains(tr.site, "rewrite ") || strings.Contains(tr.site, "handle_path ")
	for _, reading := range slowReadings(tr.canonical(), isRewritten) {
		if reading != tr.canonical() {
			tr.met["reading of a forwarded request"]++
		}
		if got := tr.ask(reading, nil); isDeniedAfter(got, 0) {
			return "it was forwarded, but stock Caddy gives its reading " + reading + " " + show(got)
		}
	}
	return ""
}
