package pattern

import (
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

// One character of each kind that an assertion can tell apart.
const (
	wordContext  = 'a'
	lineContext  = '\n'
	otherContext = '/'
)

const wordAssertions = syntax.EmptyWordBoundary | syntax.EmptyNoWordBoundary

// contextOf tells only the kinds apart that the given assertions do, since each multiplies the states.
func contextOf(r rune, assertions syntax.EmptyOp) rune {
	switch {
	case syntax.IsWordChar(r) && assertions&wordAssertions != 0:
		return wordContext
	case r == '\n' && assertions&(syntax.EmptyBeginLine|syntax.EmptyEndLine) != 0:
		return lineContext
	}
	return otherContext
}

// makeColumns sorts all characters by the instructions that read them. It reports whether it kept within the limits.
func (b *builder) makeColumns() bool {
	var assertions syntax.EmptyOp
	var readers []int
	for pc, inst := range b.prog.Inst {
		if inst.Op == syntax.InstEmptyWidth {
			assertions |= syntax.EmptyOp(inst.Arg)
		} else if len(inst.Rune) > 0 {
			readers = append(readers, pc)
			b.work += len(inst.Rune)
		}
	}
	if b.work > maxWork {
		return false
	}
	starts := b.withCases(runStarts(b.prog))
	b.work += len(starts) * len(readers)
	if b.work > maxWork || len(starts) > maxRuns {
		return false
	}

	b.contexts = []rune{endOfPath}
	b.columnsOf = make([][]uint8, len(b.prog.Inst))
	var sorted columns
	known := map[string]uint8{}
	for _, r := range starts {
		context := contextOf(r, assertions)
		accepting := b.thoseThatRead(r, readers)
		key := string(context) + string(accepting)
		if _, isKnown := known[key]; !isKnown {
			known[key] = b.addColumn(context, readers, accepting)
		}
		sorted.addRun(r, known[key])
	}
	b.table = newTable(sorted, len(b.contexts))
	return len(b.contexts) <= maxColumns
}

// thoseThatRead returns a 1 for each of the instructions that reads r, and a 0 for each other.
func (b *builder) thoseThatRead(r rune, readers []int) []byte {
	accepting := make([]byte, len(readers))
	forLiteral, forClass := b.language.spellings(r)
	for i, pc := range readers {
		inst, spellings := &b.prog.Inst[pc], forClass
		if isLiteral(inst) {
			spellings = forLiteral
		}
		if slices.ContainsFunc(spellings, inst.MatchRune) {
			accepting[i] = 1
		}
	}
	return accepting
}

func isLiteral(inst *syntax.Inst) bool { return len(inst.Rune) == 1 }

func (b *builder) addColumn(context rune, readers []int, accepting []byte) uint8 {
	column := uint8(len(b.contexts))
	b.contexts = append(b.contexts, context)
	for i, pc := range readers {
		if accepting[i] == 1 {
			b.columnsOf[pc] = append(b.columnsOf[pc], column)
		}
	}
	return column
}

// runStarts returns, in order, the first character of each run in which the program tells none from another.
func runStarts(prog *syntax.Prog) []rune {
	starts := []rune{0, '\n', '\n' + 1, '0', '9' + 1, 'A', 'Z' + 1, '_', '_' + 1, 'a', 'z' + 1, utf8.RuneSelf}
	for _, inst := range prog.Inst {
		if !isLiteral(&inst) {
			for bounds := range slices.Chunk(inst.Rune, 2) {
				starts = append(starts, bounds[0], bounds[1]+1)
			}
			continue
		}
		literal := inst.Rune[0]
		starts = append(starts, literal, literal+1)
		isFolded := syntax.Flags(inst.Arg)&syntax.FoldCase != 0
		for r := unicode.SimpleFold(literal); isFolded && r != literal; r = unicode.SimpleFold(r) {
			starts = append(starts, r, r+1)
		}
	}
	return sortedRunes(starts)
}

func sortedRunes(runes []rune) []rune {
	slices.Sort(runes)
	return slices.DeleteFunc(slices.Compact(runes), func(r rune) bool { return r > unicode.MaxRune })
}
