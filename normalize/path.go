package normalize

import (
	"bytes"
	"unicode/utf8"

	"github.com/caddynormalizeurl/caddy-normalize-url/codec"
)

// The escapes that back ends read in different ways.
var (
	escapedDot       = codec.Escape('.')
	escapedSlash     = codec.Escape('/')
	escapedBackslash = codec.Escape('\\')
	escapedSemicolon = codec.Escape(';')
	escapedPercent   = codec.Escape('%')
)

// pathPipeline lists the passes of a policy in their fixed order.
func pathPipeline(p *Policy) pipeline {
	passes := segmentPasses(p)
	passes = append(passes, resolveDots, leaveOneLeadingSlash, refuseHiddenDots(p.Literal))
	passes.addIf(p.LetterCase == LetterCaseLower, lowerLetters)
	// Some marks compose with a lowercase letter only, as the caron does with j.
	passes.addIf(p.LetterCase == LetterCaseLower && p.Unicode == UnicodeNFC, composeNFC)
	passes.addIf(p.TrailingSlash == TrailingSlashAdd, addTrailingSlash)
	passes.addIf(p.TrailingSlash == TrailingSlashRemove, removeTrailingSlashes)
	passes.addIf(p.EncodeReserved == EncodeReservedAll, escapeReservedInSegments)
	return pipeline{scanner: pathScanner(p), trailingSlash: p.TrailingSlash, passes: passes}
}

// segmentPasses settle how each byte is spelled, and where segments start and end.
func segmentPasses(p *Policy) passList {
	passes := passList{respellPath(p)}
	passes.addIf(p.Charset != nil, transcodePath(p.Charset))
	passes.addIf(p.Unicode == UnicodeNFC, composeNFC)
	passes.addIf(p.InvalidUTF8 == InvalidUTF8Reject, refuseInvalidUTF8)
	passes.addIf(p.DoubleEncoding == DoubleEncodingReject, refuseDoubleEncoding)
	passes.addIf(p.EncodedSlash == EncodedSlashDecode, toSlash(RuleEncodedSlash, escapedSlash))
	passes.addIf(p.EncodedSlash == EncodedSlashReject, refuseAny(RuleEncodedSlash, escapedSlash))
	passes.addIf(p.Backslash == BackslashSlash, toSlash(RuleBackslash, escapedBackslash))
	passes.addIf(p.Backslash == BackslashReject, refuseAny(RuleBackslash, escapedBackslash))
	passes.addIf(p.PathParams == PathParamsStrip, stripParams)
	passes.addIf(p.PathParams == PathParamsReject, refuseAny(RulePathParams, ";"))
	passes.addIf(p.DoubleSlash == DoubleSlashMerge, mergeSlashes)
	passes.addIf(p.DoubleSlash == DoubleSlashReject, refuseAny(RuleDoubleSlash, "//"))
	passes.addIf(p.protectsWrites(), refuseDotsOfWrite)
	passes.addIf(p.keepsEscapedDots(), respellEscapedDots)
	return passes
}

// pathScanner accepts no path that a pass could act on, apart from the slashes at
// its two ends.
func pathScanner(p *Policy) *scanner {
	g := grammar{literal: pathSpelling.literal, separators: codec.NewSet(`/\`), notAfterSeparator: codec.NewSet(".")}
	if p.EncodeReserved == EncodeReservedAll {
		g.literal = codec.Unreserved.With("/")
	}
	if p.LetterCase == LetterCaseLower {
		g.literal = g.literal.Without("ABCDEFGHIJKLMNOPQRSTUVWXYZ")
	}
	if !isDefault(p.PathParams, PathParamsKeep) {
		g.literal = g.literal.Without(";")
	}
	if !isDefault(p.DoubleSlash, DoubleSlashKeep) {
		g.notAfterSeparator = g.notAfterSeparator.With("/")
	}
	needsPass := codec.Unreserved.With("%")
	if !isDefault(p.EncodedSlash, EncodedSlashKeep) {
		needsPass = needsPass.With("/")
	}
	if !isDefault(p.Backslash, BackslashEncode) {
		needsPass = needsPass.With(`\`)
	}
	checksText := p.Charset != nil || p.Unicode == UnicodeNFC || p.InvalidUTF8 == InvalidUTF8Reject
	g.escaped = func(b byte) bool {
		// Of the controls only NUL and LF need a pass, but the scanner has no
		// state to spare for telling them from the others.
		isCheckedText := checksText && b >= utf8.RuneSelf
		return b >= ' ' && !needsPass.Contains(b) && !isCheckedText
	}
	return g.compile()
}

func respellPath(p *Policy) pass {
	s := pathSpelling
	s.keepEscapedDots = p.keepsEscapedDots()
	return func(e *editor) error {
		return e.respell(&s, 0, len(e.text))
	}
}

func refuseDoubleEncoding(e *editor) error {
	for rest := e.text; len(rest) > 0; {
		_, rest, _ = bytes.Cut(rest, []byte(escapedPercent))
		if len(rest) >= 2 && upperHex[rest[0]] != 0 && upperHex[rest[1]] != 0 {
			return &Refusal{RuleDoubleEncoding}
		}
	}
	return nil
}

func toSlash(rule Rule, escape string) pass {
	old := []byte(escape)
	return func(e *editor) error {
		e.replaceAll(rule, 0, len(e.text), old, "/")
		return nil
	}
}

func stripParams(e *editor) error {
	end := len(e.text)
	for i := e.indexFrom(0, end, ';'); i < end; i = e.indexFrom(e.copied, end, ';') {
		e.cut(RulePathParams, i, e.indexFrom(i, end, '/'))
	}
	return nil
}

func mergeSlashes(e *editor) error {
	for i := 1; i < len(e.text); i++ {
		if e.text[i] == '/' && e.text[i-1] == '/' {
			e.cut(RuleDoubleSlash, i, i+1)
		}
	}
	return nil
}

func leaveOneLeadingSlash(e *editor) error {
	switch slashes := len(e.text) - len(bytes.TrimLeft(e.text, "/")); {
	case slashes == 0:
		e.replace(RuleLeadingSlashes, 0, 0, "/")
	case slashes > 1:
		e.cut(RuleLeadingSlashes, 1, slashes)
	}
	return nil
}

func lowerLetters(e *editor) error {
	for i := 0; i < len(e.text); i++ {
		switch b := e.text[i]; {
		case b == '%':
			i += codec.EscapeLen - 1
		case 'A' <= b && b <= 'Z':
			e.cut(RuleLetterCase, i, i+1)
			e.out = append(e.out, b-'A'+'a')
		}
	}
	return nil
}

func escapeReservedInSegments(e *editor) error {
	for start, end := 1, 0; start < len(e.text); start = end + 1 {
		end = e.indexFrom(start, len(e.text), '/')
		e.escape(RuleReserved, start, e.indexFrom(start, end, ';'), &codec.Reserved)
	}
	return nil
}
