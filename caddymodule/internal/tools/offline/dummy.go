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

// A dummy takes the place of a handler that could listen, dial or write, or that
// ends a request. It notes that the request came by, and acts as the handler does
// when all goes well: a login is valid, and an upstream answers 200.
type dummy struct {
	// Name and Config are those of the real handler.
	Name   string          `json:"name"`
	Config json.RawMessage `json:"config"`

	real caddyhttp.MiddlewareHandler
	// step is that of the server's table, once there is one.
	step *route.Step
	// file finds what a file server would serve.
	file *fileserver.MatchFile
}

const dummyName = "normalize_url_dummy"

// Only the commands register it, so that no server lists or loads it.
var registerDummy = sync.OnceFunc(func() { caddy.RegisterModule(new(dummy)) })

func (*dummy) CaddyModule() caddy.ModuleInfo {
	return caddy.ModuleInfo{ID: "http.handlers." + dummyName, New: func() caddy.Module { return new(dummy) }}
}

func (d *dummy) StandsFor() caddyhttp.MiddlewareHandler {
	return d.real
}

func (d *dummy) Provision(ctx caddy.Context) (err error) {
	d.real, err = decodeHandler(d.Name, d.Config)
	if err != nil {
		return err
	}
	d.Config = nil
	d.step = new(route.Describe(d.real))
	for _, routes := range d.step.Nested() {
		if err := ctx.Value(changesKey{}).(*Changes).disarm(routes...); err != nil {
			return err
		}
		if err := routes.Provision(ctx); err != nil {
			return err
		}
	}
	if files, ok := d.real.(*fileserver.FileServer); ok {
		d.file = &fileserver.MatchFile{Root: files.Root, TryFiles: []string{"{http.request.uri.path}", "{http.request.uri.path}/"}}
		return d.file.Provision(ctx)
	}
	if d.step.Rewrite != nil {
		return d.step.Rewrite.Provision(ctx)
	}
	return nil
}

func (d *dummy) ServeHTTP(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) error {
	t := r.Context().Value(traceKey{}).(*trace)
	switch d.step.Kind {
	case route.Nests:
		if d.step.Invokes != "" && t.isRepeat(d.step.Invokes, r) {
			return next.ServeHTTP(w, r)
		}
		if t.sparse != nil && t.sparse.isLongSubroute(d.step) {
			return t.sparse.sparseFrom(d.step.Inner, 0, next).ServeHTTP(w, r)
		}
		return d.real.ServeHTTP(w, r, next)
	case route.Authenticates:
		t.Logins = append(t.Logins, d.step)
		return d.step.OnSuccess().Compile(next).ServeHTTP(w, r)
	case route.Intercepts:
		if err := next.ServeHTTP(w, r); err != nil || t.End == nil || !t.End.IsBackEnd() {
			return err
		}
		return d.step.OnSuccess().Compile(route.GoNoFurther).ServeHTTP(w, r)
	case route.Inspects:
		t.Inspections++
		return next.ServeHTTP(w, r)
	case route.Cosmetic, route.Limits, route.Passes:
		return next.ServeHTTP(w, r)
	default:
		return d.serve(w, r, next, t)
	}
}

// serve is for a handler that may be the request's last.
func (d *dummy) serve(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler, t *trace) error {
	forwarded := r
	if d.step.Rewrite != nil {
		forwarded = r.Clone(r.Context())
		d.step.Rewrite.Rewrite(forwarded, target.Replacer(r))
	}
	t.End = d.step
	t.Method, t.Target = forwarded.Method, target.Of(forwarded.URL)
	t.Destination = d.destinationOf(r)
	_, _, original := target.Original(r)
	t.Original = target.Of(original)
	switch {
	case survey.IsStatic(d.step):
		status, err := d.answer(w, r)
		// An error route only words an error that has another cause.
		if status >= http.StatusBadRequest && !isInErrorRoute(r) {
			t.Denial, t.DenialStatus = t.End, status
		}
		return err
	case d.lacksFile(r):
		return caddyhttp.Error(http.StatusNotFound, nil)
	case !d.step.Ends():
		return next.ServeHTTP(w, r)
	case d.step.OnSuccess() != nil:
		return d.step.OnSuccess().Compile(next).ServeHTTP(w, r)
	}
	return nil
}

func (d *dummy) destinationOf(r *http.Request) string {
	repl := target.Replacer(r)
	if d.file != nil {
		return caddyhttp.SanitizedPathJoin(repl.ReplaceAll(d.file.Root, "."), r.URL.Path)
	}
	return repl.ReplaceAll(d.step.Location+strings.Join(d.step.Upstreams, " "), "")
}

func isInErrorRoute(r *http.Request) bool {
	return r.Context().Value(caddyhttp.ErrorCtxKey) != nil
}

// lacksFile reports whether a file server would leave the request to a back end in the error routes.
func (d *dummy) lacksFile(r *http.Request) bool {
	if d.file == nil || !d.step.Ends() || !d.step.Route.Entering.Has(route.BackEnd) {
		return false
	}
	exists, _ := d.file.MatchWithError(r)
	return !exists
}

// statusAborted is nginx's code for a connection that is closed with no response.
const statusAborted = 444

// answer closes the connection on a panic, as Go's server does. abort causes one, and so does a status such as 42.
func (d *dummy) answer(w http.ResponseWriter, r *http.Request) (status int, err error) {
	defer func() {
		if recover() != nil {
			status = statusAborted
			w.WriteHeader(status)
		}
	}()
	recorder := caddyhttp.NewResponseRecorder(w, nil, nil)
	err = d.real.ServeHTTP(recorder, r, route.GoNoFurther)
	return statusOf(err, recorder.Status()), err
}
