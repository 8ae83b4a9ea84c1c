package pattern

import (
	"errors"
	"regexp/syntax"
	"slices"
	"sync"
	"unicode"
	"unicode/utf8"
)

// A language is a way to read a pattern, and the letters of a path.
type language uint8

const (
	asGlob language = iota
	asRegexp
	// asLowered is a regexp that is given a lowercased path, and matches if the original may have.
	asLowered
	// asSpelled is a regexp whose classes see lower case, so that only its literals can ask for a capital.
	asSpelled
)

// spellings returns the characters that a literal and a class of a pattern may see where a path has r.
func (l language) spellings(r rune) (forLiteral, forClass []rune) {
	same, lower := []rune{r}, []rune{unicode.ToLower(r)}
	switch l {
	case asGlob:
		return lower, lower
	case asSpelled:
		return same, lower
	case asLowered:
		same = append(same, capitals().of[r]...)
	case asRegexp:
	}
	return same, same
}

// A caseTable has each letter that lowercasing changes.
type caseTable struct {
	pairs []casePair
	of    map[rune][]rune
}

type casePair struct{ capital, lower rune }

var capitals = sync.OnceValue(func() caseTable {
	t := caseTable{of: map[rune][]rune{}}
	for _, letters := range unicode.CaseRanges {
		for r := rune(letters.Lo); r <= rune(letters.Hi); r++ {
			if lower := unicode.ToLower(r); lower != r {
				t.pairs = append(t.pairs, casePair{r, lower})
				t.of[lower] = append(t.of[lower], r)
			}
		}
	}
	return t
})

// withCases gives a letter and its capital runs of their own, unless they are in the same.
func (b *builder) withCases(starts []rune) []rune {
	if b.language == asRegexp {
		return starts
	}
	var more []rune
	lastStart := starts[len(starts)-1]
	for _, p := range capitals().pairs {
		low, high := min(p.capital, p.lower), max(p.capital, p.lower)
		if low >= lastStart {
			continue
		}
		if next, _ := slices.BinarySearch(starts, low+1); starts[next] <= high {
			more = append(more, low, low+1, high, high+1)
		}
	}
	return sortedRunes(append(more, starts...))
}

var errNoCapitals = errors.New("spells no capital")

func spellsCapital(inst syntax.Inst) bool {
	return isLiteral(&inst) && syntax.Flags(inst.Arg)&syntax.FoldCase == 0 && unicode.ToLower(inst.Rune[0]) != inst.Rune[0]
}

// Recase gives a lowercased path the capitals that it needs to match. For ^/api/(Admin|Audit)/, it makes
// /api/Admin/x of /api/admin/x. It answers No for a pattern that spells no capital.
//
// A class gets none: a rule for [A-Z] is about letter case itself, and would otherwise stand for every path.
func (a *Automaton) Recase(lowerPath string) (string, Answer) {
	if a.syntax == asGlob {
		return "", No
	}
	t, doubt := a.spelled.get(a.text, asSpelled)
	switch {
	case errors.Is(doubt, errNoCapitals):
		return "", No
	case doubt != nil:
		return "", Maybe
	}
	// The trail has a layer for each character in turn, with one way to each state that it can lead to.
	trail := append(make(trail, 0, 128), move{at: t.start})
	layer, rest := 0, lowerPath
	for rest != "" && layer < len(trail) && trail[layer].at != accepted {
		r, size := utf8.DecodeRuneInString(rest)
		spellings := []rune{r, unicode.ToUpper(r)}
		if spellings[1] == r || unicode.ToLower(spellings[1]) != r {
			spellings = spellings[:1]
		}
		nextLayer := len(trail)
		trail = trail.extend(layer, t, spellings)
		layer, rest = nextLayer, rest[size:]
	}
	for end := layer; end < len(trail); end++ {
		if t.step(trail[end].at, endOfPath) == accepted {
			return string(trail.runes(end)) + rest, Yes
		}
	}
	return "", No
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
	var reached [(maxStates+firstRow)/64 + 1]uint64
	for from := layer; from < end; from++ {
		for _, r := range chars {
			to := by.step(t[from].at, r)
			if to != dead && reached[to/64]&(1<<(to%64)) == 0 {
				reached[to/64] |= 1 << (to % 64)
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
