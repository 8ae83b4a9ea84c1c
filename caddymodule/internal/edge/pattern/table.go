package pattern

import (
	"math/bits"
	"slices"
	"unicode/utf8"
)

// A state is the number of a row in a table. The first two are final.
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
	// A row has 1<<shift cells, since to multiply would delay each step.
	shift uint8
	next  []uint16
}

// columns give characters that a table treats alike the same place in its rows.
type columns struct {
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

// newTable has the rows of the final states, which lead nowhere.
func newTable(c columns, width int) table {
	shift := uint8(bits.Len(uint(width - 1)))
	return table{columns: c, shift: shift, next: make([]uint16, firstRow<<shift)}
}

func (t *table) rows() state { return state(len(t.next) >> t.shift) }

func (t *table) row(s state) []uint16 { return t.next[s<<t.shift : (s+1)<<t.shift] }

// addRow returns the new row, all of whose cells are dead.
func (t *table) addRow() []uint16 {
	t.next = append(t.next, make([]uint16, 1<<t.shift)...)
	return t.row(t.rows() - 1)
}

// canHold reports whether that many rows are within the limits.
func (t *table) canHold(rows int) bool { return rows <= maxStates && rows<<t.shift <= maxCells }

func (t *table) cell(from state, column uint8) state {
	return state(t.next[from<<(t.shift%32)+state(column)]) // The remainder saves a test for a longer shift.
}

func (t *table) step(from state, r rune) state {
	if from.isFinal() {
		return from
	}
	return t.cell(from, t.column(r))
}

func (t *table) read(at state, text string) state {
	for i := 0; i < len(text) && !at.isFinal(); {
		if c := text[i]; c < utf8.RuneSelf {
			at = t.cell(at, t.ascii[c])
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(text[i:])
		at = t.step(at, r)
		i += size
	}
	return at
}

// settle replaces each state from which only one answer can be reached with that answer, so that reading stops there.
func (t *table) settle(width int) {
	sources := make([][]state, t.rows())
	for from := firstRow; from < t.rows(); from++ {
		for _, to := range t.row(from)[:width] {
			sources[to] = append(sources[to], from)
		}
	}
	canAccept, canDie := leadingTo(accepted, sources), leadingTo(dead, sources)
	settled := func(s state) state {
		switch {
		case !canAccept[s]:
			return dead
		case !canDie[s]:
			return accepted
		}
		return s
	}
	t.start = settled(t.start)
	for cell, to := range t.next {
		t.next[cell] = uint16(settled(state(to)))
	}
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
