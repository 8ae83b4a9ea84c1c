package charset

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/transform"
)

const replacement = string(utf8.RuneError)

// strict is a charset of x/text that fails where x/text would substitute.
type strict struct {
	encoding.Encoding
}

func (s strict) encode(text string) (data string, offset int, ok bool) {
	// The encoder stops at a character that it lacks, but passes some that
	// read back as others. Reading back finds both.
	data, _, _ = transform.String(s.NewEncoder(), text)
	back, _ := s.NewDecoder().String(data)
	for i, r := range text {
		back, ok = strings.CutPrefix(back, string(r))
		if !ok {
			return "", i, false
		}
	}
	return data, 0, true
}

func (s strict) decode(data string) (text string, offset int, ok bool) {
	text, err := s.NewDecoder().String(data)
	if err != nil {
		return "", 0, false
	}
	if strings.Contains(text, replacement) {
		if offset, found := s.findSubstitution([]byte(data), text); found {
			return "", offset, false
		}
	}
	return text, 0, true
}

// findSubstitution returns the offset in data of the first U+FFFD of text
// that the decoder made up. UTF-16 can also hold a real one.
func (s strict) findSubstitution(data []byte, text string) (offset int, found bool) {
	decoder := s.NewDecoder()
	room := make([]byte, len(text))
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
		if source := advance(len(replacement)); !s.spellsReplacement(source) {
			return start, true
		}
		text = after
	}
}

func (s strict) spellsReplacement(source []byte) bool {
	// The second of two is free of the byte order mark that some encoders write.
	one, err := s.NewEncoder().String(replacement)
	two, _ := s.NewEncoder().String(replacement + replacement)
	return err == nil && string(source) == two[len(one):]
}
