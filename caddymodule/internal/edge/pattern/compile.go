package pattern

import (
	"encoding/binary"
	"errors"
	"fmt"
	"regexp/syntax"
	"slices"
)

// A pattern past one of these limits is Maybe. They keep a table under 512 KiB, and a build to a few milliseconds.
const (
	maxStates  = 2000
	maxCells   = 1 << 17
	maxColumns = 256
	maxRuns    = 1 << 14
	// maxWork counts the times that an instruction is looked at.
	maxWork = 1 << 19
)

var errTooLarge = errors.New("needs too large an automaton")

// A builder makes a table of a program by the subset construction.
type builder struct {
	prog     *syntax.Prog
	language language
	table    table
	work     int

	// contexts has, for each column, a character that ^, $ and \b cannot tell from those in it.
	contexts []rune
	// columnsOf has, for each instruction, the columns that it reads.
	columnsOf [][]uint8

	subsets []subset
	states  map[string]state
	// visits has, for each instruction, the last round of follow that came to it.
	visits []int
	round  int
}

// A subset is what a state stands for: where the program's threads wait, and the context of the character before.
type subset struct {
	threads []uint32
	before  rune
}

func compile(text string, l language) (*table, error) {
	prog, err := program(text, l)
	if err != nil {
		return nil, err
	}
	if l == asSpelled && !slices.ContainsFunc(prog.Inst, spellsCapital) {
		return nil, errNoCapitals
	}
	if l == asLowered {
		// A k or an i may have been a letter beyond ASCII, which \b takes for no part of a word.
		for pc, inst := range prog.Inst {
			if inst.Op == syntax.InstEmptyWidth && syntax.EmptyOp(inst.Arg)&wordAssertions != 0 {
				prog.Inst[pc].Op = syntax.InstNop
			}
		}
	}
	b := builder{
		prog:     prog,
		language: l,
		states:   map[string]state{},
		visits:   make([]int, len(prog.Inst)),
	}
	if !b.makeColumns() || !b.makeRows() {
		return nil, errTooLarge
	}
	b.table.settle(len(b.contexts))
	return new(b.table), nil
}

func program(expr string, l language) (prog *syntax.Prog, err error) {
	if l == asGlob {
		if expr, err = globToRegexp(expr); err != nil {
			return nil, err
		}
	}
	parsed, err := syntax.Parse(expr, syntax.Perl)
	if err != nil {
		return nil, fmt.Errorf("cannot be parsed: %w", err)
	}
	return syntax.Compile(parsed.Simplify())
}

// makeRows reports whether it kept within the limits.
func (b *builder) makeRows() bool {
	b.table.start = b.stateOf(subset{before: endOfPath})
	threads := make([][]uint32, len(b.contexts))
	for row := 0; row < len(b.subsets); row++ {
		var matchedBefore []rune
		for _, after := range [...]rune{endOfPath, wordContext, lineContext, otherContext} {
			if slices.Contains(b.contexts, after) && b.follow(b.subsets[row], after, threads) {
				matchedBefore = append(matchedBefore, after)
			}
		}
		cells := b.table.addRow()
		for column, context := range b.contexts {
			to := dead
			if slices.Contains(matchedBefore, context) {
				to = accepted
			} else if context != endOfPath {
				to = b.stateOf(subset{threads[column], context})
			}
			cells[column] = uint16(to)
			threads[column] = threads[column][:0]
		}
		if b.work > maxWork || !b.table.canHold(len(b.subsets)) {
			return false
		}
	}
	return true
}

// follow runs the threads of a subset, and a new one, since a match may start anywhere. It reports whether
// one has matched before a character of the given context. Those that read such a one are added to its column's.
func (b *builder) follow(from subset, after rune, threads [][]uint32) (isMatch bool) {
	b.round++
	pending := append(make([]uint32, 0, 64), uint32(b.prog.Start))
	pending = append(pending, from.threads...)
	for len(pending) > 0 && b.work <= maxWork {
		pc := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if b.visits[pc] == b.round {
			continue
		}
		b.visits[pc] = b.round
		b.work += 1 + len(b.columnsOf[pc])
		switch inst := &b.prog.Inst[pc]; inst.Op {
		case syntax.InstMatch:
			return true
		case syntax.InstAlt, syntax.InstAltMatch:
			pending = append(pending, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			pending = append(pending, inst.Out)
		case syntax.InstEmptyWidth:
			if inst.MatchEmptyWidth(from.before, after) {
				pending = append(pending, inst.Out)
			}
		default:
			for _, column := range b.columnsOf[pc] {
				if b.contexts[column] == after {
					threads[column] = append(threads[column], inst.Out)
				}
			}
		}
	}
	return false
}

// stateOf gives a subset a row if it has none. It reorders the threads.
func (b *builder) stateOf(s subset) state {
	slices.Sort(s.threads)
	threads := slices.Compact(s.threads)
	key := append(make([]byte, 0, 128), byte(s.before))
	for _, pc := range threads {
		key = binary.AppendUvarint(key, uint64(pc))
	}
	row, isKnown := b.states[string(key)]
	if !isKnown {
		row = firstRow + state(len(b.subsets))
		b.states[string(key)] = row
		b.subsets = append(b.subsets, subset{slices.Clone(threads), s.before})
	}
	return row
}
