package route

import (
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/fileserver"
)

// A Clue is a pattern from which to make paths that a condition is about.
type Clue struct {
	Pattern
	// IsNegated means that it stands under `not`.
	IsNegated bool
	// Alternatives are all patterns of its matcher. They are nil, as Matcher is, for
	// text from an expression or vars_regexp, which only looks like a pattern.
	Alternatives []Pattern
}

var quotedPattern = regexp.MustCompile(`['"]([/*^][^'"]*)['"]`)

// Clues returns the patterns of the condition.
func (c *Condition) Clues() (clues []Clue) {
	eachMatcher(c.Matchers, false, func(one caddyhttp.MatcherSet, isNegated bool) {
		guess := func(text string, isRegexp bool) {
			p := Pattern{Syntax: Glob, Text: text}
			if isRegexp {
				p.Syntax = Regexp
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
			patterns := new(Condition).describe(one).patterns
			for _, p := range patterns {
				clues = append(clues, Clue{p, isNegated, patterns})
			}
		}
	})
	return clues
}

// SampleQuery returns a query that the condition's query matchers ask for, or "".
func (c *Condition) SampleQuery() string {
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
func (c *Condition) ExemptsClients() (exempts bool) {
	eachMatcher(c.Matchers, false, func(one caddyhttp.MatcherSet, isNegated bool) {
		switch one[0].(type) {
		case *caddyhttp.MatchRemoteIP, *caddyhttp.MatchClientIP:
			exempts = exempts || isNegated
		}
	})
	return exempts
}

// AsksAboutClient reports whether a matcher asks for more than the URL, the host and the disk.
func (c *Condition) AsksAboutClient() (asks bool) {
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
func (c *Condition) UseDiskOf(ctx caddy.Context) {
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
