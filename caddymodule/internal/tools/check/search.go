package check

// One search serves every analyzer. It solves for a path, and walks that through the table. The walk
// says which answers of which matchers have made it go as it went, and the search then asks for a request
// that gets another answer from each of them in turn. So it comes to every way that a request can go.
//
// Take `handle /api/* { … }` before a proxy, and the paths that match *.key. The first is /a.key, which gets
// to the proxy since it does not match /api/*. The shortest that does is /api/a.key, and there is no third way.

import (
	"cmp"
	"slices"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
)

// A question asks for the ways that requests can go.
type question struct {
	detour
	// goal, if set, is where a journey ends. With isDirect, it also ends where it misses a route to there.
	goal     *step
	isDirect bool
	// byPattern means that each pattern of a matcher is a way of its own.
	byPattern bool
}

// A search answers questions within one budget.
type search struct {
	site *site
	// own are the routes whose matchers may choose what a stranger cannot, such as an address.
	own []*route.Route
	// files are added to a path, to name another file that may exist in its place.
	files []string
	// journeys is how many it has made.
	journeys int
	// doubt says why there may be more ways than it has found, or is "".
	doubt string
}

// The budget of a search has a share for each step and each pattern of its site.
const (
	freeJourneys    = 5000
	journeysPerPart = 64
	tooManyWays     = "its requests can go too many ways to try them all"
)

// ways returns a journey for each way that is open to the requests which meet the conditions of from.
// Any other of those requests goes one of these ways, or is turned away by a check that lies on it.
func (s *search) ways(q question, from journey, more ...condition) []journey {
	return s.appendWays(nil, q, from.request, slices.Concat(from.conditions, more))
}

func (s *search) appendWays(all []journey, q question, like request, given []condition) []journey {
	prefix := prefixOf(given)
	given = slices.DeleteFunc(given, func(c condition) bool { return !c.matches && c.isRuledOutBy(prefix) })
	sent, found := s.solve(like, given, prefix)
	if !found {
		return all
	}
	s.journeys++
	j := s.site.travel(sent, q, &prefix)
	s.doubt = cmp.Or(s.doubt, j.doubt)
	own := len(all)
	all = append(all, j)
	for _, c := range j.conditions {
		if s.isDecided(c, given) {
			continue
		}
		if !q.byPattern {
			c.clue = nil
		}
		// The requests that get another answer here are left to those searches, and the rest go on as this one does.
		for _, other := range c.opposites(q.byPattern) {
			all = s.appendWays(all, q, sent, append(slices.Clone(given), other))
		}
		given = append(given, c)
		for _, other := range s.otherRequests(sent, c) {
			all = s.appendWays(all, q, other, slices.Clone(given))
		}
	}
	all[own].conditions = given
	return all
}

// maxViews ends a search behind a rewrite that makes a view of its own of each path.
const maxViews = 4

// isDecided reports whether the search need ask for no other answer from a matcher.
func (s *search) isDecided(c condition, given []condition) bool {
	views := 0
	for i := range given {
		if given[i].matcher != c.matcher {
			continue
		}
		if given[i].view == c.view {
			return true
		}
		views++
	}
	if views >= maxViews {
		s.doubt = cmp.Or(s.doubt, tooManyWays)
	}
	return views >= maxViews
}

// otherRequests returns those for the same path that may get another answer from a matcher which is about more than that.
func (s *search) otherRequests(q request, c condition) (others []request) {
	samples := c.matcher.Samples
	switch c.matcher.Subject {
	case survey.Disk:
		for _, suffix := range s.files {
			other := q
			other.fileSuffix = suffix
			others = append(others, other)
		}
	case survey.Host, survey.Expression:
		samples = slices.Concat(samples, s.site.hosts)
	default:
	}
	for _, sample := range samples {
		other := q.by(sample)
		// A host is chosen once, since a site may tell hundreds apart.
		isFree := isStranger(sample) && (sample.Host == "" || q.Host == "")
		if (isFree || slices.Contains(s.own, c.route)) && s.site.keyOf(other) != s.site.keyOf(q) {
			others = append(others, other)
		}
	}
	return others
}

// solve returns a request like the given one, whose path meets the conditions.
func (s *search) solve(like request, given []condition, prefix string) (q request, found bool) {
	if s.isSpent() {
		s.doubt = tooManyWays
		return q, false
	}
	if slices.ContainsFunc(given, func(c condition) bool { return c.matches && c.isRuledOutBy(prefix) }) {
		return q, false
	}
	if allHoldFor(given, reading.Decode(like.path())) {
		return like, true
	}
	path, doubt := pathFor(given...)
	s.doubt = cmp.Or(s.doubt, doubt)
	return like.withPath(path), path != ""
}

func (s *search) isSpent() bool {
	return s.journeys > freeJourneys+journeysPerPart*s.site.size
}

// meantFor returns the ways that lead to a step if no other route takes a request first, and those
// that turn off before it. With asSent, they are the ways that the paths would go if nothing were rewritten.
func (s *search) meantFor(st step, asSent bool) []journey {
	return s.ways(question{detour: s.site.straightTo(st, asSent), goal: &st, isDirect: true, byPattern: true}, anyRequest)
}

// anyRequest is where a search starts that has no conditions.
var anyRequest = journey{request: get("/a")}

// requestsFor returns one for each way that really leads to a step.
func (s *site) requestsFor(st step, more ...condition) (requests []journey) {
	find := search{site: s, own: st.Routes}
	for _, meant := range find.meantFor(st, false) {
		if meant.meets(st) {
			requests = append(requests, find.ways(question{goal: &st}, meant, more...)...)
		}
	}
	return slices.DeleteFunc(requests, func(j journey) bool { return !j.meets(st) })
}

// straightTo returns the detour that leaves only the routes to a step, and those that change a request on its way there.
func (s *site) straightTo(st step, asSent bool) detour {
	return detour{
		skips: func(r *route.Route) bool {
			// What a rewrite to one page brings to the step also comes there by that page's own path.
			counts := s.changesRequest(r) && (r.Does.Has(route.Change) || !asSent && fixedRewriteOf(r.Steps[0]) == "")
			return !slices.Contains(st.Routes, r) && (!counts || slices.ContainsFunc(st.Routes, r.IsInGroupOf))
		},
		ignores: func(other *route.Step) bool {
			return other.Kind != route.Sets && (asSent || other.Kind != route.Rewrites)
		},
	}
}
