package normalize

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/codec"
)

// A Policy holds the choices on which back ends differ. The zero value is the
// default, and an empty choice means the first one listed.
type Policy struct {
	// Which reserved characters are escaped: only the `illegal` ones, also
	// those in `query` values, or `all` that are data.
	EncodeReserved EncodeReserved `json:"encode_reserved,omitempty"`
	// Whether to `decode` or `keep` %2E inside a name in the path. Rails reads
	// /ann%2Elee as one name, and /ann.lee as a name and a format. `auto` keeps
	// it for methods that write. Dots that start a segment are always decoded.
	// `decode` also resolves the dot segments for which a write is refused.
	EncodedDot EncodedDot `json:"encoded_dot,omitempty"`
	// `keep`, `decode` or `reject` %2F in the path.
	EncodedSlash EncodedSlash `json:"encoded_slash,omitempty"`
	// `encode` a backslash in the path, make it a `slash`, or `reject` it.
	Backslash Backslash `json:"backslash,omitempty"`
	// `keep`, `strip` or `reject` what follows a raw ; in a path segment.
	PathParams PathParams `json:"path_params,omitempty"`
	// `keep`, `merge` or `reject` // in the path.
	DoubleSlash DoubleSlash `json:"double_slash,omitempty"`
	// `keep` or `reject` %25 followed by two hex digits in the path.
	DoubleEncoding DoubleEncoding `json:"double_encoding,omitempty"`
	// `keep` or `reject` a path or query that does not decode to UTF-8.
	InvalidUTF8 InvalidUTF8 `json:"invalid_utf8,omitempty"`
	// `keep` the Unicode form of the path, or compose it to `nfc`.
	Unicode Unicode `json:"unicode,omitempty"`
	// `keep` the case of the ASCII letters in the path, or make them `lower`
	// case. The hex digits of escapes stay in upper case.
	LetterCase LetterCase `json:"letter_case,omitempty"`
	// `keep` the end of the path, `add` a slash to it unless the last segment
	// holds a dot, or `remove` the slashes there. The path / always stays.
	TrailingSlash TrailingSlash `json:"trailing_slash,omitempty"`
	// A path or a query that is not UTF-8 is read in this charset and
	// rewritten as UTF-8. It must be ASCII-compatible; see package charset.
	Charset codec.Charset `json:"-"`
	// What to do with the pairs of the query.
	Query QueryPolicy `json:"query,omitzero"`
	// The spellings that the back end takes as written.
	Literal Literal `json:"-"`
	// ForWrites is for the targets of methods such as PUT and DELETE. Unless
	// EncodedDot is `decode`, it keeps %2E inside a name, and refuses a dot segment
	// that is escaped or is followed only by slashes: /db/%2E may be a document,
	// and /db/ is its database.
	ForWrites bool `json:"-"`
}

// Literal names the spellings that a back end takes as written, so that they
// hide no .. segment from [RuleHiddenDotSegment]. It changes no other rule.
// The zero value assumes the worst of each.
type Literal struct {
	EncodedSlash   bool // %2F separates no segments, so /a/..%2Fb passes
	Backslash      bool // \ and %5C separate no segments, so /a/..%5Cb passes
	PathParams     bool // ; and %3B start no parameter, so /a/..;/b passes
	DoubleEncoding bool // the path is decoded once, so /a/%252E%252E/b passes
	LineFeed       bool // %0A is not ignored, so /a/.%0A./b passes
}

// A QueryPolicy works on raw pairs, split at & alone. Names are compared
// decoded, with + as a space. The zero value keeps every pair in its place.
type QueryPolicy struct {
	// `keep` +, or rewrite it as a `space` (%20).
	Plus Plus `json:"plus,omitempty"`
	// `keep`, `encode` or `reject` a raw ;.
	Semicolon Semicolon `json:"semicolon,omitempty"`
	// `keep` all pairs of one name, only the `first` or `last`, or `reject`
	// them. Names that end in [] are arrays and are exempt.
	Duplicates Duplicates `json:"duplicates,omitempty"`
	// Names to remove, with * as the only wildcard.
	Drop []string `json:"drop,omitempty"`
	// The only names to keep, with * as the only wildcard.
	Allow []string `json:"allow,omitempty"`
	// Remove empty pairs (&&) and a lone ?.
	DropEmpty bool `json:"drop_empty,omitempty"`
	// Sort pairs by name. Those of one name keep their order.
	Sort bool `json:"sort,omitempty"`
}

// Validate names the first option that has a bad value or contradicts another.
func (p *Policy) Validate() error {
	q := &p.Query
	switch {
	case len(q.Drop) > 0 && len(q.Allow) > 0:
		return errors.New("drop and allow contradict each other: allow already drops every other name")
	case q.Allow != nil && len(q.Allow) == 0:
		return errors.New(`allow needs at least one name; to remove every pair, drop "*"`)
	case p.Charset != nil && !p.Charset.ASCIICompatible():
		return errors.New("charset must be ASCII-compatible, as gbk, big5, shift_jis and iso-8859-1 are")
	}
	return cmp.Or(
		oneOf("encode_reserved", p.EncodeReserved, EncodeReservedIllegal, EncodeReservedQuery, EncodeReservedAll),
		oneOf("encoded_dot", p.EncodedDot, EncodedDotAuto, EncodedDotDecode, EncodedDotKeep),
		oneOf("encoded_slash", p.EncodedSlash, EncodedSlashKeep, EncodedSlashDecode, EncodedSlashReject),
		oneOf("backslash", p.Backslash, BackslashEncode, BackslashSlash, BackslashReject),
		oneOf("path_params", p.PathParams, PathParamsKeep, PathParamsStrip, PathParamsReject),
		oneOf("double_slash", p.DoubleSlash, DoubleSlashKeep, DoubleSlashMerge, DoubleSlashReject),
		oneOf("double_encoding", p.DoubleEncoding, DoubleEncodingKeep, DoubleEncodingReject),
		oneOf("invalid_utf8", p.InvalidUTF8, InvalidUTF8Keep, InvalidUTF8Reject),
		oneOf("unicode", p.Unicode, UnicodeKeep, UnicodeNFC),
		oneOf("letter_case", p.LetterCase, LetterCaseKeep, LetterCaseLower),
		oneOf("trailing_slash", p.TrailingSlash, TrailingSlashKeep, TrailingSlashAdd, TrailingSlashRemove),
		oneOf("plus", q.Plus, PlusKeep, PlusSpace),
		oneOf("semicolon", q.Semicolon, SemicolonKeep, SemicolonEncode, SemicolonReject),
		oneOf("duplicates", q.Duplicates, DuplicatesKeep, DuplicatesFirst, DuplicatesLast, DuplicatesReject),
	)
}

func (p *Policy) protectsWrites() bool {
	return p.ForWrites && p.EncodedDot != EncodedDotDecode
}

func (p *Policy) keepsEscapedDots() bool {
	return p.EncodedDot == EncodedDotKeep || p.protectsWrites()
}

// isDefault reports whether a choice is its default, by name or by being empty.
func isDefault[T ~string](choice, byName T) bool {
	return choice == "" || choice == byName
}

func oneOf[T ~string](option string, value T, choices ...T) error {
	if value == "" || slices.Contains(choices, value) {
		return nil
	}
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = string(choice)
	}
	return fmt.Errorf("%s: unknown value %q; valid values are %s", option, value, strings.Join(names, ", "))
}
