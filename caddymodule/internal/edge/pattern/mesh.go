package pattern

import (
	"math/bits"
	"slices"
	"unicode/utf8"
)

// A mesh is the product of some tables. The cursor remembers which have matched: were that part
// of the state, each substring would double their number. Row 0 is dead.
type mesh struct {
	columns
	// A row has 1<<shift cells, since to multiply would delay each step.
	shift int
	start uint16
	next  []uint16
	marks []marks
}

// marks are what a row says of the members.
type marks struct {
	// matched have matched whatever follows, atEnd do if nothing does, and open still may.
	matched, atEnd, open uint64
}

// A cursor is a mesh that has read the start of a path.
type cursor struct {
	row     uint16
	matched uint64
}

func (m *mesh) begin() cursor { return cursor{m.start, m.marks[m.start].matched} }

func (m *mesh) read(c cursor, text string) cursor {
	next, marks, shift := m.next, m.marks, uint(m.shift)%bits.UintSize
	row, matched := uint(c.row), c.matched
	for i := 0; i < len(text) && row != 0; i++ {
		var column uint8
		if text[i] < utf8.RuneSelf {
			column = m.ascii[text[i]]
		} else {
			r, size := utf8.DecodeRuneInString(text[i:])
			column = m.column(r)
			i += size - 1
		}
		row = uint(next[row<<shift+uint(column)])
		matched |= marks[row].matched
	}
	return cursor{uint16(row), matched}
}

func shiftFor(width int) int { return bits.Len(uint(width - 1)) }

func newMesh(t *table, mask uint64) *mesh {
	rows := int(t.number(state(len(t.next))))
	m := &mesh{columns: t.columns, shift: shiftFor(t.width), start: uint16(t.number(t.start)), marks: make([]marks, rows)}
	m.next = make([]uint16, rows<<m.shift)
	m.marks[accepted].matched = mask
	for row := int(firstRow); row < rows; row++ {
		cells := t.next[int(firstRow)+(row-int(firstRow))*t.width:][:t.width]
		for column, to := range cells {
			m.next[row<<m.shift+column] = uint16(t.number(to))
		}
		m.marks[row].open = mask
		if cells[t.column(endOfPath)] == accepted {
			m.marks[row].atEnd = mask
		}
	}
	// After a match, a pattern goes on as after any text that is nothing to it, and so stays in step with the others.
	idle := int(t.number(t.read(t.start, "/\x00")))
	copy(m.next[int(accepted)<<m.shift:][:t.width], m.next[idle<<m.shift:])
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
	m := &mesh{}
	columnPairs := m.mergeColumns(&a.columns, &b.columns)
	m.shift = shiftFor(m.width)
	if m.width > maxColumns || len(m.runStarts) > maxRuns {
		return nil
	}
	rowPairs := []pair[uint16]{{}}
	rows := map[uint32]uint16{}
	rowOf := func(inA, inB uint16) uint16 {
		key := uint32(inA)<<16 | uint32(inB)
		if key == 0 {
			return 0
		}
		row, isKnown := rows[key]
		if !isKnown {
			row = uint16(len(rowPairs))
			rows[key], rowPairs = row, append(rowPairs, pair[uint16]{inA, inB})
		}
		return row
	}
	m.start = rowOf(a.start, b.start)
	for row := 0; row < len(rowPairs); row++ {
		if len(rowPairs) > maxStates || len(rowPairs)<<m.shift > maxCells {
			return nil
		}
		from := rowPairs[row]
		m.next = append(m.next, make([]uint16, 1<<m.shift)...)
		for column, c := range columnPairs {
			m.next[row<<m.shift+column] = rowOf(a.next[int(from.a)<<a.shift+int(c.a)], b.next[int(from.b)<<b.shift+int(c.b)])
		}
		ofA, ofB := a.marks[from.a], b.marks[from.b]
		m.marks = append(m.marks, marks{ofA.matched | ofB.matched, ofA.atEnd | ofB.atEnd, ofA.open | ofB.open})
	}
	return m
}

type pair[T any] struct{ a, b T }

// mergeColumns gives c a column for each pair of columns that some character has, and returns those pairs.
func (c *columns) mergeColumns(a, b *columns) (pairs []pair[uint8]) {
	for _, r := range sortedRunes(slices.Concat(allASCII(), a.runStarts, b.runStarts)) {
		both := pair[uint8]{a.column(r), b.column(r)}
		column := slices.Index(pairs, both)
		if column < 0 {
			column, pairs = len(pairs), append(pairs, both)
		}
		c.addRun(r, uint8(column))
	}
	c.width = len(pairs)
	return pairs
}
