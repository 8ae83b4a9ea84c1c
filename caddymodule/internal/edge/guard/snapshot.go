package guard

import (
	"maps"
	"net/http"
	"net/url"
	"slices"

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
