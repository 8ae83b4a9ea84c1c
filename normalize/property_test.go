package normalize_test

import (
	"flag"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/caddynormalizeurl/caddy-normalize-url/codec"
	"github.com/caddynormalizeurl/caddy-normalize-url/codec/charset"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

func init() {
	// The same cases on every run. Pass -rapid.seed for others.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "3000")
	_ = flag.Set("rapid.nofailfile", "true")
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var charsets = []codec.Charset{
	nil, nil, nil, must(charset.Lookup("gbk")), must(charset.Lookup("shift_jis")),
	must(charset.Lookup("gb18030")), must(charset.Lookup("big5")), must(charset.Lookup("latin1")),
}

func pick[T any](seed *uint64, choices ...T) T {
	choice := choices[*seed%uint64(len(choices))]
	*seed /= uint64(len(choices))
	return choice
}

// policyFrom reads seed as one digit for each option. Zero is the default
// policy, and refusals are rare, so that most targets reach the later passes.
func policyFrom(seed uint64) normalize.Policy {
	s := &seed
	p := normalize.Policy{
		EncodeReserved: pick[normalize.EncodeReserved](s, "", "illegal", "query", "all"),
		EncodedDot:     pick[normalize.EncodedDot](s, "", "auto", "decode", "keep", "keep"),
		EncodedSlash:   pick[normalize.EncodedSlash](s, "", "keep", "decode", "decode", "reject"),
		Backslash:      pick[normalize.Backslash](s, "", "encode", "slash", "slash", "reject"),
		PathParams:     pick[normalize.PathParams](s, "", "keep", "strip", "strip", "reject"),
		DoubleSlash:    pick[normalize.DoubleSlash](s, "", "keep", "merge", "merge", "reject"),
		DoubleEncoding: pick[normalize.DoubleEncoding](s, "", "", "keep", "reject"),
		InvalidUTF8:    pick[normalize.InvalidUTF8](s, "", "", "keep", "reject"),
		Unicode:        pick[normalize.Unicode](s, "", "nfc"),
		LetterCase:     pick[normalize.LetterCase](s, "", "keep", "lower", "lower"),
		TrailingSlash:  pick[normalize.TrailingSlash](s, "", "keep", "add", "remove"),
		Charset:        pick(s, charsets...),
		Query: normalize.QueryPolicy{
			Plus:       pick[normalize.Plus](s, "", "space"),
			Semicolon:  pick[normalize.Semicolon](s, "", "keep", "encode", "encode", "reject"),
			Duplicates: pick[normalize.Duplicates](s, "", "keep", "first", "last", "reject"),
			DropEmpty:  pick(s, false, true),
			Sort:       pick(s, false, true),
		},
	}
	for _, literal := range []*bool{&p.Literal.EncodedSlash, &p.Literal.Backslash, &p.Literal.PathParams, &p.Literal.DoubleEncoding, &p.Literal.LineFeed} {
		*literal = pick(s, false, false, true)
	}
	names := pick(s, &p.Query.Drop, &p.Query.Allow)
	*names = pick(s, nil, nil, []string{"a", "Sig*"}, []string{"*a*b", "Relay*", "中"}, []string{"*"}, []string{"", "a b"})
	return p
}

// Multiplying spreads rapid's small numbers over all the options.
var policySeeds = rapid.Map(rapid.Uint64(), func(n uint64) uint64 { return n * 0x9E3779B97F4A7C15 })

func joined(pieces ...string) *rapid.Generator[string] {
	anyByte := rapid.Map(rapid.Byte(), func(b byte) string { return string([]byte{b}) })
	anyEscape := rapid.Map(rapid.Byte(), func(b byte) string { return fmt.Sprintf("%%%02x", b) })
	listed := rapid.Map(rapid.Uint32(), func(n uint32) string { return pieces[n*2654435761>>8%uint32(len(pieces))] })
	piece := rapid.OneOf(listed, listed, listed, listed, listed, listed, anyEscape, anyByte)
	return rapid.Map(rapid.SliceOfN(piece, 0, 12), func(s []string) string { return strings.Join(s, "") })
}

var (
	paths = joined(strings.Fields(`/ / / / /a /b a e E J%CC%8C %4A 41 . .. /. /.. %2e %2E /%2e %2F %2f %5C \ ; ;x=1 %3B %25 %252e %0A = @ + , : [ # | é
		%C3%A9 %CC%81 %CC%B8 %CD%BE %CC%A3 %E2%84%AA %E1%84%80 %E1%85%A1 %D6%D0 %83@ %95%5C %81%30%81%30 /long-plain-segment`)...)
	queries = joined(strings.Fields(`& & & &a= &a=1 &b=2 &%61 &a[]= &a+b= &%D6%D0= = + ; / ? , : ( % %2b %7e %C3%A9 %D6%D0 %83@ b # é
		&SigAlg= &SigAlg &%53igAlg=%2f &RelayState= &SAMLRequest=%2b`)...)
	targets = rapid.Custom(func(t *rapid.T) string {
		target := "/" + paths.Draw(t, "path")
		if rapid.Bool().Draw(t, "has query") {
			target += "?" + queries.Draw(t, "query")
		}
		return target
	})
)

type failer interface {
	Fatalf(format string, args ...any)
}

// checkInvariants takes any target that starts with a slash.
func checkInvariants(t failer, policy normalize.Policy, target string) {
	n := must(normalize.New(policy))
	got, err := n.Normalize(target)
	if want, wantErr := slowNormalize(policy, target); got != want || fmt.Sprint(err) != fmt.Sprint(wantErr) {
		t.Fatalf("%+v\n%q gave %+v, %v\nthe reference gives %+v, %v", policy, target, got, err, want, wantErr)
	}
	checkAppend(t, n, target)
	checkAppend(t, n.Preserving(), target)
	checkExplanation(t, n, target, got)
	checkPreserving(t, n, policy.Literal, target)
	if err != nil {
		return
	}
	if again, err := n.Normalize(got.Target); again != (normalize.Result{Target: got.Target}) {
		t.Fatalf("%+v\n%q gave %q, and then %+v, %v", policy, target, got.Target, again, err)
	}
	checkSurvivesNetURL(t, got.Target)
}

// checkAppend holds AppendNormalize equal to Normalize, with room in the buffer and without.
func checkAppend(t failer, n *normalize.Normalizer, target string) {
	const earlier = "%e9?"
	want, wantErr := n.Normalize(target)
	for _, room := range []int{0, len(target)} {
		dst := append(make([]byte, 0, len(earlier)+room), earlier...)
		got, rules, err := n.AppendNormalize(dst, target)
		if string(got) != earlier+want.Target || rules != want.Rules || fmt.Sprint(err) != fmt.Sprint(wantErr) {
			t.Fatalf("appending %q with room for %d gave %q, %v, %v; want %+v, %v", target, room, got, rules, err, want, wantErr)
		}
	}
}

func checkSurvivesNetURL(t failer, target string) {
	if u, err := url.ParseRequestURI(target); err != nil || u.RequestURI() != target {
		t.Fatalf("net/url reads %q as %v, %v", target, u, err)
	}
}

// checkExplanation rebuilds the result from the marks of the steps alone.
func checkExplanation(t failer, n *normalize.Normalizer, target string, want normalize.Result) {
	got, steps, err := n.Explain(target)
	var rules normalize.Rules
	for _, step := range steps {
		if step.Before != target {
			t.Fatalf("step %+v does not start from %q", step, target)
		}
		for i, removed := range slices.Backward(step.Removed) {
			target = target[:removed.Start] + step.After[step.Added[i].Start:step.Added[i].End] + target[removed.End:]
		}
		rules = rules.With(step.Rule)
	}
	rebuilt := normalize.Result{Target: target, Rules: rules}
	stepsDiffer := err == nil && rebuilt != want
	if got != want || stepsDiffer {
		t.Fatalf("Explain gave %+v, and its steps %q and %v; want %+v", got, target, rules, want)
	}
}

func checkPreserving(t failer, n *normalize.Normalizer, literal normalize.Literal, target string) {
	got, err := n.Preserving().Normalize(target)
	if err != nil {
		return
	}
	checkSurvivesNetURL(t, got.Target)
	if !slices.EqualFunc(tokens(target), tokens(got.Target), func(sent, kept string) bool {
		wasUnsendable := kept == escapeData(sent) && !strings.ContainsAny(sent, inSegment+"/?[]%")
		return sent == kept || wasUnsendable
	}) {
		t.Fatalf("%q was preserved as %q", target, got.Target)
	}
	path, _, _ := strings.Cut(got.Target, "?")
	if strings.HasPrefix(path, "//") || hidesParent(path, literal) {
		t.Fatalf("%q was preserved, though a back end could leave its path", target)
	}
}

func TestInvariantsOfTheDefaultPolicy(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		checkInvariants(t, normalize.Policy{}, targets.Draw(t, "target"))
	})
}

