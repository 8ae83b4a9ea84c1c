//go:build interop

package interop

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A table collects the counts of leaks, and writes them as Markdown for the docs.
type table struct {
	cells map[string]map[rule]string // by back end
	gaps  map[gap]int
}

func newTable() table {
	return table{cells: map[string]map[rule]string{}, gaps: map[gap]int{}}
}

func (t table) add(b backEnd, r rule, stock int, gaps map[gap]int) {
	left := 0
	for kind, count := range gaps {
		left += count
		t.gaps[kind] += count
	}
	if t.cells[b.name] == nil {
		t.cells[b.name] = map[rule]string{}
	}
	t.cells[b.name][r] = fmt.Sprintf("%d → %d", stock, left)
}

func (t table) String() string {
	var out strings.Builder
	row := func(first string, cell func(rule) string) {
		out.WriteString("| " + first + " |")
		for _, r := range rules {
			out.WriteString(" " + cell(r) + " |")
		}
		out.WriteString("\n")
	}
	row("Back end", func(r rule) string { return r.name })
	row("---", func(rule) string { return "---" })
	for _, b := range backEnds {
		if cells := t.cells[b.name]; cells != nil {
			row(b.name, func(r rule) string { return cmp.Or(cells[r], "n/a") })
		}
	}
	out.WriteString("\n| Left with the directive | Count |\n| --- | --- |\n")
	for _, kind := range slices.Sorted(maps.Keys(t.gaps)) {
		fmt.Fprintf(&out, "| %s | %d |\n", cmp.Or(kind, "unexplained"), t.gaps[kind])
	}
	return out.String()
}
