package route

// A sieve must be given each reading and alias of a path, and those cost something to make. A long path may
// have too many. So the path is first searched for the words that a pattern needs, if it needs any.

import (
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
)

// BitsFor returns those of the matchers that a reading of a path with these [reading.Words], or an alias of one, may match.
func (c *Condition) BitsFor(words string) (bits uint64) {
	for i := range c.PathMatchers {
		if m := &c.PathMatchers[i]; m.MayMatch(words) {
			bits |= m.Bit
		}
	}
	return bits
}

// MayMatch is false if no reading of a path with these words, and no alias of one, can match m.
func (m *PathMatcher) MayMatch(words string) bool {
	for _, word := range m.words {
		if strings.Contains(words, word) {
			return true
		}
	}
	return m.words == nil || words == ""
}

func (m *PathMatcher) findWords() {
	for _, p := range m.Patterns {
		// An alias adds index.php to a directory, but a bare *.php does not name that.
		index := reading.IndexScript
		isInIndex := func(word string) bool { return strings.Contains(index, word) }
		mayNameIndex := (!p.IsSuffix || p.IsNarrowed) && slices.ContainsFunc(p.Words, isInIndex)
		if p.Words == nil || mayNameIndex {
			m.words = nil
			return
		}
		m.words = append(m.words, p.Words...)
	}
}

var wildcardsAsSlashes = strings.NewReplacer("*", "/", "?", "/")

func wordsOfGlob(glob string) []string {
	if strings.ContainsAny(glob, `{%[\`) {
		return nil
	}
	return longestWord(wildcardsAsSlashes.Replace(glob))
}

// wordsOfRegexp returns words of which every match holds one, or nil.
func wordsOfRegexp(re *syntax.Regexp) (words []string) {
	switch re.Op {
	case syntax.OpLiteral:
		return longestWord(string(re.Rune))
	case syntax.OpCapture, syntax.OpPlus, syntax.OpConcat:
		for _, sub := range re.Sub {
			words = rarer(words, wordsOfRegexp(sub))
		}
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			alternatives := wordsOfRegexp(sub)
			if alternatives == nil {
				return nil
			}
			words = append(words, alternatives...)
		}
	default:
	}
	return words
}

// longestWord returns the longest run of ASCII in text that has no slash, in lower case.
func longestWord(text string) (words []string) {
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return r == '/' || r >= utf8.RuneSelf }) {
		words = rarer(words, []string{word})
	}
	return words
}

// rarer returns the list that fewer paths should hold a word of.
func rarer(a, b []string) []string {
	byLength := func(x, y string) int { return len(x) - len(y) }
	if a == nil || b != nil && byLength(slices.MinFunc(b, byLength), slices.MinFunc(a, byLength)) > 0 {
		return b
	}
	return a
}
