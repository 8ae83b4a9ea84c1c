package target

import (
	"bytes"
	"net/http"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/codec"
)

// DiffersHarmlessly reports whether two targets are the same but for spelling that
// no router tells apart: the case of hex digits, %7E, raw [ and ], and in the query
// raw {, }, | and ^.
func DiffersHarmlessly(a, b string) bool {
	var roomA, roomB [256]byte
	return bytes.Equal(appendRespelled(roomA[:0], a), appendRespelled(roomB[:0], b))
}

func appendRespelled(out []byte, target string) []byte {
	inQuery := false
	for i := 0; i < len(target); i++ {
		b := target[i]
		escape := isHarmlessRaw(b, inQuery)
		inQuery = inQuery || b == '?'
		if value, ok := codec.Unescape(target[i:]); ok {
			b = value
			escape = true
			i += codec.EscapeLen - 1
		}
		if escape {
			out = append(out, codec.Escape(b)...)
		} else {
			out = append(out, b)
		}
	}
	return out
}

func isHarmlessRaw(b byte, inQuery bool) bool {
	switch b {
	case '~', '[', ']':
		return true
	case '{', '}', '|', '^':
		return inQuery
	}
	return false
}

// IsSigned reports whether a request may carry a signature over its target, as with
// Digest authentication, S3, Twilio and HTTP message signatures. Any client can make it so.
func IsSigned(header http.Header, target string) bool {
	for _, credentials := range header["Authorization"] {
		scheme, _, _ := strings.Cut(credentials, " ")
		if scheme != "" && !strings.EqualFold(scheme, "Basic") && !strings.EqualFold(scheme, "Bearer") {
			return true
		}
	}
	for name := range header {
		if namesSignature(name) {
			return true
		}
	}
	_, query, _ := strings.Cut(target, "?")
	for field := range strings.SplitSeq(query, "&") {
		if name, _, _ := strings.Cut(field, "="); namesSignature(name) {
			return true
		}
	}
	return false
}

func namesSignature(name string) bool {
	const word = "signature"
	for ; len(name) >= len(word); name = name[1:] {
		if name[0]|0x20 == word[0] && strings.EqualFold(name[:len(word)], word) {
			return true
		}
	}
	return false
}
