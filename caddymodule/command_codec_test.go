package caddymodule_test

import (
	"bufio"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
)

func TestEncodeAndDecode(t *testing.T) {
	runCommandTests(t, []commandTest{
		{args: "encode 闭 a/b", stdout: "%E9%97%AD\na%2Fb\n"},
		{args: "encode --as java", stdin: "\uFEFFsay hello\r\n\nlast", stdout: "say+hello\n\nlast\n"},
		{args: "encode --as java --charset shift_jis ア", stdout: "%83%41\n"},
		{args: "encode --as form --charset shift_jis ア", stdout: "%83A\n"},
		{args: "encode --as java --charset shift_jis 〜−‖¢", stdout: "%81%60%81%7C%81%61%81%91\n"},
		{args: "decode --as java --charset shift_jis --lenient %81%60%", stdout: "〜%\n"},
		{args: "decode --as form --charset shift_jis %81%60", stdout: "～\n"},
		{args: "encode --binary", stdin: "\uFEFF\x00\xff\r\n", stdout: "%EF%BB%BF%00%FF%0D%0A\n"},
		{args: "encode --binary --as html-form", stdin: "a\nb", stdout: "a%0D%0Ab\n"},
		{args: "encode"},
		{args: "decode --binary", stdin: "%00%FF%0D%0A\n", stdout: "\x00\xff\r\n"},
		{args: "decode --as form --charset gbk", stdin: "%D6%D0+%CE%C4\n", stdout: "中 文\n"},
		{args: "decode --as uri %2F%41+", stdout: "%2FA+\n"},
		{args: "decode --lenient 5%", stdout: "5%\n"},
		{args: "decode a%0Ab", stdout: "a\nb\n"},

		{args: "decode", stdin: "a\nb%2\nc\n", stdout: "a\n", failure: "line 2, offset 1: % is not followed by two hex digits"},
		{args: "decode a b%", stdout: "a\n", failure: "argument 2, offset 1"},
		{args: "decode", stdin: "%41%0ab\n", failure: "line 1, offset 3: a line feed"},
		{args: "decode --as uri-component a%FF", failure: "offset 1: invalid text in UTF-8"},
		{args: "encode --as uri", stdin: "a\xff", failure: "line 1, offset 1: invalid text in UTF-8"},
		{args: "encode --charset gbk 中😀", failure: "offset 3: unmappable character U+1F600 in gbk"},
		{args: "encode --charset klingon a", failure: `unknown charset "klingon"`},
		{args: "encode --as url a", failure: "valid ones are component, form,"},
		{args: "encode --binary a", failure: "takes no arguments"},
		{args: "encdoe", failure: "unknown command"},
	})
}

func TestEncodeAnswersEachLineBeforeTheNextArrives(t *testing.T) {
	stdin, typing := io.Pipe()
	reading, stdout := io.Pipe()
	done := make(chan error)
	go func() { done <- runWith(stdin, stdout, "encode") }()
	answers := bufio.NewReader(reading)
	for _, exchange := range [][2]string{{"/\n", "%2F\n"}, {"a b\nc", "a%20b\n"}, {"\n", "c\n"}} {
		_, err := io.WriteString(typing, exchange[0])
		testbed.Must(t, err)
		if got, err := answers.ReadString('\n'); got != exchange[1] {
			t.Errorf("got %q, %v, want %q", got, err, exchange[1])
		}
	}
	testbed.Must(t, typing.Close())
	testbed.Must(t, <-done)
}

func TestTheDocsExamplesOfEncodings(t *testing.T) {
	docs := testbed.ReadFile(t, "../docs/encodings.md")
	examples := regexp.MustCompile(`(?m)^\$ caddy normalize-url (.+?) (?:'(.+)'|(\S+))\n(.+\n)`).FindAllStringSubmatch(docs, -1)
	if len(examples) == 0 || len(examples) != strings.Count(docs, "\n$ ") {
		t.Fatalf("found %d examples", len(examples))
	}
	for _, example := range examples {
		if got, failure := run("", append(strings.Fields(example[1]), example[2]+example[3])...); got != example[4] {
			t.Errorf("got %q, %s for\n%s", got, failure, example[0])
		}
	}
}

func TestTheDocsTableOfEncodings(t *testing.T) {
	const punctuation = "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"
	rows := regexp.MustCompile("(?m)^\\| `([a-z0-9-]+)` \\| `[A-Za-z0-9]+` \\| `(.+?)` \\| `(.+?)` \\|").
		FindAllStringSubmatch(testbed.ReadFile(t, "../docs/encodings.md"), -1)
	var names []string
	for _, row := range rows {
		name, literal, space := row[1], slices.Sorted(slices.Values([]byte(row[2]))), row[3]
		encoded, _ := run(punctuation+"\n \n", "encode", "--as", name)
		got, gotSpace, _ := strings.Cut(strings.TrimSuffix(encoded, "\n"), "\n")
		if got = regexp.MustCompile("%..").ReplaceAllString(got, ""); got != string(literal) || gotSpace != space {
			t.Errorf("%s leaves %s and writes a space as %s; the docs say %s and %s", name, got, gotSpace, literal, space)
		}
		names = append(names, name)
	}
	slices.Sort(names)
	if _, failure := run("", "encode", "--as", "?"); !strings.HasSuffix(failure, " are "+strings.Join(names, ", ")) {
		t.Errorf("the docs list %q, but: %s", names, failure)
	}
}
