package codec

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// A Charset converts between Go's UTF-8 text and the bytes of a character
// set. It never substitutes: what it cannot convert is an [*Error].
type Charset interface {
	Encode(text string) (data string, err error)
	Decode(data string) (text string, err error)
	// ASCIICompatible reports whether each byte below 0x80 that is not part
	// of a multi-byte character is the ASCII character of that value.
	ASCIICompatible() bool
}

// UTF8 is the charset that converts nothing and only checks.
var UTF8 Charset = utf8Charset{}

var errInvalidUTF8 = fmt.Errorf("%w in UTF-8", ErrInvalidText)

type utf8Charset struct{}

func (utf8Charset) ASCIICompatible() bool { return true }

func (c utf8Charset) Encode(text string) (string, error) { return c.Decode(text) }

func (utf8Charset) Decode(data string) (string, error) {
	for i := 0; i < len(data); {
		r, size := utf8.DecodeRuneInString(data[i:])
		if r == utf8.RuneError && size == 1 {
			return "", &Error{Offset: i, Err: errInvalidUTF8}
		}
		i += size
	}
	return data, nil
}

// A Text is an [Encoding] of text in a character set. Its input and output are
// UTF-8; the escapes hold the bytes of the charset.
type Text struct {
	encoding *Encoding
	charset  Charset
}

// In returns the encoding of text that converts it to charset and applies e.
func (e *Encoding) In(charset Charset) Text {
	return Text{encoding: e, charset: charset}
}

// Bytes returns the encoding beneath t.
func (t Text) Bytes() *Encoding {
	return t.encoding
}

// Encode returns the encoding of text. Invalid UTF-8, or a character that the
// charset cannot hold, is an [*Error].
func (t Text) Encode(text string) (string, error) {
	e := t.encoding
	if e.wholeCharacters {
		isPlain := func(i int) bool { return text[i] == ' ' || e.literal.Contains(text[i]) }
		return convertRuns(text, isPlain, func(run string, plain bool) (string, error) {
			if plain {
				return e.Encode(run), nil
			}
			data, err := t.charset.Encode(run)
			return escapeAll.Encode(data), err
		})
	}
	data, err := t.charset.Encode(text)
	if err == nil && e.crlf && !t.charset.ASCIICompatible() {
		// Here a byte 0x0A may be half of a character, so convert line breaks as text.
		data, err = t.charset.Encode(toCRLF.Replace(text))
		return Form.Encode(data), err
	}
	return e.Encode(data), err
}

var escapeAll = dialect{}.compile()

// Decode returns the text for which s stands. A raw character beyond ASCII
// stands for itself. A malformed escape, or bytes that are not text in the
// charset, are an [*Error].
func (t Text) Decode(s string) (string, error) {
	e := t.encoding
	isRawText := func(i int) bool { return s[i] >= utf8.RuneSelf }
	if e.wholeCharacters && !t.charset.ASCIICompatible() {
		// Java writes literal characters in ASCII whatever the charset.
		isRawText = func(i int) bool { return !strings.Contains(s[max(0, i+1-EscapeLen):i+1], "%") }
	}
	return convertRuns(s, isRawText, func(run string, raw bool) (string, error) {
		data, err := e.Decode(run)
		if err != nil {
			return "", err
		}
		charset := t.charset
		if raw {
			charset = UTF8
		}
		text, err := charset.Decode(data)
		return text, relocate(err, func(offset int) int { return e.encodedOffset(run, offset) })
	})
}

// convertRuns splits s into the longest runs of offsets on which in agrees,
// and joins their conversions.
func convertRuns(s string, in func(offset int) bool, convert func(run string, in bool) (string, error)) (string, error) {
	var out []byte
	for start, end := 0, 0; start < len(s); start = end {
		inside := in(start)
		for end < len(s) && in(end) == inside {
			end++
		}
		converted, err := convert(s[start:end], inside)
		if err != nil {
			return "", shift(err, start)
		}
		out = append(out, converted...)
	}
	return string(out), nil
}
