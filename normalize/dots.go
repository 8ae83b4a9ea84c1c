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

// refuseDotsOfWrite refuses the dot segments that a client may mean as names. Resolving
// one would take the write to the parent of its target. Those that only join a base URL
// and a path, as in /v1/../v2/items, are neither escaped nor last.
func refuseDotsOfWrite(e *editor) error {
	for rest := bytes.TrimRight(e.text, "/"); len(rest) > 0; {
		var segment []byte
		segment, rest, _ = bytes.Cut(rest, []byte("/"))
		isLast := len(rest) == 0
		if isDots(segment) && isLast || isEscapedDots(segment) {
			return &Refusal{RuleDotSegment}
		}
	}
	return nil
}

func isEscapedDots(segment []byte) bool {
	for _, dots := range []string{"%2E", "%2E%2E", ".%2E", "%2E."} {
		if bytes.EqualFold(segment, []byte(dots)) {
			return true
		}
	}
	return false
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
	// Cut the gaps between the kept spans. An empty one at the end closes the last.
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

// refuseParentSegments stands in for resolveDots where the path may not change.
func refuseParentSegments(e *editor) error {
	if bytes.Contains(e.text, []byte("/../")) || bytes.HasSuffix(e.text, []byte("/..")) {
		return &Refusal{RuleDotSegment}
	}
	return nil
}
