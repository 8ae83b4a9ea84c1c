package offline

import (
	"encoding/json"
	"net/http"
	"strings"
	"sync"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/fileserver"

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
	// file finds what a file server would serve.
	file *fileserver.MatchFile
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

func (s *standIn) Provision(ctx caddy.Context) (err error) {
	s.real, err = decodeHandler(s.Name, s.Config)
	if err != nil {
		return err
	}
	s.Config = nil
	s.step = route.Describe(s.real)
	for _, routes := range s.step.Nested() {
		if err := ctx.Value(builderKey{}).(*builder).disarm(routes...); err != nil {
			return err
		}
		if err := routes.Provision(ctx); err != nil {
			return err
		}
	}
	if files, ok := s.real.(*fileserver.FileServer); ok {
		s.file = &fileserver.MatchFile{Root: files.Root, TryFiles: []string{"{http.request.uri.path}", "{http.request.uri.path}/"}}
		return s.file.Provision(ctx)
	}
	if s.step.Rewrite != nil {
		return s.step.Rewrite.Provision(ctx)
	}
	return nil
}

func (s *standIn) ServeHTTP(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) error {
	t := r.Context().Value(traceKey{}).(*trace)
	switch s.step.Kind {
	case route.Nests:
		if s.step.Invokes != "" && t.isRepeat(s.step.Invokes, r) {
			return next.ServeHTTP(w, r)
		}
		if t.sparse != nil && t.sparse.isLongSubroute(t.steps[s]) {
			return t.sparse.sparseFrom(t.steps[s].Inner, 0, next).ServeHTTP(w, r)
		}
		return s.real.ServeHTTP(w, r, next)
	case route.Authenticates:
		t.Logins = append(t.Logins, t.steps[s])
		return s.step.OnSuccess().Compile(next).ServeHTTP(w, r)
	case route.Intercepts:
		if err := next.ServeHTTP(w, r); err != nil || t.End == nil || !t.End.IsBackEnd() {
			return err
		}
		return s.step.OnSuccess().Compile(route.GoNoFurther).ServeHTTP(w, r)
	case route.Inspects:
		t.Inspections++
		return next.ServeHTTP(w, r)
	case route.Cosmetic, route.Limits, route.Passes:
		return next.ServeHTTP(w, r)
	default:
		return s.serve(w, r, next, t)
	}
}

// serve is for a handler that may be the request's last.
func (s *standIn) serve(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler, t *trace) error {
	forwarded := r
	if s.step.Rewrite != nil {
		forwarded = r.Clone(r.Context())
		s.step.Rewrite.Rewrite(forwarded, target.Replacer(r))
	}
	t.End = t.steps[s]
	t.Method, t.Target = forwarded.Method, target.Of(forwarded.URL)
	t.Destination = s.destinationOf(r)
	_, _, original := target.Original(r)
	t.Original = target.Of(original)
	switch {
	case survey.IsStatic(&s.step):
		status, err := s.answer(w, r)
		// An error route only words an error that has another cause.
		if status >= http.StatusBadRequest && !isInErrorRoute(r) {
			t.Denial, t.DenialStatus = t.End, status
		}
		return err
	case s.lacksFile(r, t.End):
		return caddyhttp.Error(http.StatusNotFound, nil)
	case !s.step.Ends():
		return next.ServeHTTP(w, r)
	case s.step.OnSuccess() != nil:
		return s.step.OnSuccess().Compile(next).ServeHTTP(w, r)
	}
	return nil
}

func (s *standIn) destinationOf(r *http.Request) string {
	repl := target.Replacer(r)
	if s.file != nil {
		return caddyhttp.SanitizedPathJoin(repl.ReplaceAll(s.file.Root, "."), r.URL.Path)
	}
	return repl.ReplaceAll(s.step.Location+strings.Join(s.step.Upstreams, " "), "")
}

func isInErrorRoute(r *http.Request) bool {
	return r.Context().Value(caddyhttp.ErrorCtxKey) != nil
}

// lacksFile reports whether a file server would leave the request to a back end in the error routes.
func (s *standIn) lacksFile(r *http.Request, step *route.Step) bool {
	if s.file == nil || !step.Ends() || !step.Route.Entering.Has(route.BackEnd) {
		return false
	}
	exists, _ := s.file.MatchWithError(r)
	return !exists
}

// statusAborted is nginx's code for a connection that is closed with no response.
const statusAborted = 444

// answer closes the connection on a panic, as Go's server does. abort causes one, and so does a status such as 42.
func (s *standIn) answer(w http.ResponseWriter, r *http.Request) (status int, err error) {
	defer func() {
		if recover() != nil {
			status = statusAborted
			w.WriteHeader(status)
		}
	}()
	recorder := caddyhttp.NewResponseRecorder(w, nil, nil)
	err = s.real.ServeHTTP(recorder, r, route.GoNoFurther)
	return statusOf(err, recorder.Status()), err
}
