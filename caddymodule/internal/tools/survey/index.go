package survey

import (
	"regexp"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
)

// An Index finds the few items of a long list, routes or patterns, that may match a path, without asking the others.
type Index struct {
	// byWord has the items that need the word, or another of theirs, and lengths those of the words.
	byWord  map[string][]int
	lengths []int
	// always are the items that need no word.
	always []int
}

// MinIndexed is the length from which an Index is quicker than asking.
const MinIndexed = 16

// NewIndex returns one for the routes of a list, or nil for a short list.
func NewIndex(l *route.List) *Index {
	var items [][]route.Pattern
	for _, r := range l.Routes {
		needed := neededBy(r)
		// A host is a word too, of the text that Candidates takes.
		if needed == nil {
			for _, host := range r.Hosts {
				needed = append(needed, route.Pattern{Text: strings.ToLower(host)})
			}
		}
		items = append(items, needed)
	}
	return newIndex(items)
}

// neededBy returns patterns of which a path must match one to enter the route, or nil.
func neededBy(r *route.Route) []route.Pattern {
	if len(r.Sets) != 1 || len(r.Sets[0].Patterns) == 0 || r.Sets[0].Patterns[0][0].Syntax == route.URLPattern {
		return nil
	}
	return r.Sets[0].Patterns[0]
}

func newIndex(items [][]route.Pattern) *Index {
	if len(items) < MinIndexed {
		return nil
	}
	uses := map[string]int{}
	for _, p := range slices.Concat(items...) {
		for _, word := range wordsOf(p) {
			uses[word]++
		}
	}
	x := &Index{byWord: map[string][]int{}}
	for i, patterns := range items {
		if patterns == nil || slices.ContainsFunc(patterns, func(p route.Pattern) bool { return len(wordsOf(p)) == 0 }) {
			x.always = append(x.always, i)
			continue
		}
		for _, p := range patterns {
			rarest := slices.MinFunc(wordsOf(p), func(a, b string) int { return uses[a] - uses[b] })
			x.byWord[rarest] = append(x.byWord[rarest], i)
			x.lengths = append(x.lengths, len(rarest))
		}
	}
	slices.Sort(x.lengths)
	x.lengths = slices.Compact(x.lengths)
	return x
}

var word = regexp.MustCompile(`[\w.-]+`)

// wordsOf returns some that are in each path that a pattern matches.
func wordsOf(p route.Pattern) []string {
	if p.Syntax != route.Glob || strings.ContainsAny(p.Text, `{%[\`) {
		return word.FindAllString(prefixOf(p), -1)
	}
	return word.FindAllString(p.Text, -1)
}

// Candidates returns, in order, the indexes of the items that may match a path and a host which are cut from a decoded, lowercased text.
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
