package charset

import (
	"slices"

	"golang.org/x/text/encoding/traditionalchinese"
)

var (
	browserBig5 = lazily(loadBig5)

	javaBig5HKSCS = lazily(func() *table {
		t := loadBig5()
		useJavaSymbols(t)
		// Of two codes, Java writes these.
		t.writeAs("╭╮╰╯", block(0xF9FA, 0xF9FD)...)
		t.writeAs("仝嘅廐廴弌悤无", 0xC969, 0x9DEF, 0x9DFB, 0xFBFD, 0x9361, 0xA0DC, 0xFCD3)
		t.writeAs("牐猪瑨癶蔃蠏隶鼗", 0x9455, 0x9975, 0x947A, 0xFEC1, 0x9242, 0x8FB6, 0x90C4, 0x91BE)
		t.writeAs("瀞覩鍮靝", 0x96EE, 0xA0D4, 0xA05F, 0x9CE4)
		return t
	})

	javaBig5 = lazily(func() *table {
		t := load(traditionalchinese.Big5)
		useJavaSymbols(t)
		t.writeAs("十卅", 0xA451, 0xA4CA)
		// Java has none of the extensions, and its own in place of one.
		t.remove(0x8140, 0xA0FE)
		t.remove(0xC6A1, 0xC8FE)
		t.remove(0xF9D6, 0xFEFE)
		kana := "ヾゝゞ々" + through('ぁ', 'ん') + through('ァ', 'ヶ')
		cyrillic := "ДЕЁ" + through('Ж', 'М') + through('У', 'е') + "ё" + through('ж', 'я')
		numbers := through('①', '⑩') + through('⑴', '⑽')
		t.assign(kana+cyrillic+numbers, slices.Concat(block(0xC6A1, 0xC6FE), block(0xC740, 0xC77E), block(0xC7A1, 0xC7FC))...)
		return t
	})
)

func loadBig5() *table {
	t := load(traditionalchinese.Big5)
	// Hong Kong's extensions repeat characters as common as 港 and 包.
	t.lastResort = func(c code) bool { return c < 0xA140 }
	// These six alone are written as the higher of their two codes.
	t.writeAs("═╞╪╡十卅", 0xF9F9, 0xF9E9, 0xF9EA, 0xF9EB, 0xA451, 0xA4CA)
	return t
}

// useJavaSymbols replaces Microsoft's reading of the symbol rows with Java's.
func useJavaSymbols(t *table) {
	t.remove(0xA1C3, 0xA1C3)
	t.remove(0xA1C5, 0xA1C5)
	t.remove(0xA3C0, 0xA3FE)
	t.assign("•､＿‾∼♁☉", 0xA145, 0xA14E, 0xA15A, 0xA1C2, 0xA1E3, 0xA1F2, 0xA1F3)
	t.assign("╱╲／＼¥¢£", 0xA1FE, 0xA240, 0xA241, 0xA242, 0xA244, 0xA246, 0xA247)
	t.writeAs("＿╱╲", 0xA1C4, 0xA2AC, 0xA2AD) // the higher of their two codes
}
