package guard

import (
	"net/http"
	"strings"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
)

// A pathText is a decoded path as the filters of the route table take it.
type pathText struct {
	path, lower string
	// makesWords means that a reading may hold a word that the path lacks.
	makesWords bool
	cleaned    string
}

func (q *record) pathOf(r *http.Request) *pathText {
	return q.path.update(r.URL.Path)
}

func (t *pathText) update(path string) *pathText {
	if t.path != path {
		*t = pathText{path: path, lower: strings.ToLower(path), makesWords: reading.MakesWords(path)}
	}
	return t
}

// concerns is false if neither the path, nor a reading or an alias of it, can match rt.
// That is so for most routes, and not asking them pays for the guard.
func (t *pathText) concerns(rt *route.Route) bool {
	return t.makesWords || rt.MayMatchIndex || rt.MayMatch(t.lower)
}

func (t *pathText) clean() string {
	if t.cleaned == "" {
		t.cleaned = caddyhttp.CleanPath(t.lower, true)
	}
	return t.cleaned
}
