package caddymodule_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"path"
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
	t       *testing.T
	site    string
	options testbed.Options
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
	(*trial).servedFileIsNotDenied,
	(*trial).aliasesHold,
	(*trial).guardPatternsHold,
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
	"alias that a path rule stops":                80,
	"alias stopped on a site with two upstreams":  30,
	"identity that the alias would have replaced": 14,
}

// enoughVariety are those for the sites with files, FastCGI, plugins and options.
var enoughVariety = map[string]int{
	"refused":                                    800,
	"forwarded to answerer":                      900,
	"forwarded to php":                           600,
	"forwarded to other:80":                      250,
	"file served":                                100,
	"file served by another spelling":            12,
	"reading of a forwarded request":             5000,
	"stopped as stock Caddy stops the alias":     150,
	"alias that a path rule stops":               80,
	"alias that a guard pattern stops":           20,
	"alias stopped before answerer":              12,
	"alias stopped before php":                   6,
	"alias stopped behind a latecomer":           12,
	"alias stopped on a site with two upstreams": 10,
}

func TestTheGuardAgainstStockCaddyOnGeneratedSites(t *testing.T) {
	const onProxies = testbed.Conditions | testbed.Answers
	t.Run("proxies", func(t *testing.T) { checkProperties(t, onProxies, enoughCases) })
	t.Run("variety", func(t *testing.T) { checkProperties(t, onProxies|testbed.Variety, enoughVariety) })
}

