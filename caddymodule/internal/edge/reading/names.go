// Package reading lists the other ways in which back ends understand a target.
//
// A reading is another way to parse an unusual target: Tomcat reads /admin;x/y
// as /admin/y. An alias is an ordinary path that routers serve from the same
// place as another: Express answers /metrics/ with its route for /metrics.
//
// For a request for /index.php/admin;x, [OfPath] finds the reading /index.php/admin.
// [Aliases] of that are /admin, /index.php and /admin/, among others. [ForMatchers] then
// makes a URL under which Caddy's matchers see each as the back end would.
package reading

import (
	"fmt"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// Names is a set of readings and aliases. The zero value is empty.
type Names uint32

// The readings, then the aliases, then those that are no habit of a back end.
const (
	EncodedSlash Names = 1 << iota
	Backslash
	PathParams
	DoubleSlash
	QuerySemicolon
	DoubleEncoding
	LineFeed
	QueryNames

	FrontController
	PathInfo
	PageData
	TrailingSlash
	FormatSuffix
	DirectoryIndex
	LetterCase

	// Reparsed is Caddy's own reading of text that it has pasted into a URL.
	Reparsed

	// DotSegment is a . segment that a preserved target keeps.
	DotSegment
	// Canonical is the canonical form of a target that a matcher saw in another.
	Canonical
)

// Optional are the names that the option literal takes.
const Optional = DotSegment - 1

// Aliased are the names of the aliases.
const Aliased = FrontController | PathInfo | PageData | TrailingSlash | FormatSuffix | DirectoryIndex | LetterCase

var texts = []string{
	"encoded_slash", "backslash", "path_params", "double_slash", "query_semicolon", "double_encoding", "line_feed", "query_names",
	"front_controller", "path_info", "page_data", "trailing_slash", "format_suffix", "directory_index", "letter_case",
	"reparsed", "dot_segment", "canonical",
}

// Parse returns the one of the Optional names that text spells.
func Parse(text string) (Names, error) {
	valid := Optional.List()
	i := slices.Index(valid, text)
	if i < 0 {
		return 0, fmt.Errorf("unknown value %q; valid values are %s", text, strings.Join(valid, ", "))
	}
	return 1 << i, nil
}

// Has reports whether the two sets share a name.
func (n Names) Has(other Names) bool {
	return n&other != 0
}

// List returns the names as the config, the logs and the docs spell them.
func (n Names) List() (list []string) {
	for i, text := range texts {
		if n.Has(1 << i) {
			list = append(list, text)
		}
	}
	return list
}

// AsLiteral returns those of the names that decide whether a path hides a dot segment.
func (n Names) AsLiteral() normalize.Literal {
	return normalize.Literal{
		EncodedSlash:   n.Has(EncodedSlash),
		Backslash:      n.Has(Backslash),
		PathParams:     n.Has(PathParams),
		DoubleEncoding: n.Has(DoubleEncoding),
		LineFeed:       n.Has(LineFeed),
	}
}

func (n Names) String() string {
	return strings.Join(n.List(), ",")
}
