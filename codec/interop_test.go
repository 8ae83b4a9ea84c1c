//go:build interop

package codec_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/codec"
)

type conversion = func(string) (string, error)

// A comparison is one operation of a peer, and ours that must equal it.
type comparison struct {
	operation string
	ours      conversion
	inputs    []string
}

func compare(t *testing.T, ask peer, comparisons []comparison) {
	t.Helper()
	for _, c := range comparisons {
		for i, theirs := range ask(c.operation, c.inputs) {
			if ours := orFailed(c.ours(c.inputs[i])); ours != theirs {
				t.Errorf("%s(%q) is %q, and ours %q", c.operation, c.inputs[i], theirs, ours)
				break
			}
		}
	}
}

// generated joins pieces at random, the same way on every run.
func generated(pieces ...string) []string {
	random := rand.New(rand.NewPCG(1, 2))
	texts := make([]string, 3000)
	for i := range texts {
		for range random.IntN(10) {
			texts[i] += pieces[random.IntN(len(pieces))]
		}
	}
	return texts
}

// texts mixes all of ASCII with as much of more.
func texts(more string) []string {
	var pieces []string
	extra := []rune(more)
	for r := range rune(128) {
		pieces = append(pieces, string(r), string(extra[int(r)%len(extra)]))
	}
	return generated(pieces...)
}

// withoutShiftControls removes what ISO-2022-JP keeps for changing its mode.
func withoutShiftControls(texts []string) []string {
	remove := strings.NewReplacer("\x0E", "", "\x0F", "", "\x1B", "")
	for i, text := range texts {
		texts[i] = remove.Replace(text)
	}
	return texts
}

func encoded(encode conversion, texts []string) (all []string) {
	for _, text := range texts {
		all = append(all, orFailed(encode(text)))
	}
	return all
}

var (
	unicodeTexts = texts("é闭ア€\u0301\uFFFD😀")
	// Their escapes are malformed or whole characters, so nothing is substituted.
	escapedTexts = generated(strings.Fields("x + & = é %2f %23 %41 %25 %2B %5b %C3%a9 %F0%9F%98%80 %00 %g %4x")...)
)

func inUTF8(e *codec.Encoding) codec.Text { return e.In(codec.UTF8) }

func reencodeForm(body string) (string, error) {
	pairs, err := codec.Form.Lenient().DecodePairs(body)
	return codec.Form.EncodePairs(pairs), err
}

func TestAgainstNode(t *testing.T) {
	notUTF8 := generated(strings.Fields("x é % %2F %C3 %A9 %80 %C0 %AF %ED %A0 %F4 %90")...)
	compare(t, startNode(t), []comparison{
		{"encodeURI", codec.URI.Encode, unicodeTexts},
		{"encodeURIComponent", codec.URIComponent.Encode, unicodeTexts},
		{"decodeURI", codec.URI.Decode, append(encoded(codec.URIComponent.Encode, unicodeTexts), escapedTexts...)},
		{"decodeURI", codec.URI.Decode, notUTF8},
		{"decodeURIComponent", codec.URIComponent.Decode, append(notUTF8, escapedTexts...)},
		{"encodeForm", inUTF8(codec.Form).Encode, unicodeTexts},
		{"reencodeForm", reencodeForm, generated(strings.Fields("x + & & = = ; % %2f %26 %3D %C3%a9 %g %4x")...)},
	})
}

func TestAgainstJava(t *testing.T) {
	comparisons := []comparison{{"URLDecoder:UTF-8", inUTF8(codec.Java).Decode, escapedTexts}}
	for charset, texts := range map[string][]string{
		"UTF-8": unicodeTexts, "GBK": texts("中文闭丂臘é"),
		"Shift_JIS": texts("ア表ソｱ日本"), "Big5": texts("功包港晴煮十"),
		"EUC-JP": texts("ア〜ｱ丂日本"), "GB18030": texts("中é€😀ḿ"), "UTF-16": unicodeTexts,
		"ISO-2022-JP": withoutShiftControls(texts("ア〜ｱ¥‾日本")),
	} {
		ours := codec.Java.In(named(charset))
		comparisons = append(comparisons,
			comparison{"URLEncoder:" + charset, ours.Encode, texts},
			comparison{"URLDecoder:" + charset, ours.Decode, encoded(ours.Encode, texts)},
		)
	}
	compare(t, startJava(t), comparisons)
}