func TestInvariantsOfEveryPolicy(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		checkInvariants(t, policyFrom(policySeeds.Draw(t, "policy")), targets.Draw(t, "target"))
	})
}

func TestHiddenDotsEqualTheReference(t *testing.T) {
	dotted := joined(strings.Fields(`/ / . .. .. .. a %2F %5C ; %3B %0A %250A %25 2E %252e %252F %25255C %2525252E %252525252E`)...)
	rapid.Check(t, func(t *rapid.T) {
		policy := policyFrom(policySeeds.Draw(t, "policy"))
		checkInvariants(t, normalize.Policy{Literal: policy.Literal, EncodedDot: policy.EncodedDot}, "/"+dotted.Draw(t, "path"))
	})
}

// Most of these targets take the shortcut for lowercase hex, or just fail to.
func TestLowercaseHexEqualsTheReference(t *testing.T) {
	text := []string{"/", "/a", "%e9%97%ad", "%c3%a9", "%E4%b8%Ad", "%d6%d0", "%cc%81", "%20", "%2F"}
	spoilers := strings.Fields(`%2f %7e %e %eg % /. /.. // A ; ? ?%e9 ?SigAlg=%e9`)
	lowercase := joined(slices.Concat(slices.Repeat(text, 8), spoilers)...)
	rapid.Check(t, func(t *rapid.T) {
		path := lowercase.Draw(t, "path")
		checkInvariants(t, normalize.Policy{}, "/"+path)
		checkInvariants(t, policyFrom(policySeeds.Draw(t, "policy")), "/"+path)
		for _, otherForm := range []string{"", "?", "http://%e9.example", "%e9:"} {
			checkAppend(t, normalize.Default, otherForm+path)
		}
	})
}

