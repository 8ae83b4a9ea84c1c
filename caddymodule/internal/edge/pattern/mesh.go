package pattern

import (
	"slices"
	"unicode/utf8"
)

// A mesh is the product of some tables. The cursor remembers which have matched: were that part
// of the state, each substring would double their number. So no state but dead is final.
type mesh struct {
	table
	marks []marks
}

// marks are what a row says of the members.
type marks struct {
	// matched have matched whatever follows, and atEnd do if nothing does.
	matched, atEnd uint64
}

// A cursor is a mesh that has read the start of a path.
type cursor struct {
	row     state
	matched uint64
}

func (m *mesh) begin() cursor { return cursor{m.start, m.marks[m.start].matched} }

func (m *mesh) read(c cursor, text string) cursor {
	last := dead
	for i := 0; i < len(text) && c.row != dead; i++ {
		if i >= longPath && c.row == last {
			i += m.stay(c.row, text[i:])
			if i == len(text) {
				break
			}
		}
		last = c.row
		if text[i] < utf8.RuneSelf {
			c.row = m.cell(c.row, m.ascii[text[i]])
		} else {
			r, size := utf8.DecodeRuneInString(text[i:])
			c.row = m.cell(c.row, m.column(r))
			i += size - 1
		}
		c.matched |= m.marks[c.row].matched
	}
	return c
}

// longPath is the length from which stay pays.
const longPath = 64

// stay counts the bytes at the start of text that lead from a row to itself. No load here
// waits for the one before it, so text that means nothing to the patterns is passed several times as fast.
func (m *mesh) stay(at state, text string) int {
	cells := m.row(at)
	// Most patterns know no character beyond ASCII, or only the long s of (?i).
	const fewRuns = 4
	leaves := func(column uint8) bool { return state(cells[column]) != at }
	stopsBeyondASCII := len(m.runColumns) > fewRuns || slices.ContainsFunc(m.runColumns, leaves)
	for i := range len(text) {
		if b := text[i]; b < utf8.RuneSelf {
			if leaves(m.ascii[b]) {
				return i
			}
		} else if stopsBeyondASCII {
			return i
		}
	}
	return len(text)
}

func newMesh(t *table, mask uint64) *mesh {
	m := &mesh{table: *t, marks: make([]marks, t.rows())}
	m.marks[accepted].matched = mask
	for row := firstRow; row < t.rows(); row++ {
		if t.step(row, endOfPath) == accepted {
			m.marks[row].atEnd = mask
		}
	}
	// After a match, a pattern goes on as after any text that is nothing to it, and so stays in step with the others.
	m.next = slices.Clone(t.next)
	copy(m.row(accepted), t.row(t.read(t.start, "/\x00")))
	return m
}

// mergeAll returns as few meshes as it easily can, in time that grows little faster than their size.
func mergeAll(meshes []*mesh) []*mesh {
	if len(meshes) < 2 {
		return meshes
	}
	half := len(meshes) / 2
	meshes = slices.Concat(mergeAll(meshes[:half]), mergeAll(meshes[half:]))
	for len(meshes) > 1 {
		slices.SortStableFunc(meshes, func(a, b *mesh) int { return len(a.marks) - len(b.marks) })
		both := merge(meshes[0], meshes[1])
		if both == nil {
			break
		}
		meshes = append(meshes[2:], both)
	}
	return meshes
}

// merge returns nil if the product would pass the limits of a table.
func merge(a, b *mesh) *mesh {
	merged, columnPairs := mergeColumns(&a.columns, &b.columns)
	if len(columnPairs) > maxColumns || len(merged.runStarts) > maxRuns {
		return nil
	}
	m := &mesh{table: newTable(merged, len(columnPairs)), marks: make([]marks, firstRow)}
	var rowPairs []pair[state]
	rows := map[pair[state]]state{{dead, dead}: dead}
	rowOf := func(both pair[state]) state {
		row, isKnown := rows[both]
		if !isKnown {
			row = firstRow + state(len(rowPairs))
			rows[both], rowPairs = row, append(rowPairs, both)
		}
		return row
	}
	m.start = rowOf(pair[state]{a.start, b.start})
	for i := 0; i < len(rowPairs); i++ {
		if !m.canHold(len(rowPairs)) {
			return nil
		}
		from, cells := rowPairs[i], m.addRow()
		for column, c := range columnPairs {
			cells[column] = uint16(rowOf(pair[state]{a.cell(from.a, c.a), b.cell(from.b, c.b)}))
		}
		ofA, ofB := a.marks[from.a], b.marks[from.b]
		m.marks = append(m.marks, marks{ofA.matched | ofB.matched, ofA.atEnd | ofB.atEnd})
	}
	return m
}

type pair[T any] struct{ a, b T }

// mergeColumns makes a column of each pair of columns that some character has, and returns those pairs too.
func mergeColumns(a, b *columns) (merged columns, pairs []pair[uint8]) {
	for _, r := range sortedRunes(slices.Concat(allASCII(), a.runStarts, b.runStarts)) {
		both := pair[uint8]{a.column(r), b.column(r)}
		column := slices.Index(pairs, both)
		if column < 0 {
			column, pairs = len(pairs), append(pairs, both)
		}
		merged.addRun(r, uint8(column))
	}
	return merged, pairs
}
