package pattern_test

import (
	"context"
	"math/rand/v2"
	"net/http"
	"net/url"
	"path"
	"runtime"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/pattern"
)

// A subject is an automaton, and the matcher of Caddy's that it stands for.
type subject struct {
	*pattern.Automaton
	text    string
	matcher caddyhttp.RequestMatcherWithError
	sieve   *pattern.Sieve
}

func newSubject(a *pattern.Automaton, text string, matcher caddyhttp.RequestMatcherWithError) subject {
	return subject{a, text, matcher, pattern.NewSieve([][]*pattern.Automaton{{a}})}
}

func glob(text string) subject {
	matcher := caddyhttp.MatchPath{text}
	if err := matcher.Provision(caddy.Context{}); err != nil {
		panic(err)
	}
	return newSubject(pattern.Glob(text), text, matcher)
}

// regex reports whether Caddy accepts the expression.
func regex(expr string) (subject, bool) {
	matcher := &caddyhttp.MatchPathRE{MatchRegexp: caddyhttp.MatchRegexp{Pattern: expr}}
	err := matcher.Provision(caddy.Context{})
	return newSubject(pattern.Regexp(expr), expr, matcher), err == nil
}

var withReplacer = (&http.Request{}).WithContext(context.WithValue(context.Background(), caddy.ReplacerCtxKey, caddy.NewEmptyReplacer()))

func (s subject) caddyMatches(decodedPath string) bool {
	r := *withReplacer
	r.URL = &url.URL{Path: decodedPath}
	matches, err := s.matcher.MatchWithError(&r)
	if err != nil {
		panic(err)
	}
	return matches
}

func needsTables(t testing.TB) {
	if runtime.GOOS == "windows" {
		t.Skip("every answer is Maybe on Windows")
	}
}

// holdToCaddy checks all that an automaton and its sieve say of a path, and returns the automaton's answer.
func holdToCaddy(t *testing.T, s subject, decodedPath string) pattern.Answer {
	t.Helper()
	clean := caddyhttp.CleanPath(decodedPath, true)
	lower := strings.ToLower(clean)
	answer, matches := s.Match(clean), s.caddyMatches(decodedPath)
	if answer != pattern.Maybe && matches != (answer == pattern.Yes) {
		t.Fatalf("%q on %q: Caddy says %v, and the automaton does not", s.text, decodedPath, matches)
	}
	if matches && sift(s.sieve, lower)[0] != 1 {
		t.Fatalf("%q matches %q, but the sieve rules it out", s.text, decodedPath)
	}
	recased, isFound := s.Recase(lower)
	if isFound == pattern.Yes && (!s.caddyMatches(recased) || strings.ToLower(recased) != lower) {
		t.Fatalf("%q on %q: %q is no recasing that matches", s.text, lower, recased)
	}
	return answer
}

func sift(s *pattern.Sieve, paths ...string) []uint64 {
	masks := make([]uint64, len(paths))
	s.Sift(paths, masks)
	return masks
}

const (
	kelvin = "\u212a"
	longS  = "ſ"
)

