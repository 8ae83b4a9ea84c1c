package caddymodule_test

// The properties of aliases. Probes show the way that stock Caddy gives a request and its alias, and where the two part.

import (
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
)

// stoppedHasAStoppedAlias wants a reason for each delivery or answer that the guard prevents without a refusal.
func (tr *trial) stoppedHasAStoppedAlias() string {
	isUnchanged := len(tr.guarded.Deliveries) == len(tr.unguarded.Deliveries) && isSameAnswer(tr.guarded, tr.unguarded)
	if isUnchanged || tr.wasRefused() {
		return ""
	}
	if len(tr.guarded.Deliveries) > 0 {
		tr.met["stopped at the door of an error route"]++
	}
	// An alias is of the path that a rule sees. The rule may stand behind a rewrite, or in a block that only the
	// request enters. And an alias may enter a block in which a rule is for an alias of its own.
	trip := tr.tripTo(tr.canonical())
	detours := tr.fewestDetoursToStop(trip)
	if detours == nil {
		// The rules before the directive have seen the target as it was sent.
		detours = tr.fewestDetoursToStop(tr.Trip)
	}
	if detours == nil {
		// The guard cannot know that a plugin, or a file_server with pass_thru, will answer, so a rule behind one counts.
		trip.PassesAnswerers = true
		detours = tr.fewestDetoursToStop(trip)
	}
	switch {
	case detours == nil:
		return "it was stopped, but stock Caddy gives that answer to none of its aliases"
	case trip.PassesAnswerers:
		tr.met["stopped by a rule behind a step that may hand on"]++
	case len(detours) == 1 && detours[0] != "":
		tr.met["stopped as stock Caddy stops the alias"]++
	default:
		tr.met["stopped as stock Caddy stops it further on"]++
	}
	tr.met[fmt.Sprint("stopped with ", tr.guarded.Status)]++
	return ""
}

func (tr *trial) fewestDetoursToStop(trip testbed.Trip) testbed.Detours {
	trip.Detours = testbed.Detours{}
	if detours := tr.detoursToStop(trip, 0, 1); detours != nil {
		return detours
	}
	return tr.detoursToStop(trip, 0, 2)
}

// detoursToStop adds count detours to those of trip, from a mark on and each to an alias, such that
// stock Caddy gives the guard's answer. It returns nil if there are no such.
func (tr *trial) detoursToStop(trip testbed.Trip, from, count int) testbed.Detours {
	j := tr.follow(trip)
	if count == 0 {
		status := j.StopAfter(from - 1)
		// Error routes may make another status of a check's.
		mayHaveChanged := status != 0 && (tr.hasErrorRoutes() || tr.wasStoppedLate())
		if status == tr.guarded.Status || mayHaveChanged {
			return trip.Detours
		}
		return nil
	}
	for i := from; i < len(j.Marks); i++ {
		for _, path := range tr.pathsAskedAt(j.Marks[i]) {
			more := trip
			more.Detours = maps.Clone(trip.Detours)
			more.Detours[i] = path
			if found := tr.detoursToStop(more, i+1, count-1); found != nil {
				return found
			}
		}
	}
	return nil
}

// pathsAskedAt returns the aliases of the request's path at a mark and, before an auth service, its readings too.
func (tr *trial) pathsAskedAt(mark testbed.Mark) []string {
	if mark.Probe == nil {
		return nil
	}
	paths := slowAliases(mark.Path, tr.options.Platform)
	if mark.Probe.Next == "forward_auth" {
		paths = append(paths, allOf(mark.Path, readingHabits)[1:]...)
	}
	return paths
}

// aliasesHold is the converse, for the aliases that no exception of docs/guard.md excuses.
func (tr *trial) aliasesHold() string {
	if !tr.isOrdinary() || len(tr.unguarded.Deliveries) == 0 || directiveIn(tr.stock) < 0 {
		return ""
	}
	path, query, hasQuery := strings.Cut(tr.canonical(), "?")
	_, habits := habitsOf(tr.options.Platform)
	for _, alias := range oneStepOf(path, habits...) {
		if hasQuery {
			alias += "?" + query
		}
		p := partingOf(tr.stock, tr.ask(alias))
		if p == nil || !p.isByPattern() || !tr.coversAliasAt(p) || tr.hasExactPattern(p.ownPath()) {
			continue
		}
		if problem := tr.holdsFrom(p, "path rule"); problem != "" {
			return problem + ": stock Caddy gives " + alias + " " + show(p.alias)
		}
	}
	return ""
}

