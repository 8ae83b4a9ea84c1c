package guard

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	maphandler "github.com/caddyserver/caddy/v2/modules/caddyhttp/map"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/rewrite"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/target"
)

// A replay walks the routes that one request takes, or may take.
type replay struct {
	Request
	server *caddyhttp.Server
	// Matchers and rewrites run on this request and replacer, never on the real ones.
	scratch  *http.Request
	replacer *caddy.Replacer

	at            *position
	claims        []claim
	invoked       []string // the named routes that the walk is inside
	pastDirective bool

	// trustsRequest takes the headers, query and client as they are now for what
	// matchers will see, though handlers may yet change them.
	trustsRequest bool
	// Without both of these, a second walk has nothing to add.
	forgotRewrite, leftUnasked bool
}

// A claim is a route that took, or may have taken, its group.
type claim struct {
	group  string
	answer answer
}

var globalPlaceholders = caddy.NewReplacer().WithoutFile()

// replayRoutes walks every route that the request may take. Following each rewrite
// that may apply would double the work every time, so a second walk follows those
// that the request calls for.
func replayRoutes(req Request) error {
	first := &replay{Request: req}
	if err := first.walk(); err != nil || !first.forgotRewrite || !first.leftUnasked {
		return err
	}
	return (&replay{Request: req, trustsRequest: true}).walk()
}

func (r *replay) walk() error {
	r.replacer = caddy.NewEmptyReplacer()
	r.server, _ = r.HTTP.Context().Value(caddyhttp.ServerCtxKey).(*caddyhttp.Server)
	r.replacer.Map(globalPlaceholders.Get)
	r.scratch = r.HTTP.WithContext(r.HTTP.Context())
	r.scratch.URL, r.scratch.Body = new(url.URL), nil
	start := &position{method: r.Method, target: parsed(r.Original)}
	r.load(start, start.target)
	r.scratch = caddyhttp.PrepareRequest(r.scratch, r.replacer, nil, r.server)

	start.received = r.Received
	if r.Canonical != "" {
		start.others = []*url.URL{parsed(r.Canonical)}
	}
	if err := r.moveTo(start); err != nil || r.server == nil {
		return err
	}
	_, err := r.routes(r.server.Routes)
	return err
}

// routes, like the methods that it calls, reports whether the request goes no further.
func (r *replay) routes(routes caddyhttp.RouteList) (ended bool, err error) {
	for i := 0; i < len(routes) && !ended && err == nil; i++ {
		ended, err = r.route(&routes[i])
	}
	return ended, err
}

func (r *replay) route(route *caddyhttp.Route) (ended bool, err error) {
	taken := r.isTaken(route.Group)
	if taken == yes || isCosmetic(route) {
		return false, nil
	}
	matches := yes
	if len(route.MatcherSets) > 0 {
		if matches, err = r.anySet(route.MatcherSets); err != nil || matches == no {
			return false, err
		}
	}
	if route.Group != "" {
		r.claims = append(r.claims, claim{route.Group, matches})
	}

	before, outerClaims := r.at, len(r.claims)
	for i := 0; i < len(route.Handlers) && !ended && err == nil; i++ {
		ended, err = r.handler(route.Handlers[i])
	}
	if matches == yes && taken == no {
		return ended || route.Terminal, err
	}
	// What only may have happened holds inside its own route alone.
	r.at, r.forgotRewrite = before, r.forgotRewrite || r.at != before
	for i := outerClaims; i < len(r.claims); i++ {
		r.claims[i].answer = maybe
	}
	return false, err
}

func (r *replay) isTaken(group string) answer {
	taken := no
	for _, c := range r.claims {
		if c.group == group {
			taken = max(taken, c.answer)
		}
	}
	return taken
}

var goNoFurther = caddyhttp.HandlerFunc(func(http.ResponseWriter, *http.Request) error { return nil })

func (r *replay) handler(handler caddyhttp.MiddlewareHandler) (ended bool, err error) {
	switch h := handler.(type) {
	case *caddyhttp.Subroute:
		return r.routes(h.Routes)
	case *caddyhttp.Invoke:
		return r.invoke(h.Name)
	case *rewrite.Rewrite:
		return false, r.rewrite(h)
	case *caddyhttp.VarsMiddleware, *maphandler.Handler:
		// They only define placeholders, which rewrites and patterns may use.
		r.load(r.at, r.at.target)
		return false, h.ServeHTTP(nil, r.scratch, goNoFurther)
	}
	if handler == r.Directive {
		return r.directive()
	}
	return RoleOf(handler) == Responds, nil
}

func (r *replay) invoke(name string) (ended bool, err error) {
	route := r.server.NamedRoutes[name]
	if route == nil || slices.Contains(r.invoked, name) {
		return false, nil
	}
	r.invoked = append(r.invoked, name)
	defer func() { r.invoked = r.invoked[:len(r.invoked)-1] }()
	return r.route(route)
}

func (r *replay) rewrite(h *rewrite.Rewrite) error {
	apply := func(u *url.URL) *url.URL {
		r.load(r.at, u)
		h.Rewrite(r.scratch, r.replacer)
		return new(*r.scratch.URL)
	}
	next := new(position)
	if received := r.received(); received != nil {
		next.received = apply(received)
	}
	for _, other := range r.at.others {
		next.others = append(next.others, apply(other))
	}
	next.target = apply(r.at.target)
	next.method = r.scratch.Method
	return r.moveTo(next)
}

// directive swaps the replay's target for the real one, which is known from here on.
func (r *replay) directive() (ended bool, err error) {
	received := r.received()
	// Several routes may invoke a named one, so the real call may be yet to come.
	r.pastDirective = r.pastDirective || len(r.invoked) == 0
	next := &position{method: r.at.method, target: parsed(r.Current), others: r.at.others}
	if r.Current != r.Original && received != nil && strings.Contains(r.Received.Path, "/..") {
		// A rewrite has resolved the dots in Caddy's way, while FastCGI's
		// REQUEST_URI will have them resolved in ours.
		next.others = append(slices.Clip(next.others), r.at.target)
	}
	switch {
	case len(next.others) == 0 && !r.isAmbiguous():
		return true, nil
	case received == nil && target.Same(next.target, r.at.target):
		return false, nil
	}
	return false, r.moveTo(next)
}

// received returns the target that Caddy's matchers really saw here, if the
// directive had yet to run and that is misleading.
func (r *replay) received() *url.URL {
	if r.pastDirective {
		return nil
	}
	return r.at.received
}

// moveTo makes next the position, and judges it by what holds at every position.
func (r *replay) moveTo(next *position) error {
	if err := next.canonicalize(); err != nil {
		return err
	}
	// What enforces the patterns stands behind the directive, so it never sees
	// the target as received.
	received := next.received
	r.at, next.received = next, nil
	for i := range r.Patterns {
		if _, err := r.path(r.Patterns[i : i+1]); err != nil {
			return err
		}
	}
	next.received = received
	return nil
}

// load puts a target into the scratch request.
func (r *replay) load(at *position, u *url.URL) {
	r.scratch.Method, *r.scratch.URL = at.method, *u
}
