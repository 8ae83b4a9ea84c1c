package route

// A long path may have more readings than are worth making, so that no automaton can be asked. It is
// then refused at each rule, unless it lacks a word that the rule needs, which no reading can add.

import (
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
)

// NeedsOtherWords reports whether no reading of a decoded path, and no alias of one, can match m.
func (m *PathMatcher) NeedsOtherWords(path string) bool {
	if strings.ContainsAny(path, "%\n") { // decoding again, or dropping a line feed, can make any word
		return false
	}
	path = strings.ReplaceAll(strings.ToLower(path), "ſ", "s") // as (?i) takes it
	return !slices.ContainsFunc(m.Patterns, func(p Pattern) bool {
		mayBeForIndex := !p.IsSuffix || p.IsNarrowed
		return p.words == nil || slices.ContainsFunc(p.words, func(word string) bool {
			return strings.Contains(path, word) || mayBeForIndex && strings.Contains(reading.IndexScript, word)
		})
	})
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
