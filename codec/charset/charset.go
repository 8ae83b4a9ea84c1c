// Package charset gives package codec the character sets of golang.org/x/text,
// as browsers write them and, for [codec.Java], as Java does. Importing it
// links their tables.
package charset

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"

	"github.com/caddynormalizeurl/caddy-normalize-url/codec"
)

// Common spellings that IANA lacks. Browsers know some, but as Windows code pages.
var toIANA = strings.NewReplacer("latin-", "latin", "iso8859-", "iso-8859-", "us-ascii", "us-ascii", "ascii", "us-ascii")

// Lookup returns the charset with an IANA name or, failing that, a label that
// browsers know. Case does not matter. ISO-8859-1 is Latin-1, as in Java, and
// not Windows-1252, as in browsers.
//
// The charset converts as browsers do. [codec.Java] uses Java's charset of the
// same name instead, so it tells apart names such as Shift_JIS and windows-31j.
func Lookup(name string) (codec.Charset, error) {
	label := strings.ToLower(name)
	base, _ := ianaindex.IANA.Encoding(toIANA.Replace(label))
	if base == nil { // also for a name that IANA lists and x/text lacks
		base, _ = htmlindex.Get(label)
	}
	switch base {
	case nil, encoding.Replacement:
		return nil, fmt.Errorf("unknown charset %q: want an IANA name such as gbk, gb18030, big5, shift_jis, euc-kr or iso-8859-1", name)
	case unicode.UTF8:
		return codec.UTF8, nil
	}
	browser, java := converters(base, label)
	c := &legacy{name: name, converter: browser(), java: java, errInvalid: fmt.Errorf("%w in %s", codec.ErrInvalidText, name)}
	c.asciiCompatible = c.keepsASCII()
	return c, nil
}

// A converter does the work of a charset. If it cannot convert all of its
// input, ok is false and offset is that of the first fault.
type converter interface {
	encode(text string) (data string, offset int, ok bool)
	decode(data string) (text string, offset int, ok bool)
}

// legacy is any charset but UTF-8.
type legacy struct {
	name            string
	converter       converter
	java            func() converter
	errInvalid      error
	asciiCompatible bool
}

// Java returns the charset that Java has under the name of c.
func (c *legacy) Java() codec.Charset {
	java := *c
	java.converter = c.java()
	return &java
}

func (c *legacy) ASCIICompatible() bool {
	return c.asciiCompatible
}

func (c *legacy) keepsASCII() bool {
	for r := range rune(utf8.RuneSelf) {
		if text, _, _ := c.converter.decode(string(r)); text != string(r) {
			return false
		}
	}
	return true
}

func (c *legacy) Encode(text string) (string, error) {
	if _, err := codec.UTF8.Encode(text); err != nil {
		return "", err
	}
	data, offset, ok := c.converter.encode(text)
	if !ok {
		r, _ := utf8.DecodeRuneInString(text[offset:])
		return "", &codec.Error{Offset: offset, Err: fmt.Errorf("%w %U in %s", codec.ErrUnmappable, r, c.name)}
	}
	return data, nil
}

func (c *legacy) Decode(data string) (string, error) {
	text, offset, ok := c.converter.decode(data)
	if !ok {
		return "", &codec.Error{Offset: offset, Err: c.errInvalid}
	}
	return text, nil
}
