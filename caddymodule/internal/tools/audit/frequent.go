package audit

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// maxRemembered bounds the distinct items of a frequent.
const maxRemembered = 50_000

// An item is a target or a name, with a detail of type D that tells equal ones apart.
type item[D comparable] struct {
	text   string
	detail D
}

// frequent is the Misra-Gries summary: when its table is full, every count
// loses one, so the frequent items stay.
type frequent[D comparable] struct {
	counts      map[item[D]]int
	isEstimated bool
}

func (f *frequent[D]) add(text string, detail D) {
	if f.counts == nil {
		f.counts = map[item[D]]int{}
	}
	f.counts[item[D]{text, detail}]++
	if len(f.counts) <= maxRemembered {
		return
	}
	f.isEstimated = true
	for key := range f.counts {
		f.counts[key]--
		if f.counts[key] == 0 {
			delete(f.counts, key)
		}
	}
}

// top returns a row for each of the most frequent items, and never nil.
func top[D comparable, Row any](f *frequent[D], limit int, compare func(a, b D) int, row func(text string, detail D, count int) Row) []Row {
	items := slices.SortedFunc(maps.Keys(f.counts), func(a, b item[D]) int {
		return cmp.Or(f.counts[b]-f.counts[a], strings.Compare(a.text, b.text), compare(a.detail, b.detail))
	})
	rows := []Row{}
	for _, key := range items[:min(len(items), limit)] {
		rows = append(rows, row(key.text, key.detail, f.counts[key]))
	}
	return rows
}
