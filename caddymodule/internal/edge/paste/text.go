// Package paste finds text from a request's path that a rewrite or a redirect would take for syntax.
//
// Caddy's captures hold decoded text, and it parses what it has pasted them into as a URL again:
//
//	@app path_regexp ^/app/(.*)$
//	rewrite @app /{re.1}
//
// For /app/metrics%3F that is /metrics?, so the upstream gets /metrics, which no rule has seen.
// A [Text] is such a result with the origin of each piece, which tells the client's ? from the operator's.
package paste

import (
	"strings"
)

// An Origin says where a piece of text comes from.
type Origin uint8

// The origins, from the least to the most in need of care.
const (
	// Meant is text that is meant as a URL: the config's own, a header, the query or an upstream's answer.
	Meant Origin = iota
	// Escaped is text of the path that still has its escapes, as in {uri}.
	Escaped
	// Decoded is text of the path that has lost them.
	Decoded
)

// A Text is a string in which each piece from the path stands between two marks, with its Origin
// as its first byte. So it stays intact when Caddy's replacer or a regexp puts it into another.
type Text string

const mark = "\x00"

// Of returns a value as a Text. A mark in it becomes another control character, which is no syntax either.
func Of(value string, origin Origin) Text {
	value = strings.ReplaceAll(value, mark, "\x01")
	if origin == Meant {
		return Text(value)
	}
	return Text(mark + string(rune(origin)) + value + mark)
}

// pieces yields them in order, empty ones too.
func (t Text) pieces(yield func(string, Origin) bool) {
	isFromPath := false
	for piece := range strings.SplitSeq(string(t), mark) {
		origin := Meant
		if isFromPath && piece != "" {
			origin = Origin(piece[0])
			piece = piece[1:]
		}
		if !yield(piece, origin) {
			return
		}
		isFromPath = !isFromPath
	}
}

// String returns the text as Caddy has it.
func (t Text) String() string {
	var plain strings.Builder
	for piece := range t.pieces {
		plain.WriteString(piece)
	}
	return plain.String()
}

// Origin returns the greatest of its pieces'.
func (t Text) Origin() (greatest Origin) {
	for _, origin := range t.pieces {
		greatest = max(greatest, origin)
	}
	return greatest
}

// Path is the placeholder for the decoded path. It is the one that rewrite escapes.
const Path = "http.request.uri.path"

// OriginOf returns that of a placeholder. It is not known for one that the config's matchers or handlers define.
func OriginOf(placeholder string) (origin Origin, isKnown bool) {
	startsWith := func(prefixes ...string) bool {
		for _, prefix := range prefixes {
			if strings.HasPrefix(placeholder, prefix) {
				return true
			}
		}
		return false
	}
	switch {
	case placeholder == "http.request.uri", placeholder == "http.request.orig_uri", startsWith("http.url_pattern.pathname."):
		return Escaped, true
	case startsWith(Path, "http.request.orig_uri.path") && strings.HasSuffix(placeholder, "_escaped"):
		return Escaped, true
	case startsWith(Path, "http.request.orig_uri.path", "http.matchers.file."):
		return Decoded, true
	case startsWith("http.regexp.", "http.vars."):
		return Meant, false
	}
	return Meant, startsWith("http.", "env.", "file.", "system.", "time.")
}
