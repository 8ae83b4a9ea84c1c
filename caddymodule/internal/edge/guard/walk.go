package guard

import (
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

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
	q     *Request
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
	// isSteered means that a header, the method or the query has picked a route for the twin alone.
	// Where it ends is then the client's choice, and excuses nothing.
	isSteered bool
	// headerSteps would have set the headers of its response.
	headerSteps []*route.Step

	checks []check
	// isExcused means that the twin says nothing about this door.
	isExcused      bool
	failure        *answer
	changedHeaders []string
}

func (q *Request) walk(w *watch, t *twin, d *door, kind walkKind) *twinWalk {
	tw := &twinWalk{q: q, watch: w, twin: t, door: d, kind: kind, turnsTaken: 1}
	tw.copy = t.fork.then.copyWith(t.turns[0].url, t.original)
	tw.walk = route.Walk{Way: t.fork.then.way, Enters: tw.enters, Passes: tw.passes}
	tw.walk.From(t.fork.place)
	if tw.failure != nil {
		tw.failure.request = tw.copy.request
		tw.failure.fork = t.fork
		tw.failure.headerSteps = tw.headerSteps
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
	if !matches {
		return false
	}
	w.entered = append(w.entered, rt)
	w.isSteered = w.isSteered || rt.ClientMaySteer() && !w.q.way.Has(rt)
	if w.belongsElsewhere(rt) {
		w.excuse()
		return false
	}
	return true
}

func (w *twinWalk) excuse() {
	w.isExcused = true
	w.walk.Stop()
}

// missesItsNamer reports whether entering rt keeps the twin from the later route that named it.
func (w *twinWalk) missesItsNamer(rt *route.Route) bool {
	turn := &w.twin.turns[w.turnsTaken-1]
	if !turn.mustSkip() || rt == turn.namer.route {
		return false
	}
	// A block in between may take it for this client. If the namer is a rule, that block's checks stand for it.
	return rt == turn.at || rt.IsInGroupOf(turn.at) && !turn.namer.route.HasCheck()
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
		a := w.q.askerFor(r, r.URL, n.route, w.view)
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

// belongsElsewhere reports whether rt holds another upstream or files, and not the door's upstream.
// Its rules are then about another application's paths.
func (w *twinWalk) belongsElsewhere(rt *route.Route) bool {
	if !rt.Does.Has(route.BackEnd|route.Files) || !rt.KeepsRequests() {
		return false
	}
	return route.AnyStep(rt.Steps, w.servesElsewhere) && !route.AnyStep(rt.Steps, w.door.step.SharesUpstream)
}

func (w *twinWalk) servesElsewhere(s *route.Step) bool {
	if w.twin.kind == formerPath || w.isSteered {
		return false
	}
	if s.Kind == route.ServesFiles {
		// An error route's back end gets what the files lack, and a plugin may serve the same ones.
		return !s.HandsOn && !w.door.isErrorRoute && w.door.step.Kind == route.Proxies
	}
	isUpstream := s.Kind == route.Proxies && s.Upstreams != nil
	return isUpstream && w.door.step.Upstreams != nil && !s.SharesUpstream(w.door.step)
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
	isTwinsAlone := !w.q.hasMet(s) && s != w.door.step
	if isTwinsAlone && (runs || s.RequestHeaders != nil) {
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
	if err != nil || to.Host != "" && to.Hostname() != (&url.URL{Host: r.Host}).Hostname() {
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

func (w *twinWalk) isCheck(s *route.Step) bool {
	switch s.Kind {
	case route.Inspects:
		// Anywhere else it sees the request itself, and a rate limit would count that twice.
		return w.twin.turns[0].namer.role == isGuardPattern || w.isInsideNamer(s)
	case route.Redirects:
		isForOutsiders := slices.ContainsFunc(w.entered, (*route.Route).RedirectsOutsiders)
		return isForOutsiders && w.isInsideNamer(s)
	default:
		return s.IsCheck()
	}
}

func (w *twinWalk) isInsideNamer(s *route.Step) bool {
	isStep := func(other *route.Step) bool { return other == s }
	return slices.ContainsFunc(w.twin.turns, func(t turn) bool {
		return slices.Contains(w.entered, t.namer.route) && route.AnyStep(t.namer.route.Steps, isStep)
	})
}

// run reports whether the check hands the twin on. If it does not, its answer is the walk's failure.
func (w *twinWalk) run(s *route.Step) (goesOn bool) {
	r := w.copy.request
	given := newAnswer()
	given.err = s.Handler.ServeHTTP(given, r, caddyhttp.HandlerFunc(func(http.ResponseWriter, *http.Request) error {
		goesOn = true
		return nil
	}))
	leadsToBackEnd := errors.Is(given.err, errKeptFromBackEnd)
	isHarmlessStatus := s.Kind == route.Denies && given.err == nil && given.status < http.StatusBadRequest // from a placeholder
	switch {
	case goesOn, isHarmlessStatus:
	case leadsToBackEnd && route.WasApproved(target.Replacer(r)):
	case leadsToBackEnd: // which was to serve the login page
		w.failure = newAnswer()
		w.failure.status = http.StatusForbidden
	default:
		w.failure = given
	}
	return goesOn
}

var errKeptFromBackEnd = errors.New("the checks for a twin lead to a back end")

// matchForTwin answers for the routes inside a check, and keeps the twin from every back end.
func matchForTwin(r *http.Request, rt *route.Route) (bool, error) {
	matches, err := rt.Matchers.AnyMatchWithError(r)
	if matches && rt.RunsBackEnd() {
		return false, errKeptFromBackEnd
	}
	return matches, err
}
