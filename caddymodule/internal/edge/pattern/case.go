package pattern

import (
	"slices"
	"sync"
	"unicode"
	"unicode/utf8"
)

// spellings returns the characters that a pattern may see where a path has r.
func (l language) spellings(r rune) []rune {
	if l == asGlob {
		return []rune{unicode.ToLower(r)}
	}
	spellings := []rune{r}
	if l == asRegexp {
		return spellings
	}
	for _, other := range [...]rune{unicode.ToLower(r), unicode.ToUpper(r)} {
		// A change into ASCII would change what \b says.
		if other != r && (other < utf8.RuneSelf) == (r < utf8.RuneSelf) {
			spellings = append(spellings, other)
		}
	}
	return spellings
}

// A casePair is a letter and its upper or lower case.
type casePair struct{ letter, other rune }

var casePairs = sync.OnceValue(func() (pairs []casePair) {
	for _, letters := range unicode.CaseRanges {
		for r := rune(letters.Lo); r <= rune(letters.Hi); r++ {
			pairs = append(pairs, casePair{r, unicode.ToLower(r)}, casePair{r, unicode.ToUpper(r)})
		}
	}
	return slices.DeleteFunc(pairs, func(p casePair) bool { return p.letter == p.other })
})

// withCases gives each letter a run of its own if the pattern may see it as one from another run.
func (b *builder) withCases(starts []rune) []rune {
	if b.language == asRegexp {
		return starts
	}
	var more []rune
	lastStart := starts[len(starts)-1]
	for _, p := range casePairs() {
		low, high := min(p.letter, p.other), max(p.letter, p.other)
		if low >= lastStart {
			continue
		}
		if next, _ := slices.BinarySearch(starts, low+1); starts[next] <= high {
			more = append(more, p.letter, p.letter+1)
		}
	}
	return sortedRunes(append(more, starts...))
}

// Recase returns the path in a letter case that matches, if there is one in the sense of [Automaton.AnyCase].
// It keeps each letter that it can, from the left. For ^/api/(Admin|Audit)/, it makes /api/Admin/x of /api/admin/x.
func (a *Automaton) Recase(path string) (string, Answer) {
	t := a.compiled()
	if t == nil {
		return "", Maybe
	}
	// The trail has a layer for each character in turn, with one way to each state that it can lead to.
	trail := trail{{at: t.start}}
	layer, rest := 0, path
	for rest != "" && layer < len(trail) && trail[layer].at != accepted {
		r, size := utf8.DecodeRuneInString(rest)
		spellings := []rune{r}
		if a.syntax != asGlob {
			spellings = asRegexpInAnyCase.spellings(r)
		}
		nextLayer := len(trail)
		trail = trail.extend(layer, t, spellings)
		layer, rest = nextLayer, rest[size:]
	}
	for end := layer; end < len(trail); end++ {
		if t.step(trail[end].at, endOfPath) == accepted {
			return respell(path, trail.runes(end)), Yes
		}
	}
	return "", No
}

// respell puts other characters in the place of a path's first ones. A byte that is not UTF-8 stays as it is.
func respell(path string, runes []rune) string {
	var respelled []byte
	for _, r := range runes {
		old, size := utf8.DecodeRuneInString(path)
		if r == old {
			respelled = append(respelled, path[:size]...)
		} else {
			respelled = utf8.AppendRune(respelled, r)
		}
		path = path[size:]
	}
	return string(respelled) + path
}

// A trail is a tree of moves, whose root is first.
type trail []move

// A move reads one character after the move at index from, and comes to a state.
type move struct {
	from int
	read rune
	at   state
}

// extend adds the moves that read one of the characters after one of the moves from index layer on.
func (t trail) extend(layer int, by *table, chars []rune) trail {
	end := len(t)
	for from := layer; from < end; from++ {
		for _, r := range chars {
			to := by.step(t[from].at, r)
			if to != dead && !slices.ContainsFunc(t[end:], func(m move) bool { return m.at == to }) {
				t = append(t, move{from, r, to})
			}
		}
	}
	return t
}

// runes returns what is read from the root to the move at index end.
func (t trail) runes(end int) (runes []rune) {
	for ; end > 0; end = t[end].from {
		runes = append(runes, t[end].read)
	}
	slices.Reverse(runes)
	return runes
}
