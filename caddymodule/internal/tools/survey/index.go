package survey

import (
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
)

// An Index finds the few routes of a long list that may match a path, without asking the others.
type Index struct {
	// byWord has the routes that need the word, or another of theirs, and lengths those of the words.
	byWord  map[string][]int
	lengths []int
	// always are the routes that need no word.
	always []int
}

// minIndexed is the length from which an Index is quicker than asking.
const minIndexed = 16

// NewIndex returns nil for a short list.
func NewIndex(l *route.List) *Index {
	if len(l.Routes) < minIndexed {
		return nil
	}
	uses := map[string]int{}
	for _, r := range l.Routes {
		for _, p := range r.Patterns {
			for _, word := range wordsOf(p) {
				uses[word]++
			}
		}
	}
	x := &Index{byWord: map[string][]int{}}
	for i, r := range l.Routes {
		words := rarestWords(r, uses)
		if words == nil {
			x.always = append(x.always, i)
		}
		for _, word := range words {
			x.byWord[word] = append(x.byWord[word], i)
			x.lengths = append(x.lengths, len(word))
		}
	}
	slices.Sort(x.lengths)
	x.lengths = slices.Compact(x.lengths)
	return x
}

// wordsOf returns those that are all in each path that a plain glob matches.
func wordsOf(p route.Pattern) []string {
	if p.Syntax != route.Glob || strings.ContainsAny(p.Text, `{%[\`) {
		return nil
	}
	return strings.FieldsFunc(p.Text, func(r rune) bool { return r > '~' || strings.ContainsRune("/*?", r) })
}

// rarestWords improves on Words, which are the longest: /internal/a1/* and /internal/a2/* differ in a short one.
func rarestWords(r *route.Route, uses map[string]int) (rarest []string) {
	if r.Words == nil || len(r.Sets) != 1 || len(r.Sets[0].Patterns) != 1 {
		return r.Words
	}
	for _, p := range r.Sets[0].Patterns[0] {
		words := wordsOf(p)
		if len(words) == 0 {
			return r.Words
		}
		rarest = append(rarest, slices.MinFunc(words, func(a, b string) int { return uses[a] - uses[b] }))
	}
	return rarest
}

// Candidates returns, in order, the indexes of the routes that may match a path which is cut from a decoded, lowercased text.
func (x *Index) Candidates(text string) []int {
	found := slices.Clone(x.always)
	for _, length := range x.lengths {
		for end := length; end <= len(text); end++ {
			found = append(found, x.byWord[text[end-length:end]]...)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}