// coversAliasAt looks at the two paths where they part, since a rewrite on the way may have made of them what is no alias.
func (tr *trial) coversAliasAt(p *parting) bool {
	aliasPath := p.alias.Marks[p.at].Path
	plain, all := habitsOf(tr.options.Platform)
	if slices.Contains(oneStepOf(p.ownPath(), plain...), aliasPath) {
		return true
	}
	door := p.own.DeliveriesBefore(p.at)
	isFormat := withoutFormat(p.ownPath()) == aliasPath && slices.Contains(oneStepOf(p.ownPath(), all...), aliasPath)
	if !isFormat || door == len(p.own.Deliveries) {
		return false
	}
	isRouter := strings.HasSuffix(p.own.Deliveries[door].Upstream, ":80")
	isRule := slices.Contains(p.route.Matchers, "not path") || hasCheck(p.route)
	return isRule && (isRouter || tr.options.Platform == "ruby")
}

// guardPatternsHold is aliasesHold for the aliases that `guard` names. Those meet every check behind the directive.
func (tr *trial) guardPatternsHold() string {
	directive := directiveIn(tr.stock)
	if tr.options.Pattern == "" || !tr.isOrdinary() || directive < 0 {
		return ""
	}
	matches := regexp.MustCompile("^" + strings.Replace(tr.options.Pattern, "*", ".*", 1) + "$").MatchString
	own := tr.stock.Marks[directive].Path
	if matches(own) || tr.hasExactPattern(own) {
		return ""
	}
	plain, _ := habitsOf(tr.options.Platform)
	for _, alias := range oneStepOf(own, plain...) {
		if !matches(alias) {
			continue
		}
		trip := tr.Trip
		trip.Detours = testbed.Detours{directive: alias}
		p := &parting{own: tr.stock, alias: tr.follow(trip), at: directive}
		if problem := tr.holdsFrom(p, "guard pattern"); problem != "" {
			return problem + ": behind the directive, stock Caddy gives " + alias + " " + show(p.alias)
		}
	}
	return ""
}

func (tr *trial) hasExactPattern(path string) bool {
	return regexp.MustCompile(`(?im)path (\S+ )?` + regexp.QuoteMeta(path) + `( |$)`).MatchString(tr.site)
}

func (tr *trial) holdsFrom(p *parting, namer string) string {
	door := p.own.DeliveriesBefore(p.at)
	if door == len(tr.unguarded.Deliveries) || p.own.DeliveriesBefore(directiveIn(p.own)) > door {
		return ""
	}
	upstream := tr.unguarded.Deliveries[door].Upstream
	if leaves(p.alias, p.at, upstream) || leaves(tr.follow(loggedIn(p.alias.Trip)), p.at, upstream) {
		tr.met["alias that another application gets"]++
		return ""
	}
	arrives := len(tr.guarded.Deliveries) > door
	if isDeniedAfter(p.alias, p.at) {
		tr.met["alias that a "+namer+" stops"]++
		tr.met["alias stopped before "+upstream]++
		if strings.Contains(tr.site, "other:80") {
			tr.met["alias stopped on a site with two upstreams"]++
		}
		if tr.unguarded.IsLate {
			tr.met["alias stopped behind a latecomer"]++
		}
		if arrives {
			return "it was forwarded, but a " + namer + " stops its alias"
		}
	}

	isForged := func(j *testbed.Journey) bool {
		return j.Deliveries[door].Header.Get("Remote-User") == testbed.ForgedUser
	}
	if arrives && p.aliasLogsIn() && isForged(p.own) && !isForged(p.alias) {
		tr.met["identity that the alias would have replaced"]++
		if isForged(tr.guarded) {
			return "a forged identity has arrived"
		}
	}
	return ""
}

// A parting is the first route that gives a request and its alias different answers.
type parting struct {
	own, alias *testbed.Journey
	// at is the index of the route's mark in both journeys.
	at    int
	route *testbed.Probe
}

