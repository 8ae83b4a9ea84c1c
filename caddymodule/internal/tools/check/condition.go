package check

// This file solves for a path.

import (
	"regexp"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/pattern"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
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

// wanting returns the condition that the path which is sent matches a hint.
func wanting(hint *survey.Matcher) condition {
	return condition{matcher: hint, matches: true, clue: hint.Clues[0]}
}

func avoiding(hint *survey.Matcher) condition {
	return condition{matcher: hint}
}

func (c condition) isAboutSentPath() bool {
	return c.matcher.Subject == survey.Path && !c.view.isFixed
}

// opposites returns the other answers that a path can get.
func (c condition) opposites(byPattern bool) (others []condition) {
	if !c.isAboutSentPath() {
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

// clues returns the patterns of which one matches, or none does.
func (c condition) clues() []*survey.Clue {
	if c.clue != nil {
		return []*survey.Clue{c.clue}
	}
	return c.matcher.Clues
}

// allHoldFor is false where in doubt.
func allHoldFor(conditions []condition, path string) bool {
	return !slices.ContainsFunc(conditions, func(c condition) bool {
		if !c.isAboutSentPath() {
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
		if c.isAboutSentPath() {
			terms = append(terms, c.term())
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
	return target.EscapePath(asWritten(found.Path, given)), found.Reason
}

func (c condition) term() pattern.Condition {
	term := pattern.Condition{Not: !c.matches, Strip: c.view.strip, Add: c.view.add, Append: c.view.tail}
	for _, clue := range c.clues() {
		term.AnyOf = append(term.AnyOf, clue.Automaton)
	}
	return term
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