func TestAgainstChromium(t *testing.T) {
	var comparisons []comparison
	for charset, texts := range map[string][]string{
		"UTF-8": unicodeTexts, "GBK": texts("中文闭丂臘é€"), "GB18030": texts("中é€😀ḿ"),
		"Shift_JIS": texts("ア表ソｱ−髙"), "Big5": texts("功包港晴煮十"), "EUC-JP": texts("ア−ｱ日本"),
		"ISO-2022-JP": withoutShiftControls(texts("ア−ｱﾞ¥‾日本")),
	} {
		comparisons = append(comparisons, comparison{"submit:" + charset, codec.HTMLForm.In(named(charset)).Encode, texts})
	}
	compare(t, startChromium(t), comparisons)
}

func TestAgainstSpring(t *testing.T) {
	comparisons := []comparison{
		{"decode:UTF-8", inUTF8(codec.Path).Decode, encoded(inUTF8(codec.Path).Encode, unicodeTexts)},
		{"encodePath:GBK", codec.Path.In(named("gbk")).Encode, texts("中文闭丂臘é")},
	}
	for method, encoding := range map[string]*codec.Encoding{
		"encode": codec.Component, "encodeHost": codec.Host, "encodeUserInfo": codec.Userinfo,
		"encodePathSegment": codec.PathSegment, "encodePath": codec.Path, "encodeQuery": codec.Query,
		"encodeQueryParam": codec.QueryParam, "encodeFragment": codec.Fragment,
	} {
		comparisons = append(comparisons, comparison{method + ":UTF-8", inUTF8(encoding).Encode, unicodeTexts})
	}
	compare(t, startJava(t), comparisons)
}

// docs/encodings.md lists these.
func TestDeliberateDifferences(t *testing.T) {
	java := startJava(t)
	node := startNode(t)
	chromium := startChromium(t)
	gbk := codec.Java.In(named("gbk"))
	shiftJIS := codec.Java.In(named("shift_jis"))
	for _, d := range []struct {
		ask                 peer
		operation           string
		convert             conversion
		input, theirs, ours string
	}{
		{java, "URLEncoder:GBK", gbk.Encode, "😀", "%3F", failed},
		{chromium, "submit:GBK", codec.Form.In(named("gbk")).Encode, "😀", "%26%23128512%3B", failed},
		{java, "URLEncoder:Shift_JIS", shiftJIS.Encode, "¥", "%5C", failed},
		{java, "URLDecoder:UTF-8", inUTF8(codec.Java).Decode, "%FF", "\uFFFD", failed},
		{java, "URLDecoder:UTF-8", inUTF8(codec.Java).Decode, "%+1", "\x01", failed},
		{java, "URLDecoder:Shift_JIS", shiftJIS.Decode, "%83A", "\uFFFDA", "ア"},
		{chromium, "submit:UTF-16", codec.Form.In(named("utf-16")).Encode, "é", "%C3%A9", "%FE%FF%00%E9"},
		{node, "reencodeForm", reencodeForm, "a=%FF", "a=%EF%BF%BD", "a=%FF"},
	} {
		theirs := d.ask(d.operation, []string{d.input})[0]
		ours := orFailed(d.convert(d.input))
		if theirs != d.theirs || ours != d.ours {
			t.Errorf("%s(%q) is %q, and ours %q; want %q and %q", d.operation, d.input, theirs, ours, d.theirs, d.ours)
		}
	}
}
