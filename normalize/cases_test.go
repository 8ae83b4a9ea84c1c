package normalize_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/codec/charset"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

type example struct {
	policy              normalize.Policy
	target, want, rules string
}

func readCases(t testing.TB) (cases []example) {
	t.Helper()
	for line := range strings.Lines(string(must(os.ReadFile("testdata/cases.tsv")))) {
		if fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t"); line[0] != '#' {
			cases = append(cases, example{policyOf(t, fields[0]), fields[1], fields[2], fields[3]})
		}
	}
	return cases
}

// policyOf goes through JSON, whose names are those of the Caddyfile.
func policyOf(t testing.TB, options string) (policy normalize.Policy) {
	t.Helper()
	for option := range strings.SplitSeq(options, ", ") {
		words := strings.Fields(option)
		name, inQuery := strings.CutPrefix(words[0], "query.")
		value := "true"
		switch {
		case name == "-":
			continue
		case name == "charset":
			policy.Charset = must(charset.Lookup(words[1]))
			continue
		case name == "drop" || name == "allow":
			value = string(must(json.Marshal(words[1:])))
		case len(words) > 1:
			value = `"` + words[1] + `"`
		}
		object := fmt.Sprintf(`{%q: %s}`, name, value)
		if inQuery {
			object = `{"query": ` + object + `}`
		}
		if err := json.Unmarshal([]byte(object), &policy); err != nil {
			t.Fatal(err)
		}
	}
	return policy
}

// outcome returns a result as the last two columns of cases.tsv.
func outcome(result normalize.Result, err error) (target, rules string) {
	if refusal, ok := errors.AsType[*normalize.Refusal](err); ok {
		return "400", refusal.Rule.String()
	}
	if result.Rules == 0 {
		return result.Target, "-"
	}
	return result.Target, result.Rules.String()
}

func check(t *testing.T, n *normalize.Normalizer, target, want, wantRules string) {
	t.Helper()
	if got, rules := outcome(n.Normalize(target)); got != want || rules != wantRules {
		t.Errorf("%.80q gave %.80q (%s), want %.80q (%s)", target, got, rules, want, wantRules)
	}
}

func TestCases(t *testing.T) {
	for _, c := range readCases(t) {
		check(t, must(normalize.New(c.policy)), c.target, c.want, c.rules)
		checkInvariants(t, c.policy, c.target)
	}
}

// These never reach a handler, or cannot stand in a request line.
func TestTargetsThatOnlyTheLibrarySees(t *testing.T) {
	for _, c := range [][3]string{
		{"/a%zz", "400", "bad_escape"},
		{"/a%4", "400", "bad_escape"},
		{"/a\x00", "400", "nul"},
		{"/a b\r\n?c d\x00\x7f", "/a%20b%0D%0A?c%20d%00%7F", "illegal_byte"},
		{"", "/", "leading_slashes"},
		{"?a", "/?a", "leading_slashes"},
		{"*", "*", "-"},
		{"example.com:443", "example.com:443", "-"},
		{"[::1]:443", "[::1]:443", "-"},
		{"http://Example.com:80/a/../%62?%63", "http://Example.com:80/b?c", "unreserved,dot_segment"},
		{"http://example.com", "http://example.com/", "leading_slashes"},
		{`http://example.com\admin`, "400", "opaque_target"},
		{"http:admin/x", "400", "opaque_target"},
		{"admin/x", "400", "opaque_target"},
	} {
		check(t, normalize.Default, c[0], c[1], c[2])
	}
}

func TestPairLimit(t *testing.T) {
	for _, pair := range []string{"", "a"} {
		most := "/?" + strings.Repeat(pair+"&", 9_999)
		check(t, normalize.Default, most, most, "-")
		check(t, normalize.Default, most+"&", "400", "too_many_params")
	}
}

func TestNFCInventsNoCharacter(t *testing.T) {
	n := must(normalize.New(normalize.Policy{Unicode: normalize.UnicodeNFC}))
	marks := "/e" + strings.Repeat("%CC%81", 40)
	check(t, n, marks+"/e%CC%81", marks+"/%C3%A9", "unicode")
}

