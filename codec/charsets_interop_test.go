//go:build interop

package codec_test

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/caddynormalizeurl/caddy-normalize-url/codec"
)

// A charsetPeer converts text to escapes and back, and gives failed where the
// program behind it would substitute.
type charsetPeer struct {
	name           string
	ours           *codec.Encoding
	encode, decode func(charset string, inputs []string) []string
}

func TestEveryCharacterAgainstJava(t *testing.T) {
	t.Parallel()
	ask := startJava(t)
	compareCharsets(t, charsetPeer{
		name: "Java", ours: codec.Java,
		encode: func(charset string, texts []string) []string {
			answers := ask("URLEncoder:"+charset, texts)
			for i, answer := range answers {
				// What Java lacks becomes ?, or in ISO-2022-JP the full-width ？.
				becameMark := answer == "%3F" && texts[i] != "?"
				becameWideMark := strings.HasPrefix(answer, "%1B%24%42%21%29") && texts[i] != "？"
				if becameMark || becameWideMark {
					answers[i] = failed
				}
			}
			return answers
		},
		decode: func(charset string, codes []string) []string { return ask("URLDecoder:"+charset, codes) },
	})
}

func TestEveryCharacterAgainstChromium(t *testing.T) {
	t.Parallel()
	ask := startChromium(t)
	compareCharsets(t, charsetPeer{
		name: "Chromium", ours: codec.HTMLForm,
		encode: func(charset string, texts []string) []string {
			answers := ask("submit:"+charset, texts)
			for i, answer := range answers {
				if strings.HasPrefix(answer, "%26%23") { // &#…;
					answers[i] = failed
				}
			}
			return answers
		},
		decode: func(charset string, codes []string) []string {
			answers := ask("TextDecoder:"+charset, codes)
			for i, answer := range answers {
				answers[i] = orFailed(url.QueryUnescape(answer))
			}
			return answers
		},
	})
}

// compareCharsets holds the differences from p equal to those in the docs.
func compareCharsets(t *testing.T, p charsetPeer) {
	docs := readDocs(t)
	listed := listedDifferences(docs, p.name)
	var measured []string
	for _, charset := range comparedCharsets(t, docs, p.name) {
		ours := p.ours.In(named(charset))
		codes := everyCode(charset, ours)
		read := p.decode(charset, codes)
		texts := everyCharacter(charset, ours, codes, read)

		var writing, reading differences
		for i, theirs := range p.encode(charset, texts) {
			first, _ := utf8.DecodeRuneInString(texts[i])
			writing.add(orFailed(ours.Encode(texts[i])), theirs, func() string { return fmt.Sprintf("%U", first) })
		}
		for i, theirs := range read {
			text := orFailed(ours.Decode(codes[i]))
			if text != theirs && strings.ContainsRune(theirs, utf8.RuneError) {
				theirs = failed
			}
			reading.add(text, theirs, func() string { return "`" + codes[i] + "`" })
		}
		prefix := "| " + charset + " | " + p.name
		measured = slices.Concat(measured, writing.rows(prefix, "write"), reading.rows(prefix, "read"))
	}
	for _, row := range measured {
		if !slices.Contains(listed, row) {
			t.Errorf("the docs lack %s", row)
		}
	}
	for _, row := range listed {
		if !slices.Contains(measured, row) {
			t.Errorf("the docs wrongly have %s", row)
		}
	}
}

// listedDifferences returns the docs' rows for a peer, one for each charset that a row names.
func listedDifferences(docs, peer string) (listed []string) {
	for _, row := range regexp.MustCompile(`(?m)^\| ([^|]+) \| (?:Both|`+peer+`) ((?:\|[^|]+){3}\|)`).FindAllStringSubmatch(docs, -1) {
		for charset := range strings.SplitSeq(row[1], ", ") {
			listed = append(listed, "| "+charset+" | "+peer+" "+strings.ReplaceAll(row[2], ",", ""))
		}
	}
	return listed
}

// comparedCharsets returns the charsets that the docs say are compared with a peer.
func comparedCharsets(t *testing.T, docs, peer string) (charsets []string) {
	for _, row := range regexp.MustCompile(`(?m)^\| (?:Both|`+peer+` only) \| (.+) \|$`).FindAllStringSubmatch(docs, -1) {
		charsets = append(charsets, strings.Split(row[1], ", ")...)
	}
	if len(charsets) == 0 {
		t.Fatal("the docs list no charsets")
	}
	return charsets
}

