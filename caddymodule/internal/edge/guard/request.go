package guard

import (
	"net/http"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
)

// A Request is the guard's record of one request.
type Request struct {
	// Outcome is nil as long as nothing has been done to the request.
	Outcome *outcome.Outcome

	server *server
	// watches has one for the directives that enforce, and one for those that report.
	// Here and below, an array saves most requests an allocation.
	watches    []watch
	firstWatch [1]watch
	// directivesRunning counts those that have yet to return.
	directivesRunning int

	// notes are the routes that Caddy has asked on the way to a directive.
	notes []note
	// stepsAfter will run, with no matcher before them, once the nested routes at hand are done.
	stepsAfter []*route.Step
	// spent is what asking about readings has cost. See budget.
	spent int

	// passed are the aliases whose checks the request has passed, and shadow is what those did.
	passed []hit
	shadow *shadow
	// isChecking is true while such checks run, and denial is the answer of one that failed.
	isChecking bool
	denial     *denial
	// deniedWith is the error of a failed check, once that is on its way to the error routes.
	deniedWith error
	// deferred are the steps that will change the headers of the response, outermost first.
	deferred      []*route.Step
	firstDeferred [2]*route.Step
}

// A placeholder cannot name a var with a dot, so this one stays private.
const requestVar = "normalize_url.guard"

func requestOf(r *http.Request) *Request {
	q, _ := caddyhttp.GetVar(r.Context(), requestVar).(*Request)
	return q
}

func newRequest(r *http.Request, s *server) *Request {
	q := &Request{server: s, stepsAfter: s.unslottedSteps}
	q.watches, q.deferred = q.firstWatch[:0], q.firstDeferred[:0]
	caddyhttp.SetVar(r.Context(), requestVar, q)
	return q
}

// match answers Caddy in place of the matchers of rt. Its answer is theirs, or an error.
func (s *server) match(r *http.Request, rt *route.Route) (bool, error) {
	q := requestOf(r)
	if q != nil && q.IsExempt() {
		return q.matchExempt(r, rt)
	}
	if q != nil && len(q.watches) > 0 {
		return q.matchWatched(r, rt)
	}
	matches, err := rt.Matchers.AnyMatchWithError(r)
	if err == nil && s.leadsToDirective(rt, matches) && (matches || rt.Reads.Has(route.URL)) {
		if q == nil {
			q = newRequest(r, s)
		}
		q.remember(r, rt, matches)
	}
	return matches, err
}

func (s *server) leadsToDirective(rt *route.Route, matches bool) bool {
	return s.hasHiddenDirective || matches && rt.Entering.Has(route.Directive) || !matches && rt.Skipping.Has(route.Directive)
}

func (q *Request) matchWatched(r *http.Request, rt *route.Route) (matches bool, err error) {
	if err := q.follow(r, rt.Entering|rt.Skipping); err != nil {
		return false, err
	}
	// Most routes have a word in their pattern that the path lacks. Not asking those pays for the guard.
	mayMatch := !rt.Reads.Has(route.Path) || rt.MayMatch(q.watches[0].view.lowerPath())
	if mayMatch {
		if matches, err = rt.Matchers.AnyMatchWithError(r); err != nil {
			return false, err
		}
	}
	for i := range q.watches {
		if w := &q.watches[i]; rt.Reads.Has(route.URL) && (mayMatch || w.view.readingMayMatch(rt)) {
			if err := q.judge(r, w, &question{request: r, route: rt, enters: matches, view: &w.view}); err != nil {
				return false, err
			}
		}
	}
	if q.remember(r, rt, matches); matches {
		err = q.enter(r, rt, rt.Steps)
	}
	return matches && err == nil, err
}

// enter is for the steps of rt that are about to run.
func (q *Request) enter(r *http.Request, rt *route.Route, steps []*route.Step) error {
	for _, s := range steps {
		if s.Kind == route.Normalizes { // which enters the rest itself
			break
		}
		if s.DefersHeaders {
			q.deferred = append(q.deferred, s)
		}
	}
	return q.foresee(r, rt, steps)
}

// remember keeps what a later directive, or a later slot, must know about rt.
func (q *Request) remember(r *http.Request, rt *route.Route, matches bool) {
	if rt.Reads.Has(route.URL) && q.server.leadsToDirective(rt, matches) {
		needsAll := rt.Reads.Has(route.Request|route.Variables) || rt.Does.Has(route.Check) && rt.MayMatch(strings.ToLower(r.URL.Path))
		q.notes = append(q.notes, note{r, rt, matches, takeSnapshot(r, needsAll)})
	}
	if !matches {
		return
	}
	if i := slices.IndexFunc(rt.Steps, (*route.Step).HasRoutes); i >= 0 && rt.HidesRewrite(rt.Steps[i+1:]) {
		q.stepsAfter = slices.Concat(rt.Steps[i+1:], q.stepsAfter)
	}
}
