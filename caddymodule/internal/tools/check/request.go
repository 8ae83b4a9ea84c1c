package check

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
)

// A request is one that is put to a site. With no Host, it is for the site's first.
type request struct {
	survey.Client
	target string
	// The one file that is taken to exist has the path file, with fileSuffix behind it.
	file, fileSuffix string
}

func get(target string) request {
	return request{target: target, file: pathOf(target)}
}

func pathOf(target string) string {
	path, _, _ := strings.Cut(target, "?")
	return path
}

func (q request) path() string {
	return pathOf(q.target)
}

// withPath returns a request for another file, with the same query.
func (q request) withPath(path string) request {
	q.file = path
	return q.sentAs(path)
}

// sentAs returns a request for the same file by another path, with the same query.
func (q request) sentAs(path string) request {
	q.target = path + q.target[len(q.path()):]
	return q
}

// by returns the request with all that is set in c.
func (q request) by(c survey.Client) request {
	q.Client = q.With(c)
	if c.Query != nil {
		q.target = q.path() + "?" + q.Query.Encode()
	}
	return q
}

func (q request) disk() pretendDisk {
	return pretendDisk{q.path(), q.file + q.fileSuffix}
}

func (s *site) hostOf(q request) string {
	return cmp.Or(q.Host, s.hosts[0].Host)
}

// keyOf is the same for two requests that are.
func (s *site) keyOf(q request) string {
	return fmt.Sprintln(cmp.Or(q.Method, http.MethodGet), s.hostOf(q), q.Address, q.Header, q.Unmatched, q.target, q.fileSuffix)
}

// forServer gives a request a disk only where something may look at it, since that takes time.
func (s *site) forServer(q request) *offline.Request {
	req := &offline.Request{Method: q.Method, Host: s.hostOf(q), Target: q.target, Header: q.Header, RemoteIP: q.Address, Unmatched: q.Unmatched}
	if s.asksDisk || s.mayHandOnFiles {
		req.Disk = q.disk()
	}
	return req
}

// matches reports whether one pattern, taken alone, matches the request.
func (s *site) matches(c *survey.Clue, q request) bool {
	r := s.server.Prepare(s.forServer(q))
	return r != nil && c.Matches(r)
}

// A barrier is what stands between a request and what it asks for: a number of logins, or shut.
type barrier int

const shut barrier = math.MaxInt

func barrierOf(result offline.Result) barrier {
	end := result.End
	isServed := end != nil && (end.IsBackEnd() || end.Kind == route.ServesFiles)
	if !isServed || result.Denial != nil || result.Status >= http.StatusMultipleChoices {
		return shut
	}
	var logins []*route.Step
	for _, login := range result.Logins {
		logins = appendNew(logins, login)
	}
	return barrier(len(logins))
}

// barrierOnWay is that of stock Caddy.
func (s *site) barrierOnWay(j journey) barrier {
	if !s.isServed(j) || s.isHidden(j) {
		return shut
	}
	return barrier(len(j.logins))
}

// serve runs the real routes.
func (s *site) serve(q request) offline.Result {
	return s.server.ServeSparsely(s.forServer(q))
}

// serveGuarded runs them with an enforcing normalize_url first in the site.
func (s *site) serveGuarded(q request) offline.Result {
	return cmp.Or(s.inquiry.guarded()[addressOf(s.server)], s.server).ServeSparsely(s.forServer(q))
}

// confirms reports whether the real routes, with any normalize_url, take a request where its journey
// went, past no more logins. It is the only evidence that a request gets through.
func (s *site) confirms(j journey) bool {
	result := s.serve(j.request)
	return result.End == j.end && barrierOf(result) <= barrier(len(j.logins))
}

// guardStops reports whether a request that gets through would not, with normalize_url first in the site.
func (s *site) guardStops(j journey) bool {
	return barrierOf(s.serveGuarded(j.request)) > barrier(len(j.logins))
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
