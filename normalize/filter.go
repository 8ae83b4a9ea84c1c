package normalize

import (
	"bytes"
	"cmp"
	"slices"
)

// filterNames returns the pass that drops the pairs whose name matches one of
// patterns or, if dropMatches is false, none of them.
func filterNames(rule Rule, patterns []string, dropMatches bool) pass {
	globs := make([]glob, len(patterns))
	for i, pattern := range patterns {
		globs[i] = bytes.Split([]byte(pattern), []byte("*"))
	}
	return func(e *editor) error {
		for i, p := range e.splitPairs() {
			matches := slices.ContainsFunc(globs, func(g glob) bool { return g.matches(p.name) })
			e.pairs[i].drop = matches == dropMatches
		}
		e.cutDropped(rule)
		return nil
	}
}

// A glob is the literal pieces between the stars of a pattern.
type glob [][]byte

func (g glob) matches(name []byte) bool {
	name, found := bytes.CutPrefix(name, g[0])
	if len(g) == 1 {
		return found && len(name) == 0
	}
	for i := 1; found && i < len(g)-1; i++ {
		_, name, found = bytes.Cut(name, g[i])
	}
	return found && bytes.HasSuffix(name, g[len(g)-1])
}

func dropEmptyPairs(e *editor) error {
	for i, p := range e.splitPairs() {
		e.pairs[i].drop = p.start == p.end
	}
	e.cutDropped(RuleQueryDropEmpty)
	return nil
}

func handleDuplicates(choice Duplicates) pass {
	return func(e *editor) error {
		previous := -1
		for _, i := range e.orderByName() {
			p := e.pairs[i]
			if p.start == p.end || bytes.HasSuffix(p.name, []byte("[]")) {
				continue
			}
			if previous >= 0 && bytes.Equal(e.pairs[previous].name, p.name) {
				switch choice {
				case DuplicatesFirst:
					e.pairs[i].drop = true
				case DuplicatesLast:
					e.pairs[previous].drop = true
				default:
					return &Refusal{RuleQueryDuplicates}
				}
			}
			previous = i
		}
		e.cutDropped(RuleQueryDuplicates)
		return nil
	}
}

func sortPairs(e *editor) error {
	for place, i := range e.orderByName() {
		if i != place {
			e.cut(RuleQuerySort, e.pairs[place].start, e.pairs[place].end)
			e.out = append(e.out, e.text[e.pairs[i].start:e.pairs[i].end]...)
		}
	}
	return nil
}

// orderByName returns the indexes of the pairs, by name and then by position.
func (e *editor) orderByName() []int {
	pairs := e.splitPairs()
	e.order = e.order[:0]
	for i := range pairs {
		e.order = append(e.order, i)
	}
	slices.SortFunc(e.order, func(a, b int) int {
		return cmp.Or(bytes.Compare(pairs[a].name, pairs[b].name), a-b)
	})
	return e.order
}

// cutDropped removes the pairs marked drop, each with one separator, and the ?
// if none is left.
func (e *editor) cutDropped(rule Rule) {
	firstKept := slices.IndexFunc(e.pairs, func(p pair) bool { return !p.drop })
	if firstKept < 0 && len(e.pairs) > 0 {
		e.cut(rule, 0, len(e.text))
		return
	}
	for i, p := range e.pairs {
		switch {
		case i < firstKept:
			e.cut(rule, p.start, p.end+len("&"))
		case p.drop:
			e.cut(rule, p.start-len("&"), p.end)
		}
	}
}
