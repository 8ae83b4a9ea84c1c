package codec

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"
)

// A Charset converts between Go's UTF-8 text and the bytes of a character
// set. What it cannot convert is an [*Error], never a ? or a U+FFFD.
//
// Java's version of a charset often differs from the browsers'. A Charset may
// offer it through a method Java() Charset, which only the [Java] encoding calls.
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
// UTF-8; the escapes hold the bytes of the charset. The zero value is
// Component.In(UTF8).
type Text struct {
	encoding *Encoding
	charset  Charset
}

// In returns the encoding of text that converts it to charset and applies e.
// A nil charset is [UTF8].
func (e *Encoding) In(charset Charset) Text {
	if c, ok := charset.(interface{ Java() Charset }); ok && e.likeJava {
		charset = c.Java()
	}
	return Text{encoding: e, charset: charset}
}

// Bytes returns the encoding that t applies to the bytes of its charset.
func (t Text) Bytes() *Encoding {
	return cmp.Or(t.encoding, Component)
}

func (t Text) charsetOrUTF8() Charset {
	if t.charset == nil {
		return UTF8
	}
	return t.charset
}

// Lenient returns a copy of t for which a % that starts no escape stands for
// itself. Bytes that are not text in the charset are still an error.
func (t Text) Lenient() Text {
	t.encoding = t.Bytes().Lenient()
	return t
}

// Encode returns the encoding of text. Invalid UTF-8, or a character that the
// charset cannot hold, is an [*Error].
func (t Text) Encode(text string) (string, error) {
	e := t.Bytes()
	charset := t.charsetOrUTF8()
	if e.likeJava {
		// Java converts only what it escapes, and then escapes every byte of it.
		isLiteral := func(i int) bool { return text[i] == ' ' || e.literal.Contains(text[i]) }
		return convertRuns(text, isLiteral, func(run string, literal bool) (string, error) {
			if literal {
				return e.Encode(run), nil
			}
			data, err := charset.Encode(run)
			return escapeAll.Encode(data), err
		})
	}
	data, err := charset.Encode(text)
	if err == nil && e.crlf && !charset.ASCIICompatible() {
		// Here a byte 0x0A may be half of a character, so convert line breaks as text.
		data, err = charset.Encode(toCRLF.Replace(text))
		return Form.Encode(data), err
	}
	return e.Encode(data), err
}

var escapeAll = dialect{}.compile()

// Decode returns the text for which s stands. A raw character beyond ASCII
// stands for itself. A malformed escape, or bytes that are not text in the
// charset, are an [*Error].
func (t Text) Decode(s string) (string, error) {
	e := t.Bytes()
	charset := t.charsetOrUTF8()
	isRawText := func(i int) bool { return s[i] >= utf8.RuneSelf }
	if e.likeJava && !charset.ASCIICompatible() {
		// Java writes literal characters in ASCII whatever the charset, so all
		// that is not part of an escape is raw.
		isRawText = func(i int) bool { return !strings.Contains(s[max(0, i+1-EscapeLen):i+1], "%") }
	}
	return convertRuns(s, isRawText, func(run string, raw bool) (string, error) {
		data, err := e.Decode(run)
		if err != nil {
			return "", err
		}
		if raw {
			_, err = UTF8.Decode(data)
		} else {
			data, err = charset.Decode(data)
		}
		return data, mapOffset(err, func(offset int) int { return e.encodedOffset(run, offset) })
	})
}

// convertRuns cuts s wherever the answer of test changes, and joins the
// conversions of the runs. It passes convert the answer for each run.
func convertRuns(s string, test func(offset int) bool, convert func(run string, answer bool) (string, error)) (string, error) {
	var out []byte
	for start, end := 0, 0; start < len(s); start = end {
		answer := test(start)
		for end < len(s) && test(end) == answer {
			end++
		}
		converted, err := convert(s[start:end], answer)
		if err != nil {
			return "", addOffset(err, start)
		}
		out = append(out, converted...)
	}
	return string(out), nil
}
