package codec_test

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/caddynormalizeurl/caddy-normalize-url/codec"
)

func init() {
	// The same cases on every run. Pass -rapid.seed for others.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "500")
	_ = flag.Set("rapid.nofailfile", "true")
}

// A preset is an encoding and, written out apart from the code, what it leaves literal.
type preset struct {
	name     string
	encoding *codec.Encoding
	literal  string
	space    string
}

var presets = []preset{
	{"Component", codec.Component, "-._~", "%20"},
	{"Host", codec.Host, "-._~!$&'()*+,;=", "%20"},
	{"Userinfo", codec.Userinfo, "-._~!$&'()*+,;=:", "%20"},
	{"PathSegment", codec.PathSegment, "-._~!$&'()*+,;=:@", "%20"},
	{"Path", codec.Path, "-._~!$&'()*+,;=:@/", "%20"},
	{"Query", codec.Query, "-._~!$&'()*+,;=:@/?", "%20"},
	{"Fragment", codec.Fragment, "-._~!$&'()*+,;=:@/?", "%20"},
	{"QueryParam", codec.QueryParam, "-._~!$'()*,;:@/?", "%20"},
	{"URI", codec.URI.Bytes(), "-._~!$&'()*+,;=#/:?@", "%20"},
	{"URIComponent", codec.URIComponent.Bytes(), "-._~!'()*", "%20"},
	{"Form", codec.Form, "*-._", "+"},
	{"FormPercent20", codec.FormPercent20, "*-._", "%20"},
	{"HTMLForm", codec.HTMLForm, "*-._", "+"},
	{"Java", codec.Java, "*-._", "+"},
}

var (
	lineBreak = regexp.MustCompile(`\r\n|\r|\n`)
	escape    = regexp.MustCompile(`%[[:xdigit:]]{2}`)
)

// asSubmitted is what must come back from a round trip.
func (p preset) asSubmitted(s string) string {
	if p.encoding == codec.HTMLForm {
		return lineBreak.ReplaceAllString(s, "\r\n")
	}
	return s
}

func (p preset) slowEncode(s string) (encoded string) {
	for _, b := range []byte(p.asSubmitted(s)) {
		switch {
		case 'a' <= b && b <= 'z', 'A' <= b && b <= 'Z', '0' <= b && b <= '9', strings.IndexByte(p.literal, b) >= 0:
			encoded += string(rune(b))
		case b == ' ':
			encoded += p.space
		default:
			encoded += fmt.Sprintf("%%%02X", b)
		}
	}
	return encoded
}

// slowDecode is lenient, and also returns the offset of the first malformed escape, or -1.
func (p preset) slowDecode(s string) (decoded string, malformed int) {
	if p.literal == "*-._" {
		s = strings.ReplaceAll(s, "+", " ")
	}
	return escape.ReplaceAllStringFunc(s, func(match string) string {
		var b []byte
		_, _ = fmt.Sscanf(match, "%%%x", &b)
		if p.name == "URI" && bytes.ContainsAny(b, "#$&+,/:;=?@") {
			return match
		}
		return string(b)
	}), strings.IndexByte(escape.ReplaceAllString(s, "..."), '%')
}

type reporter interface {
	Errorf(format string, args ...any)
}

func (p preset) check(t reporter, s string) {
	e := p.encoding
	want := p.slowEncode(s)
	if got := e.Encode(s); got != want {
		t.Errorf("%s.Encode(%q) = %q, want %q", p.name, s, got, want)
	}
	if got := e.AppendEncode([]byte("%"), []byte(s)); string(got) != "%"+want {
		t.Errorf("%s.AppendEncode(%q) = %q, want %% and %q", p.name, s, got, want)
	}
	// A buffer with room takes another way than one that has to grow.
	for _, room := range []int{len(s), len(want)} {
		dst := append(make([]byte, 0, 1+room), '%')
		if got := e.AppendEncode(dst, []byte(s)); string(got) != "%"+want {
			t.Errorf("%s.AppendEncode(%q) with room for %d = %q, want %% and %q", p.name, s, room, got, want)
		}
	}
	if got, err := e.Decode(want); got != p.asSubmitted(s) || err != nil {
		t.Errorf("%s.Decode(%q) = %q, %v, want %q", p.name, want, got, err, s)
	}

	want, malformed := p.slowDecode(s)
	if got, err := e.Lenient().Decode(s); got != want || err != nil {
		t.Errorf("%s.Lenient().Decode(%q) = %q, %v, want %q", p.name, s, got, err, want)
	}
	if malformed >= 0 {
		want = ""
	}
	if got, err := e.Decode(s); got != want || offsetOf(err, codec.ErrMalformedEscape) != malformed {
		t.Errorf("%s.Decode(%q) = %q, %v, want %q and offset %d", p.name, s, got, err, want, malformed)
	}
	if got, err := e.AppendDecode([]byte("%"), []byte(s)); string(got) != "%"+want || offsetOf(err, codec.ErrMalformedEscape) != malformed {
		t.Errorf("%s.AppendDecode(%q) = %q, %v, want %% and %q", p.name, s, got, err, want)
	}
}

