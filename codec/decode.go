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
	if strings.IndexByte(s, '%') < 0 && (!e.readPlus || strings.IndexByte(s, '+') < 0) {
		return s, nil
	}
	return e.decodeEscaped(s)
}

// decodeEscaped keeps its buffer out of the stack frame of Decode.
func (e *Encoding) decodeEscaped(s string) (string, error) {
	var buf [stackBuffer]byte
	decoded, err := appendDecoded(e, buf[:0], s)
	return string(decoded), err
}

// AppendDecode appends the bytes for which src stands to dst. On an error it
// returns dst at its old length.
func (e *Encoding) AppendDecode(dst, src []byte) ([]byte, error) {
	if bytes.IndexByte(src, '%') < 0 && (!e.readPlus || bytes.IndexByte(src, '+') < 0) {
		return append(dst, src...), nil
	}
	return appendDecoded(e, dst, src)
}

func appendDecoded[S string | []byte](e *Encoding, dst []byte, src S) ([]byte, error) {
	out, n := slices.Grow(dst, len(src))[:len(dst)+len(src)], len(dst)
	for i := 0; i < len(src); n++ {
		b := src[i]
		if b == '%' && i+2 < len(src) {
			// Non-ASCII text is the bulk of all escapes, and no dialect treats it apart.
			if high, low := hexValue[src[i+1]], hexValue[src[i+2]]; high|low != notHex && (high >= 8 || !e.keepEscaped.Contains(high<<4|low)) {
				out[n] = high<<4 | low
				i += EscapeLen
				continue
			}
		}
		if b == '+' && e.readPlus {
			b = ' '
		} else if b == '%' && !e.lenient {
			if _, kept := Unescape(src[i:]); !kept {
				return dst, &Error{Offset: i, Err: ErrMalformedEscape}
			}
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
