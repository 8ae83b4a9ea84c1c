package codec

import (
	"bytes"
	"slices"
	"strings"
)

// Decode returns the bytes for which s stands, which is s itself if it holds
// no escape. Bytes that e would have escaped are accepted raw. A malformed
// escape is an [*Error], unless e is lenient.
func (e *Encoding) Decode(s string) (string, error) {
	hasSpaceAsPlus := e.readPlus && strings.IndexByte(s, '+') >= 0
	if !hasSpaceAsPlus && strings.IndexByte(s, '%') < 0 {
		return s, nil
	}
	return e.decodeEscaped(s)
}

// decodeEscaped is apart from Decode, so that input with no escape does not pay
// for the buffer.
func (e *Encoding) decodeEscaped(s string) (string, error) {
	var buf [stackBuffer]byte
	decoded, err := appendDecoded(e, buf[:0], s)
	return string(decoded), err
}

// AppendDecode appends the bytes for which src stands to dst. On an error it
// returns dst at its old length.
func (e *Encoding) AppendDecode(dst, src []byte) ([]byte, error) {
	hasSpaceAsPlus := e.readPlus && bytes.IndexByte(src, '+') >= 0
	if !hasSpaceAsPlus && bytes.IndexByte(src, '%') < 0 {
		return append(dst, src...), nil
	}
	return appendDecoded(e, dst, src)
}

func appendDecoded[S string | []byte](e *Encoding, dst []byte, src S) ([]byte, error) {
	out := slices.Grow(dst, len(src))[:len(dst)+len(src)]
	n := len(dst)
	for i := 0; i < len(src); n++ {
		b := src[i]
		if b == '%' && i+3*EscapeLen <= len(src) {
			// Most escapes stand for text beyond ASCII, which every encoding decodes
			// alike, so take them three at a time.
			s := src[i : i+3*EscapeLen]
			h0, l0 := hexValue[s[1]], hexValue[s[2]]
			h1, l1 := hexValue[s[4]], hexValue[s[5]]
			h2, l2 := hexValue[s[7]], hexValue[s[8]]
			if s[3] == '%' && s[6] == '%' && h0|l0|h1|l1|h2|l2 != notHex && h0&h1&h2 >= 8 {
				three := out[n : n+3]
				three[0] = h0<<4 | l0
				three[1] = h1<<4 | l1
				three[2] = h2<<4 | l2
				i += 3 * EscapeLen
				n += 2 // and one more with the loop
				continue
			}
		}
		switch {
		case b == '%':
			value, isEscape := Unescape(src[i:])
			if !isEscape && !e.lenient {
				return dst, &Error{Offset: i, Err: ErrMalformedEscape}
			}
			if isEscape && !e.keepEscaped.Contains(value) {
				b = value
				i += EscapeLen - 1
			}
		case b == '+' && e.readPlus:
			b = ' '
		}
		out[n] = b
		i++
	}
	return out[:n], nil
}

// encodedOffset returns where in s the byte at offset n of its decoding comes from.
func (e *Encoding) encodedOffset(s string, n int) int {
	i := 0
	for range n {
		if b, ok := Unescape(s[i:]); ok && !e.keepEscaped.Contains(b) {
			i += EscapeLen
		} else {
			i++
		}
	}
	return i
}
