package guard

import (
	"context"
	"maps"
	"net/http"
	"net/url"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
)

// Caddy's placeholders and maps are bound to the real request, and would not see
// a change to a copy. So a trial shares the URL, the headers and the vars with the
// real request, and a snapshot puts them back.

// A snapshot is what handlers may change of a request.
type snapshot struct {
	method, host string
	url          url.URL
	// These are nil if they were left out.
	header http.Header
	vars   map[string]any
}

func varsOf(r *http.Request) map[string]any {
	return r.Context().Value(caddyhttp.VarsCtxKey).(map[string]any)
}

func takeSnapshot(r *http.Request, withHeadersAndVars bool) snapshot {
	s := snapshot{method: r.Method, host: r.Host, url: *r.URL}
	if withHeadersAndVars {
		s.header, s.vars = r.Header.Clone(), maps.Clone(varsOf(r))
	}
	return s
}

func (s *snapshot) restore(r *http.Request) {
	r.Method, r.Host, *r.URL = s.method, s.host, s.url
	if s.vars != nil {
		clear(r.Header)
		maps.Copy(r.Header, s.header)
		clear(varsOf(r))
		maps.Copy(varsOf(r), s.vars)
	}
}

// during runs f with r as it was at the snapshot. A nil one is the present.
func (s *snapshot) during(r *http.Request, f func()) {
	if s != nil {
		now := takeSnapshot(r, s.vars != nil)
		defer now.restore(r)
		s.restore(r)
	}
	f()
}

// trialOf returns a copy of r whose captures, maps and user are thrown away with it.
func trialOf(r *http.Request) *http.Request {
	repl := caddy.NewEmptyReplacer()
	repl.Map(target.Replacer(r).Get)
	return r.WithContext(context.WithValue(r.Context(), caddy.ReplacerCtxKey, repl))
}

// isolated is trialOf for matchers, which need no snapshot. A plugin's may set vars.
func isolated(r *http.Request, withOwnVars bool) *http.Request {
	trial := trialOf(r)
	if withOwnVars {
		*trial = *trial.WithContext(context.WithValue(trial.Context(), caddyhttp.VarsCtxKey, maps.Clone(varsOf(r))))
	}
	return trial
}

// withOwnGroups returns a copy of a trial that claims no `handle` group of the real request.
// Only PrepareRequest can make new groups, and it replaces more than that.
func withOwnGroups(trial *http.Request, server *caddyhttp.Server) *http.Request {
	ctx := caddyhttp.PrepareRequest(trial, caddy.NewEmptyReplacer(), nil, server).Context()
	for _, key := range []caddy.CtxKey{caddy.ReplacerCtxKey, caddyhttp.VarsCtxKey, caddyhttp.OriginalRequestCtxKey} {
		ctx = context.WithValue(ctx, key, trial.Context().Value(key))
	}
	return trial.WithContext(ctx)
}

// apply makes the change that a step makes to a request in memory, if any, and reports whether it rewrote.
func apply(s *route.Step, trial *http.Request) (rewrote bool) {
	switch {
	case s.Kind == route.Sets:
		_ = s.Handler.ServeHTTP(&denial{header: http.Header{}}, trial, route.GoNoFurther) // these fail only if next does
	case s.Rewrite != nil && s.Kind != route.Authenticates:
		s.Rewrite.Rewrite(trial, target.Replacer(trial))
		return true
	}
	return false
}

// WithLaterVars calls ask with a copy of r that has the vars, maps and root which
// the site defines behind d. The directive runs before them, wherever it is written.
func (d *Directive) WithLaterVars(r *http.Request, ask func(*http.Request)) {
	if d.step == nil {
		ask(r)
		return
	}
	now := takeSnapshot(r, true)
	defer now.restore(r)
	trial := trialOf(r)
	walk := route.Walk{
		Enters: func(rt *route.Route) bool {
			matches, _ := rt.Matchers.AnyMatchWithError(trial)
			return matches
		},
		Passes: func(s *route.Step) bool {
			if s.SetsVariables() {
				apply(s, trial)
			}
			return !s.Ends()
		},
	}
	walk.After(d.step)
	ask(trial)
}
