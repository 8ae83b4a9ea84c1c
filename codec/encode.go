package codec

import (
	"encoding/binary"
	"slices"
	"strings"
)

// stackBuffer is the longest result that is built without a heap buffer.
const stackBuffer = 256

var toCRLF = strings.NewReplacer("\r\n", "\r\n", "\r", "\r\n", "\n", "\r\n")

// Encode returns the encoding of s, which is s itself if nothing needs escaping.
func (e *Encoding) Encode(s string) string {
	if literalPrefix(e, s) == len(s) {
		return s
	}
	if e.crlf {
		s = toCRLF.Replace(s)
	}
	var buf [stackBuffer]byte
	return string(appendEncoded(e, buf[:0], s))
}

// AppendEncode appends the encoding of src to dst, which must not overlap it.
func (e *Encoding) AppendEncode(dst, src []byte) []byte {
	n := literalPrefix(e, src)
	dst, src = append(dst, src[:n]...), src[n:]
	switch {
	case len(src) == 0:
		return dst
	case e.crlf:
		return appendEncoded(e, dst, toCRLF.Replace(string(src)))
	}
	return appendEncoded(e, dst, src)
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
	if cap(dst)-len(dst) < EscapeLen*len(src) {
		size := 0
		for i := range len(src) {
			size += int(e.spelling[src[i]] >> 24)
		}
		dst = slices.Grow(dst, size)
	}
	// One four-byte store a byte, with no branch. What it writes too much is
	// overwritten by the next three bytes, so those at the end go one by one.
	out, n, i := dst[:cap(dst)], len(dst), 0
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
