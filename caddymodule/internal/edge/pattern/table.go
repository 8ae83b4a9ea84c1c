package pattern

import (
	"slices"
	"unicode/utf8"
)

// A state is one of the two final ones, or else where its row starts in a table.
type state uint32

const (
	dead state = iota
	accepted
	firstRow
)

// isFinal reports whether nothing that follows can change the answer.
func (s state) isFinal() bool { return s < firstRow }

// endOfPath is read after the last character, and leads to a final state. Its column is the first.
const endOfPath rune = -1

// A table is a deterministic automaton.
type table struct {
	columns
	start state
	next  []state
}

// columns give characters that a table treats alike the same place in its rows.
type columns struct {
	width int
	ascii [utf8.RuneSelf]uint8
	// The other characters come in runs. These are the first character of each, and its column.
	runStarts  []rune
	runColumns []uint8
}

func (c *columns) column(r rune) uint8 {
	switch {
	case r == endOfPath:
		return 0
	case r < utf8.RuneSelf:
		return c.ascii[r]
	}
	after, _ := slices.BinarySearch(c.runStarts, r+1)
	return c.runColumns[after-1]
}

// addRun gives a column to the characters from first on. Runs are added in order, and one starts where ASCII ends.
func (c *columns) addRun(first rune, column uint8) {
	for r := first; r < utf8.RuneSelf; r++ {
		c.ascii[r] = column
	}
	if first == utf8.RuneSelf || first > utf8.RuneSelf && column != c.column(first) {
		c.runStarts = append(c.runStarts, first)
		c.runColumns = append(c.runColumns, column)
	}
}

func (t *table) step(from state, r rune) state {
	if from.isFinal() {
		return from
	}
	return t.next[from+state(t.column(r))]
}

func (t *table) read(at state, text string) state {
	for i := 0; i < len(text) && !at.isFinal(); {
		if c := text[i]; c < utf8.RuneSelf {
			at = t.next[at+state(t.ascii[c])]
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(text[i:])
		at = t.step(at, r)
		i += size
	}
	return at
}

// number counts the states: first the final ones, and then the rows.
func (t *table) number(s state) state {
	if s.isFinal() {
		return s
	}
	return firstRow + (s-firstRow)/state(t.width)
}

// settle replaces each state from which only one answer can be reached with that answer, so that reading stops there.
func (t *table) settle() {
	sources := make([][]state, t.number(state(len(t.next))))
	for cell := firstRow; int(cell) < len(t.next); cell++ {
		to := t.number(t.next[cell])
		sources[to] = append(sources[to], t.number(cell))
	}
	canAccept, canDie := leadingTo(accepted, sources), leadingTo(dead, sources)
	settled := func(s state) state {
		switch {
		case !canAccept[t.number(s)]:
			return dead
		case !canDie[t.number(s)]:
			return accepted
		}
		return s
	}
	t.start = settled(t.start)
	next := make([]state, len(t.next)) // with no spare capacity, since it is kept
	for cell, to := range t.next {
		next[cell] = settled(to)
	}
	t.next = next
}

func leadingTo(goal state, sources [][]state) []bool {
	leads := make([]bool, len(sources))
	var visit func(state)
	visit = func(s state) {
		if leads[s] {
			return
		}
		leads[s] = true
		for _, source := range sources[s] {
			visit(source)
		}
	}
	visit(goal)
	return leads
}
