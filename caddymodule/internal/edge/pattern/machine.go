package pattern

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// A machine is an automaton that a search steps through. Its final states are those of a table.
type machine interface {
	start() state
	// next takes a state that is not final.
	next(from state, l letter) state
}

// A letter is a character, and its place in the alphabet of a search.
type letter struct {
	char  rune
	index int
}

func step(m machine, from state, l letter) state {
	if from.isFinal() {
		return from
	}
	return m.next(from, l)
}

// A view is a pattern that sees a path after one prefix was stripped and another added.
type view struct {
	table *table
	// isTame means that it is unlikely to multiply the states of others: a glob, or a regexp that spells how a path starts.
	isTame bool
	// gate accepts once it has read the prefix to strip.
	gate *table
	// entry is the pattern's state after the added prefix.
	entry state
	// tail is what the pattern reads behind the path.
	tail string
}

// newView takes automata that have tables.
func newView(a, gate *Automaton, add, tail string) *view {
	t, _ := a.compiled()
	gateTable, _ := gate.compiled()
	return &view{
		table:  t,
		isTame: a.syntax == asGlob || t.read(t.start, "/\x00") == dead,
		gate:   gateTable,
		entry:  t.read(t.start, strings.TrimSuffix(add, "/")),
		tail:   tail,
	}
}

// A view's states are its pattern's, and before those its gate's, which have this bit set.
const inGate state = 1 << 31

func (v *view) start() state { return inGate | v.gate.start }

func (v *view) next(from state, l letter) state {
	switch {
	case from&inGate == 0:
		return v.read(from, l.char)
	case from != inGate|accepted:
		if to := v.gate.step(from&^inGate, l.char); to != dead {
			return inGate | to
		}
		return dead
	}
	// Caddy gives what is left of the path a slash if it has none.
	root := v.table.step(v.entry, '/')
	if l.char == '/' {
		return root
	}
	return v.read(root, l.char)
}

func (v *view) read(from state, char rune) state {
	if char == endOfPath {
		from = v.table.read(from, v.tail)
	}
	return v.table.step(from, char)
}

func (v *view) accepts(path string) bool {
	at := v.start()
	for _, r := range path {
		if at = v.next(at, letter{char: r}); at.isFinal() {
			break
		}
	}
	return step(v, at, letter{char: endOfPath}) == accepted
}

// A negation accepts what its machine does not.
type negation struct{ of machine }

func (n negation) start() state                    { return opposite(n.of.start()) }
func (n negation) next(from state, l letter) state { return opposite(n.of.next(from, l)) }

func opposite(s state) state {
	if s.isFinal() {
		return s ^ accepted
	}
	return s
}

// A product runs two machines side by side. It makes its states as they are asked for, and remembers each move.
// In a tree of products, most moves are then known near the root, however many patterns are below.
type product struct {
	left, right machine
	// decisive is the final state of one machine that is enough: accepted for "either", and dead for "both".
	decisive state
	round    *round

	pairs  [][2]state
	states map[[2]state]state
	// moves has a row for each pair. It holds a state plus one, or zero for a move that has not been made.
	moves []state
}

func (p *product) start() state { return p.stateOf(p.left.start(), p.right.start()) }

func (p *product) next(from state, l letter) state {
	row := int(from - firstRow)
	cell := row*len(p.round.alphabet) + l.index
	if p.moves[cell] == 0 {
		to := step(p.left, p.pairs[row][0], l)
		if to != p.decisive {
			to = p.stateOf(to, step(p.right, p.pairs[row][1], l))
		}
		p.moves[cell] = to + 1
	}
	return p.moves[cell] - 1
}

func (p *product) stateOf(left, right state) state {
	switch {
	case left == p.decisive || right == p.decisive:
		return p.decisive
	case left.isFinal() && right.isFinal():
		return left
	}
	pair := [2]state{left, right}
	s, isKnown := p.states[pair]
	if !isKnown {
		s = firstRow + state(len(p.pairs))
		p.states[pair] = s
		p.pairs = append(p.pairs, pair)
		p.moves = append(p.moves, make([]state, len(p.round.alphabet))...)
		*p.round.budget -= len(p.round.alphabet)
	}
	return s
}

// A round is one search of the product of some views.
type round struct {
	// alphabet has endOfPath, and then the most readable of each set of characters that no view tells apart.
	alphabet []letter
	// budget is how many more moves the products may make room for.
	budget *int
}

// readable has characters in the order in which a witness should use them.
const readable = "abcdefghijklmnopqrstuvwxyz0123456789/.-_~ABCDEFGHIJKLMNOPQRSTUVWXYZ@=+,:!$&'()*;? é"

func alphabetOf(views []*view) []letter {
	var tables []*table
	var others []rune
	for _, v := range views {
		tables = append(tables, v.table, v.gate)
		others = append(others, v.table.runStarts...)
		others = append(others, v.gate.runStarts...)
	}
	// A run may start among the surrogates, which no text can hold, and go on after them.
	const afterSurrogates = 0xE000
	others = sortedRunes(append(others, afterSurrogates))

	alphabet := []letter{{char: endOfPath}}
	seen := map[string]bool{}
	columns := make([]byte, len(tables))
	for _, r := range slices.Concat([]rune(readable), allASCII(), others) {
		for i, t := range tables {
			columns[i] = t.column(r)
		}
		if utf8.ValidRune(r) && !seen[string(columns)] {
			seen[string(columns)] = true
			alphabet = append(alphabet, letter{r, len(alphabet)})
		}
	}
	return alphabet
}

// allASCII has the control characters last.
func allASCII() (runes []rune) {
	for i := range rune(utf8.RuneSelf) {
		runes = append(runes, (' '+i)%utf8.RuneSelf)
	}
	return runes
}

func (r *round) anyOf(views []*view) machine {
	machines := make([]machine, len(views))
	for i, v := range views {
		machines[i] = v
	}
	return r.combine(machines, accepted)
}

// combine makes a balanced tree of products of one or more machines.
func (r *round) combine(machines []machine, decisive state) machine {
	if len(machines) == 1 {
		return machines[0]
	}
	half := len(machines) / 2
	return &product{
		left:     r.combine(machines[:half], decisive),
		right:    r.combine(machines[half:], decisive),
		decisive: decisive,
		round:    r,
		states:   map[[2]state]state{},
	}
}

// shortest returns the first of the shortest paths that m accepts, or Maybe if the budget runs out.
func (r *round) shortest(m machine) (string, Answer) {
	slash := slices.IndexFunc(r.alphabet, func(l letter) bool { return l.char == '/' })
	trail := trail{{at: step(m, m.start(), r.alphabet[slash])}}
	seen := map[state]bool{dead: true, trail[0].at: true}
	for from := 0; from < len(trail); from++ {
		if step(m, trail[from].at, r.alphabet[0]) == accepted {
			return "/" + string(trail.runes(from)), Yes
		}
		if *r.budget < 0 {
			return "", Maybe
		}
		for _, l := range r.alphabet[1:] {
			if to := step(m, trail[from].at, l); !seen[to] {
				seen[to] = true
				trail = append(trail, move{from, l.char, to})
			}
		}
	}
	return "", No
}
