package paste

import (
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/codec"
)

// PathOfRewrite returns the part of a rewrite's URI into which it pastes text as it is. Behind the
// config's own ?, it escapes each value.
func PathOfRewrite(uri string) string {
	if end := strings.IndexAny(uri, "?#"); end >= 0 {
		return uri[:end]
	}
	return uri
}

// IsEscapedByRewrite reports whether a rewrite escapes a placeholder of decoded text that stands in its own URI.
func IsEscapedByRewrite(placeholder string) bool {
	return placeholder == Path || placeholder == "http.matchers.file.relative" || placeholder == "http.matchers.file.remainder"
}

// IsReparsed reports whether a rewrite to t would take decoded text for a delimiter or an escape.
func (t Text) IsReparsed() bool {
	plain := t.String()
	isDecoded := make([]bool, 0, len(plain))
	for piece, origin := range t.pieces {
		isDecoded = append(isDecoded, slices.Repeat([]bool{origin == Decoded}, len(piece))...)
	}
	isInQuery := false
	for i := range len(plain) {
		switch plain[i] {
		case '#':
			return isDecoded[i]
		case '%':
			// Two captures may join to make one.
			if _, isEscape := codec.Unescape(plain[i:]); isEscape && slices.Contains(isDecoded[i:i+codec.EscapeLen], true) {
				return true
			}
		case '?':
			if !isInQuery && isDecoded[i] {
				return true
			}
			isInQuery = true
		case '&', ';':
			if isInQuery && isDecoded[i] && startsPair(plain[i:], isDecoded[i:]) {
				return true
			}
		}
	}
	return false
}

// startsPair spares a title such as Steins;Gate. Few back ends split at a semicolon, and a name alone does little there.
func startsPair(rest string, isDecoded []bool) bool {
	equals := strings.IndexAny(rest[1:], "=&;") + 1
	return rest[0] == '&' || rest[equals] == '=' && isDecoded[equals]
}