// offsetOf returns -1 unless err is an Error with that cause.
func offsetOf(err, cause error) int {
	if e, ok := errors.AsType[*codec.Error](err); ok && errors.Is(err, cause) {
		return e.Offset
	}
	return -1
}

func TestEveryByte(t *testing.T) {
	for _, p := range presets {
		for b := range 256 {
			p.check(t, string([]byte{byte(b)}))
			p.check(t, fmt.Sprintf("%%%02x", b))
			p.check(t, "%4"+string([]byte{byte(b)}))
		}
	}
}

// Short inputs have a way of their own, so try each length on both sides of its limit.
func TestOneEscapeAtEveryOffset(t *testing.T) {
	for _, p := range presets {
		for length := range 20 {
			clean := "abcdefghijklmnopqrst"[:length]
			p.check(t, clean)
			for offset := range length {
				p.check(t, clean[:offset]+" "+clean[offset+1:])
				p.check(t, clean[:offset]+"\n"+clean[offset+1:])
			}
		}
	}
}

var anyBytes = rapid.Custom(func(t *rapid.T) string {
	piece := rapid.OneOf(
		rapid.SampledFrom([]string{"%", "%2f", "%41", "+", " ", "\r", "\n", "闭", "abcdefghijk", strings.Repeat("x", 250)}),
		rapid.SampledFrom([]string{"%e9%97%AD", "%E9", "%9g", "x80"}),
		rapid.Map(rapid.Byte(), func(b byte) string { return string([]byte{b}) }),
	)
	return strings.Join(rapid.SliceOfN(piece, 0, 20).Draw(t, "pieces"), "")
})

func TestEqualsReferenceAndRoundTrips(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := anyBytes.Draw(t, "s")
		for _, p := range presets {
			p.check(t, s)
		}
	})
}

func TestAppendEncodeWritesNothingPastItsResult(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		src := []byte(anyBytes.Draw(t, "src"))
		buffer := bytes.Repeat([]byte{'#'}, 3*len(src)+8)
		if rest := buffer[len(codec.Path.AppendEncode(buffer[:0], src)):]; len(bytes.Trim(rest, "#")) > 0 {
			t.Fatalf("spare capacity became %q", rest)
		}
	})
}

func TestCustomSets(t *testing.T) {
	tests := []struct {
		literal codec.Set
		want    string
	}{
		{codec.Set{}, "a1%2D%25%2F%28%C3%A9"},
		{codec.NewSet("%/"), "a1%2D%25/%28%C3%A9"},
		{codec.Path.Literal().Without("(a"), "a1-%25/%28%C3%A9"},
		{codec.SubDelims.With("é"), "a1%2D%25%2F(é"},
	}
	for _, test := range tests {
		if got := codec.NewEncoding(test.literal).Encode("a1-%/(é"); got != test.want {
			t.Errorf("got %q, want %q", got, test.want)
		}
	}
}

func TestCleanInputAndRoomyBuffersCostNoAllocation(t *testing.T) {
	buffer := make([]byte, 0, 64)
	clean := strings.Repeat("clean", 200)
	text := []byte("a 闭")
	escaped := []byte("a%20%E9%97%AD")
	if n := testing.AllocsPerRun(10, func() {
		_ = codec.PathSegment.Encode(clean)
		_, _ = codec.PathSegment.Decode(clean)
		_ = codec.PathSegment.AppendEncode(buffer, text)
		_, _ = codec.PathSegment.AppendDecode(buffer, escaped)
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestLinksNothingButTheStandardLibrary(t *testing.T) {
	list := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", "{{if not .Standard}}{{.Name}}{{end}}", ".")
	list.Stderr = os.Stderr
	out, err := list.Output()
	if got := strings.Fields(string(out)); err != nil || !slices.Equal(got, []string{"codec"}) {
		t.Errorf("packages: %q, %v", got, err)
	}
}
