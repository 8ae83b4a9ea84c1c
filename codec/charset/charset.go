// Package charset gives package codec the character sets of golang.org/x/text,
// without their silent substitutions. Importing it links their tables.
package charset

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/traditionalchinese"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/caddynormalizeurl/caddy-normalize-url/codec"
)

// Common spellings that IANA lacks. Browsers know some, but as Windows code pages.
var toIANA = strings.NewReplacer("latin-", "latin", "iso8859-", "iso-8859-", "us-ascii", "us-ascii", "ascii", "us-ascii")

// Lookup returns the charset with an IANA name or, failing that, a label that
// browsers know. Case does not matter. ISO-8859-1 is Latin-1, as in Java, and
// not Windows-1252, as in browsers.
func Lookup(name string) (codec.Charset, error) {
	table, _ := ianaindex.IANA.Encoding(toIANA.Replace(strings.ToLower(name)))
	if table == nil { // also for a name that IANA lists and x/text lacks
		table, _ = htmlindex.Get(name)
	}
	switch table {
	case nil, encoding.Replacement:
		return nil, fmt.Errorf("unknown charset %q: want an IANA name such as gbk, gb18030, big5, shift_jis, euc-kr or iso-8859-1", name)
	case unicode.UTF8:
		return codec.UTF8, nil
	}
	c := &legacy{table: table, name: name, errInvalid: fmt.Errorf("%w in %s", codec.ErrInvalidText, name)}
	c.asciiCompatible = c.keepsASCII()
	return c, nil
}

type legacy struct {
	table           encoding.Encoding
	name            string
	errInvalid      error
	asciiCompatible bool
}

func (c *legacy) ASCIICompatible() bool {
	return c.asciiCompatible
}

func (c *legacy) keepsASCII() bool {
	for r := range rune(utf8.RuneSelf) {
		if text, err := c.Decode(string(r)); err != nil || text != string(r) {
			return false
		}
	}
	return true
}

func (c *legacy) Encode(text string) (string, error) {
	if _, err := codec.UTF8.Encode(text); err != nil {
		return "", err
	}
	// The encoder stops at a character that it lacks, but passes some that
	// read back as others (ESC in ISO-2022-JP). Reading back finds both.
	data, _, _ := transform.String(c.table.NewEncoder(), text)
	back, _ := c.table.NewDecoder().String(data)
	for i, r := range text {
		var same bool
		if back, same = strings.CutPrefix(back, string(r)); !same {
			return "", &codec.Error{Offset: i, Err: fmt.Errorf("%w %U in %s", codec.ErrUnmappable, r, c.name)}
		}
	}
	if c.table == traditionalchinese.Big5 {
		return withFirstBig5Codes(data), nil
	}
	return data, nil
}

const replacement = string(utf8.RuneError)

func (c *legacy) Decode(data string) (string, error) {
	text, err := c.table.NewDecoder().String(data)
	if err != nil {
		return "", &codec.Error{Err: c.errInvalid}
	}
	if strings.Contains(text, replacement) {
		if offset, found := c.findSubstitution([]byte(data), text); found {
			return "", &codec.Error{Offset: offset, Err: c.errInvalid}
		}
	}
	return text, nil
}

// findSubstitution returns the offset in data of the first U+FFFD of text
// that the decoder made up. GB18030 and UTF-16 can also hold a real one.
func (c *legacy) findSubstitution(data []byte, text string) (offset int, found bool) {
	decoder, room := c.table.NewDecoder(), make([]byte, len(text))
	// A decoder stops when its output is full, which shows how far it has read.
	advance := func(textLen int) []byte {
		_, n, _ := decoder.Transform(room[:textLen], data[offset:], true)
		offset += n
		return data[offset-n : offset]
	}
	for {
		before, after, more := strings.Cut(text, replacement)
		if !more {
			return 0, false
		}
		advance(len(before))
		start := offset
		if source := advance(len(replacement)); !c.spellsReplacement(source) {
			return start, true
		}
		text = after
	}
}

func (c *legacy) spellsReplacement(source []byte) bool {
	// The second of two is free of the byte order mark that some encoders write.
	one, err := c.table.NewEncoder().String(replacement)
	two, _ := c.table.NewEncoder().String(replacement + replacement)
	return err == nil && string(source) == two[len(one):]
}
