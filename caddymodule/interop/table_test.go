//go:build interop

package interop

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// A table collects the counts of leaks, and writes them as Markdown for the docs.
type table struct {
	leaks map[cell]int
	gaps  map[gap]map[setup]int
}

type cell struct {
	backEnd string
	rule    rule
	setup   setup
}

func newTable() table {
	return table{leaks: map[cell]int{}, gaps: map[gap]map[setup]int{}}
}

func (t table) addGap(kind gap, s setup) {
	if t.gaps[kind] == nil {
		t.gaps[kind] = map[setup]int{}
	}
	t.gaps[kind][s]++
}

func (t table) sum(backEnds []backEnd, rules []rule, s setup) (leaks int) {
	for _, b := range backEnds {
		for _, r := range rules {
			leaks += t.leaks[cell{b.name, r, s}]
		}
	}
	return leaks
}

// bySetup returns the sums of the setups, with arrows between them.
func (t table) bySetup(backEnds []backEnd, rules []rule) string {
	var sums []string
	for _, s := range setups {
		sums = append(sums, strconv.Itoa(t.sum(backEnds, rules, s)))
	}
	return strings.Join(sums, " → ")
}

func (t table) String() string {
	var out strings.Builder
	t.writeRules(&out, "Deny rule", denyRules)
	t.writeRules(&out, "Allow rule", allowRules)
	fmt.Fprintf(&out, "| Left | %s | %s |\n|---|--:|--:|\n", byDefault, withBackend)
	for _, kind := range slices.Sorted(maps.Keys(t.gaps)) {
		fmt.Fprintf(&out, "| %s | %d | %d |\n", cmp.Or(kind, "unexplained"), t.gaps[kind][byDefault], t.gaps[kind][withBackend])
	}
	return out.String()
}

func (t table) writeRules(out *strings.Builder, title string, rules []rule) {
	row := func(first string, text func(rule) string) {
		out.WriteString("| " + first + " |")
		for _, r := range rules {
			out.WriteString(" " + text(r) + " |")
		}
		out.WriteString("\n")
	}
	row(title, func(r rule) string { return r.name })
	out.WriteString("|---|" + strings.Repeat("--:|", len(rules)) + "\n")
	for _, b := range backEnds {
		row(b.name, func(r rule) string {
			if _, measured := t.leaks[cell{b.name, r, stock}]; !measured {
				return ""
			}
			return t.bySetup([]backEnd{b}, []rule{r})
		})
	}
	fmt.Fprintf(out, "\nIn all: %s\n\n", t.bySetup(backEnds, rules))
}