func checkProperties(t *testing.T, extras testbed.Extras, enoughCases map[string]int) {
	c := testbed.New(t)
	c.WriteGeneratedFiles()
	php := testbed.NewPHP(t)
	met := map[string]int{}
	for seed := range *testbed.SiteCount {
		for _, tr := range trialsOf(t, c, testbed.NewGenerator(seed).With(extras), php, met) {
			if problem := tr.firstProblem(); problem != "" {
				t.Errorf("seed %d, options %q: %s\n%s\n%q from %s\nguard on:  %s\nguard off: %s",
					seed, tr.options, problem, tr.site, tr.Request, tr.Client, show(tr.guarded), show(tr.unguarded))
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
func trialsOf(t *testing.T, c *testbed.Caddy, g *testbed.Generator, php string, met map[string]int) []*trial {
	site := strings.ReplaceAll(g.Site(), testbed.FastCGI, php)
	options := g.Options()
	trials := make([]*trial, testbed.RequestsPerSite)
	for i := range trials {
		trials[i] = &trial{Trip: g.Trip(), t: t, site: site, options: options, met: met}
	}
	siteWith := func(directive string) string { return strings.ReplaceAll(site, testbed.Placeholder, directive) }

	c.Load(siteWith(testbed.Directive(options.String())))
	for _, tr := range trials {
		tr.guarded = tr.follow(tr.Trip)
	}
	c.Load(siteWith(testbed.Directive("guard off")))
	for _, tr := range trials {
		tr.unguarded = tr.follow(tr.Trip)
	}
	c.Load(siteWith(testbed.Directive("mode report, " + options.String())))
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

// tripTo is that of the same client to another target.
func (tr *trial) tripTo(other string) testbed.Trip {
	_, target := testbed.TargetOf(tr.Request)
	return testbed.Trip{Request: strings.Replace(tr.Request, target, other, 1), Client: tr.Client}
}

// ask sends the same client to stock Caddy with another target.
func (tr *trial) ask(other string) *testbed.Journey {
	return tr.follow(tr.tripTo(other))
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
	return slices.IndexFunc(j.Marks, func(m testbed.Mark) bool { return m.IsBefore(testbed.Bystander) })
}

func (tr *trial) hasErrorRoutes() bool {
	return strings.Contains(tr.site, "handle_errors")
}

// wasStoppedLate is for the routes behind a Latecomer. No directive is left to answer
// there, so a refusal and the failed check of an alias are both a bare error with 400.
func (tr *trial) wasStoppedLate() bool {
	return tr.guarded.IsLate && tr.guarded.Status == http.StatusBadRequest
}

// meetsHiddenDoor reports whether the request comes to a door that makes no delivery. That is a plugin
// which hands it on, or the files, for the reading that they have and an auth service is asked about.
func (tr *trial) meetsHiddenDoor() bool {
	asksAboutReadings := tr.unguarded.Questions > 0 && !tr.isOrdinary()
	return slices.ContainsFunc(slices.Concat(tr.stock.Marks, tr.ask(tr.canonical()).Marks), func(m testbed.Mark) bool {
		return m.IsBefore(testbed.Relay) || m.IsBefore(testbed.Latecomer) || m.IsBefore("file_server") && asksAboutReadings
	})
}

// wasRefused is also true of an odd target that has lost its way in the error routes. Caddy then sends the first error, with no rule.
func (tr *trial) wasRefused() bool {
	if tr.guarded.Rule() != "" || tr.wasStoppedLate() && !tr.isOrdinary() {
		return true
	}
	if !tr.hasErrorRoutes() || tr.isOrdinary() || tr.guarded.Body != "" {
		return false
	}
	marks := slices.Concat(tr.stock.Marks, tr.ask(tr.canonical()).Marks)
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
		tr.met["forwarded to "+got.Upstream]++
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
	if len(tr.unguarded.Deliveries) > 0 || tr.wasRefused() || directiveIn(tr.stock) < 0 || tr.meetsHiddenDoor() {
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
	if tr.ask(tr.canonical()).StopAfter(0) != 0 {
		return ""
	}
	isRewritten := strings.Contains(tr.site, "rewrite ") || strings.Contains(tr.site, "handle_path ")
	for _, reading := range slowReadings(tr.canonical(), isRewritten) {
		if reading != tr.canonical() {
			tr.met["reading of a forwarded request"]++
		}
		if got := tr.ask(reading); isDeniedAfter(got, 0) && !isRewrittenByDisk(got) && !tr.lacksOnlyTheRole(got) {
			return "it was forwarded, but stock Caddy gives its reading " + reading + " " + show(got)
		}
	}
	return ""
}

// lacksOnlyTheRole is for a stated limit: the request may enter a route that only asks for a login, though its
// reading does not. It reports whether the reading would have passed too, with the role that such a login gives ann.
func (tr *trial) lacksOnlyTheRole(reading *testbed.Journey) bool {
	hasOwnLogin := slices.ContainsFunc(tr.ask(tr.canonical()).Marks, func(own testbed.Mark) bool {
		return own.IsBefore("forward_auth") && !slices.ContainsFunc(reading.Marks, func(m testbed.Mark) bool { return m.Probe == own.Probe })
	})
	if !hasOwnLogin || !strings.Contains(tr.Request, "user=ann") {
		return false
	}
	asStaff := reading.Trip
	asStaff.Request += "\nRole: staff"
	return !isDeniedAfter(tr.follow(asStaff), 0)
}

// isRewrittenByDisk reports whether a request has entered a route with a `file` matcher, which the guard leaves alone.
func isRewrittenByDisk(j *testbed.Journey) bool {
	return slices.ContainsFunc(j.RoutesEntered(0), func(route *testbed.Probe) bool { return slices.Contains(route.Matchers, "file") })
}

// servedFileIsNotDenied is forwardedHasNoDeniedReading for files, which have the one reading.
func (tr *trial) servedFileIsNotDenied() string {
	isGuardedAtOnce := directiveIn(tr.stock) >= 0 && len(tr.stock.Deliveries) == 0
	name, isFile := strings.CutPrefix(tr.guarded.Body, "file ")
	if !isFile || !isGuardedAtOnce {
		return ""
	}
	tr.met["file served"]++
	target, err := url.ParseRequestURI(tr.canonical())
	testbed.Must(tr.t, err)
	// If the two differ, a rewrite has given the file a second name, with rules of its own.
	if path.Clean(target.Path) != name || target.EscapedPath() == name || tr.ask(tr.canonical()).StopAfter(0) != 0 {
		return ""
	}
	tr.met["file served by another spelling"]++
	target.Path, target.RawPath = name, ""
	if got := tr.ask(target.RequestURI()); isDeniedAfter(got, 0) {
		return "it got a file, but stock Caddy gives " + name + " " + show(got)
	}
	return ""
}
