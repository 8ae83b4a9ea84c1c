package normalize

import (
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/codec"
)

// Preserving returns the normalizer for signed targets, which must go on byte
// for byte. It escapes only the raw bytes that cannot be sent. It refuses what
// the policy refuses in those very bytes, and also a dot segment or a leading
// //, which it may not resolve.
func (n *Normalizer) Preserving() *Normalizer {
	return n.preserving
}

func buildPreserving(p *Policy) *Normalizer {
	refusals := &Policy{
		EncodedSlash:   only(p.EncodedSlash, EncodedSlashReject),
		Backslash:      only(p.Backslash, BackslashReject),
		PathParams:     only(p.PathParams, PathParamsReject),
		DoubleSlash:    only(p.DoubleSlash, DoubleSlashReject),
		DoubleEncoding: p.DoubleEncoding,
		InvalidUTF8:    p.InvalidUTF8,
		Query: QueryPolicy{
			Semicolon:  only(p.Query.Semicolon, SemicolonReject),
			Duplicates: only(p.Query.Duplicates, DuplicatesReject),
		},
	}
	n := &Normalizer{
		gate:  &Normalizer{path: pathPart(refusals), query: queryPart(refusals)},
		path:  part{plain: acceptsNothing, passes: []pass{escapeUnsendable(&sendablePath), fixLeadingSlashes}},
		query: part{plain: acceptsNothing, passes: []pass{escapeUnsendable(&sendableQuery)}},
	}
	n.preserving = n
	return n
}

// only returns choice if it is wanted, and the default otherwise.
func only[T ~string](choice, wanted T) T {
	if choice == wanted {
		return choice
	}
	return ""
}

func (n *Normalizer) checkGate(target string) error {
	if n.gate == nil {
		return nil
	}
	result, err := n.gate.Normalize(target)
	switch {
	case err != nil:
		return err
	case result.Rules.Has(RuleDotSegment):
		return &Refusal{RuleDotSegment}
	case strings.HasPrefix(target[originLen(target):], "//"):
		return &Refusal{RuleLeadingSlashes}
	}
	return nil
}

var (
	// With any other raw byte, net/url would respell the whole path.
	sendablePath = spelling{literal: codec.Path.Literal().With("[]%")}
	// A space or a control would break the request line, and at a raw # back
	// ends stop reading while Caddy's matchers go on.
	sendableQuery = spelling{literal: visibleBytes().Without("#")}
)

func visibleBytes() codec.Set {
	var visible []byte
	for b := '!'; b < 256; b++ {
		visible = append(visible, byte(b))
	}
	return codec.NewSet(string(visible)).Without("\x7f")
}

func escapeUnsendable(s *spelling) pass {
	return func(e *editor) error {
		return e.respell(s, 0, len(e.text))
	}
}
