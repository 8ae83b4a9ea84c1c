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
	state, rest := advance(s, stateText, text)
	return len(rest) == 0 && isAccepting(state)
}

func isAccepting(state uint64) bool {
	return state&stateMask == stateText || state&stateMask == stateSlash
}

// advance reads text eight bytes at a time. It stops before a block that
// fails, and returns what it has not read.
func advance[S string | []byte](s *scanner, state uint64, text S) (uint64, S) {
	whole := text
	for ; len(text) > 8; text = text[8:] {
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
	if len(whole) >= 10 {
		// A loop over what is left would end at a branch that no CPU can predict.
		// A state depends on two bytes at most, so read the last ten afresh.
		last := whole[len(whole)-10:]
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
