package guard

import (
	"errors"
	"sync"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"go.uber.org/zap"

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
	// Habits are the readings and aliases that the back end has.
	Habits reading.Habits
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
	logger     *zap.Logger
	// ensureInstalled fills in the fields below. See install.go.
	ensureInstalled func()

	table *route.Table
	// allEnforce means that no directive has guard off or mode report.
	allEnforce bool
	// hasHiddenDirective means that any route may be followed by a directive.
	hasHiddenDirective bool
	// unslotted are the top-level routes that every request enters, and that could not get a slot.
	unslotted []*route.Route
	// hasUnslottedErrorBackEnd means that an error route could proxy without asking a slot.
	hasUnslottedErrorBackEnd bool
}

var servers = caddy.NewUsagePool()

func (*server) Destruct() error { return nil }

// Attach is for Provision. It makes d guard the server that is being provisioned.
func (d *Directive) Attach(ctx caddy.Context) (err error) {
	config, _ := ctx.Value(caddyhttp.ServerCtxKey).(*caddyhttp.Server)
	if config == nil {
		return errors.New("normalize_url works only in the routes of an HTTP server")
	}
	if literal := d.Habits.Lacks.AsLiteral(); literal != (normalize.Literal{}) {
		d.dotFinder, err = normalize.New(normalize.Policy{Literal: literal})
		if err != nil {
			return err
		}
	}
	d.patterns = route.ForPatterns(d.Patterns)
	shared, _, err := servers.LoadOrNew(config, func() (caddy.Destructor, error) { return newServer(config, d.Recorder.Logger), nil })
	if err != nil {
		return err
	}
	d.alone = []*Directive{d}
	d.server = shared.(*server)
	d.server.directives[d.Handler] = d
	return nil
}

func newServer(config *caddyhttp.Server, logger *zap.Logger) *server {
	s := &server{config: config, logger: logger, directives: map[caddyhttp.MiddlewareHandler]*Directive{}, slots: map[*caddyhttp.Route]*slot{}}
	s.ensureInstalled = sync.OnceFunc(s.install)
	s.reserveSlots()
	return s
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
	return d.ahead().Has(route.Change)
}

func (d *Directive) enforces() bool {
	return !d.Off && !d.Recorder.OnlyReports
}

// place is unknown inside a plugin, where no step is known to be still ahead.
func (d *Directive) place() route.Place {
	if d.step == nil {
		return route.Place{}
	}
	return route.At(d.step)
}

// ahead is what a request may meet from d on.
func (d *Directive) ahead() route.Reach {
	if d.step == nil {
		return ^route.Reach(0)
	}
	return d.step.Route.Entering
}

// TableOf returns the route table of a provisioned server, with or without the directive.
func TableOf(config *caddyhttp.Server) *route.Table {
	shared, _ := servers.LoadOrStore(config, (*server)(nil))
	defer func() { _, _ = servers.Delete(config) }()
	if s := shared.(*server); s != nil {
		s.ensureInstalled()
		return s.table
	}
	return route.Compile(config, func(r *caddyhttp.Route) caddyhttp.MatcherSets { return r.MatcherSets })
}
