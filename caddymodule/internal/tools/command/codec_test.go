package command_test

import (
	"bufio"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed/cli"
)

func TestEncodeAndDecode(t *testing.T) {
	cli.RunTests(t, []cli.Test{
		{Args: "encode 闭 a/b", Stdout: "%E9%97%AD\na%2Fb\n"},
		{Args: "encode --as java", Stdin: "\uFEFFsay hello\r\n\nlast", Stdout: "say+hello\n\nlast\n"},
		{Args: "encode --as java --charset shift_jis ア", Stdout: "%83%41\n"},
		{Args: "encode --as form --charset shift_jis ア", Stdout: "%83A\n"},
		{Args: "encode --as java --charset shift_jis 〜−‖¢", Stdout: "%81%60%81%7C%81%61%81%91\n"},
		{Args: "decode --as java --charset shift_jis --lenient %81%60%", Stdout: "〜%\n"},
		{Args: "decode --as form --charset shift_jis %81%60", Stdout: "～\n"},
		{Args: "encode --binary", Stdin: "\uFEFF\x00\xff\r\n", Stdout: "%EF%BB%BF%00%FF%0D%0A\n"},
		{Args: "encode --binary --as html-form", Stdin: "a\nb", Stdout: "a%0D%0Ab\n"},
		{Args: "encode"},
		{Args: "decode --binary", Stdin: "%00%FF%0D%0A\n", Stdout: "\x00\xff\r\n"},
		{Args: "decode --as form --charset gbk", Stdin: "%D6%D0+%CE%C4\n", Stdout: "中 文\n"},
		{Args: "decode --as uri %2F%41+", Stdout: "%2FA+\n"},
		{Args: "decode --lenient 5%", Stdout: "5%\n"},
		{Args: "decode a%0Ab", Stdout: "a\nb\n"},

		{Args: "decode", Stdin: "a\nb%2\nc\n", Stdout: "a\n", Failure: "line 2, offset 1: % is not followed by two hex digits"},
		{Args: "decode a b%", Stdout: "a\n", Failure: "argument 2, offset 1"},
		{Args: "decode", Stdin: "%41%0ab\n", Failure: "line 1, offset 3: a line feed"},
		{Args: "decode --as uri-component a%FF", Failure: "offset 1: invalid text in UTF-8"},
		{Args: "encode --as uri", Stdin: "a\xff", Failure: "line 1, offset 1: invalid text in UTF-8"},
		{Args: "encode --charset gbk 中😀", Failure: "offset 3: unmappable character U+1F600 in gbk"},
		{Args: "encode --charset klingon a", Failure: `unknown charset "klingon"`},
		{Args: "encode --as url a", Failure: "valid ones are component, form,"},
		{Args: "encode --binary a", Failure: "takes no arguments"},
		{Args: "encdoe", Failure: "unknown command"},
	})
}

func TestEncodeAnswersEachLineBeforeTheNextArrives(t *testing.T) {
	stdin, typing := io.Pipe()
	reading, stdout := io.Pipe()
	done := make(chan error)
	go func() { done <- cli.RunWith(stdin, stdout, "encode") }()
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
	docs := testbed.ReadFile(t, testbed.InRepo("docs/encodings.md"))
	examples := regexp.MustCompile(`(?m)^\$ caddy normalize-url (.+?) (?:'(.+)'|(\S+))\n(.+\n)`).FindAllStringSubmatch(docs, -1)
	if len(examples) == 0 || len(examples) != strings.Count(docs, "\n$ ") {
		t.Fatalf("found %d examples", len(examples))
	}
	for _, example := range examples {
		if got, failure := cli.Run("", append(strings.Fields(example[1]), example[2]+example[3])...); got != example[4] {
			t.Errorf("got %q, %s for\n%s", got, failure, example[0])
		}
	}
}

func TestTheDocsTableOfEncodings(t *testing.T) {
	const punctuation = "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"
	rows := regexp.MustCompile("(?m)^\\| `([a-z0-9-]+)` \\| `[A-Za-z0-9]+` \\| `(.+?)` \\| `(.+?)` \\|").
		FindAllStringSubmatch(testbed.ReadFile(t, testbed.InRepo("docs/encodings.md")), -1)
	var names []string
	for _, row := range rows {
		name, literal, space := row[1], slices.Sorted(slices.Values([]byte(row[2]))), row[3]
		encoded, _ := cli.Run(punctuation+"\n \n", "encode", "--as", name)
		got, gotSpace, _ := strings.Cut(strings.TrimSuffix(encoded, "\n"), "\n")
		if got = regexp.MustCompile("%..").ReplaceAllString(got, ""); got != string(literal) || gotSpace != space {
			t.Errorf("%s leaves %s and writes a space as %s; the docs say %s and %s", name, got, gotSpace, literal, space)
		}
		names = append(names, name)
	}
	slices.Sort(names)
	if _, failure := cli.Run("", "encode", "--as", "?"); !strings.HasSuffix(failure, " are "+strings.Join(names, ", ")) {
		t.Errorf("the docs list %q, but: %s", names, failure)
	}
}
