package guard

import (
	"net/http"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// A door is a step that is about to serve the request.
type door struct {
	step *route.Step
	// backEnd is whose content it serves: its own or, for a plugin that may be a cache, that of the step behind it.
	backEnd *route.Step
	// path is the one that backEnd gets.
	path         string
	isErrorRoute bool
}

// approach is for a request that goes on from a place. If it comes to a back end before
// it comes to another slot, this is the last chance to stop it.
func (q *record) approach(r *http.Request, from route.Place) error {
	mayReparse := q.reparsed == nil && isAtRisk(r, q.pastes)
	if !q.mindsDoors() && !mayReparse {
		return nil
	}
	steps := q.stepsToNextSlot(from)
	if mayReparse {
		q.reparsed = q.findReparsed(r, steps)
	}
	for _, w := range q.watches {
		if err := q.refuse(r, w, q.refusalOfReparsed(w)); err != nil {
			return err
		}
		if err := q.passSteps(r, w, steps); err != nil {
			return err
		}
	}
	return nil
}

// mindsDoors reports whether a watch has anything left to judge before the request is served.
func (q *record) mindsDoors() bool {
	hasTwins := slices.ContainsFunc(q.watches, func(w *watch) bool { return len(w.twins) > 0 })
	return len(q.watches) > 0 && (hasTwins || q.mayHideRewrite || q.isTunnel || q.reparsed != nil)
}

func (q *record) stepsToNextSlot(from route.Place) (steps []*route.Step) {
	q.walkToNextSlot(from, func(s *route.Step) bool {
		steps = append(steps, s)
		// The routes on an auth service's answer have slots, and a directive approaches for itself.
		return !s.Ends() && !s.AsksService() && s.Kind != route.Normalizes
	})
	return steps
}

// walkToNextSlot returns the way there. It asks no matcher: it stops at the first route that has a slot.
func (q *record) walkToNextSlot(from route.Place, passes func(*route.Step) bool) route.Way {
	walk := route.Walk{Way: q.way, Passes: passes}
	walk.Enters = func(rt *route.Route) bool {
		if !slices.Contains(q.server.unslotted, rt) {
			walk.Stop()
		}
		return true
	}
	walk.From(from)
	return walk.Way
}

func (q *record) passSteps(r *http.Request, w *watch, steps []*route.Step) error {
	if !slices.ContainsFunc(steps, (*route.Step).Serves) {
		return nil
	}
	forwarded, verdict := q.foreseeRewrites(r, w, steps)
	if err := q.refuse(r, w, verdict); err != nil {
		return err
	}
	for _, s := range steps {
		if !s.Serves() {
			continue
		}
		if q.isTunnel && takesTunnelForPath(s, forwarded) {
			return q.refuse(r, w, new(outcome.By(normalize.RuleOpaqueTarget, outcome.Refused, nil)))
		}
		for _, d := range q.doorsAt(r, w, s, forwarded.URL.Path) {
			if err := q.passDoor(r, w, &d); err != nil {
				return err
			}
		}
		q.withholdHeaders(r, w.lostHeaders, s)
	}
	return nil
}

// takesTunnelForPath reports whether s would serve CONNECT host:port as a page. No path rule has matched that.
func takesTunnelForPath(s *route.Step, forwarded *http.Request) bool {
	isStillTunnel := forwarded.Method == http.MethodConnect && forwarded.URL.Path == ""
	if s.Kind == route.Proxies && !s.MayBeLogin {
		return s.FastCGI || !isStillTunnel
	}
	return s.Kind == route.ServesFiles
}

// doorsAt returns a second door for a plugin, with the back end that the request would come to next.
func (q *record) doorsAt(r *http.Request, w *watch, s *route.Step, path string) []door {
	if len(w.twins) == 0 {
		return nil
	}
	doors := []door{{step: s, backEnd: s, path: path, isErrorRoute: isInErrorRoutes(r)}}
	if s.Kind != route.Unknown {
		return doors
	}
	c := q.snapshot(r).copy()
	c.walkAhead(route.Behind(s), func(next *route.Step) bool {
		c.apply(next)
		if next.Ends() && next.Serves() {
			doors = append(doors, door{step: s, backEnd: next, path: c.request.URL.Path, isErrorRoute: isInErrorRoutes(r)})
		}
		return !next.Ends()
	})
	return doors
}

// passDoor asks of each twin whether the client would have got here by it.
func (q *record) passDoor(r *http.Request, w *watch, d *door) error {
	if w.hasEnded {
		return nil
	}
	counting, conflict := q.firstWalks(r, w, d)
	if conflict != nil {
		return q.refuse(r, w, ambiguous(conflict))
	}
	if len(counting) == 0 {
		return nil
	}
	// Mode report runs no check but an auth service, and says what became of the twins only if one is asked.
	isAsked := w.onlyReports() && slices.ContainsFunc(counting, (*twin).meetsService)
	for _, t := range counting {
		second := q.walk(w, t, d, w.secondWalkOf(t))
		if q.logins.count > maxLogins {
			return q.refuse(r, w, ambiguous(tooManyQuestions(t.fork.own)))
		}
		hasFailed := second.failure != nil && second.kind != runsNothing
		if hasFailed && (isAsked || !w.onlyReports()) {
			return q.stopFor(r, w, t, second.failure)
		}
		if second.kind == runsChecks {
			w.lostHeaders = append(w.lostHeaders, second.changedHeaders...)
		}
		t.goOnFrom(second)
	}
	if counting[0].kind == aliasOfReading {
		return nil
	}
	verdict := counting[0].widening()
	verdict.WasAsked = isAsked
	return q.note(r, w.directives[0], verdict)
}

func (w *watch) secondWalkOf(t *twin) walkKind {
	switch {
	case t.hasStandIns:
		return runsNothing
	case w.onlyReports():
		return asksServices
	}
	return runsChecks
}

// firstWalks returns the twins that count at d, with aliases of readings last, or else why the request is refused.
func (q *record) firstWalks(r *http.Request, w *watch, d *door) (counting []*twin, conflict *outcome.Conflict) {
	var ofReadings []*twin
	// A walk may add twins.
	for i := 0; i < len(w.twins); i++ {
		t := w.twins[i]
		switch {
		case w.hasTooManyTwins():
			return nil, tooManyReadings(t)
		case !q.counts(r, w, t, d):
		case t.kind == aliasOfReading:
			ofReadings = append(ofReadings, t)
		default:
			counting = append(counting, t)
		}
	}
	for _, t := range ofReadings {
		if q.meetsOtherChecks(t, counting) {
			return nil, t.conflict()
		}
	}
	counting = append(counting, ofReadings...)
	if q.logins.count+loginsOf(counting) > maxLogins {
		return nil, tooManyQuestions(counting[0].fork.own)
	}
	return counting, nil
}

// counts takes t on its first walk, and reports whether it meets a check on its way to d's back end.
// Behind a login, to lose a header of the client's is as good as a check.
func (q *record) counts(r *http.Request, w *watch, t *twin, d *door) bool {
	if t.isDone || !d.isFor(t, w.view.habits) {
		return false
	}
	first := q.walk(w, t, d, runsNothing)
	if first.isExcused {
		return false
	}
	t.checks = first.checks
	if len(t.checks) > 0 {
		return true
	}
	losesHeader := slices.ContainsFunc(first.changedHeaders, func(name string) bool { return q.isClients(r, name) })
	return q.hasLoggedIn && losesHeader
}

// isFor is false where the back end behind d cannot have the twin's alias.
func (d *door) isFor(t *twin, habits reading.Habits) bool {
	if t.kind == formerPath {
		return true
	}
	if !d.backEnd.IsBackEnd() {
		return d.backEnd.Kind == route.ServesFiles && t.isWhatFilesRead
	}
	if t.names.Has(reading.DirectoryIndex) {
		return d.backEnd.FastCGI && d.runsScript(t.url().Path)
	}
	isRouter := d.backEnd.Kind == route.Proxies && !d.backEnd.FastCGI
	return !t.names.Has(reading.FormatSuffix) || isRouter || habits.TakesAnyFormat
}

// runsScript reports whether PHP gets that index, and not the root's. A rewrite may have added or cut a prefix.
func (d *door) runsScript(index string) bool {
	index = strings.ToLower(index)
	script := strings.ToLower(cleaned(d.path))
	endsAlike := strings.HasSuffix(index, script) || strings.HasSuffix(script, index)
	return endsAlike && script != "/"+reading.IndexScript
}

// meetsOtherChecks reports whether t meets a check that neither the request nor the other twins do.
func (q *record) meetsOtherChecks(t *twin, others []*twin) bool {
	for _, check := range t.checks {
		isShared := slices.ContainsFunc(others, func(other *twin) bool { return slices.Contains(other.checks, check) })
		if !isShared && !q.isSharedLogin(check) {
			return true
		}
	}
	return false
}

func (q *record) isSharedLogin(c check) bool {
	return c.step != nil && !c.step.Ends() && q.way.Has(c.step.Route)
}

func tooManyReadings(t *twin) *outcome.Conflict {
	conflict := tooManyQuestions(t.fork.own)
	conflict.Matcher = t.conflict().Matcher
	return conflict
}

func tooManyQuestions(own *form) *outcome.Conflict {
	return &outcome.Conflict{Matcher: outcome.AuthService, Names: reading.Signs(own.escapedPath()) & reading.Optional}
}

// stopFor ends a request whose twin has failed a check.
func (q *record) stopFor(r *http.Request, w *watch, t *twin, failure *answer) error {
	verdict := t.widening()
	if t.kind == aliasOfReading {
		verdict = *ambiguous(t.conflict())
	}
	verdict.HasFailed = verdict.Action == outcome.Widened
	verdict.WasAsked = w.onlyReports()
	w.hasEnded = true
	if err := q.note(r, w.directives[0], verdict); err != nil || w.onlyReports() {
		return err
	}
	return q.deny(r, failure)
}
