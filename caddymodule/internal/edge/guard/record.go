package guard

import (
	"context"
	"net/http"
	"slices"
	"sync"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/paste"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
)

// A record is what the guard knows of one request.
type record struct {
	// Context makes the record the innermost context of its request, where a slot finds it quickest.
	context.Context
	server *server
	// mu is for a server with plugins. One may run the routes behind it on a goroutine of
	// its own, beside the error routes or after the directive has returned, as a cache does.
	mu sync.Mutex
	// first is the request as the server made it. Placeholders, logs and error
	// routes keep to that one, whatever copy a plugin has handed on since.
	first *http.Request
	// outcome is nil as long as nothing has been done to the request.
	outcome *outcome.Outcome

	// way leads to place, which is where the request stands.
	way   route.Way
	place route.Place
	// now is the request as it is at that place, once that has been needed.
	now *snapshot
	// calm is set while the request only skips one route after another. See passesBy.
	calm *view
	// widest is a view for the routes before a directive.
	widest *view
	// earlier are the routes that Caddy has asked on the way to a directive, which will judge them.
	earlier []visit
	// watches has one for the directives that enforce, and one for those that report.
	watches []*watch
	// spent is what asking about readings has cost. See budget.
	spent int
	// loginsRun counts those of the twins, and passwords are what they have got past with.
	loginsRun int
	passwords []password
	// pastes is the greatest risk of a route of the way, and reparsed the first step at which it has come true.
	pastes   paste.Risk
	reparsed *outcome.Conflict
	// withheld are the headers that were kept from the last proxy, as they were.
	withheld http.Header

	response          response
	directivesRunning int
	// answer is that of a check which a twin has failed.
	answer *answer

	// isEnforced means that the request has met a directive whose guard may stop it.
	isEnforced  bool
	hasPanicked bool
	// mayHideRewrite means that a route of the way does. See [route.Route.HidesRewrite].
	mayHideRewrite bool
	// hasLoggedIn means that one has a login.
	hasLoggedIn bool
	// isTunnel is true of CONNECT host:port, which has no path.
	isTunnel bool
	// isTwin marks the record of a twin, which is not judged.
	isTwin bool

	// These save most requests an allocation.
	roomForWay     [4]*route.Route
	roomForWatches [2]*watch
	firstWatch     watch
}

func (q *record) lock() {
	if q.server.table.HasPlugins {
		q.mu.Lock()
	}
}

func (q *record) unlock() {
	if q.server.table.HasPlugins {
		q.mu.Unlock()
	}
}

// A placeholder cannot name a var with a dot, so this one stays private.
const requestVar = "normalize_url.guard"

// requestKey finds the record in the context, once a plugin has given the request new vars.
type requestKey struct{}

// Value implements context.Context.
func (q *record) Value(key any) any {
	if _, isOurs := key.(requestKey); isOurs {
		return q
	}
	return q.Context.Value(key)
}

// recordOf returns nil for a request that has passed no route which a directive must know of.
func (s *server) recordOf(r *http.Request) *record {
	if q, isInnermost := r.Context().(*record); isInnermost {
		return q
	}
	q, _ := caddyhttp.GetVar(r.Context(), requestVar).(*record)
	if q == nil && s.table.HasPlugins {
		q, _ = r.Context().Value(requestKey{}).(*record)
	}
	return q
}

func (s *server) newRecord(r *http.Request) *record {
	q := &record{Context: r.Context(), server: s, first: r, isTunnel: target.IsTunnel(r)}
	q.watches = q.roomForWatches[:0]
	q.way.Routes = q.roomForWay[:0]
	for _, rt := range s.unslotted { // no slot will tell when the request comes to them
		q.enter(rt)
	}
	if s.unslotted != nil {
		q.place = route.Before(s.unslotted[0])
	}
	caddyhttp.SetVar(r.Context(), requestVar, q)
	*r = *r.WithContext(q) // in place, since placeholders are bound to r itself
	if s.table.HasPlugins {
		// Behind a plugin it would be too late, since the access log may be written by then.
		q.outcome = outcome.Start(r.Context())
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

// OutcomeOf returns what has been done to a request that has ended, or nil.
func OutcomeOf(r *http.Request) *outcome.Outcome {
	if q, _ := caddyhttp.GetVar(r.Context(), requestVar).(*record); q != nil {
		return q.outcome
	}
	return nil
}

// moveTo keeps the snapshot only if no handler can have run since it was taken.
func (q *record) moveTo(next route.Place) {
	if !q.place.OnlySkipsTo(next) || q.server.unslotted != nil {
		q.now = nil
	}
	q.place = next
}

func (q *record) enter(rt *route.Route) {
	q.way.Routes = append(q.way.Routes, rt)
	q.mayHideRewrite = q.mayHideRewrite || rt.HidesRewrite()
	q.pastes = max(q.pastes, rt.Pastes)
	if rt.Does.Has(route.Rewrite) && paste.MaySteerFiles(q.first.URL.Path) {
		q.pastes = paste.Always
	}
	q.hasLoggedIn = q.hasLoggedIn || rt.LogsIn()
}

// hasRun reports whether isWanted holds for a step that the request has behind it.
func (q *record) hasRun(isWanted func(*route.Step) bool) bool {
	var room [8]*route.Step
	return slices.ContainsFunc(q.way.AppendStepsBefore(room[:0], q.place), isWanted)
}

// replace gives both URLs of r a new target, and the URL that placeholders read too.
func (q *record) replace(r *http.Request, targets target.Pair) {
	if isClone := r.URL != q.first.URL; isClone && target.Same(r.URL, q.first.URL) {
		target.Replace(q.first, targets)
	}
	target.Replace(r, targets)
	q.now = nil
}
