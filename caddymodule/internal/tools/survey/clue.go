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

var quotedPattern = regexp.MustCompile(`['"]([/*^][^'"]*)['"]`)

// Clues returns the patterns of the condition.
func CluesOf(c *route.Route) (clues []Clue) {
	eachMatcher(c.Matchers, false, func(one caddyhttp.MatcherSet, isNegated bool) {
		guess := func(text string, isRegexp bool) {
			p := route.Pattern{Syntax: route.Glob, Text: text}
			if isRegexp {
				p.Syntax = route.Regexp
			}
			clues = append(clues, Clue{Pattern: p, IsNegated: isNegated})
		}
		switch m := one[0].(type) {
		case *caddyhttp.MatchExpression:
			for _, quoted := range quotedPattern.FindAllStringSubmatch(m.Expr, -1) {
				guess(quoted[1], quoted[1][0] == '^')
			}
		case *caddyhttp.MatchVarsRE:
			for _, key := range slices.Sorted(maps.Keys(*m)) {
				if holdsPath(key) {
					guess((*m)[key].Pattern, true)
				}
			}
		case *caddyhttp.MatchPath, *caddyhttp.MatchPathRE, *caddyhttp.MatchURLPattern:
			patterns := route.PatternsOf(one)
			for _, p := range patterns {
				clues = append(clues, Clue{p, isNegated, patterns})
			}
		}
	})
	return clues
}

// SampleQuery returns a query that the condition's query matchers ask for, or "".
func SampleQuery(c *route.Route) string {
	sample := url.Values{}
	eachMatcher(c.Matchers, false, func(one caddyhttp.MatcherSet, isNegated bool) {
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

// ExemptsClients reports whether the condition holds `not remote_ip` or `not client_ip`.
func ExemptsClients(c *route.Route) (exempts bool) {
	eachMatcher(c.Matchers, false, func(one caddyhttp.MatcherSet, isNegated bool) {
		switch one[0].(type) {
		case *caddyhttp.MatchRemoteIP, *caddyhttp.MatchClientIP:
			exempts = exempts || isNegated
		}
	})
	return exempts
}

// AsksAboutClient reports whether a matcher asks for more than the URL, the host and the disk.
func AsksAboutClient(c *route.Route) (asks bool) {
	eachMatcher(c.Matchers, false, func(one caddyhttp.MatcherSet, _ bool) {
		switch one[0].(type) {
		case *caddyhttp.MatchPath, *caddyhttp.MatchPathRE, *caddyhttp.MatchURLPattern, *caddyhttp.MatchQuery,
			*caddyhttp.MatchHost, caddyhttp.MatchHost, *fileserver.MatchFile:
		default:
			asks = true
		}
	})
	return asks
}

// UseDiskOf makes the condition's file matchers look at the default file system of ctx.
func UseDiskOf(c *route.Route, ctx caddy.Context) {
	eachMatcher(c.Matchers, false, func(one caddyhttp.MatcherSet, _ bool) {
		if m, ok := one[0].(*fileserver.MatchFile); ok {
			m.FileSystem = "default"
			_ = m.Provision(ctx) // only fills in fields
		}
	})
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