var (
	pathPieces = []string{
		"/", "/", "/", "a", "a", "b", "A", "B", "k", "K", kelvin, "s", longS, "i", "İ", "é", "É", "σ", "ς", "Σ", "€", "😀",
		".", "-", "_", "1", "\n", "\x00", "\xff", "\xc3", "\x80", "\uFFFD", "?", "*", "[", "]", `\`,
	}
	globPieces = []string{
		"/", "/", "a", "a", "B", "k", kelvin, "s", "İ", "É", "σ", ".", "\xff", "*", "*", "*", "?", "?", "[", "]", "-", `\`, "^",
		`\*`, `\a`, `\\`, "[a-k]", "[^a]", "[^/]", "[^a-z]", "[à-ÿ]", "[^é]", "[b-a]", `[\]*]`, "[.-1]", `[a\-]`, "[^b-a]", "[^^]",
	}
	regexpPieces = []string{
		"/", "/", "a", "a", "B", "k", "s", "i", "É", "σ", `\.`, ".", ".*", "^", "$", `\A`, `\z`, `\b`, `\B`, `\n`, `\w`, `\W`, `\d`,
		"[^a-z]", "[^/]", "[^k]", "[A-Z]", `\pL`, `\p{Lu}`, `\PL`, `\x{FFFD}`, `[^\x00-\x{10FFFF}]`,
	}
)

func pick[T any](rng *rand.Rand, from []T) T { return from[rng.IntN(len(from))] }

func join(rng *rand.Rand, pieces []string, most int) string {
	var text strings.Builder
	for range rng.IntN(most + 1) {
		text.WriteString(pick(rng, pieces))
	}
	return text.String()
}

func randomExpr(rng *rand.Rand, pieces []string, depth int) string {
	if depth == 0 {
		return join(rng, pieces, 2)
	}
	left, right := randomExpr(rng, pieces, depth-1), randomExpr(rng, pieces, rng.IntN(depth))
	switch rng.IntN(4) {
	case 0:
		return "(" + left + "|" + right + ")"
	case 1:
		return "(?:" + left + ")" + pick(rng, []string{"*", "+", "?", "*?", "{2}", "{1,3}"}) + right
	case 2:
		return "(?" + pick(rng, []string{"i", "i", "m", "s"}) + ":" + left + ")" + right
	}
	return left + right
}

func randomGlob(rng *rand.Rand) subject {
	return glob(pick(rng, []string{"/", "/", "/*", "*", ""}) + join(rng, globPieces, 4) + pick(rng, []string{"", "", "*"}))
}

func randomRegex(t *testing.T, rng *rand.Rand) subject {
	expr := pick(rng, []string{"", "^/", "(?i)", "(?i)^/"}) + randomExpr(rng, regexpPieces, 2) + pick(rng, []string{"", "$"})
	s, isValid := regex(expr)
	if !isValid {
		t.Fatalf("Caddy refuses %q", expr)
	}
	return s
}

// pathsFor returns random paths, and since those seldom match, changes to one that does.
func pathsFor(rng *rand.Rand, s subject) (paths []string) {
	witness := []rune(pattern.Search(pattern.Condition{AnyOf: []*pattern.Automaton{s.Automaton}}).Path)
	twins := strings.NewReplacer("k", kelvin, "s", longS, "i", "İ", "σ", "ς", "\uFFFD", "\xff")
	paths = []string{string(witness), strings.ToUpper(string(witness)), twins.Replace(string(witness))}
	for range 20 {
		cut := rng.IntN(len(witness) + 1)
		resume := min(cut+rng.IntN(2), len(witness))
		changed := string(witness[:cut]) + join(rng, pathPieces, 3) + string(witness[resume:])
		paths = append(paths, changed, "/"+join(rng, pathPieces, 5))
	}
	return paths
}

func kindOfGlob(text string) string {
	_, err := path.Match(strings.ToLower(text), "")
	stars := strings.Count(text, "*")
	starts, ends := strings.HasPrefix(text, "*"), strings.HasSuffix(text, "*")
	switch {
	case text == "*":
		return "star alone"
	case stars == 2 && starts && ends:
		return "substring"
	case stars == 1 && starts:
		return "suffix"
	case stars == 1 && ends:
		return "prefix"
	case err != nil:
		return "malformed"
	case strings.Contains(text, "["):
		return "class"
	case strings.Contains(text, `\`):
		return "escape"
	case strings.Contains(text, "?"):
		return "question mark"
	case stars > 0:
		return "inner star"
	}
	return "exact"
}

// A tally counts the answers for each kind of case.
type tally map[string]map[pattern.Answer]int

func (c tally) add(answer pattern.Answer, kinds map[string]bool) {
	for kind, isMet := range kinds {
		if c[kind] == nil {
			c[kind] = map[pattern.Answer]int{}
		}
		if isMet {
			c[kind][answer]++
		}
	}
}

func (c tally) require(t *testing.T, answer pattern.Answer, kinds ...string) {
	t.Helper()
	for _, kind := range kinds {
		if count := c[kind][answer]; count < 20 {
			t.Errorf("%s: only %d cases with answer %v", kind, count, answer)
		}
	}
}

func TestGlobsAnswerAsCaddyDoes(t *testing.T) {
	needsTables(t)
	rng := rand.New(rand.NewPCG(1, 2))
	counts := tally{}
	for range 4000 {
		s := randomGlob(rng)
		for _, p := range pathsFor(rng, s) {
			counts.add(holdToCaddy(t, s, p), map[string]bool{
				kindOfGlob(s.text): true,
				"Kelvin sign":      strings.Contains(p, kelvin) && strings.Contains(s.text, "k"),
				"Unicode case":     strings.Contains(p, "é") && strings.Contains(s.text, "É"),
				"negated class":    strings.Contains(s.text, "[^") && kindOfGlob(s.text) == "class",
				"invalid UTF-8":    !utf8.ValidString(p),
			})
		}
	}
	kinds := []string{
		"exact", "prefix", "suffix", "substring", "inner star", "question mark", "class", "negated class", "escape",
		"Kelvin sign", "Unicode case", "invalid UTF-8",
	}
	counts.require(t, pattern.Yes, append(kinds, "star alone")...)
	counts.require(t, pattern.No, append(kinds, "malformed")...)
}

func TestRegexpsAnswerAsCaddyDoes(t *testing.T) {
	needsTables(t)
	rng := rand.New(rand.NewPCG(3, 4))
	counts := tally{}
	for range 1500 {
		s := randomRegex(t, rng)
		expr := s.text
		for _, p := range pathsFor(rng, s) {
			counts.add(holdToCaddy(t, s, p), map[string]bool{
				"Unicode folding": strings.HasPrefix(expr, "(?i)") && strings.ContainsAny(expr, "ksσ") && strings.ContainsAny(p, kelvin+longS+"ς"),
				"negated class":   strings.Contains(expr, "[^"),
				"word boundary":   strings.Contains(expr, `\b`),
				"many lines":      strings.Contains(expr, "(?m") && strings.Contains(p, "\n"),
				"dot for newline": strings.Contains(expr, "(?s") && strings.Contains(p, "\n"),
				"invalid UTF-8":   !utf8.ValidString(p),
			})
		}
	}
	kinds := []string{"Unicode folding", "negated class", "word boundary", "many lines", "dot for newline", "invalid UTF-8"}
	counts.require(t, pattern.Yes, kinds...)
	counts.require(t, pattern.No, kinds...)
}

// FuzzPattern reads each text both as a glob and as a regexp.
func FuzzPattern(f *testing.F) {
	needsTables(f)
	for _, seed := range [][2]string{
		{"/Key", "/" + kelvin + "ey"}, {"/a/*", "/A//b"}, {"*.É", "/a.é"}, {"*/a?/*", "/a?/"}, {"*", ""},
		{"/*/?.[^a-c]", "/a/€.\xff"}, {`/\*/*/\[`, "/*/a/["}, {"/[a", "/[a"}, {"/*??", "/€"}, {"/*[^a]*", "/b/"},
		{`(?i)^/ask$`, "/A" + longS + kelvin}, {`/[^a-z]+$`, "/A"}, {`\bx\B`, "/éxy"}, {`(?m)^a$`, "/\na\n"},
		{`\x{FFFD}{2}$`, "/\xe2\x82"}, {`(?s)^/.\p{Lu}`, "/\nÉ"},
	} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, text, decodedPath string) {
		holdToCaddy(t, glob(text), decodedPath)
		if s, isValid := regex(text); isValid {
			holdToCaddy(t, s, decodedPath)
		}
	})
}
