package charset

import (
	"bytes"
	"encoding/binary"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
)

// A code is the one to four bytes of a character, as a big-endian number.
type code uint32

func codeOf(data string) (c code) {
	for _, b := range []byte(data) {
		c = c<<8 | code(b)
	}
	return c
}

func (c code) bytes() []byte {
	all := binary.BigEndian.AppendUint32(nil, uint32(c))
	return all[len(all)-max(1, len(bytes.TrimLeft(all, "\x00"))):]
}

// block returns in order the codes from first to last whose final byte also
// lies between theirs: a rectangle of a code chart. No code ends in 0x7F.
func block(first, last code) (codes []code) {
	for c := first; c <= last; c++ {
		if b := byte(c); byte(first) <= b && b <= byte(last) && b != 0x7F {
			codes = append(codes, c)
		}
	}
	return codes
}

// through returns the characters from first to last.
func through(first, last rune) string {
	var chars strings.Builder
	for r := first; r <= last; r++ {
		chars.WriteRune(r)
	}
	return chars.String()
}

// A table is an ASCII-compatible charset without shift states. It is loaded
// from x/text, corrected and completed, and never changes after that.
type table struct {
	reads  map[code]string // four codes of Big5 stand for two characters
	writes map[rune]code
	// lastResort reports whether c is written only for a character with no other code.
	lastResort func(c code) bool
	// fourByte has the million four-byte codes of GB18030, and is nil otherwise.
	fourByte converter
}

// load returns a table that reads the codes of up to two bytes of base.
func load(base encoding.Encoding) *table {
	t := &table{reads: map[code]string{}, writes: map[rune]code{}}
	for first := range code(0x100) {
		t.loadCodes(base, first)
		if _, alone := t.reads[first]; !alone {
			t.loadCodes(base, block(first<<8|0x40, first<<8|0xFE)...)
		}
	}
	return t
}

func (t *table) loadCodes(base encoding.Encoding, codes ...code) {
	decoder := base.NewDecoder()
	room := make([]byte, 4*utf8.UTFMax)
	for _, c := range codes {
		if n, _, err := decoder.Transform(room, c.bytes(), true); err == nil && !bytes.ContainsRune(room[:n], utf8.RuneError) {
			t.reads[c] = string(room[:n])
		}
	}
}

// assign gives the codes the characters of chars, one each.
func (t *table) assign(chars string, codes ...code) {
	for i, r := range []rune(chars) {
		t.reads[codes[i]] = string(r)
	}
}

// remove unassigns the codes from first to last.
func (t *table) remove(first, last code) {
	maps.DeleteFunc(t.reads, func(c code, _ string) bool { return first <= c && c <= last })
}

// keepOnly unassigns everything but ASCII and codes.
func (t *table) keepOnly(codes []code) {
	maps.DeleteFunc(t.reads, func(c code, _ string) bool {
		_, kept := slices.BinarySearch(codes, c)
		return c >= utf8.RuneSelf && !kept
	})
}

// writeAs makes the characters of chars be written as the codes, one each,
// whatever those are read as.
func (t *table) writeAs(chars string, codes ...code) {
	for i, r := range []rune(chars) {
		t.writes[r] = codes[i]
	}
}

// complete gives each character that is read, and not yet written, its lowest code.
func (t *table) complete() *table {
	codes := slices.Sorted(maps.Keys(t.reads))
	if t.lastResort != nil {
		codes = append(slices.DeleteFunc(slices.Clone(codes), t.lastResort), codes...)
	}
	for _, c := range codes {
		r, size := utf8.DecodeRuneInString(t.reads[c])
		if _, written := t.writes[r]; !written && size == len(t.reads[c]) {
			t.writes[r] = c
		}
	}
	return t
}

func (t *table) encode(text string) (data string, offset int, ok bool) {
	var out []byte
	for i, r := range text {
		c, ok := t.writes[r]
		if !ok && t.fourByte != nil {
			data, _, ok = t.fourByte.encode(string(r))
			c = codeOf(data)
		}
		if !ok {
			return "", i, false
		}
		out = append(out, c.bytes()...)
	}
	return string(out), 0, true
}

func (t *table) decode(data string) (text string, offset int, ok bool) {
	var out []byte
	for offset < len(data) {
		char, size := t.decodeFirst(data[offset:])
		if size == 0 {
			return "", offset, false
		}
		out = append(out, char...)
		offset += size
	}
	return string(out), 0, true
}

// decodeFirst returns the character with which data starts and the length of
// its code, which is 0 if there is none.
func (t *table) decodeFirst(data string) (char string, size int) {
	for size := 1; size <= min(4, len(data)); size++ {
		if char, ok := t.reads[codeOf(data[:size])]; ok {
			return char, size
		}
	}
	if t.fourByte != nil && len(data) >= 4 {
		// x/text also reads some malformed codes, which it would never write.
		char, _, _ = t.fourByte.decode(data[:4])
		if back, _, _ := t.fourByte.encode(char); back == data[:4] && utf8.RuneCountInString(char) == 1 {
			return char, 4
		}
	}
	return "", 0
}
