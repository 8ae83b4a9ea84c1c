package check

// One search serves every analyzer. It solves for a path, and walks that through the table. The walk
// says which answers of which matchers have made it go as it went, and the search then asks for a request
// that gets another answer from each of them in turn. So it comes to every way that a request can go.

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/pattern"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
)

// A condition is an answer of one matcher.
type condition struct {
	matcher *survey.Matcher
	matches bool
	// clue is the pattern that matches, or nil if any may. view is what the patterns see.
	clue *survey.Clue
	view view
	// route has the matcher, or has one for which it is a hint.
	route *route.Route
}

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
		isGiven := slices.ContainsFunc(given, func(other condition) bool { return other.matcher == c.matcher && other.view == c.view })
		if isGiven {
			continue
		}
		if !q.byPattern {
			c.clue = nil
		}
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

// opposites returns the other answers that a path can get.
func (c condition) opposites(byPattern bool) (others []condition) {
	if c.matcher.Subject != survey.Path || c.view.isFixed {
		return nil
	}
	if c.matches || !byPattern {
		others = append(others, condition{c.matcher, !c.matches, nil, c.view, c.route})
	}
	for _, clue := range c.matcher.Clues {
		if byPattern && clue != c.clue && !isMistaken(clue) {
			others = append(others, condition{c.matcher, true, clue, c.view, c.route})
		}
	}
	return others
}

var (
	// isPublicHeader is for those that tell what a client wants, and not who it is.
	isPublicHeader = regexp.MustCompile(`(?i)^(accept|connection|content-|upgrade|user-agent|origin|range|sec-|x-requested-with)`).MatchString
	isSecretName   = regexp.MustCompile(`(?i)token|secret|key|pass|auth|sig`).MatchString
)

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

// isStranger reports whether anyone can be such a client.
func isStranger(c survey.Client) bool {
	for name := range c.Header {
		if !isPublicHeader(name) {
			return false
		}
	}
	for name := range c.Query {
		if isSecretName(name) {
			return false
		}
	}
	return c.Address == ""
}

// solve returns a request like the given one, whose path meets the conditions.
func (s *search) solve(like request, given []condition, prefix string) (q request, found bool) {
	if s.isSpent() {
		s.doubt = "its requests can go too many ways to try them all"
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

// oddities make a path a spelling of another, unless a pattern asks for them.
var oddities = []struct {
	paths       *pattern.Automaton
	isSpelledBy func(*survey.Clue) bool
}{
	// These are control bytes, and the letters that only some matchers take for ASCII.
	{pattern.Regexp(oddLetter.String()), func(c *survey.Clue) bool { return oddLetter.MatchString(c.Text) }},
	{pattern.Regexp(`[A-Z]`), func(c *survey.Clue) bool { return c.Syntax == route.Regexp && capital.MatchString(c.Text) }},
}

var (
	oddLetter = regexp.MustCompile(`[\x00-\x1F\x7F\x{130}\x{17F}\x{212A}]`)
	capital   = regexp.MustCompile(`(^|[^\\])[A-Z]|\\p|:upper:`)
	// nameless is how a path ends for which any file will do.
	nameless = regexp.MustCompile(`/a?\.a$`)
)

// pathFor returns an escaped path that meets the conditions, or "". doubt says why it may be wrong in either case.
func pathFor(given ...condition) (path, doubt string) {
	var terms []pattern.Condition
	for _, c := range given {
		if term := c.term(); term.AnyOf != nil {
			terms = append(terms, term)
		}
	}
	for _, odd := range oddities {
		isAskedFor := func(c condition) bool { return c.matches && slices.ContainsFunc(c.clues(), odd.isSpelledBy) }
		if !slices.ContainsFunc(given, isAskedFor) {
			terms = append(terms, pattern.Condition{AnyOf: []*pattern.Automaton{odd.paths}, Not: true})
		}
	}
	found := pattern.Search(terms...)
	if named := nameless.ReplaceAllString(found.Path, "/a.txt"); named != found.Path && allHoldFor(given, named) {
		found.Path = named
	}
	return escape(asWritten(found.Path, given)), found.Reason
}

// asWritten gives a path the letter case in which the operator has written its globs.
func asWritten(path string, given []condition) string {
	for _, c := range given {
		if c.clue == nil || c.clue.Syntax != route.Glob {
			continue
		}
		for word := range strings.SplitSeq(c.clue.Text, "*") {
			if recased := strings.Replace(path, strings.ToLower(word), word, 1); recased != path && allHoldFor(given, recased) {
				path = recased
			}
		}
	}
	return path
}

// clues returns the patterns of which one matches, or none does.
func (c condition) clues() []*survey.Clue {
	if c.clue != nil {
		return []*survey.Clue{c.clue}
	}
	return c.matcher.Clues
}

// term has no patterns if the condition does not depend on the path that is sent.
func (c condition) term() pattern.Condition {
	term := pattern.Condition{Not: !c.matches, Strip: c.view.strip, Add: c.view.add, Append: c.view.tail}
	for _, clue := range c.clues() {
		if !c.view.isFixed {
			term.AnyOf = append(term.AnyOf, clue.Automaton)
		}
	}
	return term
}

// allHoldFor is false where in doubt.
func allHoldFor(conditions []condition, path string) bool {
	return !slices.ContainsFunc(conditions, func(c condition) bool {
		if c.matcher.Subject != survey.Path || c.view.isFixed {
			return false
		}
		seen, ok := c.view.of(path)
		mayMatch := ok && slices.ContainsFunc(c.clues(), func(clue *survey.Clue) bool {
			answer := clue.Automaton.Match(seen)
			return answer == pattern.Yes || answer == pattern.Maybe && !c.matches
		})
		return mayMatch != c.matches
	})
}

// prefixOf returns how all paths that meet the conditions start, in lower case. It keeps
// the search from putting each of a thousand rules to each of a thousand other routes.
func prefixOf(conditions []condition) (longest string) {
	for _, c := range conditions {
		if clues := c.clues(); c.matches && c.view == (view{}) && len(clues) == 1 && len(clues[0].Prefix) > len(longest) {
			longest = clues[0].Prefix
		}
	}
	return longest
}

// isRuledOutBy reports whether no path with the prefix can match.
func (c condition) isRuledOutBy(prefix string) bool {
	return c.matcher.Subject == survey.Path && c.view == view{} && !slices.ContainsFunc(c.clues(), func(clue *survey.Clue) bool {
		return overlap(prefix, clue.Prefix)
	})
}

// overlap reports whether a path can have both prefixes.
func overlap(a, b string) bool {
	return strings.HasPrefix(a, b) || strings.HasPrefix(b, a)
}

// wanting returns the condition that the path which is sent matches a hint.
func wanting(hint *survey.Matcher) condition {
	return condition{matcher: hint, matches: true, clue: hint.Clues[0]}
}

func avoiding(hint *survey.Matcher) condition {
	return condition{matcher: hint}
}

// meantFor returns the ways of the requests that would come to a step if no other route took them. They are
// all, and not only those that come there. With asSent, the paths are those that would if nothing were rewritten.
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
