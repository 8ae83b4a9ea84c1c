package codec

import (
	"encoding/binary"
	"slices"
	"strings"
)

const (
	// stackBuffer is the longest result that is built without a heap buffer.
	stackBuffer = 256
	// Up to shortInput, a loop in place is done before a call to a faster one would be.
	shortInput = 32
)

var toCRLF = strings.NewReplacer("\r\n", "\r\n", "\r", "\r\n", "\n", "\r\n")

// Encode returns the encoding of s, which is s itself if nothing needs escaping.
func (e *Encoding) Encode(s string) string {
	if len(s) > shortInput {
		return e.encode(s)
	}
	c, rest, changed := &e.changes, s, byte(0)
	for ; len(rest) >= 4; rest = rest[4:] {
		changed |= c[rest[0]] | c[rest[1]] | c[rest[2]] | c[rest[3]]
	}
	for i := range len(rest) {
		changed |= c[rest[i]]
	}
	if changed != 0 {
		return e.encode(s)
	}
	return s
}

func (e *Encoding) encode(s string) string {
	if literalPrefix(e, s) == len(s) {
		return s
	}
	var buf [stackBuffer]byte
	return string(appendEncoded(e, buf[:0], s))
}

// AppendEncode appends the encoding of src to dst, which must not overlap it.
func (e *Encoding) AppendEncode(dst, src []byte) []byte {
	if len(src) > shortInput || len(src) > cap(dst)-len(dst) {
		n := literalPrefix(e, src)
		if dst = append(dst, src[:n]...); n == len(src) {
			return dst
		}
		return appendEncoded(e, dst, src[n:])
	}
	c, out, i := &e.changes, dst[len(dst):][:len(src)], 0
	for ; i+4 <= len(src); i += 4 {
		b := (*[4]byte)(src[i : i+4])
		if c[b[0]]|c[b[1]]|c[b[2]]|c[b[3]] != 0 {
			return appendEncoded(e, dst, src)
		}
		*(*[4]byte)(out[i : i+4]) = *b
	}
	for ; i < len(src); i++ {
		if c[src[i]] != 0 {
			return appendEncoded(e, dst, src)
		}
		out[i] = src[i]
	}
	return dst[:len(dst)+len(src)]
}

// literalPrefix returns how many bytes at the start of s are literal.
func literalPrefix[S string | []byte](e *Encoding, s S) int {
	c, i := &e.changes, 0
	for ; i+8 <= len(s); i += 8 {
		b := s[i : i+8]
		if c[b[0]]|c[b[1]]|c[b[2]]|c[b[3]]|c[b[4]]|c[b[5]]|c[b[6]]|c[b[7]] != 0 {
			break
		}
	}
	for i < len(s) && c[s[i]] == 0 {
		i++
	}
	return i
}

func appendEncoded[S string | []byte](e *Encoding, dst []byte, src S) []byte {
	if e.crlf {
		src = S(toCRLF.Replace(string(src)))
	}
	if cap(dst)-len(dst) < EscapeLen*len(src) {
		size := 0
		for i := range len(src) {
			size += int(e.spelling[src[i]] >> 24)
		}
		dst = slices.Grow(dst, size)
	}
	out, n, i := dst[:cap(dst)], len(dst), 0
	// Text beyond ASCII is escape after escape, and three make a word and a byte.
	for ; i+3 <= len(src); i, n = i+3, n+3*EscapeLen {
		three := src[i : i+3]
		a, b, c := uint64(e.spelling[three[0]]), uint64(e.spelling[three[1]]), uint64(e.spelling[three[2]])
		if (a&b&c)>>24 != EscapeLen {
			break
		}
		nine := out[n : n+3*EscapeLen]
		binary.LittleEndian.PutUint64(nine, a&0xFFFFFF|b&0xFFFFFF<<24|c<<48)
		nine[8] = byte(c >> 16)
	}
	// One four-byte store a byte, with no branch. What it writes too much is
	// overwritten by the next three bytes, so those at the end go one by one.
	for ; i < len(src)-3; i++ {
		packed := e.spelling[src[i]]
		binary.LittleEndian.PutUint32(out[n:n+4], packed)
		n += int(packed >> 24)
	}
	dst = out[:n]
	for ; i < len(src); i++ {
		if packed := e.spelling[src[i]]; packed>>24 == 1 {
			dst = append(dst, byte(packed))
		} else {
			dst = append(dst, byte(packed), byte(packed>>8), byte(packed>>16))
		}
	}
	return dst
}
