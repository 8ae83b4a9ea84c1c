package reading_test

import (
	"flag"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

func init() {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "3000")
	_ = flag.Set("rapid.nofailfile", "true")
}

func texts(readings reading.Readings) (all []string) {
	for _, r := range readings.All {
		all = append(all, strings.TrimSpace(r.Text+" "+r.Names.String()))
	}
	return all
}

func TestEachReadingHasItsName(t *testing.T) {
	for path, want := range map[string][]string{
		"/a/b%20c":   {"/a/b%20c"},
		`/%61\b`:     {"/a%5Cb", "/a/b backslash"},
		"/a%2fb":     {"/a%2Fb", "/a/b encoded_slash"},
		"/a;x/b%3By": {"/a;x/b%3By", "/a/b%3By path_params", "/a/b path_params"},
		"/.;/a":      {"/.;/a", "/a path_params"},
		"/;/a":       {"/;/a", "//a path_params", "/a path_params,double_slash"},
		"/%2561%0A":  {"/%2561%0A", "/a%0A double_encoding", "/%2561 line_feed", "/a double_encoding,line_feed"},
		"/a/./b":     {"/a/./b", "/a/b dot_segment"},
	} {
		if got := texts(reading.OfPath(path, 0)); !slices.Equal(got, want) {
			t.Errorf("%q has %q, want %q", path, got, want)
		}
	}
	if got := texts(reading.OfPath("/a;x%5Cb", reading.PathParams)); !slices.Equal(got, []string{"/a;x%5Cb", "/a;x/b backslash"}) {
		t.Errorf("with literal: %q", got)
	}
}

var (
	doubleEscape = regexp.MustCompile(`%25[[:xdigit:]]{2}`)
	dotSegments  = regexp.MustCompile(`/(\./)*\.(/|$)`)
	habits       = map[*regexp.Regexp]string{
		regexp.MustCompile(`%2F`): "/", regexp.MustCompile(`%5C`): "/", regexp.MustCompile(`;[^/]*`): "",
		regexp.MustCompile(`(;|%3B)[^/]*`): "", regexp.MustCompile(`//+`): "/", regexp.MustCompile(`%0A`): "",
	}
)

func decodeAgain(path string) string {
	return doubleEscape.ReplaceAllStringFunc(path, func(escape string) string {
		if canonical, err := normalize.Target("/?%" + escape[len("%25"):]); err == nil {
			return canonical[len("/?"):]
		}
		return escape
	})
}

// slowReadings does every habit to every result, until nothing is new.
func slowReadings(path string) []string {
	all := []string{path}
	for i := 0; i < len(all); i++ {
		next := []string{decodeAgain(all[i])}
		for find, replacement := range habits {
			next = append(next, find.ReplaceAllString(all[i], replacement))
		}
		for _, text := range next {
			if text = dotSegments.ReplaceAllString(text, "/"); !slices.Contains(all, text) {
				all = append(all, text)
			}
		}
	}
	slices.Sort(all)
	return all
}

type failer interface {
	Fatalf(format string, args ...any)
}

func checkReadings(t failer, sent string) {
	target, err := normalize.Target("/" + sent[:min(len(sent), 200)])
	path, _, _ := strings.Cut(target, "?")
	readings := reading.OfPath(path, 0)
	if err != nil || readings.TooMany || readings.TooDeep { // which the guard refuses
		return
	}
	var got []string
	for _, r := range readings.All {
		got = append(got, r.Text)
		if reading.Climbs(reading.ForMatchers(r.Text, 0).Path) {
			t.Fatalf("the normalizer passes %q, but its reading %q climbs", path, r.Text)
		}
	}
	slices.Sort(got)
	if !slices.Equal(got, slowReadings(path)) {
		t.Fatalf("%q has %q, want %q", path, got, slowReadings(path))
	}
	if len(got) > 1 && reading.Signs(path) == 0 {
		t.Fatalf("%q has the readings %q, but no sign of one", path, got)
	}
	if reading.IsPlain(reading.Decode(path)) && reading.Signs(path)&^reading.EncodedSlash != 0 {
		t.Fatalf("%q passes for plain", path)
	}
	// The guard skips a rule whose word is not among those of the path.
	words := reading.Words(reading.Decode(path))
	for _, text := range got {
		for _, word := range strings.FieldsFunc(strings.ToLower(reading.Decode(text)), func(r rune) bool { return r == '/' || r > unicode.MaxASCII }) {
			if words != "" && !strings.Contains(words, word) {
				t.Fatalf("the reading %q of %q makes the word %q", text, path, word)
			}
		}
	}
}

func TestReadingsEqualTheReference(t *testing.T) {
	pieces := strings.Fields(`/ / a b 2F 2e . .. %2e %2F %5C ; ;x %3B %25 %252F %253B %2561 %0A %250A é`)
	rapid.Check(t, func(t *rapid.T) {
		checkReadings(t, strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 8).Draw(t, "path"), ""))
	})
}

func FuzzReadings(f *testing.F) {
	f.Add("a;x%2Fb//%5C.%3B%2541%0A")
	f.Fuzz(func(t *testing.T, path string) { checkReadings(t, path) })
}
