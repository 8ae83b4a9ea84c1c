package normalize

import (
	"bytes"
	"slices"

	"github.com/caddynormalizeurl/caddy-normalize-url/codec"
)

// maxDecodings is the decoding that every back end does, and three more by a
// chain of careless ones.
const maxDecodings = 4

// refuseHiddenDots returns the pass that refuses a path in which a back end
// could find a .. segment where RFC 3986 sees none, as in /a/..%2Fb or
// /a/..;/b. It assumes every habit of back ends that literal does not rule out.
func refuseHiddenDots(literal Literal) pass {
	var separators codec.Set
	if !literal.EncodedSlash {
		separators = separators.With("/")
	}
	if !literal.Backslash {
		separators = separators.With(`\`)
	}
	terminators := separators
	if !literal.PathParams {
		terminators = terminators.With(";")
	}
	return func(e *editor) error {
		for segment := range bytes.SplitSeq(e.text, []byte("/")) {
			if holdsParent(e.decodeEagerly(segment, literal), &separators, &terminators) {
				return &Refusal{RuleHiddenDotSegment}
			}
		}
		return nil
	}
}

// decodeEagerly decodes segment as often as any chain of back ends would. The
// result is valid until the scratch buffers are used again.
func (e *editor) decodeEagerly(segment []byte, literal Literal) []byte {
	decodings := maxDecodings
	if literal.DoubleEncoding {
		decodings = 1
	}
	for ; decodings > 0 && bytes.IndexByte(segment, '%') >= 0; decodings-- {
		// The buffers take turns, since segment may be in one of them.
		e.decoded, e.composed = e.composed, e.decoded
		e.decoded = appendDecoded(e.decoded[:0], pathDecoder, segment)
		segment = e.decoded
		if !literal.LineFeed {
			segment = slices.DeleteFunc(segment, func(b byte) bool { return b == '\n' })
		}
	}
	return segment
}

// holdsParent reports whether text holds a .. that follows its start or a
// separator, and precedes its end or a terminator.
func holdsParent(text []byte, separators, terminators *codec.Set) bool {
	for end := len(".."); end <= len(text); end++ {
		start := end - len("..")
		if string(text[start:end]) != ".." {
			continue
		}
		startsSegment := start == 0 || separators.Contains(text[start-1])
		endsSegment := end == len(text) || terminators.Contains(text[end])
		if startsSegment && endsSegment {
			return true
		}
	}
	return false
}
