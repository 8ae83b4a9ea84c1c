package guard

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
)

// A snapshot is a request as it was at one moment. Whatever must run on another
// URL runs on a copy of it, so nothing of the real request is written or put back.
type snapshot struct {
	server *server
	// request has a URL and headers of its own.
	request *http.Request
	vars    map[string]any
	way     route.Way
	// original is the URL from before any rewrite, or nil if there has been none.
	original *url.URL
}

func (q *Request) snapshot(r *http.Request) *snapshot {
	s := &snapshot{server: q.server, request: r.WithContext(r.Context()), vars: maps.Clone(varsOf(r)), way: q.way}
	s.request.URL = new(*r.URL)
	s.request.Header = r.Header.Clone()
	if _, _, original := target.Original(r); !target.Same(original, r.URL) {
		s.original = new(*original)
	}
	return s
}

func varsOf(r *http.Request) map[string]any {
	return r.Context().Value(caddyhttp.VarsCtxKey).(map[string]any)
}

func isInErrorRoutes(r *http.Request) bool {
	return r.Context().Value(caddyhttp.ErrorCtxKey) != nil
}

func (s *snapshot) isInErrorRoutes() bool {
	return isInErrorRoutes(s.request)
}

// A requestCopy has its own URL, headers, vars, placeholders and `handle` groups, and no body.
type requestCopy struct {
	request *http.Request
	text    pathText
}

// twinRecord tells the slots inside a check, such as those of forward_auth, not to judge a copy.
var twinRecord = &Request{isTwin: true}

func (s *snapshot) copy() *requestCopy {
	return s.copyWith(*s.request.URL, nil)
}

// copyWith takes the copy's URL and, if not nil, its original one.
func (s *snapshot) copyWith(u url.URL, original *url.URL) *requestCopy {
	r := s.request.WithContext(s.request.Context())
	r.Header = r.Header.Clone()
	r.Body = http.NoBody // that is for the real back end
	r.ContentLength = 0

	// PrepareRequest takes the URL that it finds for the original one.
	r.URL = new(*cmp.Or(original, s.original, &u))
	r.RequestURI = target.Of(r.URL)
	repl := caddy.NewReplacer()
	r = caddyhttp.PrepareRequest(r, repl, nil, s.server.config)
	*r.URL = u
	r.RequestURI = target.Of(r.URL)

	vars := varsOf(r)
	maps.Copy(vars, s.vars)
	vars[requestVar] = twinRecord

	c := &requestCopy{request: r}
	// Captures and the user come from the real request. Its maps would read its own URL, so the copy gets them anew.
	placeholders := target.Replacer(s.request)
	repl.Map(func(key string) (any, bool) {
		if s.server.table.IsMapped(key) {
			return nil, false
		}
		return placeholders.Get(key)
	})
	for _, rt := range s.way.Routes {
		for _, step := range rt.Steps {
			if step.MapsTo != nil {
				c.apply(step)
			}
		}
	}
	return c
}

// apply makes the change that a step makes to a request in memory, if any, and reports whether it rewrote.
func (c *requestCopy) apply(s *route.Step) (rewrote bool) {
	switch {
	case s.Kind == route.Sets:
		_ = s.Handler.ServeHTTP(newAnswer(), c.request, route.GoNoFurther) // these fail only if next does
	case s.Rewrite != nil && s.Kind != route.Authenticates:
		s.Rewrite.Rewrite(c.request, target.Replacer(c.request))
		return true
	}
	return false
}

func (c *requestCopy) path() *pathText {
	return c.text.update(c.request.URL.Path)
}

func (c *requestCopy) setURL(u url.URL) {
	next := target.Pair{Current: target.Of(&u), Original: target.Of(&u)}
	if _, _, original := target.Original(c.request); !target.Same(original, c.request.URL) {
		next.Original = target.Of(original)
	}
	target.Replace(c.request, next)
}

// enters asks the real matchers of rt about the copy.
func (c *requestCopy) enters(rt *route.Route) (bool, error) {
	if !rt.Fits(c.path().clean()) {
		return false, nil
	}
	return rt.Matchers.AnyMatchWithError(c.request)
}

// WithLaterVars returns a copy of r that has the vars, maps and root which the site
// defines behind d. The directive runs before them, wherever it is written.
func (q *Request) WithLaterVars(r *http.Request, d *Directive) *http.Request {
	if d.step == nil {
		return r
	}
	c := q.snapshot(r).copy()
	walk := route.Walk{
		Way: q.way,
		Enters: func(rt *route.Route) bool {
			matches, _ := c.enters(rt)
			return matches
		},
		Passes: func(s *route.Step) bool {
			if s.SetsVariables() {
				c.apply(s)
			}
			return !s.Ends()
		},
	}
	walk.From(route.Behind(d.step))
	return c.request
}
