package target

import (
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/codec"
)

// MeansNoMore reports whether changed is sent in another spelling, perhaps with fewer pairs or
// with those in another order: it decodes to the same segments, and to no pair that sent lacks.
func MeansNoMore(changed, sent string) bool {
	changedPath, changedQuery, _ := strings.Cut(changed, "?")
	sentPath, sentQuery, _ := strings.Cut(sent, "?")
	if !slices.Equal(decodedSegments(changedPath), decodedSegments(sentPath)) {
		return false
	}
	sentPairs := decodedPairs(sentQuery)
	for pair := range decodedPairs(changedQuery) {
		if !sentPairs[pair] {
			return false
		}
	}
	return true
}

// An empty path, as in GET http://example.com, is the root.
func decodedSegments(path string) []string {
	segments := strings.Split(strings.TrimPrefix(path, "/"), "/")
	for i, segment := range segments {
		segments[i], _ = pathDecoder.Decode(segment)
	}
	return segments
}

type pair struct {
	name, value string
}

var formDecoder = codec.Form.Lenient()

func decodedPairs(query string) map[pair]bool {
	pairs := map[pair]bool{}
	for field := range strings.SplitSeq(query, "&") {
		if field == "" {
			continue
		}
		name, value, _ := strings.Cut(field, "=")
		name, _ = formDecoder.Decode(name)
		value, _ = formDecoder.Decode(value)
		pairs[pair{name, value}] = true
	}
	return pairs
}