// partingOf returns nil if the two take one way, or part at something else than a route.
func partingOf(own, alias *testbed.Journey) *parting {
	for i := 1; i < min(len(own.Marks), len(alias.Marks)); i++ {
		if own.Marks[i].Probe == alias.Marks[i].Probe && own.Marks[i].Failure == alias.Marks[i].Failure {
			continue
		}
		if last := own.Marks[i-1].Probe; last != nil && last.Next == "" {
			return &parting{own: own, alias: alias, at: i - 1, route: last}
		}
		break
	}
	return nil
}

func (p *parting) ownPath() string {
	return p.own.Marks[p.at].Path
}

// isByPattern reports whether a path pattern of the route matches the alias and not the request, and so names it.
func (p *parting) isByPattern() bool {
	isNegated := slices.Contains(p.route.Matchers, "not path")
	hasPattern := slices.Contains(p.route.Matchers, "path") || slices.Contains(p.route.Matchers, "path_regexp")
	var names bool
	switch {
	case isNegated && hasPattern: // the probes cannot tell which of the two has decided
	case isNegated:
		names = !p.isSkippedBy(p.own)
	case hasPattern:
		names = !p.isSkippedBy(p.alias)
	}
	return names && !isCosmetic(p.route)
}

var cookieLine = regexp.MustCompile("\nCookie: .*")

// loggedIn returns the trip of a client who passes every login, to see where it leads.
func loggedIn(trip testbed.Trip) testbed.Trip {
	trip.Request = cookieLine.ReplaceAllString(trip.Request, "") + "\nCookie: user=ann\n" + testbed.Login
	return trip
}

// leaves reports whether a request goes elsewhere than to upstream behind a mark, or enters a route that only leads elsewhere.
func leaves(j *testbed.Journey, mark int, upstream string) bool {
	if mark >= len(j.Marks) {
		return false
	}
	for _, route := range j.RoutesEntered(mark) {
		if len(route.Servers) > 0 && !slices.Contains(route.Servers, upstream) {
			return true
		}
	}
	server := j.ServerAfter(mark)
	return server != "" && server != upstream
}

// isSkippedBy is false if the request has come to the route's first handler, or its matchers have failed.
func (p *parting) isSkippedBy(j *testbed.Journey) bool {
	next := j.Marks[p.at+1].Probe
	return next != nil && !next.IsFirst
}

// isCosmetic is also true of a route that only invokes another, into which a probe does not look.
func isCosmetic(route *testbed.Probe) bool {
	cosmetic := []string{"header", "subroute", "invoke", testbed.Bystander}
	return !slices.ContainsFunc(route.Inside, func(handler string) bool { return !slices.Contains(cosmetic, handler) })
}

// hasCheck takes any `respond` for a denial, since no other stands under a matcher in a generated site.
func hasCheck(route *testbed.Probe) bool {
	return slices.ContainsFunc(route.Inside, func(handler string) bool {
		return isLogin(handler) || handler == "error" || handler == "static_response"
	})
}

func isLogin(handler string) bool {
	return handler == "authentication" || handler == "forward_auth"
}

// isDeniedAfter reports whether a rule turns the request away behind a mark: by its check, or since its matchers fail.
func isDeniedAfter(j *testbed.Journey, mark int) bool {
	status := j.StopAfter(mark)
	if status == http.StatusNotFound || status == http.StatusMethodNotAllowed { // these are file_server's
		return false
	}
	if status != http.StatusInternalServerError {
		return status >= http.StatusBadRequest
	}
	failure := mark + slices.IndexFunc(j.Marks[mark:], func(m testbed.Mark) bool { return m.Failure != 0 })
	return hasCheck(j.Marks[failure-1].Probe)
}

// aliasLogsIn reports whether the alias passes a login behind the parting, and then comes to a back end.
func (p *parting) aliasLogsIn() (logsIn bool) {
	for _, m := range p.alias.Marks[p.at:] {
		if m.Probe == nil {
			return logsIn && m.IsDelivery()
		}
		logsIn = logsIn || isLogin(m.Probe.Next)
	}
	return false
}
