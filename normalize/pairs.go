package normalize

import (
	"slices"
	"strings"
)

// maxPairs is where Go's query parser, and with it Caddy's matcher, gives up.
const maxPairs = 10_000

func hasTooManyPairs(query string) bool {
	return len(query) >= maxPairs && strings.Count(query, "&") >= maxPairs
}

// A pair is text[start:end] of an editor.
type pair struct {
	start, end int
	nameEnd    int // at the first =, or end
	// unsignedEnd is end, or the start of a value that must keep its spelling.
	unsignedEnd int
	name        []byte // decoded
	drop        bool
}

// splitPairs returns the pairs of the query in text. A lone ? is one empty pair.
func (e *editor) splitPairs() []pair {
	if e.split {
		return e.pairs
	}
	e.pairs, e.split = e.pairs[:0], true
	// With room for all names, none moves after a pair points to it.
	names := slices.Grow(e.names[:0], len(e.text))
	for start, end := len("?"), 0; start <= len(e.text); start = end + len("&") {
		end = e.indexFrom(start, len(e.text), '&')
		nameEnd, nameStart := e.indexFrom(start, end, '='), len(names)
		names = appendDecoded(names, nameDecoder, e.text[start:nameEnd])
		e.pairs = append(e.pairs, pair{start: start, end: end, nameEnd: nameEnd, unsignedEnd: end, name: names[nameStart:]})
	}
	e.names = names
	if isSigned(e.pairs) {
		e.wasSigned = true
		protectSignedValues(e.pairs)
	}
	return e.pairs
}

// isSigned recognizes SAML's redirect binding, which signs its parameters as
// they were spelled.
func isSigned(pairs []pair) bool {
	return slices.ContainsFunc(pairs, func(p pair) bool {
		return string(p.name) == "SigAlg" && p.nameEnd < p.end
	})
}

func protectSignedValues(pairs []pair) {
	for i, p := range pairs {
		switch string(p.name) {
		case "SAMLRequest", "SAMLResponse", "RelayState", "SigAlg":
			pairs[i].unsignedEnd = min(p.nameEnd+len("="), p.end)
		}
	}
}

// lostSignature reports, once, that the policy removed SigAlg. The values that
// it protected then need the passes that they skipped, or normalizing again
// would change them.
func (e *editor) lostSignature() bool {
	lost := e.wasSigned && !isSigned(e.splitPairs())
	e.wasSigned = false
	return lost
}
