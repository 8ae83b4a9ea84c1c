package guard

import (
	"errors"
	"net/http"
	"slices"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
)

func (w *twinWalk) isCheck(s *route.Step) bool {
	switch s.Kind {
	case route.Inspects:
		// Anywhere else it sees the request itself, and a rate limit would count that twice.
		return w.twin.turns[0].role == isGuardPattern || w.isInsideNamer(s)
	case route.Redirects:
		isForOutsiders := slices.ContainsFunc(w.walk.Way.Routes, (*route.Route).RedirectsOutsiders)
		return isForOutsiders && w.isInsideNamer(s)
	default:
		return s.IsCheck() || s.MayBeLogin
	}
}

func (w *twinWalk) isInsideNamer(s *route.Step) bool {
	isStep := func(other *route.Step) bool { return other == s }
	return slices.ContainsFunc(w.twin.turns, func(t turn) bool {
		return w.walk.Way.Has(t.namer) && route.AnyStep(t.namer.Steps, isStep)
	})
}

// runs reports whether this kind of walk settles a check, or goes past it.
func (w *twinWalk) runs(s *route.Step) bool {
	return w.kind == runsChecks || w.kind == asksServices && (s.AsksService() || s.Ends())
}

// passesCheck reports whether the check hands the twin on. If it does not, its answer is the walk's failure.
func (w *twinWalk) passesCheck(s *route.Step) bool {
	switch {
	case s.Kind == route.Authenticates:
		return w.logIn(s)
	case s.MayBeLogin, w.kind == asksServices: // the one may write, and the other is known to end the twin
		w.fail(forbidden(), route.At(s))
		return false
	}
	return w.run(s)
}

func (w *twinWalk) run(s *route.Step) (goesOn bool) {
	r := w.copy.request
	if s.AsksService() {
		w.copy.hide(proxyAnswer)
	}
	given := newAnswer()
	goesOn = given.takeFrom(s.Handler, r)
	leadsToBackEnd := errors.Is(given.err, errKeptFromBackEnd)
	isHarmlessStatus := s.Kind == route.Denies && given.err == nil && !given.aborts && given.status < http.StatusBadRequest // from a placeholder
	switch {
	case goesOn, isHarmlessStatus:
	case leadsToBackEnd && route.WasApproved(target.Replacer(r)):
	case leadsToBackEnd: // which was to serve the login page
		w.fail(forbidden(), route.At(s))
	default:
		w.fail(given, route.At(s))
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
