package check

import (
	"net/http"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline"
)

// A request comes from a stranger: it has no headers, and an address that no rule trusts.
type request struct {
	method, host, target string
}

var methods = []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete, http.MethodPatch}

func pathOf(target string) string {
	path, _, _ := strings.Cut(target, "?")
	return path
}

func (q request) path() string {
	return pathOf(q.target)
}

// withPath keeps the query.
func (q request) withPath(path string) request {
	q.target = path + q.target[len(q.path()):]
	return q
}

// serve runs the real routes. It is the only evidence that a request gets through.
func (s *site) serve(q request) offline.Result {
	return s.server.Serve(s.sent(q))
}

// prepare returns the request as matchers take it.
func (s *site) prepare(q request) *http.Request {
	if r := s.server.Prepare(s.sent(q)); r != nil {
		return r
	}
	return s.server.Prepare(s.sent(q.withPath("/")))
}

func (s *site) sent(q request) *offline.Request {
	s.disk.holdFilesOf(q.target)
	return &offline.Request{Method: q.method, Host: q.host, Target: q.target, Disk: s.disk}
}

// matches reports whether one pattern, taken alone, matches the request.
func (s *site) matches(p route.Pattern, q request) bool {
	if p.Matcher == nil {
		return false
	}
	matches, _ := p.Matcher.MatchWithError(s.prepare(q))
	return matches
}
