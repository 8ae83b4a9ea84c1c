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

// A pair is one name=value of a query, at text[start:end] of an editor.
type pair struct {
	start, end int
	nameEnd    int // at the first =, or end
	// editableEnd is end or, if the value is signed and must keep its spelling,
	// the start of the value.
	editableEnd int
	name        []byte // decoded
	drop        bool
}

// splitPairs returns the pairs of the query in text. A lone ? is one empty pair.
func (e *editor) splitPairs() []pair {
	if e.pairsCurrent {
		return e.pairs
	}
	e.pairs = e.pairs[:0]
	e.pairsCurrent = true
	// With room for all names, none moves after a pair points to it.
	names := slices.Grow(e.names[:0], len(e.text))
	for start, end := len("?"), 0; start <= len(e.text); start = end + len("&") {
		end = e.indexFrom(start, len(e.text), '&')
		nameEnd := e.indexFrom(start, end, '=')
		nameStart := len(names)
		names = appendDecoded(names, nameDecoder, e.text[start:nameEnd])
		e.pairs = append(e.pairs, pair{start: start, end: end, nameEnd: nameEnd, editableEnd: end, name: names[nameStart:]})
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
			pairs[i].editableEnd = min(p.nameEnd+len("="), p.end)
		}
	}
}

// lostSignature reports whether the passes removed SigAlg from the query.
func (e *editor) lostSignature() bool {
	return e.wasSigned && !isSigned(e.splitPairs())
}
