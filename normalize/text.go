package normalize

import (
	"bytes"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/caddynormalizeurl/caddy-normalize-url/codec"
)

func (e *editor) isUTF8(from, to int) bool {
	e.decoded = appendDecoded(e.decoded[:0], pathDecoder, e.text[from:to])
	return utf8.Valid(e.decoded)
}

func refuseInvalidUTF8(e *editor) error {
	if !e.isUTF8(0, len(e.text)) {
		return &Refusal{RuleInvalidUTF8}
	}
	return nil
}

func transcodePath(charset codec.Charset) pass {
	return func(e *editor) error {
		if e.isUTF8(0, len(e.text)) {
			return nil
		}
		return e.transcode(charset, 0, len(e.text))
	}
}

func transcodeQuery(charset codec.Charset) pass {
	return func(e *editor) error {
		isUTF8 := true
		for _, p := range e.splitPairs() {
			isUTF8 = isUTF8 && e.isUTF8(p.start, p.editableEnd)
		}
		if isUTF8 {
			return nil
		}
		for _, p := range e.splitPairs() {
			if err := e.transcode(charset, p.start, p.editableEnd); err != nil {
				return err
			}
		}
		return nil
	}
}

// transcode rewrites the characters of text[from:to] that are not ASCII, one at
// a time: only so can a trail byte such as @ be told from a delimiter.
func (e *editor) transcode(charset codec.Charset, from, to int) error {
	const longestCharacter = 4 // in GB18030
	for end := from; end < to; {
		var b byte
		start := end
		b, end = e.byteAt(start)
		if b < utf8.RuneSelf {
			continue
		}
		e.decoded = append(e.decoded[:0], b)
		char, err := charset.Decode(string(e.decoded))
		for err != nil && end < to && len(e.decoded) < longestCharacter {
			b, end = e.byteAt(end)
			e.decoded = append(e.decoded, b)
			char, err = charset.Decode(string(e.decoded))
		}
		if err != nil {
			return &Refusal{RuleCharset}
		}
		e.cut(RuleCharset, start, end)
		e.out = codec.Component.AppendEncode(e.out, []byte(char))
	}
	return nil
}

// composeNFC works on pieces that start at an ASCII character, since none
// combines with what precedes it. Other passes cut only before ASCII characters,
// so they leave each piece composed.
func composeNFC(e *editor) error {
	for start, end := 0, 0; start < len(e.text); start = end {
		first, afterFirst := e.byteAt(start)
		e.decoded = append(e.decoded[:0], first)
		end = afterFirst
		for end < len(e.text) {
			b, next := e.byteAt(end)
			if b < utf8.RuneSelf {
				break
			}
			e.decoded = append(e.decoded, b)
			end = next
		}
		if end == afterFirst || !e.compose() {
			continue
		}
		// If the ASCII character survives it keeps its spelling, since it may be a
		// delimiter. Whatever composing makes is data, and is escaped.
		if e.composed[0] == first {
			e.cut(RuleUnicode, afterFirst, end)
			e.out = codec.Component.AppendEncode(e.out, e.composed[1:])
		} else {
			e.cut(RuleUnicode, start, end)
			e.out = codec.Component.AppendEncode(e.out, e.composed)
		}
	}
	return nil
}

var graphemeJoiner = []byte(norm.GraphemeJoiner)

// compose sets composed to the NFC of decoded, and reports whether to use it.
func (e *editor) compose() bool {
	if !utf8.Valid(e.decoded) || norm.NFC.QuickSpan(e.decoded) == len(e.decoded) {
		return false
	}
	e.composed = e.composed[:0]
	for e.nfc.Init(norm.NFC, e.decoded); !e.nfc.Done(); {
		e.composed = append(e.composed, e.nfc.Next()...)
	}
	// Package norm breaks a run of over 30 combining marks with a character
	// that the client never sent. No language needs such a run, so it stays.
	invented := bytes.Count(e.composed, graphemeJoiner) > bytes.Count(e.decoded, graphemeJoiner)
	return !invented && !bytes.Equal(e.composed, e.decoded)
}
