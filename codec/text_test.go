package codec_test

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/caddynormalizeurl/caddy-normalize-url/codec"
	"github.com/caddynormalizeurl/caddy-normalize-url/codec/charset"
)

func named(name string) codec.Charset {
	c, err := charset.Lookup(name)
	if err != nil {
		panic(err)
	}
	return c
}

func TestText(t *testing.T) {
	tests := []struct {
		encoding      codec.Text
		text, encoded string
	}{
		{codec.Form.In(named("GBK")), "中 文", "%D6%D0+%CE%C4"},
		{codec.Form.In(named("gb18030")), "\uFFFD😀", "%841%A47%949%FC6"},
		{codec.Form.In(named("Big5")), "功a包港十", "%A5%5Ca%A5%5D%B4%E4%A4Q"},
		{codec.Form.In(named("euc-kr")), "한", "%C7%D1"},
		{codec.Form.In(named("Shift_JIS")), "アa", "%83Aa"},
		{codec.Java.In(named("Shift_JIS")), "アa", "%83%41a"},
		{codec.Form.In(named("Latin-1")), "é\u0080", "%E9%80"},
		{codec.Form.In(named("windows-1252")), "é€", "%E9%80"},
		{codec.Form.In(named("utf8")), "\uFFFD", "%EF%BF%BD"},
		{codec.Form.In(named("iso-2022-jp")), "あa", "%1B%24B%24%22%1B%28Ba"},
		{codec.Component.In(named("utf-16be")), "a\uFFFD", "%00a%FF%FD"},
		{codec.Java.In(named("utf-16")), "a é", "a+%FE%FF%00%E9"},
		{codec.HTMLForm.In(named("utf-16be")), "上\r\n", "N%0A%00%0D%00%0A"},
		{codec.URI, "/a b?c=%#é", "/a%20b?c=%25#%C3%A9"},
		{codec.URIComponent, "(a/b)", "(a%2Fb)"},
	}
	for _, test := range tests {
		if got, err := test.encoding.Encode(test.text); got != test.encoded || err != nil {
			t.Errorf("Encode(%q) = %q, %v, want %q", test.text, got, err, test.encoded)
		}
		if got, err := test.encoding.Decode(test.encoded); got != test.text || err != nil {
			t.Errorf("Decode(%q) = %q, %v, want %q", test.encoded, got, err, test.text)
		}
	}
}

func TestTextDecodesOtherSpellings(t *testing.T) {
	tests := []struct {
		encoding      codec.Text
		encoded, text string
	}{
		{codec.Java.In(named("Shift_JIS")), "%83A", "ア"},
		{codec.Form.In(named("Shift_JIS")), "%83%41", "ア"},
		{codec.Form.In(named("gbk")), "中%CE%C4", "中文"},
		{codec.Form.Lenient().In(named("gbk")), "5%+%d6%d0", "5% 中"},
		{codec.Form.In(named("gbk")).Lenient(), "5%+%d6%d0", "5% 中"},
		{codec.Java.In(named("sjis")).Lenient(), "%81%60%", "〜%"},
		{codec.URI.Lenient(), "%2F%41%", "%2FA%"},
		{codec.URI, "%2f%41%23%5B+", "%2fA%23[+"},
	}
	for _, test := range tests {
		if got, err := test.encoding.Decode(test.encoded); got != test.text || err != nil {
			t.Errorf("Decode(%q) = %q, %v, want %q", test.encoded, got, err, test.text)
		}
	}
}

func TestTextErrors(t *testing.T) {
	gbk := codec.Form.In(named("gbk"))
	javaGBK := codec.Java.In(named("gbk"))
	tests := []struct {
		convert func(string) (string, error)
		input   string
		cause   error
		offset  int
	}{
		{codec.URIComponent.Encode, "é\xff", codec.ErrInvalidText, 2},
		{codec.URI.Encode, "a\xed\xa0\x80", codec.ErrInvalidText, 1},
		{codec.URIComponent.Decode, "%C3%A9%C3", codec.ErrInvalidText, 6},
		{codec.URIComponent.Decode, "é\xff", codec.ErrInvalidText, 2},
		{codec.URI.Decode, "%2F%41%C0%AF", codec.ErrInvalidText, 6},
		{codec.URI.Decode, "é%4", codec.ErrMalformedEscape, 2},
		{gbk.Encode, "中😀", codec.ErrUnmappable, 3},
		{gbk.Encode, "中\xff", codec.ErrInvalidText, 3},
		{gbk.Encode, "\uFFFD", codec.ErrUnmappable, 0},
		{javaGBK.Encode, "a 中😀", codec.ErrUnmappable, 5},
		{gbk.Decode, "a%D6%D0%FF", codec.ErrInvalidText, 7},
		{gbk.Decode, "中%D6", codec.ErrInvalidText, 3},
		{codec.Form.In(named("gb18030")).Decode, "%841%A47%FF", codec.ErrInvalidText, 8},
		{codec.Form.In(named("gb18030")).Decode, "a%81%3A%81%30", codec.ErrInvalidText, 1},
		{codec.Form.In(named("gb18030")).Decode, "a%81%30%81", codec.ErrInvalidText, 1},
		{codec.Form.In(named("iso-2022-jp")).Decode, "%1B$B$%22$", codec.ErrInvalidText, 9},
		{codec.Form.In(named("iso-2022-jp")).Decode, "a%1B(", codec.ErrInvalidText, 1},
		{codec.Form.In(named("utf-16be")).Decode, "%FF%FD%D8%00", codec.ErrInvalidText, 6},
		{codec.URIComponent.Lenient().Decode, "%%FF", codec.ErrInvalidText, 1},
		{codec.Form.In(named("iso-8859-1")).Encode, "€", codec.ErrUnmappable, 0},
		{codec.Form.In(named("ascii")).Encode, "aé", codec.ErrUnmappable, 1},
		{codec.Form.In(named("iso-2022-jp")).Encode, "a\x1b(Bb", codec.ErrUnmappable, 1},
	}
	for _, test := range tests {
		if got, err := test.convert(test.input); got != "" || offsetOf(err, test.cause) != test.offset {
			t.Errorf("%q gave %q, %v, want %v at %d", test.input, got, err, test.cause, test.offset)
		}
	}
}

