package guard

import (
	"net/http"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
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
		return q.refuse(w, ambiguous(conflict))
	}
	if len(counting) == 0 {
		return nil
	}
	// Mode report runs no check but an auth service, and says what became of the twins only if one is asked.
	isAsked := w.onlyReports() && slices.ContainsFunc(counting, (*twin).meetsService)
	for _, t := range counting {
		second := q.walk(w, t, d, w.secondWalkOf(t))
		if q.loginsRun > maxLogins {
			return q.refuse(w, ambiguous(tooManyQuestions(t.fork.own)))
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
	return q.note(w.directives[0], verdict)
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
	if q.loginsRun+loginsOf(counting) > maxLogins {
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
	if err := q.note(w.directives[0], verdict); err != nil || w.onlyReports() {
		return err
	}
	return q.deny(r, failure)
}
