package charset

import "golang.org/x/text/encoding/japanese"

// Seven codes of JIS X 0208 have two readings. Browsers take Microsoft's,
// ―～∥－￠￡￢. Java takes these, but for its windows-31j.
const jisSymbols = "—〜‖−¢£¬"

var (
	browserShiftJIS = lazily(func() *table {
		t := microsoftShiftJIS()
		t.writeAs("−", 0x817C) // the minus sign, which reads back as the full-width hyphen
		return t
	})

	javaWindows31J = lazily(func() *table {
		t := microsoftShiftJIS()
		t.remove(0x80, 0x80)
		t.assign(through(0xE000, 0xE757), block(0xF040, 0xF9FC)...) // private use
		// Each reads back as a character that looks like it.
		t.writeAs("¢£¬«»¯µ·¸ゔ", 0x8191, 0x8192, 0x81CA, 0x81E1, 0x81E2, 0x8150, 0x83CA, 0x8145, 0x8143, 0x8394)
		return t
	})

	javaShiftJIS = lazily(func() *table {
		t := load(japanese.ShiftJIS)
		t.remove(0x80, 0x80)
		t.remove(0x8740, 0x87FC) // NEC's extensions
		t.remove(0xED40, 0xFCFC) // IBM's
		t.assign(jisSymbols, 0x815C, 0x8160, 0x8161, 0x817C, 0x8191, 0x8192, 0x81CA)
		return t
	})

	browserEUCJP = lazily(func() *table {
		t := loadEUCJP()
		t.writeAs("−", 0xA1DD)
		return t
	})

	javaEUCJP = lazily(func() *table {
		t := loadEUCJP()
		t.remove(0xADA1, 0xADFE) // NEC's extensions
		t.remove(0xF9A1, 0xFCFE) // IBM's
		t.assign(jisSymbols, 0xA1BD, 0xA1C1, 0xA1C2, 0xA1DD, 0xA1F1, 0xA1F2, 0xA2CC)
		return t
	})
)

func microsoftShiftJIS() *table {
	t := load(japanese.ShiftJIS)
	// These two rows are NEC's copy of IBM's extensions.
	t.lastResort = func(c code) bool { return c>>8 == 0xED || c>>8 == 0xEE }
	return t
}

func loadEUCJP() *table {
	t := load(japanese.EUCJP)
	t.loadCodes(japanese.EUCJP, block(0x8FA1A1, 0x8FFEFE)...) // JIS X 0212
	return t
}
