package guard

import (
	"net/http"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
)

// maxQuestions is how often auth services may be asked about the readings of one request.
const maxQuestions = 16

// A door is a step that is about to serve the request.
type door struct {
	step *route.Step
	// path is the request's.
	path         string
	isErrorRoute bool
}

// approach is for a request that goes on from a place. If it comes to a back end before
// it comes to another slot, this is the last chance to stop it.
func (q *record) approach(r *http.Request, from route.Place) error {
	if len(q.watches) == 0 {
		return nil
	}
	hasTwins := slices.ContainsFunc(q.watches, func(w watch) bool { return len(w.twins) > 0 })
	if !hasTwins && !q.mayHideRewrite {
		return nil
	}
	steps := q.stepsToNextSlot(from)
	for i := range q.watches {
		if err := q.passSteps(r, &q.watches[i], steps); err != nil {
			return err
		}
	}
	return nil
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
	path, verdict := q.foreseeRewrites(r, w, steps)
	if err := q.refuse(r, w, verdict); err != nil {
		return err
	}
	for _, s := range steps {
		if !s.Serves() || w.hasRefused {
			continue
		}
		if err := q.passDoor(r, w, &door{step: s, path: path, isErrorRoute: isInErrorRoutes(r)}); err != nil {
			return err
		}
		q.withholdHeaders(r, w.lostHeaders, s)
	}
	return nil
}

// passDoor asks of each twin whether the client would have got here by it.
func (q *record) passDoor(r *http.Request, w *watch, d *door) error {
	counting, conflict := q.firstWalks(r, w, d)
	if conflict != nil {
		return q.refuse(r, w, ambiguous(conflict))
	}
	if len(counting) == 0 {
		return nil
	}
	if first := counting[0]; first.kind != aliasOfReading {
		_ = q.note(r, w.directives[0], first.widening()) // only a refusal gives an error
	}
	for _, t := range counting {
		t.isDone = true
		if w.onlyReports() || t.hasStandIns {
			continue
		}
		second := q.walk(w, t, d, runsChecks)
		if second.failure != nil {
			return q.stopFor(r, w, t, second.failure)
		}
		w.lostHeaders = append(w.lostHeaders, second.changedHeaders...)
	}
	return nil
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
	if questionsAboutReadings(w.twins) > maxQuestions {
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
	if !d.step.IsBackEnd() {
		return d.step.Kind == route.ServesFiles && t.isWhatFilesRead
	}
	if t.names.Has(reading.DirectoryIndex) {
		return d.step.FastCGI && d.runsScript(t.url().Path)
	}
	isRouter := d.step.Kind == route.Proxies && !d.step.FastCGI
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

func questionsAboutReadings(twins []*twin) (count int) {
	for _, t := range twins {
		isReading := t.kind == readingForService || t.kind == aliasOfReading
		if !isReading || t.hasStandIns {
			continue
		}
		for _, c := range t.checks {
			if c.step != nil && c.step.AsksService() {
				count++
			}
		}
	}
	return count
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
	if t.kind == aliasOfReading {
		return q.refuse(r, w, ambiguous(t.conflict()))
	}
	verdict := t.widening()
	verdict.HasFailed = true
	_ = q.note(r, w.directives[0], verdict) // only a refusal gives an error
	return q.deny(r, failure)
}
