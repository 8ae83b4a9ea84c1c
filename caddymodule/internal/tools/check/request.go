package check

import (
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/load"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline"
)

// A request comes from a stranger: it has no headers, and an address that no rule trusts.
type request struct {
	method, host, target string
	// file is the path of the file that is taken to exist.
	file    string
	plugins pluginAnswer
}

// A pluginAnswer names the plugins' matchers that do not match, with spaces between them. All others do.
type pluginAnswer string

// findPluginAnswers tries each matcher both ways, beside all others and against them.
func (s *site) findPluginAnswers() []pluginAnswer {
	var names []string
	for r := range s.inside {
		for _, standIn := range s.inquiry.config.RestsOn(r) {
			if standIn.Kind == load.Matcher {
				names = appendNew(names, standIn.Name)
			}
		}
	}
	slices.Sort(names)
	answers := appendNew([]pluginAnswer{""}, pluginAnswer(strings.Join(names, " ")))
	for i, name := range names {
		others := slices.Delete(slices.Clone(names), i, i+1)
		answers = appendNew(appendNew(answers, pluginAnswer(name)), pluginAnswer(strings.Join(others, " ")))
	}
	return answers
}

func get(host, target string) request {
	return request{method: http.MethodGet, host: host, target: target, file: pathOf(target)}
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

func (q request) disk() pretendDisk {
	return pretendDisk{q.path(), q.file}
}

// forServer gives a request a disk only where something may look at it, since that takes time.
func (s *site) forServer(q request) *offline.Request {
	req := &offline.Request{Method: q.method, Host: q.host, Target: q.target, Unmatched: strings.Fields(string(q.plugins))}
	if s.asksDisk || s.mayHandOnFiles {
		req.Disk = q.disk()
	}
	return req
}

// matches reports whether one pattern, taken alone, matches the request.
func (s *site) matches(p route.Pattern, q request) bool {
	r := s.server.Prepare(s.forServer(q))
	if p.Matcher == nil || r == nil {
		return false
	}
	matches, _ := p.Matcher.MatchWithError(r) // a pattern returns no error
	return matches
}

// A barrier is what stands between a request and what it asks for: a number of logins, or shut.
type barrier int

const shut barrier = math.MaxInt

func barrierOf(result offline.Result) barrier {
	end := result.End
	if end == nil || result.Denial != nil || result.Status >= http.StatusMultipleChoices {
		return shut
	}
	if !end.IsBackEnd() && end.Kind != route.ServesFiles {
		return shut
	}
	var logins []*route.Step
	for _, login := range result.Logins {
		logins = appendNew(logins, login)
	}
	return barrier(len(logins))
}

// serve runs the real routes.
func (s *site) serve(q request) offline.Result {
	return s.server.ServeSparsely(s.forServer(q))
}

// confirms reports whether the real routes, with any normalize_url, take a request where its journey
// went, past no more logins. It is the only evidence that a request gets through.
func (s *site) confirms(j journey) bool {
	result := s.serve(j.request)
	return result.End == j.end && barrierOf(result) <= barrier(len(j.logins))
}

// guardStops reports whether a request that gets through would not, with normalize_url first in the site.
func (s *site) guardStops(j journey) bool {
	guarded := s.inquiry.guarded()[addressOf(s.server)]
	return guarded != nil && barrierOf(guarded.ServeSparsely(s.forServer(j.request))) > barrier(len(j.logins))
}
