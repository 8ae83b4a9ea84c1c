// Package survey answers the questions about a route table that only the commands ask.
package survey

import (
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/fileserver"
	maphandler "github.com/caddyserver/caddy/v2/modules/caddyhttp/map"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
)

// A Clue is a pattern from which to make paths that a condition is about.
type Clue struct {
	route.Pattern
	// IsNegated means that it stands under `not`.
	IsNegated bool
	// Alternatives are all patterns of its matcher. They are nil, as Matcher is, for
	// text from an expression or vars_regexp, which only looks like a pattern.
	Alternatives []route.Pattern
}

var quotedPattern = regexp.MustCompile(`(startsWith\()?['"]((?:[/*^]|\(\?i\))[^'"]*)['"]`)

// CluesOf returns the patterns of the route.
func CluesOf(r *route.Route) (clues []Clue) {
	eachMatcher(r.Matchers, false, func(one caddyhttp.MatcherSet, isNegated bool) {
		for _, guess := range guessPatterns(one) {
			clues = append(clues, Clue{Pattern: guess, IsNegated: isNegated})
		}
		switch one[0].(type) {
		case *caddyhttp.MatchPath, *caddyhttp.MatchPathRE, *caddyhttp.MatchURLPattern:
			patterns := route.PatternsOf(one)
			for _, p := range patterns {
				clues = append(clues, Clue{p, isNegated, patterns})
			}
		}
	})
	return clues
}

func guessPatterns(one caddyhttp.MatcherSet) (guesses []route.Pattern) {
	switch m := one[0].(type) {
	case *caddyhttp.MatchExpression:
		for _, quoted := range quotedPattern.FindAllStringSubmatch(m.Expr, -1) {
			guesses = append(guesses, patternLike(quoted[2], strings.HasPrefix(quoted[1], "startsWith")))
		}
	case *caddyhttp.MatchVarsRE:
		for _, key := range slices.Sorted(maps.Keys(*m)) {
			if holdsPath(key) {
				guesses = append(guesses, route.Pattern{Syntax: route.Regexp, Text: (*m)[key].Pattern})
			}
		}
	}
	return guesses
}

func patternLike(text string, isPrefix bool) route.Pattern {
	switch {
	case strings.IndexAny(text, "^(") == 0:
		return route.Pattern{Syntax: route.Regexp, Text: text}
	case isPrefix:
		return route.Pattern{Syntax: route.Glob, Text: text + "*"}
	}
	return route.Pattern{Syntax: route.Glob, Text: text}
}

// CluesOfMap returns the inputs of a step that is a map of the path.
func CluesOfMap(s *route.Step) (clues []Clue) {
	m, isMap := s.Handler.(*maphandler.Handler)
	if !isMap || !holdsPath(m.Source) {
		return nil
	}
	for _, mapping := range m.Mappings {
		p := route.Pattern{Syntax: route.Glob, Text: mapping.Input}
		if mapping.InputRegexp != "" {
			p = route.Pattern{Syntax: route.Regexp, Text: mapping.InputRegexp}
		}
		clues = append(clues, Clue{Pattern: p})
	}
	return clues
}

// SampleQuery returns a query that the route's query matchers ask for, or "".
func SampleQuery(r *route.Route) string {
	sample := url.Values{}
	eachMatcher(r.Matchers, false, func(one caddyhttp.MatcherSet, isNegated bool) {
		if m, ok := one[0].(*caddyhttp.MatchQuery); ok && !isNegated {
			for name, values := range *m {
				if len(values) > 0 {
					sample.Set(name, strings.ReplaceAll(values[0], "*", "a"))
				}
			}
		}
	})
	return sample.Encode()
}

// ExemptsClients reports whether the route has `not remote_ip` or `not client_ip`.
func ExemptsClients(r *route.Route) (exempts bool) {
	eachMatcher(r.Matchers, false, func(one caddyhttp.MatcherSet, isNegated bool) {
		switch one[0].(type) {
		case *caddyhttp.MatchRemoteIP, *caddyhttp.MatchClientIP:
			exempts = exempts || isNegated
		}
	})
	return exempts
}

// AsksForMethod reports whether a `method` matcher that is not under `not` lists the method.
func AsksForMethod(r *route.Route, method string) (asks bool) {
	eachMatcher(r.Matchers, false, func(one caddyhttp.MatcherSet, isNegated bool) {
		m, ok := one[0].(*caddyhttp.MatchMethod)
		if ok && !isNegated && slices.Contains(*m, method) {
			asks = true
		}
	})
	return asks
}

// ClientMatchers returns the names of the matchers that ask for more than the URL, the host and the disk.
func ClientMatchers(r *route.Route) (names []string) {
	eachMatcher(r.Matchers, false, func(one caddyhttp.MatcherSet, _ bool) {
		switch one[0].(type) {
		case *caddyhttp.MatchPath, *caddyhttp.MatchPathRE, *caddyhttp.MatchURLPattern, *caddyhttp.MatchQuery,
			*caddyhttp.MatchHost, caddyhttp.MatchHost, *fileserver.MatchFile:
		default:
			names = append(names, caddy.GetModuleName(one[0]))
		}
	})
	return names
}

// eachMatcher visits sets of one, in the order of their names: Caddy keeps a set in no fixed order.
func eachMatcher(sets caddyhttp.MatcherSets, isNegated bool, visit func(one caddyhttp.MatcherSet, isNegated bool)) {
	for _, set := range sets {
		for _, one := range slices.SortedFunc(slices.Chunk(set, 1), func(a, b caddyhttp.MatcherSet) int {
			return strings.Compare(caddy.GetModuleName(a[0]), caddy.GetModuleName(b[0]))
		}) {
			if not, ok := one[0].(*caddyhttp.MatchNot); ok {
				eachMatcher(not.MatcherSets, !isNegated, visit)
			} else {
				visit(one, isNegated)
			}
		}
	}
}
