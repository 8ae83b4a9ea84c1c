package codec_test

import (
	"cmp"
	"errors"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/codec"
)

func readDocs(t *testing.T) string {
	t.Helper()
	docs, err := os.ReadFile("../docs/encodings.md")
	if err != nil {
		t.Fatal(err)
	}
	return string(docs)
}

// moreCharsetExamples are further rows for the docs' table.
const moreCharsetExamples = "| Shift_JIS | − | `%81%7C`, read back as － | `%81%7C` |\n" +
	"| windows-31j | ¢ | Error | `%81%91`, read back as ￠ |\n" +
	"| windows-31j | ～①髙 | `%81%60%87%40%FB%FC` | `%81%60%87%40%FB%FC` |\n" +
	"| EUC-JP | 〜 | Error | `%A1%C1` |\n" +
	"| EUC-JP | ～ | `%A1%C1` | `%8F%A2%B7` |\n" +
	"| ISO-2022-JP | ｱ | `%1B%24B%25%22%1B%28B`, read back as ア | `%1B%28%49%31%1B%28%42` |\n" +
	"| ISO-2022-JP | ¥ | `%1B%28J%5C%1B%28B` | `%1B%28%4A%5C%1B%28%42` |\n" +
	"| GB2312 | 镕 | `%E9F` | Error |\n" +
	"| GB18030 | ḿ | `%A8%BC` | `%A8%BC` |\n" +
	"| Big5 | ═ | `%F9%F9` | `%A2%A4` |\n" +
	"| Big5 | あ | `%C6%E8` | `%C6%A6` |\n" +
	"| EUC-KR | 똠 | `%8Cc` | Error |\n"

func TestTheDocsTableOfCharsetExamples(t *testing.T) {
	const cell = " \\| (`%.+?`|Error)(?:, read back as (\\S+))?"
	rows := regexp.MustCompile("(?m)^\\| (\\S+) \\| (\\S+)"+cell+cell+" \\|$").FindAllStringSubmatch(readDocs(t)+moreCharsetExamples, -1)
	if len(rows) != 15 {
		t.Fatalf("found %d rows", len(rows))
	}
	for _, row := range rows {
		charset, text := row[1], row[2]
		for encoding, cell := range map[*codec.Encoding][]string{codec.Form: row[3:5], codec.Java: row[5:7]} {
			want := strings.Trim(cell[0], "`")
			wantBack := cmp.Or(cell[1], text)
			if want == "Error" {
				want, wantBack = "", ""
			}
			in := encoding.In(named(charset))
			got, err := in.Encode(text)
			if back, _ := in.Decode(got); got != want || back != wantBack || errors.Is(err, codec.ErrUnmappable) != (want == "") {
				t.Errorf("%s in %s is %q, %v, and back %q; want %q and %q", text, charset, got, err, back, want, wantBack)
			}
		}
	}
}

// lookAlikes returns the characters that the docs say read back as others.
func lookAlikes(e *codec.Encoding, charset string) string {
	const privateUse = "\uE78D\uE78E\uE78F\uE790\uE791\uE792\uE793\uE794\uE795\uE796" +
		"\uE81E\uE826\uE82B\uE82C\uE832\uE843\uE854\uE864"
	if e == codec.Java {
		return map[string]string{"windows-31j": "¢£«¬¯µ·¸»ゔ"}[charset]
	}
	return map[string]string{
		"shift_jis": "−", "windows-31j": "−", "euc-jp": "−",
		"iso-2022-jp": "−｡｢｣､･ｦｧｨｩｪｫｬｭｮｯｰｱｲｳｴｵｶｷｸｹｺｻｼｽｾｿﾀﾁﾂﾃﾄﾅﾆﾇﾈﾉﾊﾋﾌﾍﾎﾏﾐﾑﾒﾓﾔﾕﾖﾗﾘﾙﾚﾛﾜﾝﾞﾟ",
		"gbk":         privateUse, "gb2312": privateUse, "gb18030": privateUse,
	}[charset]
}

func TestOnlyLookAlikesReadBackAsOthers(t *testing.T) {
	for _, charset := range charsets {
		for _, e := range []*codec.Encoding{codec.Form, codec.Java} {
			in := e.In(named(charset))
			changed := ""
			for r := range rune(0x10000) {
				if encoded, err := in.Encode(string(r)); err == nil {
					if back, _ := in.Decode(encoded); back != string(r) {
						changed += string(r)
					}
				}
			}
			if want := lookAlikes(e, charset); changed != want {
				t.Errorf("%s changes %+q, want %+q", charset, changed, want)
			}
		}
	}
}

// The handler's charset option relies on this.
func TestACharsetAloneReadsWhatBrowsersWrite(t *testing.T) {
	for _, test := range []struct{ charset, data, text string }{
		{"shift_jis", "\x81\x60\x87\x40\xFB\xFC\xEE\xE0", "～①髙髙"},
		{"euc-jp", "\xA1\xC1", "～"},
		{"gb2312", "\x80\x81\x40\xA1\xA4\xAA\xA1", "€丂·\uE000"},
		{"gb18030", "\xA8\xBC\x81\x35\xF4\x37", "ḿ\uE7C7"},
		{"big5", "\xA1\x45\xF9\xF9", "‧═"},
		{"euc-kr", "\x8C\x63", "똠"},
		{"windows-1252", "\x80\x81", "€\u0081"},
	} {
		c := named(test.charset)
		codec.Java.In(c) // must leave c as it is
		if got, err := c.Decode(test.data); got != test.text || err != nil {
			t.Errorf("%q in %s is %q, %v, want %q", test.data, test.charset, got, err, test.text)
		}
	}
}

func TestJavaTellsApartNamesThatBrowsersDoNot(t *testing.T) {
	for _, test := range []struct{ names, encoded, text string }{
		{"Shift_JIS sjis MS_Kanji csShiftJIS", "%81%60", "〜"},
		{"windows-31j MS932", "%81%60", "～"},
		{"GBK cp936 windows-936", "%A1%A4%A2%E3", "·€"},
		{"MS936", "%A1%A4%80", "·€"},
		{"GB2312", "%A1%A4", "・"},
		{"Big5 csBig5", "%C6%A5", "ぁ"},
		{"Big5-HKSCS", "%C6%A5", "⑤"},
		{"EUC-KR ks_c_5601-1987", "%A2%E8", "㉾"},
		{"windows-949", "%8C%63", "똠"},
	} {
		for name := range strings.FieldsSeq(test.names) {
			java := codec.Java.Lenient().In(named(name))
			encoded, _ := java.Encode(test.text)
			if text, _ := java.Decode(test.encoded); encoded != test.encoded || text != test.text {
				t.Errorf("%s gives %q and %q, want %q and %q", name, encoded, text, test.encoded, test.text)
			}
		}
	}
}
