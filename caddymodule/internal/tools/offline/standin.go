package offline

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"github.com/tidwall/gjson"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
)

// A standIn takes the place of a handler that could listen, dial or write, or that
// ends a request. It notes that the request came by, and acts as the handler does
// when all goes well: a login is valid, and an upstream answers 200.
type standIn struct {
	// Name and Config are those of the real handler.
	Name   string          `json:"name"`
	Config json.RawMessage `json:"config"`

	real caddyhttp.MiddlewareHandler
	step route.Step
}

const standInName = "normalize_url_stand_in"

// Only the commands register it, so that no server lists or loads it.
var registerStandIn = sync.OnceFunc(func() { caddy.RegisterModule(new(standIn)) })

func (*standIn) CaddyModule() caddy.ModuleInfo {
	return caddy.ModuleInfo{ID: "http.handlers." + standInName, New: func() caddy.Module { return new(standIn) }}
}

func (s *standIn) StandsFor() caddyhttp.MiddlewareHandler {
	return s.real
}

// disarm replaces the modules of routes that are not yet provisioned.
// Those of nested routes follow when their stand-in is.
func disarm(ctx caddy.Context, routes ...caddyhttp.Route) error {
	for _, r := range routes {
		if err := survey.WithoutPlugins(r.MatcherSetsRaw); err != nil {
			return err
		}
		for i, raw := range r.HandlersRaw {
			var err error
			if r.HandlersRaw[i], err = ctx.Value(loaderKey{}).(loader).disarm(raw); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l loader) disarm(raw json.RawMessage) (json.RawMessage, error) {
	name, fields, err := cutName(raw, "handler")
	if err != nil {
		return nil, err
	}
	config := caddyconfig.JSON(fields, nil)
	handler, err := decodeHandler(name, config)
	if err != nil {
		return nil, err
	}
	switch step := route.Describe(handler); {
	case step.Kind == route.Sets, step.Kind == route.Rewrites, step.Invokes != "":
		return raw, nil
	case step.Kind == route.Normalizes:
		err := l.disarmDirective(fields)
		return caddyconfig.JSONModuleObject(fields, "handler", name, nil), err
	}
	return json.Marshal(map[string]json.RawMessage{
		"handler": caddyconfig.JSON(standInName, nil), "name": caddyconfig.JSON(name, nil), "config": config,
	})
}

func (l loader) disarmDirective(options map[string]json.RawMessage) error {
	if l.enforces && gjson.ParseBytes(options["mode"]).Str == "report" {
		delete(options, "mode")
	}
	if options["preserve"] == nil {
		return nil
	}
	var preserve caddyhttp.RawMatcherSets
	err := json.Unmarshal(options["preserve"], &preserve)
	err = errors.Join(err, survey.WithoutPlugins(preserve))
	options["preserve"] = caddyconfig.JSON(preserve, nil)
	return err
}

func decodeHandler(name string, config json.RawMessage) (caddyhttp.MiddlewareHandler, error) {
	module, err := decode("http.handlers."+name, config)
	if err != nil {
		return nil, err
	}
	handler, ok := module.(caddyhttp.MiddlewareHandler)
	if !ok {
		return nil, fmt.Errorf("module %s is no handler", name)
	}
	return handler, nil
}

func (s *standIn) Provision(ctx caddy.Context) (err error) {
	if s.real, err = decodeHandler(s.Name, s.Config); err != nil {
		return err
	}
	s.Config, s.step = nil, route.Describe(s.real)
	for _, routes := range s.step.Nested() {
		if err := disarm(ctx, routes...); err != nil {
			return err
		}
		if err := routes.Provision(ctx); err != nil {
			return err
		}
	}
	if s.step.Rewrite != nil {
		return s.step.Rewrite.Provision(ctx)
	}
	return nil
}

func (s *standIn) ServeHTTP(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) error {
	if s.step.Kind == route.Nests {
		return s.real.ServeHTTP(w, r, next)
	}
	t := r.Context().Value(traceKey{}).(*trace)
	switch s.step.Kind {
	case route.Authenticates:
		t.Logins = append(t.Logins, t.steps[s])
		return s.step.OnSuccess().Compile(next).ServeHTTP(w, r)
	case route.Intercepts:
		if err := next.ServeHTTP(w, r); err != nil || t.End == nil || !t.End.IsBackEnd() {
			return err
		}
		return s.step.OnSuccess().Compile(route.GoNoFurther).ServeHTTP(w, r)
	case route.Cosmetic, route.Passes:
		return next.ServeHTTP(w, r)
	default:
	}

	t.End, t.Method, t.Target = t.steps[s], r.Method, target.Of(r.URL)
	if s.step.Rewrite != nil {
		forwarded := r.Clone(r.Context())
		s.step.Rewrite.Rewrite(forwarded, target.Replacer(r))
		t.Method, t.Target = forwarded.Method, target.Of(forwarded.URL)
	}
	switch {
	case survey.IsStatic(&s.step):
		recorder := caddyhttp.NewResponseRecorder(w, nil, nil)
		err := s.answer(recorder, r)
		// An error route only words an error that has another cause.
		if status := statusOf(err, recorder.Status()); status >= http.StatusBadRequest && r.Context().Value(caddyhttp.ErrorCtxKey) == nil {
			t.Denial, t.DenialStatus = t.End, status
		}
		return err
	case !s.step.Ends():
		return next.ServeHTTP(w, r)
	case s.step.OnSuccess() != nil:
		return s.step.OnSuccess().Compile(next).ServeHTTP(w, r)
	}
	return nil
}

// statusAborted is nginx's code for a connection that is closed with no response.
const statusAborted = 444

func (s *standIn) answer(w http.ResponseWriter, r *http.Request) error {
	defer func() {
		if cause := recover(); cause == http.ErrAbortHandler { //nolint:errorlint // net/http compares it so too
			w.WriteHeader(statusAborted)
		} else if cause != nil {
			panic(cause)
		}
	}()
	return s.real.ServeHTTP(w, r, route.GoNoFurther)
}