func TestEveryByteAndEscape(t *testing.T) {
	for b := range 256 {
		for _, spelled := range []string{string([]byte{byte(b)}), fmt.Sprintf("%%%02X", b), fmt.Sprintf("%%%02x", b)} {
			checkInvariants(t, normalize.Policy{}, "/"+spelled)
			checkInvariants(t, normalize.Policy{}, "/a"+spelled+"/eight-more")
			checkInvariants(t, normalize.Policy{}, "/?"+spelled)
		}
	}
}

// The scanner reads in blocks, and must not forget a separator between two of them.
func TestShapesAtEveryOffset(t *testing.T) {
	for _, options := range []string{"-", "double_slash merge, letter_case lower"} {
		policy := policyOf(t, options)
		for _, shape := range []string{"/..", "%2F..", "%5C..", "//", "%2F/", "%C3%A9", "%C3%a9"} {
			for before := range 18 {
				for _, after := range []string{"", "?", ";", "/a", "/abc", "/abcd", "/abcde", "/abcdef", "/abcdefg?a"} {
					checkInvariants(t, policy, "/"+strings.Repeat("x", before)+shape+after)
				}
			}
		}
	}
}

func TestTheDefaultPolicyKeepsDecodedBytes(t *testing.T) {
	// Raw delimiters are marked apart, so that an escape may not become one.
	meaning := func(s, delimiters string) (decoded []string) {
		for _, token := range tokens(s) {
			if strings.Contains(delimiters, token) {
				decoded = append(decoded, "delimiter "+token)
			} else {
				decoded = append(decoded, decode(token))
			}
		}
		return decoded
	}
	rapid.Check(t, func(t *rapid.T) {
		target := targets.Draw(t, "target")
		canonical, err := normalize.Target(target)
		if err != nil {
			return
		}
		path, query, _ := strings.Cut(target, "?")
		path = strings.NewReplacer("%2e", ".", "%2E", ".").Replace(path)
		path = "/" + strings.TrimLeft(removeDotSegments(path), "/")
		gotPath, gotQuery, _ := strings.Cut(canonical, "?")
		if !slices.Equal(meaning(gotPath, "/;"), meaning(path, "/;")) || !slices.Equal(meaning(gotQuery, "&=+;"), meaning(query, "&=+;")) {
			t.Fatalf("%q became %q", target, canonical)
		}
	})
}

func FuzzNormalize(f *testing.F) {
	for i, c := range readCases(f) {
		f.Add(c.target, uint64(i)*0x9E3779B97F4A7C15)
	}
	f.Fuzz(func(t *testing.T, target string, policySeed uint64) {
		policy := policyFrom(policySeed)
		checkInvariants(t, policy, "/"+strings.TrimPrefix(target[:min(len(target), 500)], "/"))

		// The reference knows no other form of target, but idempotence holds for all.
		n := must(normalize.New(policy))
		checkAppend(t, n, target)
		if once, err := n.Normalize(target); err == nil {
			if twice, err := n.Normalize(once.Target); twice.Target != once.Target {
				t.Fatalf("%q gave %q, and then %q, %v", target, once.Target, twice.Target, err)
			}
		}
	})
}
