package charset

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/width"
)

// A mode of ISO-2022-JP says what the following bytes mean. Its value is the
// escape sequence that starts it.
type mode string

const (
	ascii     mode = "\x1B(B"
	roman     mode = "\x1B(J" // ASCII with ¥ and ‾ in place of \ and ~
	katakana  mode = "\x1B(I" // half-width
	kanji     mode = "\x1B$B" // JIS X 0208, two bytes a character
	kanji1978 mode = "\x1B$@"
)

const (
	modeLen       = len(ascii)
	shiftControls = "\x0E\x0F\x1B" // as text, these would change the mode
)

var (
	toRoman   = strings.NewReplacer("¥", `\`, "‾", "~")
	fromRoman = strings.NewReplacer(`\`, "¥", "~", "‾")
)

// iso2022JP is the characters of EUC-JP in seven bits: a change of mode takes
// the place of the high bit.
type iso2022JP struct {
	eucJP converter
	// Browsers write half-width katakana at full width, and stay in roman mode
	// for as long as they can.
	likeBrowser bool
}

func browserISO2022JP() converter { return iso2022JP{eucJP: browserEUCJP(), likeBrowser: true} }

func javaISO2022JP() converter { return iso2022JP{eucJP: javaEUCJP()} }

func (c iso2022JP) encode(text string) (data string, offset int, ok bool) {
	var out []byte
	current := ascii
	for i, r := range text {
		next, char := c.encodeRune(r, current)
		if char == "" {
			return "", i, false
		}
		if next != current {
			out = append(out, next...)
			current = next
		}
		for _, b := range []byte(char) {
			out = append(out, b&0x7F)
		}
	}
	if current != ascii {
		out = append(out, ascii...)
	}
	return string(out), 0, true
}

// encodeRune returns the mode and the bytes for r, which are empty if it has none.
func (c iso2022JP) encodeRune(r rune, current mode) (mode, string) {
	if c.likeBrowser {
		r = widenKatakana(r)
	}
	euc, _, _ := c.eucJP.encode(string(r))
	switch {
	case r == '¥' || r == '‾':
		return roman, toRoman.Replace(string(r))
	case len(euc) == 0 || len(euc) > 2 || strings.ContainsRune(shiftControls, r):
		return current, ""
	case len(euc) == 1 && c.likeBrowser && current == roman && r != '\\' && r != '~':
		return roman, euc
	case len(euc) == 1:
		return ascii, euc
	case euc[0] == 0x8E:
		return katakana, euc[1:]
	}
	return kanji, euc
}

func widenKatakana(r rune) rune {
	switch {
	case r == 'ﾞ' || r == 'ﾟ': // package width gives combining marks, which JIS lacks
		return r - 'ﾞ' + '゛'
	case '｡' <= r && r <= 'ﾝ':
		return width.LookupRune(r).Wide()
	}
	return r
}

func (c iso2022JP) decode(data string) (text string, offset int, ok bool) {
	var out []byte
	current := ascii
	for offset < len(data) {
		rest := data[offset:]
		switch next := mode(rest[:min(modeLen, len(rest))]); next {
		case ascii, roman, katakana, kanji, kanji1978:
			current = next
			offset += modeLen
		default:
			char, size := c.decodeFirst(rest, current)
			if char == "" {
				return "", offset, false
			}
			out = append(out, char...)
			offset += size
		}
	}
	return string(out), 0, true
}

// decodeFirst returns the character with which data starts, which is empty if
// there is none, and the length of its code.
func (c iso2022JP) decodeFirst(data string, current mode) (char string, size int) {
	switch {
	case data[0] >= utf8.RuneSelf || strings.Contains(shiftControls, data[:1]):
		return "", 0
	case current == ascii:
		return data[:1], 1
	case current == roman:
		return fromRoman.Replace(data[:1]), 1
	case current == katakana:
		char, _, _ = c.eucJP.decode(string([]byte{0x8E, data[0] | 0x80}))
		return char, 1
	case len(data) < 2 || data[1] >= utf8.RuneSelf:
		return "", 0
	}
	char, _, _ = c.eucJP.decode(string([]byte{data[0] | 0x80, data[1] | 0x80}))
	return char, 2
}
