package charset

import (
	"slices"

	"golang.org/x/text/encoding/korean"
)

// What x/text and browsers call EUC-KR is Windows-949, which has more syllables.
var (
	javaEUCKR = lazily(func() *table {
		t := load(korean.EUCKR)
		t.keepOnly(block(0xA1A1, 0xFEFE))
		t.assign("㉾", 0xA2E8)
		return t
	})

	javaWindows949 = lazily(func() *table {
		t := load(korean.EUCKR)
		t.assign(through(0xE000, 0xE0BB), slices.Concat(block(0xC9A1, 0xC9FE), block(0xFEA1, 0xFEFE))...) // private use
		return t
	})
)
