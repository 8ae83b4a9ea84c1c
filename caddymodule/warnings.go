package caddymodule

// Some configs load, and do not do what their author meant. Finding them takes the
// whole route table, and a directive is provisioned before the routes behind it.
// Caddy has two moments after that: the event "started" when it runs a config, and
// Cleanup when it only validates one. The warnings are logged at whichever comes.

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyevents"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"go.uber.org/zap"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/guard"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/options"
)

const (
	orderWarning = "a plugin or auth service judges the URL before normalize_url has run, so leading slashes stay, " +
		"and a path that would otherwise be rewritten to another gets a 308; to avoid this, " +
		"make `order normalize_url first` the last order line of the global options, " +
		"and keep normalize_url outside route and handle blocks"
	// Coraza's README asks for the line that causes the warning, and its module is named waf.
	corazaAdvice     = "; for Coraza, `order coraza_waf after normalize_url` in place of `order coraza_waf first` does as well"
	looseningWarning = "one normalize_url cannot loosen another, and each request that meets these options " +
		"also meets a directive without them; put them into that directive, or give the two matchers that do not overlap"

	// validationEnded is the cause with which caddy.Validate ends a config that has loaded.
	validationEnded = "validation complete"
	// maxSitesShown keeps the line short for a snippet that every site imports.
	maxSitesShown = 10
)

// A warner logs the warnings of one config, whose directives share it.
type warner struct {
	config context.Context
	app    *caddyhttp.App
	logger *zap.Logger
	// hasDirective spares the other servers a route table.
	hasDirective map[*caddyhttp.Server]bool
	once         sync.Once
}

var warners = caddy.NewUsagePool()

// joinWarner is for Provision. It returns nil outside an HTTP app, where no config is to be run.
func joinWarner(ctx caddy.Context) (*warner, error) {
	app := outcome.HTTPApp(ctx)
	if app == nil {
		return nil, nil
	}
	shared, _, err := warners.LoadOrNew(app, func() (caddy.Destructor, error) {
		events, err := ctx.App("events")
		if err != nil {
			return nil, err
		}
		w := &warner{config: ctx, app: app, logger: ctx.Logger(), hasDirective: map[*caddyhttp.Server]bool{}}
		return w, events.(*caddyevents.App).On("started", w)
	})
	if err != nil {
		return nil, fmt.Errorf("subscribing to the start of the config: %w", err)
	}
	w := shared.(*warner)
	server, _ := ctx.Value(caddyhttp.ServerCtxKey).(*caddyhttp.Server)
	w.hasDirective[server] = true
	return w, nil
}

// Handle implements caddyevents.Handler.
func (w *warner) Handle(context.Context, caddy.Event) error {
	w.once.Do(w.warn)
	return nil
}

// leave is for Cleanup, while the guard is still attached. A config that has failed
// to load gets no warnings, since its routes are incomplete.
func (w *warner) leave() error {
	if w == nil {
		return nil
	}
	if cause := context.Cause(w.config); cause != nil && cause.Error() == validationEnded {
		w.once.Do(w.warn)
	}
	_, err := warners.Delete(w.app)
	return err
}

// Destruct implements caddy.Destructor.
func (*warner) Destruct() error { return nil }

func (w *warner) warn() {
	found := findings{judges: nameSet{}, judgedSites: nameSet{}, loosenedSites: map[string]nameSet{}}
	for _, server := range w.app.Servers {
		if w.hasDirective[server] {
			found.addServer(server)
		}
	}
	if len(found.judges) > 0 {
		message := orderWarning
		if found.judges["waf"] {
			message += corazaAdvice
		}
		w.logger.Warn(message, append(found.judgedSites.asSites(), zap.Strings("handlers", found.judges.sorted()))...)
	}
	for _, loosening := range slices.Sorted(maps.Keys(found.loosenedSites)) {
		w.logger.Warn(looseningWarning, append(found.loosenedSites[loosening].asSites(), zap.String("options", loosening))...)
	}
}

// findings are gathered over a whole config, so that each is said once.
type findings struct {
	// judges are the handlers that judge a URL before the directive, in judgedSites.
	judges, judgedSites nameSet
	// loosenedSites has the sites in which the options of its key have no effect.
	loosenedSites map[string]nameSet
}

func (f *findings) addServer(server *caddyhttp.Server) {
	around := neighbourhood{}
	for _, r := range guard.TableOf(server).All {
		for _, step := range r.Steps {
			directive, ok := step.Handler.(*Handler)
			if !ok {
				continue
			}
			for _, nest := range nestingsOf(step) {
				f.addDirective(directive, around.of(nest), nest.siteName(server))
			}
		}
	}
}

func (f *findings) addDirective(directive *Handler, n neighbours, site string) {
	// Behind a directive that enforces, a handler judges a canonical URL. Before it, that one is warned of.
	isFirstToEnforce := enforces(directive) && !slices.ContainsFunc(n.earlier, enforces)
	if isFirstToEnforce && len(n.judges) > 0 {
		f.judgedSites[site] = true
		for _, judge := range n.judges {
			f.judges[nameOf(judge)] = true
		}
	}
	for _, other := range slices.Concat(n.earlier, n.later) {
		loosening := strings.Join(directive.loosenings(other), ", ")
		if loosening == "" {
			continue
		}
		if f.loosenedSites[loosening] == nil {
			f.loosenedSites[loosening] = nameSet{}
		}
		f.loosenedSites[loosening][site] = true
	}
}

func enforces(directive *Handler) bool {
	return directive.Mode != options.ModeReport
}

func nameOf(judge *route.Step) string {
	if judge.AsksService() {
		return outcome.AuthService
	}
	return caddy.GetModuleName(judge.Handler)
}

type nameSet map[string]bool

func (s nameSet) sorted() []string {
	return slices.Sorted(maps.Keys(s))
}

func (s nameSet) asSites() []zap.Field {
	sites := s.sorted()
	if len(sites) <= maxSitesShown {
		return []zap.Field{zap.Strings("sites", sites)}
	}
	return []zap.Field{zap.Strings("sites", sites[:maxSitesShown]), zap.Int("more_sites", len(sites)-maxSitesShown)}
}
