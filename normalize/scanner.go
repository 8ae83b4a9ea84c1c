package normalize

import "github.com/caddynormalizeurl/caddy-normalize-url/codec"

// A scanner is a finite automaton that accepts the text that needs no work.
//
// A state is a bit offset, and the word for a byte holds, at each state's
// offset, the state that follows. So a step is one load and one shift, with no
// branch. A word has room for ten states.
type scanner [256]uint64

const (
	stateBits = 6
	stateMask = 1<<stateBits - 1
)

const (
	stateFailed     = iota * stateBits // zero, so every step not listed fails for good
	stateText                          // accepts
	stateSeparator                     // accepts: just after a separator
	statePercent                       // just after %
	stateFirstDigit                    // this and those after it: one digit into an escape
)

// A grammar describes the text that a scanner accepts.
type grammar struct {
	literal codec.Set       // the bytes that may stand raw
	escaped func(byte) bool // the bytes that may be escaped, in upper case
	// No raw byte of notAfterSeparator may follow a separator, raw or escaped.
	separators, notAfterSeparator codec.Set
}

func (g grammar) compile() *scanner {
	s := new(scanner)
	link := func(from uint64, b byte, to uint64) { s[b] |= to << from }

	// For each first digit of an escape, the state that each second digit leads to.
	type secondDigits [256]uint8
	escapes := map[byte]*secondDigits{}
	for i := range 256 {
		b := byte(i)
		afterByte := uint64(stateText)
		if g.separators.Contains(b) {
			afterByte = stateSeparator
		}
		if escape := codec.Escape(b); g.escaped(b) {
			if escapes[escape[1]] == nil {
				escapes[escape[1]] = new(secondDigits)
			}
			escapes[escape[1]][escape[2]] = uint8(afterByte)
		}
		switch {
		case b == '%':
			afterByte = statePercent
		case !g.literal.Contains(b):
			afterByte = stateFailed
		}
		link(stateText, b, afterByte)
		if !g.notAfterSeparator.Contains(b) {
			link(stateSeparator, b, afterByte)
		}
	}

	// First digits that go on alike share a state.
	states := map[secondDigits]uint64{}
	for first, seconds := range escapes {
		state, known := states[*seconds]
		if !known {
			state = stateFirstDigit + uint64(len(states))*stateBits
			states[*seconds] = state
		}
		if state+stateBits > 64 {
			panic("normalize: a scanner needs more states than a word holds")
		}
		link(statePercent, first, state)
		for second, next := range seconds {
			link(state, byte(second), uint64(next))
		}
	}
	return s
}

// acceptsNothing sends all text through the passes.
var acceptsNothing = new(scanner)

func accepts[S string | []byte](s *scanner, text S) bool {
	state, rest := advance(s, stateText, text)
	return len(rest) == 0 && isAccepting(state)
}

func isAccepting(state uint64) bool {
	return state&stateMask == stateText || state&stateMask == stateSeparator
}

// blockLen is how many bytes advance reads between two checks for failure.
const blockLen = 8

// advance reads text from state on, and returns the new state. If a byte fails,
// it stops before the block that holds it, and also returns the unread rest.
func advance[S string | []byte](s *scanner, state uint64, text S) (uint64, S) {
	whole := text
	for ; len(text) > blockLen; text = text[blockLen:] {
		next := s[text[0]] >> (state & stateMask)
		next = s[text[1]] >> (next & stateMask)
		next = s[text[2]] >> (next & stateMask)
		next = s[text[3]] >> (next & stateMask)
		next = s[text[4]] >> (next & stateMask)
		next = s[text[5]] >> (next & stateMask)
		next = s[text[6]] >> (next & stateMask)
		next = s[text[7]] >> (next & stateMask)
		if next&stateMask == stateFailed {
			return state, text
		}
		state = next
	}
	next := state
	if len(whole) >= 11 {
		// Up to eight bytes are left, and a loop over them would end at a branch that
		// the CPU mispredicts. A state depends only on the three bytes before it, so
		// reading the last eleven from the start state gives the same answer.
		last := whole[len(whole)-11:]
		next = s[last[0]] >> stateText
		next = s[last[1]] >> (next & stateMask)
		next = s[last[2]] >> (next & stateMask)
		next = s[last[3]] >> (next & stateMask)
		next = s[last[4]] >> (next & stateMask)
		next = s[last[5]] >> (next & stateMask)
		next = s[last[6]] >> (next & stateMask)
		next = s[last[7]] >> (next & stateMask)
		next = s[last[8]] >> (next & stateMask)
		next = s[last[9]] >> (next & stateMask)
		next = s[last[10]] >> (next & stateMask)
	} else {
		for i := range len(text) {
			next = s[text[i]] >> (next & stateMask)
		}
	}
	if next&stateMask == stateFailed {
		return state, text
	}
	return next, text[:0]
}

// step reads one byte.
func (s *scanner) step(state uint64, b byte) uint64 {
	return s[b] >> (state & stateMask)
}