// differences counts each kind of difference, and keeps its first example.
type differences [3]struct {
	count int
	first string
}

const (
	onlyTheirs = iota
	onlyOurs
	unequal
)

func (d *differences) add(ours, theirs string, example func() string) {
	kind := unequal
	switch {
	case ours == theirs:
		return
	case ours == failed:
		kind = onlyTheirs
	case theirs == failed:
		kind = onlyOurs
	}
	d[kind].count++
	if d[kind].count == 1 {
		d[kind].first = example()
	}
}

func (d *differences) rows(prefix, verb string) (rows []string) {
	for kind, label := range []string{onlyTheirs: "Only they %s", onlyOurs: "Only we %s", unequal: "We %s differently"} {
		if d[kind].count > 0 {
			rows = append(rows, fmt.Sprintf("%s | %s | %d | %s |", prefix, fmt.Sprintf(label, verb), d[kind].count, d[kind].first))
		}
	}
	return rows
}

// everyCode returns, escaped, each byte, each pair of bytes whose first is no
// character alone, and the longer codes of the charset.
func everyCode(charset string, ours codec.Text) []string {
	codes := escapes(0x00, 0xFF)
	for _, first := range codes {
		if _, err := ours.Decode(first); err != nil {
			codes = append(codes, product([]string{first}, escapes(0x00, 0xFF))...)
		}
	}
	digits := escapes('0', '9')
	high := escapes(0x81, 0xFE)
	graphic := escapes(0x21, 0x7E)
	switch charset {
	case "EUC-JP":
		codes = append(codes, product([]string{"%8F"}, high, high)...)
	case "ISO-2022-JP":
		// Here a code means nothing without the escape sequence that sets its mode.
		codes = slices.Concat(escapes(0x00, 0xFF),
			product([]string{"%1B%24%42", "%1B%24%40", "%1B%24%28%44"}, graphic, graphic),
			product([]string{"%1B%28%42", "%1B%28%4A", "%1B%28%49"}, graphic))
	case "GBK", "GB2312":
		codes = append(codes, product(escapes(0x81, 0x84), digits, high, digits)...)
	case "GB18030":
		codes = append(codes, product(escapes(0x81, 0x84), escapes('0', '?'), high, digits)...)
	}
	if holdsAllPlanes(charset) {
		for _, run := range higherPlanes() {
			data, _ := named(charset).Encode(run)
			var escaped strings.Builder
			for _, b := range []byte(data) {
				escaped.WriteString(codec.Escape(b))
			}
			codes = append(codes, escaped.String())
		}
	}
	return codes
}

// everyCharacter returns the characters up to U+FFFF, and the higher ones that
// either side has a code for.
func everyCharacter(charset string, ours codec.Text, codes, theirReadings []string) (texts []string) {
	for r := range rune(0x10000) {
		if utf8.ValidRune(r) {
			texts = append(texts, string(r))
		}
	}
	if holdsAllPlanes(charset) {
		return append(texts, higherPlanes()...)
	}
	for i, code := range codes {
		for _, r := range orFailed(ours.Decode(code)) + theirReadings[i] {
			if r > 0xFFFF {
				texts = append(texts, string(r))
			}
		}
	}
	slices.Sort(texts)
	return slices.Compact(texts)
}

func holdsAllPlanes(charset string) bool {
	return charset == "GB18030" || strings.HasPrefix(charset, "UTF-")
}

// higherPlanes returns the characters beyond U+FFFF in runs, since a million
// questions would be slow.
func higherPlanes() (runs []string) {
	var run []rune
	for r := rune(0x10000); r <= unicode.MaxRune; r++ {
		run = append(run, r)
		if len(run) == 1024 {
			runs = append(runs, string(run))
			run = nil
		}
	}
	return runs
}

func escapes(first, last int) (all []string) {
	for b := first; b <= last; b++ {
		all = append(all, fmt.Sprintf("%%%02X", b))
	}
	return all
}

// product returns every way to join one string of each list.
func product(lists ...[]string) []string {
	if len(lists) == 1 {
		return lists[0]
	}
	var all []string
	tails := product(lists[1:]...)
	for _, head := range lists[0] {
		for _, tail := range tails {
			all = append(all, head+tail)
		}
	}
	return all
}
