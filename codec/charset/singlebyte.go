package charset

import (
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
)

// withControls gives each byte from 0x80 to 0x9F that base leaves unassigned
// the control character of the same number.
func withControls(base encoding.Encoding) func() converter {
	return lazily(func() *table {
		t := load(base)
		for _, c := range block(0x80, 0x9F) {
			if t.reads[c] == "" {
				t.assign(string(rune(c)), c)
			}
		}
		return t
	})
}

var javaKOI8U = lazily(func() *table {
	t := load(charmap.KOI8U)
	t.assign("╝╬", 0xAE, 0xBE) // where browsers have the Belarusian ў and Ў
	return t
})
