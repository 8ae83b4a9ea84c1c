// Package guard keeps every spelling of a URL from getting round a path rule.
//
// It predicts nothing. It stands in the matcher slots of the server's routes, and
// when Caddy asks a route about the real request, it asks the same matchers about
// each other reading. If the answers differ where that matters, it refuses the
// request. If an alias of the path matches a route that protects, it makes the
// request pass that route's checks too.
package guard

import (
	"errors"
	"net/http"
	"sync"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// A Directive is one normalize_url of a config, as the guard knows it.
type Directive struct {
	Handler  caddyhttp.MiddlewareHandler
	Recorder *outcome.Recorder
	// Off leaves only the promise that a refused request reaches no back end.
	Off bool
	// Literal are the readings and aliases that the back end lacks.
	Literal reading.Names
	// Patterns are path patterns that are enforced where the guard cannot see them.
	Patterns []string

	server   *server
	patterns []*route.Route
	// alone is a list of just d, made once for all requests.
	alone []*Directive
	// dotFinder refuses the paths that hide a dot segment.
	dotFinder *normalize.Normalizer
	// step is nil inside a plugin's handler, whose routes the table cannot see.
	step *route.Step
}

// A server is what the directives of one Caddy server share.
type server struct {
	config     *caddyhttp.Server
	directives map[caddyhttp.MiddlewareHandler]*Directive
	slots      map[*caddyhttp.Route]*slot
	// ensureInstalled fills in the fields below. See slots.go.
	ensureInstalled func()

	table *route.Table
	// hasHiddenDirective means that any route may be followed by a directive.
	hasHiddenDirective bool
	// unslottedSteps may follow a directive, in top-level routes that could not get a slot.
	unslottedSteps []*route.Step
	// usesErrorRoutes is false if there are none, or if one could proxy without asking a slot.
	usesErrorRoutes bool
}

var servers = caddy.NewUsagePool()

func (*server) Destruct() error { return nil }

// Attach is for Provision. It makes d guard the server that is being provisioned.
func (d *Directive) Attach(ctx caddy.Context) (err error) {
	config, _ := ctx.Value(caddyhttp.ServerCtxKey).(*caddyhttp.Server)
	if config == nil {
		return errors.New("normalize_url works only in the routes of an HTTP server")
	}
	if !slotsTakeEffect() {
		return errors.New("this version of Caddy does not let the route guard stand in its matchers; build with the version that the README names")
	}
	if literal := d.Literal.AsLiteral(); literal != (normalize.Literal{}) {
		if d.dotFinder, err = normalize.New(normalize.Policy{Literal: literal}); err != nil {
			return err
		}
	}
	for _, pattern := range d.Patterns {
		d.patterns = append(d.patterns, route.ForPattern(pattern))
	}
	shared, _, err := servers.LoadOrNew(config, func() (caddy.Destructor, error) {
		s := &server{config: config, directives: map[caddyhttp.MiddlewareHandler]*Directive{}, slots: map[*caddyhttp.Route]*slot{}}
		s.ensureInstalled = sync.OnceFunc(s.install)
		s.reserveGates()
		return s, nil
	})
	if err == nil {
		d.server, d.alone = shared.(*server), []*Directive{d}
		d.server.directives[d.Handler] = d
	}
	return err
}

// Detach is for Cleanup. Requests that are under way stay guarded.
func (d *Directive) Detach() error {
	if d.server == nil {
		return nil
	}
	_, err := servers.Delete(d.server.config)
	return err
}

// HeadersMayChange reports whether a handler behind d may change those of the request.
func (d *Directive) HeadersMayChange() bool {
	return d.step == nil || d.step.Route.Entering.Has(route.Change)
}

// install runs once, at the first request, when all routes are provisioned.
func (s *server) install() {
	s.table = route.Compile(s.config, s.matchersOf)
	s.usesErrorRoutes = len(s.table.Errors.Routes) > 0 || s.table.ResumesAfterErrors
	found := 0
	for _, r := range s.table.All {
		for _, step := range r.Steps {
			if step.Kind == route.Normalizes && s.directives[step.Handler] != nil {
				s.directives[step.Handler].step = step
				found++
			}
		}
		s.fillSlot(r)
	}
	s.hasHiddenDirective = found < len(s.directives)

	for _, r := range s.table.Main.Routes {
		if s.slots[r.Source] == nil && len(r.Matchers) == 0 && r.HidesRewrite(r.Steps) {
			s.unslottedSteps = append(s.unslottedSteps, r.Steps...)
		}
	}
	for _, r := range s.table.Errors.Routes {
		if s.slots[r.Source] == nil && r.RunsBackEnd() {
			s.usesErrorRoutes = false
		}
	}
}

var errUnguarded = errors.New("normalize_url: the route guard was not asked about this request, so it is not served; this version of Caddy is not supported")

// Meet returns the guard's record of r, or an error if the guard is not in place.
func (d *Directive) Meet(r *http.Request) (*Request, error) {
	d.server.ensureInstalled()
	q := requestOf(r)
	switch {
	case q != nil:
		return q, nil
	case d.step == nil:
		return newRequest(r, d.server), nil
	}
	// The slot of the directive's own route would have made the record.
	return nil, caddyhttp.Error(http.StatusInternalServerError, errUnguarded)
}

// TableOf returns the route table of a provisioned server, with or without the directive.
func TableOf(config *caddyhttp.Server) (table *route.Table) {
	shared, _ := servers.LoadOrStore(config, (*server)(nil))
	defer func() { _, _ = servers.Delete(config) }()
	if s := shared.(*server); s != nil {
		s.ensureInstalled()
		return s.table
	}
	return route.Compile(config, func(r *caddyhttp.Route) caddyhttp.MatcherSets { return r.MatcherSets })
}
