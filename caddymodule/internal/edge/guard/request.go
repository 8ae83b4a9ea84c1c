package guard

import (
	"context"
	"net/http"
	"net/url"
	"slices"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
)

// A Request is the guard's record of one request.
type Request struct {
	// Outcome is nil as long as nothing has been done to the request.
	Outcome *outcome.Outcome

	server *server
	// first is the request as the server made it. Placeholders, logs and error
	// routes keep to that one, whatever copy a plugin has handed on since.
	first *http.Request
	// way leads to place, which is where the last slot has left the request.
	way   route.Way
	place route.Place
	path  pathText
	// earlier are the routes that Caddy has asked on the way to a directive, which will judge them.
	earlier []visit
	// watches has one for the directives that enforce, and one for those that report.
	watches []watch
	// spent is what asking about readings has cost. See budget.
	spent int
	// mayHideRewrite means that a route of the way does. See [route.Route.HidesRewrite].
	mayHideRewrite bool
	// hasLoggedIn means that one has a login.
	hasLoggedIn bool

	// withheld are the headers that were kept from the last proxy, as they were.
	withheld http.Header

	// writer is that of the first directive, and directivesRunning counts those that have yet to return.
	writer            http.ResponseWriter
	directivesRunning int
	// waitsAt is the directive that is judging the request, whose later steps have yet to run.
	waitsAt *route.Step
	// answer is that of a check which a twin has failed.
	answer *answer
	// isTwin marks the record of a twin, which is not judged.
	isTwin bool

	// These save most requests an allocation.
	roomForWay     [4]*route.Route
	roomForWatches [1]watch
}

// A placeholder cannot name a var with a dot, so this one stays private.
const requestVar = "normalize_url.guard"

// requestKey finds the record in the context, once a plugin has given the request new vars.
type requestKey struct{}

// recordOf returns nil for a request that has passed no route which a directive must know of.
func (s *server) recordOf(r *http.Request) *Request {
	q, _ := caddyhttp.GetVar(r.Context(), requestVar).(*Request)
	if q == nil && s.table.HasPlugins {
		q, _ = r.Context().Value(requestKey{}).(*Request)
	}
	return q
}

func (s *server) newRecord(r *http.Request) *Request {
	q := &Request{server: s, first: r}
	q.watches = q.roomForWatches[:0]
	q.way.Routes = q.roomForWay[:0]
	for _, rt := range s.unslotted { // no slot will tell when the request comes to them
		q.enter(rt)
	}
	if s.unslotted != nil {
		q.place = route.Before(s.unslotted[0])
	}
	caddyhttp.SetVar(r.Context(), requestVar, q)
	if s.table.HasPlugins {
		// In place, since placeholders are bound to r itself.
		*r = *r.WithContext(context.WithValue(r.Context(), requestKey{}, q))
	}
	return q
}

// forgetRecord is for a request that starts at the top of the server. One that is sent
// there from inside another has that one's context, and must not share its record.
func (s *server) forgetRecord(r *http.Request) {
	if s.table.HasPlugins && r.Context().Value(requestKey{}) != nil {
		*r = *r.WithContext(WithoutRecord(r.Context()))
	}
}

// WithoutRecord returns a context for a new request that is made from inside another.
func WithoutRecord(ctx context.Context) context.Context {
	return context.WithValue(ctx, requestKey{}, nil)
}

func (q *Request) enter(rt *route.Route) {
	q.way.Routes = append(q.way.Routes, rt)
	q.mayHideRewrite = q.mayHideRewrite || rt.HidesRewrite()
	q.hasLoggedIn = q.hasLoggedIn || rt.LogsIn()
}

// hasRunBefore reports whether isWanted holds for a step on the way to d.
func (q *Request) hasRunBefore(d *Directive, isWanted func(*route.Step) bool) bool {
	var place route.Place // inside a plugin, no step is known to be still ahead
	if d.step != nil {
		place = route.At(d.step)
	}
	var room [8]*route.Step
	return slices.ContainsFunc(q.way.AppendStepsBefore(room[:0], place), isWanted)
}

// IsFirst reports whether no handler has run before d.
func (q *Request) IsFirst(d *Directive) bool {
	return !q.hasRunBefore(d, func(s *route.Step) bool { return s.Kind != route.Nests })
}

// WasJudgedBefore reports whether a plugin or an auth service has seen the URL on its way to d.
func (q *Request) WasJudgedBefore(d *Directive) bool {
	return q.hasRunBefore(d, (*route.Step).JudgesURL)
}

// Replace gives both URLs of r a new target, and the URL that placeholders read too.
func (q *Request) Replace(r *http.Request, targets target.Pair) {
	if q.isCopy(r.URL) && target.Same(r.URL, q.first.URL) {
		target.Replace(q.first, targets)
	}
	target.Replace(r, targets)
}

// isCopy reports whether a plugin has cloned the request, so that placeholders do not read u.
func (q *Request) isCopy(u *url.URL) bool {
	return u != q.first.URL
}
