package normalize

import "bytes"

// respellEscapedDots decodes the dots that start a segment, so that no dot
// segment or dot file can hide, and writes other escaped dots as %2E. It runs
// once the options have settled where segments start.
func respellEscapedDots(e *editor) error {
	leading := false
	for start := 0; start < len(e.text); {
		b, end := e.byteAt(start)
		switch spelled := e.text[start:end]; {
		case b != '.':
			leading = string(spelled) == "/"
		case leading && string(spelled) != ".":
			e.replace(RuleUnreserved, start, end, ".")
		case string(spelled) == "%2e":
			e.replace(RuleHexCase, start, end, escapedDot)
		}
		start = end
	}
	return nil
}

// resolveDots is remove_dot_segments of RFC 3986, section 5.2.4.
func resolveDots(e *editor) error {
	if !bytes.Contains(e.text, []byte("/.")) {
		return nil
	}
	// Each kept span is a segment with the slash before it.
	kept := e.kept[:0]
	for start, end := 0, 0; start < len(e.text); start = end {
		end = e.indexFrom(start+1, len(e.text), '/')
		segment := e.text[start+1 : end]
		if !isDots(segment) {
			kept = append(kept, Span{start, end})
			continue
		}
		if len(segment) == len("..") && len(kept) > 0 {
			kept = kept[:len(kept)-1]
		}
		if end == len(e.text) {
			kept = append(kept, Span{start, start + 1})
		}
	}
	kept = append(kept, Span{len(e.text), len(e.text)})
	e.kept = kept

	gap := 0
	for _, span := range kept {
		if span.Start > gap {
			e.cut(RuleDotSegment, gap, span.Start)
		}
		gap = span.End
	}
	return nil
}

func isDots(segment []byte) bool {
	return string(segment) == "." || string(segment) == ".."
}

// refuseHiddenDots looks for a dot segment as the most eager chain of back ends
// would: it decodes twice, splits at both slashes, and cuts parameters.
func refuseHiddenDots(e *editor) error {
	e.composed = appendDecoded(e.composed[:0], pathDecoder, e.text)
	e.decoded = append(appendDecoded(e.decoded[:0], pathDecoder, e.composed), '/')
	start, inParams := 0, false
	for i, b := range e.decoded {
		if b != '/' && b != '\\' && b != ';' {
			continue
		}
		if !inParams && isDots(e.decoded[start:i]) {
			return &Refusal{RuleHiddenDotSegment}
		}
		start, inParams = i+1, b == ';'
	}
	return nil
}
