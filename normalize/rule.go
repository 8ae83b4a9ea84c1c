package normalize

import (
	"iter"
	"math/bits"
	"strconv"
	"strings"
)

// A Rule is one reason to rewrite or refuse a target. The zero value is
// [RuleUnreserved].
type Rule uint8

// The rules. [Rule.Finding] says when each applies. Only the Caddy handler,
// which knows the routes, uses RuleAmbiguousRoute, RuleAlias and RuleReparsed.
const (
	RuleUnreserved Rule = iota
	RuleHexCase
	RuleReserved
	RuleIllegalByte
	RuleStrayPercent
	RuleCharset
	RuleUnicode
	RuleInvalidUTF8
	RuleDoubleEncoding
	RuleEncodedSlash
	RuleBackslash
	RulePathParams
	RuleDoubleSlash
	RuleDotSegment
	RuleLeadingSlashes
	RuleLetterCase
	RuleTrailingSlash
	RuleQuerySemicolon
	RuleQueryPlus
	RuleQueryDrop
	RuleQueryAllow
	RuleQueryDropEmpty
	RuleQueryDuplicates
	RuleQuerySort
	RuleBadEscape
	RuleNUL
	RuleHiddenDotSegment
	RuleAmbiguousRoute
	RuleAlias
	RuleOpaqueTarget
	RuleTooManyParams
	RuleReparsed
	ruleCount
)

// AllRules holds every rule. To list them, range over AllRules.All().
const AllRules Rules = 1<<ruleCount - 1

var ruleText = [ruleCount]struct{ name, finding string }{
	RuleUnreserved:       {"unreserved", "an unreserved character is escaped"},
	RuleHexCase:          {"hex_case", "an escape is in lower case"},
	RuleReserved:         {"reserved", "a reserved character stands raw where it is data"},
	RuleIllegalByte:      {"illegal_byte", "a byte stands raw that a URL may not hold"},
	RuleStrayPercent:     {"stray_percent", "a percent sign in the query starts no escape"},
	RuleCharset:          {"charset", "the text is not UTF-8"},
	RuleUnicode:          {"unicode", "the path is not in Unicode form NFC"},
	RuleInvalidUTF8:      {"invalid_utf8", "the decoded path or query is not UTF-8"},
	RuleDoubleEncoding:   {"double_encoding", "the path holds an escape that is itself escaped"},
	RuleEncodedSlash:     {"encoded_slash", "the path holds an escaped slash"},
	RuleBackslash:        {"backslash", "the path holds a backslash"},
	RulePathParams:       {"path_params", "the path holds a semicolon parameter"},
	RuleDoubleSlash:      {"double_slash", "the path holds two slashes in a row"},
	RuleDotSegment:       {"dot_segment", "the path holds a dot segment"},
	RuleLeadingSlashes:   {"leading_slashes", "the path does not start with exactly one slash"},
	RuleLetterCase:       {"letter_case", "the path holds an uppercase letter"},
	RuleTrailingSlash:    {"trailing_slash", "the path has or lacks a trailing slash, against the policy"},
	RuleQuerySemicolon:   {"query_semicolon", "the query holds a raw semicolon"},
	RuleQueryPlus:        {"query_plus", "the query spells a space as a plus sign"},
	RuleQueryDrop:        {"query_drop", "the query holds a parameter that the policy drops"},
	RuleQueryAllow:       {"query_allow", "the query holds a parameter that the policy does not allow"},
	RuleQueryDropEmpty:   {"query_drop_empty", "the query holds an empty pair"},
	RuleQueryDuplicates:  {"query_duplicates", "the query repeats a parameter"},
	RuleQuerySort:        {"query_sort", "the query is not sorted by name"},
	RuleBadEscape:        {"bad_escape", "a percent sign in the path starts no escape"},
	RuleNUL:              {"nul", "the path holds a NUL byte"},
	RuleHiddenDotSegment: {"hidden_dot_segment", "the path hides a dot segment behind an escape, a backslash or a semicolon"},
	RuleAmbiguousRoute:   {"ambiguous_route", "the proxy and a back end could route this target differently"},
	RuleAlias:            {"alias", "a back end may serve this path from the same place as one that a rule protects"},
	RuleOpaqueTarget:     {"opaque_target", "the target has no path that starts with a slash"},
	RuleTooManyParams:    {"too_many_params", "the query holds over 10,000 pairs"},
	RuleReparsed:         {"reparsed", "a rewrite or a redirect would take text from the path for URL syntax"},
}

// String returns the name that errors, logs, metrics and docs use, or a
// form such as "Rule(99)" for a value that is no rule.
func (r Rule) String() string {
	if r >= ruleCount {
		return "Rule(" + strconv.Itoa(int(r)) + ")"
	}
	return ruleText[r].name
}

// MarshalText returns the rule's name.
func (r Rule) MarshalText() ([]byte, error) {
	return []byte(r.String()), nil
}

// Finding says, in a clause, what makes the rule apply.
func (r Rule) Finding() string {
	if r >= ruleCount {
		return "the rule is unknown"
	}
	return ruleText[r].finding
}

// Rules is a set of rules. The zero value is empty.
type Rules uint64

// With returns the set plus r.
func (s Rules) With(r Rule) Rules {
	return s | 1<<r
}

// Has reports whether r is in the set.
func (s Rules) Has(r Rule) bool {
	return s&(1<<r) != 0
}

// First returns the rule that [Rules.All] yields first. For the empty set it
// returns a value that is no rule.
func (s Rules) First() Rule {
	return Rule(bits.TrailingZeros64(uint64(s)))
}

// All yields the rules in the order of their constants.
func (s Rules) All() iter.Seq[Rule] {
	return func(yield func(Rule) bool) {
		for rest := s; rest != 0 && yield(rest.First()); {
			rest &= rest - 1
		}
	}
}

// String returns the names of the rules, separated by commas.
func (s Rules) String() string {
	names := make([]string, 0, 8)
	for rule := range s.All() {
		names = append(names, rule.String())
	}
	return strings.Join(names, ",")
}

// A Refusal is the error for a target that must not be served. Its message
// never quotes the target, so it is safe to show to the client. The zero value
// names the zero [Rule].
type Refusal struct {
	Rule Rule
}

func (r *Refusal) Error() string {
	return "URL refused (" + r.Rule.String() + "): " + r.Rule.Finding()
}