func TestUnknownCharsets(t *testing.T) {
	// IANA lists UTF-7, which x/text lacks, and browsers blank out ISO-2022-KR.
	for _, name := range []string{"", "klingon", "utf-7", "iso-2022-kr", "replacement"} {
		if _, err := charset.Lookup(name); err == nil || !strings.Contains(err.Error(), `"`+name+`"`) {
			t.Errorf("Lookup(%q): %v", name, err)
		}
	}
}

var charsets = []string{
	"utf-8", "gbk", "gb18030", "big5", "shift_jis", "euc-kr", "euc-jp", "latin1", "koi8-r", "iso-2022-jp", "utf-16", "ibm037",
	"windows-31j", "gb2312", "big5-hkscs", "windows-949", "windows-1252", "koi8-u",
}

// checkText holds for any input: what is accepted comes back, and an error points into it.
func checkText(t reporter, p preset, name, s string) {
	text := p.encoding.In(named(name))
	pointsInside := func(err error) bool {
		offset := max(offsetOf(err, codec.ErrInvalidText), offsetOf(err, codec.ErrUnmappable), offsetOf(err, codec.ErrMalformedEscape))
		return 0 <= offset && offset < len(s)
	}
	if _, err := text.Decode(s); err != nil && !pointsInside(err) {
		t.Errorf("%s: Decode(%q): %v", p.name, s, err)
	}
	encoded, err := text.Encode(s)
	if err != nil {
		if !pointsInside(err) {
			t.Errorf("%s: Encode(%q): %v", p.name, s, err)
		}
		return
	}
	got, err := text.Decode(encoded)
	again, _ := text.Encode(got)
	cameBack := got == p.asSubmitted(s) || strings.ContainsAny(s, lookAlikes(p.encoding, name))
	if err != nil || again != encoded || !cameBack {
		t.Errorf("%s: %q became %q and came back as %q, %v", p.name, s, encoded, got, err)
	}
}

func TestTextRoundTrips(t *testing.T) {
	text := rapid.StringOf(rapid.RuneFrom([]rune("a1 +%@\\/\n\x1bé€中文表アｱ−〜¥한я😀\uFEFF\uFFFD")))
	rapid.Check(t, func(t *rapid.T) {
		s := rapid.OneOf(text, anyBytes).Draw(t, "s")
		c := rapid.IntRange(0, len(charsets)-1).Draw(t, "charset")
		for _, p := range presets {
			checkText(t, p, charsets[c], s)
		}
	})
}

func FuzzCodec(f *testing.F) {
	f.Add("a b+%41%\r\n闭", uint8(0), uint8(0))
	f.Add("%83A表%FF", uint8(13), uint8(4))
	f.Fuzz(func(t *testing.T, s string, presetIndex, charsetIndex uint8) {
		p := presets[int(presetIndex)%len(presets)]
		p.check(t, s)
		checkText(t, p, charsets[int(charsetIndex)%len(charsets)], s)
	})
}

func TestDecodePairs(t *testing.T) {
	const body = "b=1&&a=x+y&flag&b=%3D=;&=v"
	want := []codec.Pair{{"b", "1"}, {"a", "x y"}, {"flag", ""}, {"b", "==;"}, {"", "v"}}
	if got, err := codec.Form.DecodePairs(body); !slices.Equal(got, want) || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	for body, offset := range map[string]int{"a=1&&b%=2": 6, "a=1&bb=2%": 8} {
		if _, err := codec.Form.DecodePairs(body); offsetOf(err, codec.ErrMalformedEscape) != offset {
			t.Errorf("%q: %v, want offset %d", body, err, offset)
		}
	}
}

func TestPairsInACharset(t *testing.T) {
	gbk := codec.Form.In(named("gbk"))
	pairs := []codec.Pair{{"中", "文"}}
	body, err := gbk.EncodePairs(pairs)
	if back, _ := gbk.DecodePairs(body); body != "%D6%D0=%CE%C4" || err != nil || !slices.Equal(back, pairs) {
		t.Errorf("got %q, %v, and back %q", body, err, back)
	}
	_, err = gbk.EncodePairs(append(pairs, codec.Pair{Name: "a", Value: "b😀"}))
	if want := "value of pair 1: offset 1: unmappable character U+1F600 in gbk"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestPairsRoundTrip(t *testing.T) {
	pair := rapid.Custom(func(t *rapid.T) codec.Pair {
		return codec.Pair{Name: anyBytes.Draw(t, "name"), Value: anyBytes.Draw(t, "value") + "&x="}
	})
	rapid.Check(t, func(t *rapid.T) {
		pairs := rapid.SliceOfN(pair, 0, 4).Draw(t, "pairs")
		for _, e := range []*codec.Encoding{codec.Form, codec.FormPercent20, codec.QueryParam, codec.Query} {
			if got, err := e.DecodePairs(e.EncodePairs(pairs)); !slices.Equal(got, pairs) || err != nil {
				t.Fatalf("got %q, %v", got, err)
			}
		}
	})
}
