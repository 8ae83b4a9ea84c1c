package guard

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
)

type walkKind uint8

const (
	// runsNothing goes past logins. It finds out whether the twin counts, and costs no one a question.
	runsNothing walkKind = iota
	// asksServices is for mode report. It runs no other check, and takes a password for valid.
	asksServices
	runsChecks
)

// A twinWalk takes a twin from its fork to the door, or to where it would be answered instead.
type twinWalk struct {
	q     *record
	watch *watch
	twin  *twin
	door  *door
	kind  walkKind

	walk       route.Walk
	copy       *requestCopy
	turnsTaken int
	// isSteered means that a header, the method or the query has taken the twin another way than the
	// request. That is the client's choice, or comes of a login that was not run, so it excuses nothing.
	isSteered bool

	checks []check
	// isExcused means that the twin says nothing about this door.
	isExcused bool
	// waitsAt is the step at which it has stopped, if that is the door and may hand it on.
	waitsAt        *route.Step
	failure        *answer
	changedHeaders []string
}

func (q *record) walk(w *watch, t *twin, d *door, kind walkKind) *twinWalk {
	tw := &twinWalk{q: q, watch: w, twin: t, door: d, kind: kind, turnsTaken: t.turnsTaken, isSteered: t.isSteered}
	if tw.turnsTaken == 0 {
		tw.copy = t.fork.then.copyWith(t.turns[0].to.url(), t.original)
		tw.turnsTaken++
	} else {
		tw.copy = t.fork.then.copy()
	}
	if kind == runsNothing && (t.kind == ownAlias || t.kind == aliasOfReading) {
		tw.copy.seen.habits = w.view.habits
		tw.copy.seen.hasAliases = true
		tw.copy.seen.start = t.lastTurn().alias
		tw.copy.seen.start.Names |= t.lastTurn().steps
	}
	tw.walk = route.Walk{Way: t.fork.then.way, Enters: tw.enters, Passes: tw.passes}
	tw.walk.Way.Routes = slices.Clip(tw.walk.Way.Routes)
	tw.walk.From(t.fork.place)
	return tw
}

// goOnFrom is for a twin that has passed a door. If that may hand the request on, the twin walks on at the next.
func (t *twin) goOnFrom(w *twinWalk) {
	t.isDone = w.waitsAt == nil
	if t.isDone {
		return
	}
	t.fork.place = route.At(w.waitsAt)
	t.fork.then = w.q.server.snapshot(w.copy.request, w.walk.Way)
	t.turnsTaken = w.turnsTaken
	t.isSteered = w.isSteered
}

// fail ends the walk with the answer that the twin has got at a place.
func (w *twinWalk) fail(given *answer, at route.Place) {
	given.request = w.copy.request
	given.steps = w.walk.Way.AppendStepsBefore(nil, at)
	w.failure = given
	w.walk.Stop()
}

func (w *twinWalk) enters(rt *route.Route) bool {
	turns := w.twin.turns
	for w.turnsTaken < len(turns) && turns[w.turnsTaken].at == rt {
		w.copy.setURL(turns[w.turnsTaken].to.url())
		w.turnsTaken++
	}
	matches, err := w.copy.enters(rt)
	if err != nil {
		w.checks = append(w.checks, check{route: rt})
		w.fail(answerOfError(err), route.Before(rt))
		return false
	}
	if matches && w.missesItsNamer(rt) {
		w.excuse()
		return false
	}
	w.forkFurther(rt, matches)
	w.isSteered = w.isSteered || w.steers(rt, matches)
	if !matches {
		return false
	}
	if !w.walk.Way.Has(rt) {
		w.walk.Way.Routes = append(w.walk.Way.Routes, rt)
	}
	if w.belongsElsewhere(rt) {
		w.excuse()
		return false
	}
	return true
}

// forkFurther keeps a twin for each alias of this twin that rt names.
func (w *twinWalk) forkFurther(rt *route.Route, enters bool) {
	t := w.twin
	if !w.copy.seen.hasAliases || w.turnsTaken < len(t.turns) {
		return
	}
	for _, namer := range w.q.namersAt(rt, enters, w.copy.view()) {
		a := w.q.askerFor(w.copy.request, nil, namer.namer, w.copy.view())
		for _, named := range a.name(namer) {
			further := new(*t)
			further.names |= named.steps
			further.turns = append(slices.Clip(t.turns), named)
			w.watch.keep(further)
		}
	}
}

func (w *twinWalk) passes(s *route.Step) bool {
	switch {
	case w.isDoor(s):
		if !s.Ends() || s.MayBeLogin {
			w.waitsAt = s
		}
		return false
	case s.MayBeLogin && w.q.way.Has(s.Route):
		// It cannot be asked about the twin, which gets what the request has got.
		w.copy.reveal(proxyAnswer)
		return w.walk.Along(s.Success.Routes)
	case w.servesElsewhere(s):
		w.isExcused = true
		return false
	}
	isCheck := w.isCheck(s)
	runs := isCheck && w.runs(s)
	mayChangeHeaders := runs || s.RequestHeaders != nil
	if mayChangeHeaders && !w.q.way.Has(s.Route) {
		defer w.noteChangedHeaders(w.copy.request.Header.Clone())
	}
	if isCheck {
		w.checks = append(w.checks, check{step: s})
	}
	if runs {
		return w.passesCheck(s)
	}
	if !isCheck && s.Kind == route.Redirects {
		return w.followsRedirect(s)
	}
	w.copy.apply(s)
	if s.Kind == route.Proxies && s.RequestHeaders != nil {
		s.RequestHeaders.ApplyToRequest(w.copy.request)
	}
	return !s.Ends()
}

// isDoor is also true of the same plugin in another route.
func (w *twinWalk) isDoor(s *route.Step) bool {
	return s == w.door.step || s.Kind == route.Unknown && slices.Equal(s.Upstreams, w.door.step.Upstreams)
}

// followsRedirect takes the twin to a page below its own path, as from /admin/ to /admin/home. The
// back end serves /admin all the same, and the rules for that page are the ones that are meant for it.
func (w *twinWalk) followsRedirect(s *route.Step) bool {
	r := w.copy.request
	to, err := r.URL.Parse(target.Replacer(r).ReplaceAll(s.Location, ""))
	if err != nil || !target.StaysOn(r.Host, to) {
		return false
	}
	directory := strings.TrimSuffix(r.URL.Path, "/") + "/"
	isBelow := directory != "/" && strings.HasPrefix(to.Path, directory)
	if !isBelow || to.Path == r.URL.Path || to.Path == w.twin.fork.own.path {
		return false
	}
	w.copy.setURL(url.URL{Path: to.Path, RawPath: to.RawPath, RawQuery: to.RawQuery})
	return true
}

func (w *twinWalk) noteChangedHeaders(before http.Header) {
	for name, values := range before {
		if !slices.Equal(values, w.copy.request.Header[name]) {
			w.changedHeaders = append(w.changedHeaders, name)
		}
	}
}
