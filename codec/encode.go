package codec

import (
	"encoding/binary"
	"slices"
	"strings"
)

// stackBuffer is the longest result that is built without a heap buffer.
const stackBuffer = 256

// blockLen is how many bytes isLiteral checks with one branch.
const blockLen = 8

var toCRLF = strings.NewReplacer("\r\n", "\r\n", "\r", "\r\n", "\n", "\r\n")

// Encode returns the encoding of s, which is s itself if nothing needs escaping.
func (e *Encoding) Encode(s string) string {
	if isLiteral(e, s) {
		return s
	}
	var buf [stackBuffer]byte
	return string(appendEncoded(e, buf[:0], s))
}

// AppendEncode appends the encoding of src to dst, which must not overlap it.
func (e *Encoding) AppendEncode(dst, src []byte) []byte {
	hasRoom := cap(dst)-len(dst) >= len(src)
	if len(src) >= blockLen || !hasRoom {
		if isLiteral(e, src) {
			return append(dst, src...)
		}
		return appendEncoded(e, dst, src)
	}
	// For a few bytes, a call to copy them would cost more than the copy. So copy
	// each as it is checked, and start again if one needs escaping.
	room := dst[len(dst):][:len(src)]
	for i, b := range src {
		if e.changes[b] != 0 {
			return appendEncoded(e, dst, src)
		}
		room[i] = b
	}
	return dst[:len(dst)+len(src)]
}

// isLiteral reports whether e writes all of s as it is. That is the common
// case, so it reads whole blocks.
func isLiteral[S string | []byte](e *Encoding, s S) bool {
	c := &e.changes
	for ; len(s) >= blockLen; s = s[blockLen:] {
		if c[s[0]]|c[s[1]]|c[s[2]]|c[s[3]]|c[s[4]]|c[s[5]]|c[s[6]]|c[s[7]] != 0 {
			return false
		}
	}
	for i := range len(s) {
		if c[s[i]] != 0 {
			return false
		}
	}
	return true
}

func appendEncoded[S string | []byte](e *Encoding, dst []byte, src S) []byte {
	if e.crlf {
		src = S(toCRLF.Replace(string(src)))
	}
	// The exact size takes a pass of its own, which a roomy dst can skip.
	if cap(dst)-len(dst) < EscapeLen*len(src) {
		size := 0
		for i := range len(src) {
			size += int(e.spelling[src[i]] >> 24)
		}
		dst = slices.Grow(dst, size)
	}
	out := dst[:cap(dst)]
	n := len(dst)
	i := 0
	// Text beyond ASCII is escape after escape. Three of them, as many as a
	// Chinese character takes, are nine bytes: a word and one more.
	for ; i+3 <= len(src); i += 3 {
		three := src[i : i+3]
		a, b, c := uint64(e.spelling[three[0]]), uint64(e.spelling[three[1]]), uint64(e.spelling[three[2]])
		if (a&b&c)>>24 != EscapeLen {
			break
		}
		nine := out[n : n+3*EscapeLen]
		binary.LittleEndian.PutUint64(nine, a&0xFFFFFF|b&0xFFFFFF<<24|c<<48)
		nine[8] = byte(c >> 16)
		n += len(nine)
	}
	dst = out[:n]
	for ; i < len(src); i++ {
		if packed := e.spelling[src[i]]; packed>>24 == EscapeLen {
			dst = append(dst, byte(packed), byte(packed>>8), byte(packed>>16))
		} else {
			dst = append(dst, byte(packed))
		}
	}
	return dst
}
