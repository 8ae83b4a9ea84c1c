package normalize

import (
	"bytes"

	"github.com/caddynormalizeurl/caddy-normalize-url/codec"
)

// Preserving returns the normalizer for signed targets, which must go on byte
// for byte. It escapes only the raw bytes that cannot be sent. It refuses what
// the policy refuses in those very bytes, and also a .. segment or a leading
// //, which it may not resolve. A . segment goes on as sent.
func (n *Normalizer) Preserving() *Normalizer {
	return n.orDefault().preserving
}

func buildPreserving(p *Policy) *Normalizer {
	// Options that rewrite are left out, so that those that refuse see what was sent.
	refusals := &Policy{
		EncodedSlash:   ifRejecting(p.EncodedSlash, EncodedSlashReject),
		Backslash:      ifRejecting(p.Backslash, BackslashReject),
		PathParams:     ifRejecting(p.PathParams, PathParamsReject),
		DoubleSlash:    ifRejecting(p.DoubleSlash, DoubleSlashReject),
		DoubleEncoding: p.DoubleEncoding,
		InvalidUTF8:    p.InvalidUTF8,
		Query: QueryPolicy{
			Semicolon:  ifRejecting(p.Query.Semicolon, SemicolonReject),
			Duplicates: ifRejecting(p.Query.Duplicates, DuplicatesReject),
		},
	}
	pathChecks := append(segmentPasses(refusals), refuseParentSegments, refuseLeadingSlashes, refuseHiddenDots(p.Literal))
	n := &Normalizer{
		precheck: &Normalizer{path: pipeline{scanner: pathScanner(refusals), passes: pathChecks}, query: queryPipeline(refusals)},
		path:     pipeline{scanner: acceptsNothing, passes: passList{escapeUnsendable(&sendablePath), leaveOneLeadingSlash}},
		query:    pipeline{scanner: acceptsNothing, passes: passList{escapeUnsendable(&sendableQuery)}},
	}
	n.preserving = n
	return n
}

// ifRejecting returns choice if it is the one that rejects, and the default otherwise.
func ifRejecting[T ~string](choice, reject T) T {
	if choice == reject {
		return choice
	}
	return ""
}

func refuseLeadingSlashes(e *editor) error {
	if bytes.HasPrefix(e.text, []byte("//")) {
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
