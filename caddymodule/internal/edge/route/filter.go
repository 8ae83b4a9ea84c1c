package route

// Asking Caddy's matchers costs 100 ns or more, and the guard would ask many times a route. The
// filters of this file rule out most paths in a few. They never rule out one that matches, and a
// property test holds them to that.

import (
	"regexp/syntax"
	"runtime"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
)

// A filter is what every path that matches a pattern has, in lower case.
type filter struct {
	// One of words is in the path. They are nil if there is no such list.
	words []string
	// prefix and suffix are those of the path once it is cleaned.
	prefix, suffix string
	// slashes is how many that has, or 0 for any number.
	slashes int
}

// MayMatch is false if the condition fails for a decoded, lowercased path, and for any path that is cut from it.
func (c *Condition) MayMatch(lowerPath string) bool {
	return holdsOne(lowerPath, c.Words)
}

// MayMatch is as for a Condition.
func (m *PathMatcher) MayMatch(lowerPath string) bool {
	for i := range m.Patterns {
		if holdsOne(lowerPath, m.Patterns[i].words) {
			return true
		}
	}
	return false
}

func holdsOne(text string, words []string) bool {
	for _, word := range words {
		if strings.Contains(text, word) {
			return true
		}
	}
	return words == nil
}

// Fits is false if the condition fails for just this path, which is lowercased and cleaned as Caddy's matchers do it.
func (c *Condition) Fits(cleanPath string) bool {
	for i := range c.Sets {
		if c.Sets[i].Fits(cleanPath) {
			return true
		}
	}
	return len(c.Sets) == 0
}

// Fits is as for a Condition.
func (s *Set) Fits(cleanPath string) bool {
	for _, alternatives := range s.Patterns {
		if !anyFits(alternatives, cleanPath) {
			return false
		}
	}
	return true
}

func anyFits(alternatives []Pattern, cleanPath string) bool {
	for i := range alternatives {
		if alternatives[i].Fits(cleanPath) {
			return true
		}
	}
	return false
}

// Fits is as for a Condition.
func (f *filter) Fits(cleanPath string) bool {
	// There, Caddy also takes a backslash for a slash, and cuts dots and spaces from each segment.
	if runtime.GOOS == "windows" {
		return true
	}
	if !strings.HasPrefix(cleanPath, f.prefix) || !strings.HasSuffix(cleanPath, f.suffix) {
		return false
	}
	if f.slashes != 0 && strings.Count(cleanPath, "/") != f.slashes {
		return false
	}
	return holdsOne(cleanPath, f.words)
}

func globFilter(glob string) filter {
	// With these, Caddy fills in placeholders, compares the escaped path, or keeps double slashes.
	if strings.ContainsAny(glob, `{%[\`) || strings.Contains(glob, "//") {
		return filter{}
	}
	const wildcards = "*?"
	f := filter{words: longestWord(glob, wildcards), prefix: glob, suffix: glob}
	if first := strings.IndexAny(glob, wildcards); first >= 0 {
		f.prefix = glob[:first]
		f.suffix = glob[strings.LastIndexAny(glob, wildcards)+1:]
	}
	// Unless all of them stand at its ends, the stars of a glob match no slash.
	if strings.Contains(strings.TrimSuffix(strings.TrimPrefix(glob, "*"), "*"), "*") {
		f.slashes = strings.Count(glob, "/")
	}
	return f
}

func regexpFilter(re *syntax.Regexp) filter {
	f := filter{words: requiredWords(re)}
	if re.Op != syntax.OpConcat {
		return f
	}
	last := len(re.Sub) - 1
	if re.Sub[0].Op == syntax.OpBeginText {
		runs := exactRuns(re.Sub[1])
		f.prefix = runs[0]
	}
	if re.Sub[last].Op == syntax.OpEndText {
		runs := exactRuns(re.Sub[last-1])
		f.suffix = runs[len(runs)-1]
	}
	return f
}

// exactRuns splits a literal, in lower case, at the characters that may match others. Any other expression is one empty run.
func exactRuns(re *syntax.Regexp) []string {
	if re.Op != syntax.OpLiteral {
		return []string{""}
	}
	const gap = '\x00'
	marked := strings.Map(func(r rune) rune {
		// Under (?i), s also matches ſ, which is no s in lower case.
		isLongS := re.Flags&syntax.FoldCase != 0 && unicode.ToLower(r) == 's'
		if isLongS || r >= utf8.RuneSelf {
			return gap
		}
		return r
	}, string(re.Rune))
	return strings.Split(strings.ToLower(marked), string(gap))
}

// requiredWords returns words of which every match holds one, or nil.
func requiredWords(re *syntax.Regexp) (words []string) {
	switch re.Op {
	case syntax.OpLiteral:
		return longestWord(strings.Join(exactRuns(re), "/"), "")
	case syntax.OpCapture, syntax.OpPlus:
		return requiredWords(re.Sub[0])
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			words = Rarer(words, requiredWords(sub))
		}
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			alternatives := requiredWords(sub)
			if alternatives == nil {
				return nil
			}
			words = append(words, alternatives...)
		}
	default:
	}
	return words
}

// longestWord returns the longest run of ASCII in text that has no slash and none of
// breaks, in lower case. Merging slashes and resolving dots cannot make such a run.
func longestWord(text, breaks string) (words []string) {
	isBreak := func(r rune) bool { return r == '/' || r >= utf8.RuneSelf || strings.ContainsRune(breaks, r) }
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), isBreak) {
		words = Rarer(words, []string{word})
	}
	return words
}

// Rarer returns the list that fewer paths should hold a word of.
func Rarer(a, b []string) []string {
	shortest := func(words []string) int {
		if words == nil {
			return 0
		}
		return len(slices.MinFunc(words, func(x, y string) int { return len(x) - len(y) }))
	}
	if shortest(b) > shortest(a) {
		return b
	}
	return a
}

func (s Set) words() (best []string) {
	for _, alternatives := range s.Patterns {
		if slices.ContainsFunc(alternatives, func(p Pattern) bool { return p.words == nil }) {
			continue
		}
		var words []string
		for _, p := range alternatives {
			words = append(words, p.words...)
		}
		best = Rarer(best, words)
	}
	return best
}

func (c *Condition) mayMatchIndex() bool {
	isMoreThanSuffix := func(p Pattern) bool { return !p.IsSuffix || p.IsNarrowed }
	return c.MayMatch(reading.IndexScript) && slices.ContainsFunc(c.Patterns, isMoreThanSuffix)
}
