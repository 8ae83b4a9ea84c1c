package guard

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
)

type walkKind bool

const (
	// runsNothing goes past logins. It finds out whether the twin counts, and costs no one a question.
	runsNothing walkKind = false
	runsChecks  walkKind = true
)

// A twinWalk takes a twin from its fork to where it would be answered.
type twinWalk struct {
	q     *record
	watch *watch
	twin  *twin
	door  *door
	kind  walkKind

	walk route.Walk
	copy *requestCopy
	// turnsTaken counts the twin's, and view is that of its URL, once it is needed.
	turnsTaken int
	view       *view
	entered    []*route.Route
	// isSteered means that a header, the method or the query has taken the twin another way than the
	// request. That is the client's choice, or comes of a login that was not run, so it excuses nothing.
	isSteered bool
	// headerSteps would have set the headers of its response.
	headerSteps []*route.Step

	checks []check
	// isExcused means that the twin says nothing about this door.
	isExcused      bool
	failure        *answer
	changedHeaders []string
}

func (q *record) walk(w *watch, t *twin, d *door, kind walkKind) *twinWalk {
	tw := &twinWalk{q: q, watch: w, twin: t, door: d, kind: kind, turnsTaken: 1}
	tw.copy = t.fork.then.copyWith(t.turns[0].url, t.original)
	tw.walk = route.Walk{Way: t.fork.then.way, Enters: tw.enters, Passes: tw.passes}
	tw.walk.From(t.fork.place)
	if tw.failure != nil {
		tw.failure.request = tw.copy.request
		tw.failure.steps = append(t.fork.then.way.AppendStepsBefore(nil, t.fork.place), tw.headerSteps...)
	}
	return tw
}

func (w *twinWalk) enters(rt *route.Route) bool {
	turns := w.twin.turns
	for w.turnsTaken < len(turns) && turns[w.turnsTaken].at == rt {
		w.copy.setURL(turns[w.turnsTaken].url)
		w.turnsTaken++
	}
	matches, err := w.copy.enters(rt)
	if err != nil {
		w.checks = append(w.checks, check{route: rt})
		w.failure = newAnswer()
		w.failure.err = err
		w.walk.Stop()
		return false
	}
	if matches && w.missesItsNamer(rt) {
		w.excuse()
		return false
	}
	w.forkFurther(rt, matches)
	if rt.ClientMaySteer() && matches != w.q.way.Has(rt) && rt.Fits(w.copy.path().clean()) {
		w.isSteered = true
	}
	if !matches {
		return false
	}
	w.entered = append(w.entered, rt)
	if w.belongsElsewhere(rt) {
		w.excuse()
		return false
	}
	return true
}

// forkFurther keeps a twin for each alias of this twin that rt names.
func (w *twinWalk) forkFurther(rt *route.Route, enters bool) {
	t := w.twin
	hasAliases := t.kind == ownAlias || t.kind == aliasOfReading
	if w.kind == runsChecks || !hasAliases || w.turnsTaken < len(t.turns) {
		return
	}
	at := visit{route: rt, enters: enters}
	r := w.copy.request
	for _, n := range w.q.namersAt(rt, enters, w.copy.path()) {
		if w.view == nil || !w.view.shows(r.URL) {
			w.view = w.watch.view.ofTwin(r.URL, t.lastTurn().alias)
		}
		a := w.q.askerFor(r, w.copy.snapshot(), n.route, w.view)
		for _, named := range a.aliasesNamedBy(n, enters && n.role == isAsked) {
			further := &twin{kind: t.kind, names: t.names | named.steps, fork: t.fork, hasStandIns: t.hasStandIns}
			further.turns = append(slices.Clip(t.turns), named.turn(n, &at))
			w.watch.keepFurther(further)
		}
	}
}

func (w *watch) keepFurther(t *twin) {
	isKnown := slices.ContainsFunc(w.twins, func(known *twin) bool {
		return known.url() == t.url() && known.fork.own == t.fork.own && known.covers(t)
	})
	if !isKnown {
		w.twins = append(w.twins, t)
	}
}

func (w *twinWalk) passes(s *route.Step) bool {
	if w.servesElsewhere(s) {
		w.isExcused = true
		return false
	}
	if s.SetsResponseHeaders {
		w.headerSteps = append(w.headerSteps, s)
	}
	isCheck := w.isCheck(s)
	runs := isCheck && w.kind == runsChecks
	isTwinsAlone := !w.q.way.Has(s.Route) && s != w.door.step
	mayChangeHeaders := runs || s.RequestHeaders != nil
	if isTwinsAlone && mayChangeHeaders {
		defer w.noteChangedHeaders(w.copy.request.Header.Clone())
	}
	if isCheck {
		w.checks = append(w.checks, check{step: s})
	}
	if runs {
		return w.run(s)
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
