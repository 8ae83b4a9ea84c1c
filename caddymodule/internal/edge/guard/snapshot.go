package guard

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
)

// A snapshot is a request as it was at one moment. Whatever must run on another URL runs
// on a copy of it, so nothing of the real request is written, which another goroutine may be reading.
type snapshot struct {
	server *server
	// request has a URL and headers of its own.
	request *http.Request
	vars    map[string]any
	way     route.Way
	// original is the URL from before any rewrite, or nil if there has been none.
	original *url.URL
	// placeholders is the URL that those read, if a plugin's clone of the request has been given another.
	placeholders *url.URL
	// hidden are the placeholders that no handler had set by then.
	hidden []placeholderFamily
	// scratch is the copy that matchers are asked about, once one has been.
	scratch *requestCopy
}

// snapshot returns that of the request at its place.
func (q *record) snapshot(r *http.Request) *snapshot {
	if q.now != nil {
		return q.now
	}
	q.now = q.server.snapshot(r, q.way)
	if !target.Same(r.URL, q.first.URL) {
		q.now.placeholders = new(*q.first.URL)
	}
	return q.now
}

func (s *server) snapshot(r *http.Request, way route.Way) *snapshot {
	then := &snapshot{server: s, request: r.WithContext(r.Context()), vars: maps.Clone(varsOf(r)), way: way}
	then.request.URL = new(*r.URL)
	then.request.Header = r.Header.Clone()
	if _, _, original := target.Original(r); !target.Same(original, r.URL) {
		then.original = new(*original)
	}
	for _, family := range placeholderFamilies {
		if _, isSet := target.Replacer(r).Get(family.prefix + family.sign); !isSet {
			then.hidden = append(then.hidden, family)
		}
	}
	// On a plugin's goroutine, these would read the headers of a response that has ended.
	if slices.ContainsFunc(way.Routes, (*route.Route).RunsPlugin) {
		then.hidden = append(then.hidden, responseHeaders)
	}
	return then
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
	from    *snapshot
	request *http.Request
	text    pathText
	hidden  []placeholderFamily
}

// twinRecord tells the slots inside a check, such as those of forward_auth, not to judge a copy.
var twinRecord = &record{isTwin: true}

func (s *snapshot) copy() *requestCopy {
	return s.copyWith(*s.request.URL, nil)
}

// copyWith takes the copy's URL and, if not nil, its original one.
func (s *snapshot) copyWith(u url.URL, original *url.URL) *requestCopy {
	r := s.request.WithContext(context.WithValue(s.request.Context(), requestKey{}, twinRecord))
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

	c := &requestCopy{from: s, request: r, hidden: s.hidden}
	// Captures and the user come from the real request. Its maps would read its own URL, so the copy gets them anew.
	placeholders := target.Replacer(s.request)
	repl.Map(func(key string) (any, bool) {
		isHidden := slices.ContainsFunc(c.hidden, func(family placeholderFamily) bool { return strings.HasPrefix(key, family.prefix) })
		if isHidden || s.server.table.IsMapped(key) {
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

// A placeholderFamily is those that one kind of handler or matcher sets, of which sign always is one. Caddy cannot copy
// placeholders, so a copy reads the real request's. It must not see those that were set after its snapshot.
type placeholderFamily struct {
	prefix, sign string
}

var (
	proxyAnswer         = placeholderFamily{"http.reverse_proxy.", "status_code"}
	responseHeaders     = placeholderFamily{prefix: "http.response."}
	placeholderFamilies = []placeholderFamily{proxyAnswer, {"http.auth.user.", "id"}, {"http.regexp.", "0"}, {"http.matchers.file.", "relative"}}
)

func (c *requestCopy) hide(family placeholderFamily) {
	c.hidden = append(slices.Clip(c.hidden), family)
}

func (c *requestCopy) reveal(family placeholderFamily) {
	c.hidden = slices.DeleteFunc(slices.Clone(c.hidden), func(hidden placeholderFamily) bool { return hidden == family })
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

func (c *requestCopy) snapshot() *snapshot {
	return c.from.server.snapshot(c.request, c.from.way)
}

// walkAhead takes the copy on from a place, by the answers of the real matchers.
func (c *requestCopy) walkAhead(from route.Place, passes func(*route.Step) bool) {
	walk := route.Walk{Way: c.from.way, Passes: passes}
	walk.Enters = func(rt *route.Route) bool {
		matches, _ := c.enters(rt)
		return matches
	}
	walk.From(from)
}
