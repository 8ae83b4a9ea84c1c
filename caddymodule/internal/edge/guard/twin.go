package guard

import (
	"errors"
	"net/http"
	"net/url"
	"slices"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// A twin is the request with another URL, from the route on that named it.
type twin struct {
	url   url.URL
	names reading.Names
	kind  twinKind
	fork  *fork
	// namers are the routes whose patterns match the twin and not the request. Checks count from the first.
	namers         []*route.Route
	countsFromFork bool
	// hasStandIns means that url is only for matchers. See [reading.ForMatchers].
	hasStandIns bool

	// checks are those of its first walk, once it counts at a door. After that door it is done.
	checks []check
	isDone bool
}

type twinKind uint8

const (
	// ownAlias is an alias of the request's path.
	ownAlias twinKind = iota
	// formerPath is the path from before trailing_slash or letter_case. It counts wherever it ends.
	formerPath
	// aliasOfReading gets a refusal in place of a check's answer, as a reading does.
	aliasOfReading
	// readingForService is a reading about which an auth service is asked.
	readingForService
)

// A check is a step that may stop a twin, or else a route whose matchers fail on it.
type check struct {
	step  *route.Step
	route *route.Route
}

func (t *twin) conflict() *outcome.Conflict {
	c := &outcome.Conflict{Matcher: outcome.AuthService, Names: t.names, Matching: target.Path(&t.url), Other: t.fork.own.escapedPath()}
	if t.kind != readingForService {
		c.Matcher = t.namers[0].Name
	}
	if t.url.RawQuery != t.fork.own.query {
		c.Matching += "?" + t.url.RawQuery
		c.Other += "?" + t.fork.own.query
	}
	return c
}

func (t *twin) widening() outcome.Verdict {
	if t.kind == readingForService {
		return outcome.By(normalize.RuleAmbiguousRoute, outcome.Widened, t.conflict())
	}
	return outcome.By(normalize.RuleAlias, outcome.Widened, t.conflict())
}

type walkKind bool

const (
	// runsNothing goes past logins. It finds out whether the twin counts, and costs no one a question.
	runsNothing walkKind = false
	runsChecks  walkKind = true
)

// A twinWalk takes a twin from its fork to where it would be answered.
type twinWalk struct {
	q    *Request
	twin *twin
	door *door
	kind walkKind
	walk route.Walk
	copy *requestCopy
	// entered are the routes that the twin has, and counts is true from the one that named it.
	entered []*route.Route
	counts  bool
	// headerSteps would have set the headers of its response.
	headerSteps []*route.Step

	checks []check
	// goesElsewhere means that the twin belongs to another application than the door's.
	goesElsewhere  bool
	failure        *answer
	changedHeaders []string
}

func (q *Request) walk(t *twin, d *door, kind walkKind) *twinWalk {
	w := &twinWalk{q: q, twin: t, door: d, kind: kind, copy: t.fork.then.copyWith(t.url), counts: t.countsFromFork}
	w.walk = route.Walk{Way: t.fork.then.way, Enters: w.enters, Passes: w.passes}
	w.walk.From(t.fork.place)
	if w.failure != nil {
		w.failure.request = w.copy.request
		w.failure.fork = t.fork
		w.failure.headerSteps = w.headerSteps
	}
	return w
}

func (w *twinWalk) enters(rt *route.Route) bool {
	w.counts = w.counts || slices.Contains(w.twin.namers, rt)
	matches, err := w.copy.enters(rt)
	if err != nil {
		w.failAt(rt, err)
		w.walk.Stop()
		return false
	}
	if !matches {
		return false
	}
	if w.belongsElsewhere(rt) {
		w.goesElsewhere = true
		w.walk.Stop()
		return false
	}
	w.entered = append(w.entered, rt)
	// A `handle` may take the twin before it gets to the rule that named it. Its checks then stand for that rule's.
	if !w.counts && !slices.Contains(w.q.way, rt) {
		w.counts = slices.ContainsFunc(w.twin.namers, (*route.Route).HasCheck)
	}
	return true
}

func (w *twinWalk) failAt(rt *route.Route, err error) {
	if w.counts {
		w.checks = append(w.checks, check{route: rt})
		w.failure = newAnswer()
		w.failure.err = err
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
	if w.twin.kind == formerPath {
		return false
	}
	if s.Kind == route.ServesFiles {
		// An error route's back end gets what the files lack, and a plugin may serve the same ones.
		return !s.HandsOn && !w.door.isErrorRoute && w.door.step.Kind != route.Unknown
	}
	isUpstream := s.Kind == route.Proxies && s.Upstreams != nil
	return isUpstream && w.door.step.Upstreams != nil && !s.SharesUpstream(w.door.step)
}

func (w *twinWalk) passes(s *route.Step) bool {
	if w.servesElsewhere(s) {
		w.goesElsewhere = true
		return false
	}
	if s.SetsResponseHeaders {
		w.headerSteps = append(w.headerSteps, s)
	}
	if w.kind == runsChecks && !w.q.hasMet(s) && s != w.door.step {
		defer w.noteChangedHeaders(w.copy.request.Header.Clone())
	}
	if !w.counts || !w.isCheck(s) {
		w.apply(s)
		return !s.Ends()
	}
	w.checks = append(w.checks, check{step: s})
	if w.kind == runsNothing {
		return !s.Ends()
	}
	return w.run(s)
}

func (w *twinWalk) apply(s *route.Step) {
	w.copy.apply(s)
	if s.Kind == route.Proxies && s.RequestHeaders != nil {
		s.RequestHeaders.ApplyToRequest(w.copy.request)
	}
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
		return w.twin.isNamedByGuardPattern() || w.isInsideNamer(s, func(*route.Route) bool { return true })
	case route.Redirects:
		return w.isInsideNamer(s, (*route.Route).RedirectsOutsiders)
	default:
		return s.IsCheck()
	}
}

func (t *twin) isNamedByGuardPattern() bool {
	return slices.ContainsFunc(t.namers, isGuardPattern)
}

func (w *twinWalk) isInsideNamer(s *route.Step, qualifies func(*route.Route) bool) bool {
	isStep := func(other *route.Step) bool { return other == s }
	return slices.ContainsFunc(w.twin.namers, func(namer *route.Route) bool {
		return slices.Contains(w.entered, namer) && qualifies(namer) && route.AnyStep(namer.Steps, isStep)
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
