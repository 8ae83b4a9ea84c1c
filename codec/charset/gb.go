package charset

import (
	"slices"

	"golang.org/x/text/encoding/simplifiedchinese"
)

// Later editions of GB18030 than x/text's gave these characters two-byte codes
// that had been for private use, and the private-use characters their old
// four-byte codes in exchange.
var (
	movedChars = "ḿ︐︒︑︓︔︕︖︗︘︙" + through(0x9FB4, 0x9FBB)
	movedCodes = slices.Concat([]code{0xA8BC}, block(0xA6D9, 0xA6DF), []code{0xA6EC, 0xA6ED, 0xA6F3},
		[]code{0xFE59, 0xFE61, 0xFE66, 0xFE67, 0xFE6D, 0xFE7E, 0xFE90, 0xFEA0})
)

// GB18030 has characters for these codes, which in Java's GBK are for private use.
var addedCodes = slices.Concat([]code{0xA8BF}, block(0xA989, 0xA995), block(0xFE50, 0xFEA0))

var (
	browserGBK = lazily(browserTwoByteGB)

	browserGB18030 = lazily(func() *table {
		t := browserTwoByteGB()
		t.fourByte = strict{simplifiedchinese.GB18030}
		t.lastResort = func(c code) bool { return c == 0x80 } // GBK's €
		// Browsers make the exchange for ḿ alone.
		t.assign("\uE7C7", 0x8135F437)
		t.writeAs("\uE7C7", 0x8135F437)
		return t
	})

	javaGB18030 = lazily(func() *table {
		t, _ := loadGBK()
		t.fourByte = strict{simplifiedchinese.GB18030}
		t.remove(0x80, 0x80)
		t.assign("\uE5E5", 0xA3A0)
		for i, r := range []rune(movedChars) {
			old, _, _ := t.fourByte.encode(string(r))
			t.assign(t.reads[movedCodes[i]], codeOf(old))
		}
		t.assign(movedChars, movedCodes...)
		return t
	})

	javaGBK = lazily(func() *table {
		t, private := loadGBK()
		t.remove(0x80, 0x80)
		t.assign(through(firstPrivate, lastPrivate), private...)
		t.assign("€♁", 0xA2E3, 0xA892)
		return t
	})

	javaMS936 = lazily(func() *table {
		t, private := loadGBK()
		t.assign(through(firstPrivate, lastPrivate), private...)
		return t
	})

	javaGB2312 = lazily(func() *table {
		t := load(simplifiedchinese.GBK)
		t.keepOnly(block(0xA1A1, 0xF7FE))
		// GBK filled these gaps.
		t.remove(0xA2A1, 0xA2AA)
		t.remove(0xA2E3, 0xA2E3)
		t.remove(0xA6D9, 0xA6F5)
		t.remove(0xA8BB, 0xA8C0)
		t.assign("・―", 0xA1A4, 0xA1AA)
		return t
	})
)

func browserTwoByteGB() *table {
	t, _ := loadGBK()
	// Browsers go on writing the private-use characters that had these codes.
	for _, c := range movedCodes {
		if c != 0xA8BC { // but for that of ḿ
			t.writeAs(t.reads[c], c)
		}
	}
	t.assign(movedChars, movedCodes...)
	return t
}

const firstPrivate, lastPrivate = 0xE000, 0xE864

// loadGBK adds the private-use characters, which x/text lacks. They are
// numbered through three user-defined areas and then through every other code
// that was unassigned in 1995. It returns those codes in that order.
func loadGBK() (t *table, private []code) {
	t = load(simplifiedchinese.GBK)
	userDefined := slices.Concat(block(0xAAA1, 0xAFFE), block(0xF8A1, 0xFEFE), block(0xA140, 0xA7A0))
	private = userDefined
	for _, c := range block(0x8140, 0xFEFE) {
		wasUnassigned := t.reads[c] == "" || c == 0xA2E3 || slices.Contains(addedCodes, c)
		if wasUnassigned && !slices.Contains(userDefined, c) {
			private = append(private, c)
		}
	}
	for i, c := range private {
		if t.reads[c] == "" {
			t.assign(string(rune(firstPrivate+i)), c)
		}
	}
	return t, private
}