func TestPreserving(t *testing.T) {
	for _, c := range [][4]string{
		{"query.sort", "/%7ea//b%2f[c]?z=%2f&a=[é]|%", "/%7ea//b%2f[c]?z=%2f&a=[é]|%", "-"},
		{"-", "/a%2f|é#?b c#", "/a%2f%7C%C3%A9%23?b%20c%23", "reserved,illegal_byte"},
		{"-", "/a/%2e%2e/b", "400", "dot_segment"},
		{"-", "/a/..", "400", "dot_segment"},
		{"-", "/bucket/./rel/%2e/x.txt/.", "/bucket/./rel/%2e/x.txt/.", "-"},
		{"encoded_dot keep", "/a/.%2E/b", "400", "dot_segment"},
		{"-", "/a/.%0a./b", "400", "hidden_dot_segment"},
		{"double_slash merge", "//a", "400", "leading_slashes"},
		{"path_params strip", "/a;%2f..%2fb", "400", "hidden_dot_segment"},
		{"letter_case lower, trailing_slash add", "/A", "/A", "-"},
		{"encoded_slash reject", "/a%2fb", "400", "encoded_slash"},
		{"charset gbk, invalid_utf8 reject", "/%D6%D0", "400", "invalid_utf8"},
		{"query.drop a, query.duplicates reject", "/?a=1&a=2", "400", "query_duplicates"},
	} {
		check(t, must(normalize.New(policyOf(t, c[0]))).Preserving(), c[1], c[2], c[3])
	}
}

func TestHiddenDotsAreSoughtFourDecodingsDeep(t *testing.T) {
	check(t, normalize.Default, "/a/..%2525252Fb", "400", "hidden_dot_segment")
	check(t, normalize.Default, "/a/..%252525252Fb", "/a/..%252525252Fb", "-")
}

func TestLiteralExcusesOnlyItsOwnSpelling(t *testing.T) {
	spellings := map[normalize.Literal][]string{
		{EncodedSlash: true}:   {"/a/..%2Fb", "/a%2F../b"},
		{Backslash: true}:      {"/a/..%5Cb", "/a%5C.."},
		{PathParams: true}:     {"/a/..;/b", "/a/..%3Bx/b"},
		{DoubleEncoding: true}: {"/a/%252E%252E/b"},
		{LineFeed: true}:       {"/a/.%0A./b", "/a/..%0A"},
	}
	for literal := range spellings {
		n := must(normalize.New(normalize.Policy{Literal: literal}))
		check(t, n, "/a/../b", "/b", "dot_segment")
		check(t, n.Preserving(), "/a/../b", "400", "dot_segment")
		for needed, targets := range spellings {
			for _, target := range targets {
				want, rules := "400", "hidden_dot_segment"
				if needed == literal {
					want, rules = target, "-"
				}
				check(t, n, target, want, rules)
				check(t, n.Preserving(), target, want, rules)
			}
		}
	}
}

func TestZeroNormalizerActsAsDefault(t *testing.T) {
	for _, n := range []*normalize.Normalizer{nil, {}} {
		check(t, n, "/a", "/a", "-")
		check(t, n, "/%7e/a/..", "/~/", "unreserved,dot_segment")
		check(t, n.Preserving(), "/%7e", "/%7e", "-")
		checkExplanation(t, n, "/%7e", must(normalize.Default.Normalize("/%7e")))
	}
}

func TestEveryRuleHasItsOwnText(t *testing.T) {
	seen := map[string]bool{"": true}
	for rule := range normalize.AllRules.All() {
		for _, text := range []string{rule.String(), rule.Finding()} {
			if seen[text] {
				t.Errorf("rule %d has the text %q", rule, text)
			}
			seen[text] = true
		}
	}
}

func TestUnknownRule(t *testing.T) {
	const want = "URL refused (Rule(99)): the rule is unknown"
	if got := (&normalize.Refusal{Rule: 99}).Error(); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestInvalidPolicies(t *testing.T) {
	for options, want := range map[string]string{
		"backslash keep":              `backslash: unknown value "keep"; valid values are encode, slash, reject`,
		"encoded_dot reject":          `encoded_dot: unknown value "reject"; valid values are auto, decode, keep`,
		"letter_case upper":           `letter_case: unknown value "upper"; valid values are keep, lower`,
		"trailing_slash strip":        `trailing_slash: unknown value "strip"; valid values are keep, add, remove`,
		"query.duplicates all":        `duplicates: unknown value "all"; valid values are keep, first, last, reject`,
		"query.drop a, query.allow b": "drop and allow contradict",
		"query.allow":                 "allow needs at least one name",
		"charset utf-16":              "ASCII-compatible",
		"charset iso-2022-jp":         "ASCII-compatible",
		"charset hz-gb-2312":          "ASCII-compatible",
		"charset ibm037":              "ASCII-compatible",
	} {
		if _, err := normalize.New(policyOf(t, options)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", options, err, want)
		}
	}
}
