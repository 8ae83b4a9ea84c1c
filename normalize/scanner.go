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
	stateSlash                         // accepts: just after a slash
	statePercent                       // just after %
	stateFirstDigit                    // this and those after it: one digit into an escape
)

// newScanner accepts raw bytes from literal, and the escapes of the bytes for
// which escaped is true. After a slash it does not accept notAfterSlash.
func newScanner(literal, notAfterSlash codec.Set, escaped func(byte) bool) *scanner {
	s := new(scanner)
	link := func(from uint64, b byte, to uint64) { s[b] |= to << from }

	secondDigits := map[byte]codec.Set{}
	for i := range 256 {
		b := byte(i)
		if escape := codec.Escape(b); escaped(b) {
			secondDigits[escape[1]] = secondDigits[escape[1]].With(escape[2:])
		}
		var next uint64
		switch {
		case b == '%':
			next = statePercent
		case b == '/' && literal.Contains(b):
			next = stateSlash
		case literal.Contains(b):
			next = stateText
		}
		link(stateText, b, next)
		if !notAfterSlash.Contains(b) {
			link(stateSlash, b, next)
		}
	}

	// First digits that take the same second digits share a state.
	states := map[codec.Set]uint64{}
	for first, seconds := range secondDigits {
		if _, known := states[seconds]; !known {
			states[seconds] = stateFirstDigit + uint64(len(states))*stateBits
		}
		state := states[seconds]
		if state+stateBits > 64 {
			panic("normalize: a scanner needs more states than a word holds")
		}
		link(statePercent, first, state)
		for b := range 256 {
			if seconds.Contains(byte(b)) {
				link(state, byte(b), stateText)
			}
		}
	}
	return s
}

// acceptsNothing is for a policy that a scan cannot check.
var acceptsNothing = new(scanner)

func accepts[S string | []byte](s *scanner, text S) bool {
	state := uint64(stateText)
	for ; len(text) >= 8; text = text[8:] {
		state = s[text[0]] >> (state & stateMask)
		state = s[text[1]] >> (state & stateMask)
		state = s[text[2]] >> (state & stateMask)
		state = s[text[3]] >> (state & stateMask)
		state = s[text[4]] >> (state & stateMask)
		state = s[text[5]] >> (state & stateMask)
		state = s[text[6]] >> (state & stateMask)
		state = s[text[7]] >> (state & stateMask)
		if state&stateMask == stateFailed {
			return false
		}
	}
	for i := range len(text) {
		state = s[text[i]] >> (state & stateMask)
	}
	state &= stateMask
	return state == stateText || state == stateSlash
}
