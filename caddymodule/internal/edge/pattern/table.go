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

// A table is a deterministic automaton. Characters that it treats alike share a column.
type table struct {
	start state
	next  []state
	ascii [utf8.RuneSelf]uint8
	// The other characters come in runs. These are the first character of each, and its column.
	runStarts  []rune
	runColumns []uint8
}

func (t *table) column(r rune) uint8 {
	switch {
	case r == endOfPath:
		return 0
	case r < utf8.RuneSelf:
		return t.ascii[r]
	}
	after, _ := slices.BinarySearch(t.runStarts, r+1)
	return t.runColumns[after-1]
}

func (t *table) step(from state, r rune) state {
	if from.isFinal() {
		return from
	}
	return t.next[from+state(t.column(r))]
}

// settle replaces each state from which only one answer can be reached with that answer, so that reading stops there.
func (t *table) settle(columns int) {
	// Here the final states are numbered 0 and 1 as ever, and the rows from 2 on.
	number := func(s state) state {
		if s.isFinal() {
			return s
		}
		return firstRow + (s-firstRow)/state(columns)
	}
	sources := make([][]state, number(state(len(t.next))))
	for cell := firstRow; int(cell) < len(t.next); cell++ {
		to := number(t.next[cell])
		sources[to] = append(sources[to], number(cell))
	}
	canAccept, canDie := leadingTo(accepted, sources), leadingTo(dead, sources)
	settled := func(s state) state {
		switch {
		case !canAccept[number(s)]:
			return dead
		case !canDie[number(s)]:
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
