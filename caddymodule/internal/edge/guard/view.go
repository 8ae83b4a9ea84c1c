package guard

import (
	"net/url"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// A view is one URL that matchers see, with the others for which a back end may take it. Those are made when first needed.
type view struct {
	table  *route.Table
	habits reading.Habits
	// reshapedBy are the aliases that trailing_slash and letter_case have made of this
	// request. They count whatever the habits, or those options would open a rule.
	reshapedBy reading.Names
	spelling   spelling
	canonical  *normalize.Normalizer
	// hasAliases is false where no back end lies ahead that could have any.
	hasAliases bool
	// start is where a twin's further aliases start from, and else zero.
	start reading.Alias

	path, rawPath, query string
	// isShown is false until the view has a URL, and once the next slot is to take that for a new one.
	isShown bool
	// isPlain means that the path is known to have no readings.
	isPlain bool
	words   string
	// formerPath is the path before trailing_slash or letter_case changed it or,
	// for a route that stands before the directive, after.
	formerPath *reading.Alias

	// sent is the URL itself.
	sent    *form
	paths   *pathReadings
	queries *queryReadings
}

// A spelling says which spellings of a URL a back end may get.
type spelling uint8

const (
	// asSent is for a URL that is canonical, or has been made by a rewrite.
	asSent spelling = iota
	// asSentOrCanonical is for one that goes on as it is. A back end may make the canonical form for itself.
	asSentOrCanonical
	// onlyCanonical is for one that a route has seen before the directive.
	onlyCanonical
	// asIfCanonical is for mode report, which judges the canonical form as if that were the URL.
	asIfCanonical
	// asAlias is for a twin's, which has further aliases, and no readings.
	asAlias
)

// show makes u the URL of the view.
func (v *view) show(u *url.URL) {
	*v = view{
		table: v.table, habits: v.habits, reshapedBy: v.reshapedBy, spelling: v.spelling, canonical: v.canonical, hasAliases: v.hasAliases, start: v.start,
		path: u.Path, rawPath: u.RawPath, query: u.RawQuery, isShown: true,
	}
	v.isPlain = v.spelling == asAlias || v.spelling == asSent && !strings.Contains(u.RawPath, "%") && reading.IsPlain(u.Path)
	if v.isPlain && v.spelling == asSent { // which has neither escapes nor letters beyond ASCII
		v.words = strings.ToLower(u.Path)
	} else {
		v.words = reading.Words(u.Path)
	}
}

func (v *view) shows(u *url.URL) bool {
	return v.isShown && v.path == u.Path && v.rawPath == u.RawPath && v.query == u.RawQuery
}

// of returns a view like v of another URL.
func (v *view) of(u *url.URL) *view {
	other := *v
	other.show(u)
	return &other
}

// own is the URL with whose answers those of the others are compared.
func (v *view) own() *form {
	if v.sent != nil {
		return v.sent
	}
	u := url.URL{Path: v.path, RawPath: v.rawPath, RawQuery: v.query}
	if v.spelling == asIfCanonical {
		if result, err := v.canonical.Normalize(target.Of(&u)); err == nil {
			target.Set(&u, result.Target)
		}
	}
	v.sent = form{query: u.RawQuery}.withPath(u)
	return v.sent
}

// mayGet returns the bits of rt that the URL, a reading or an alias may get. It makes no reading.
func (v *view) mayGet(rt *route.Route) uint64 {
	bits := v.knownBits(rt)
	if bits != 0 && v.isPlain {
		return v.sift(v.own().family, rt.Sieve).union & bits
	}
	return bits
}

// knownBits is mayGet by what the view has worked out so far.
func (v *view) knownBits(rt *route.Route) uint64 {
	if v.isPlain && v.sent != nil && v.sent.family.sieve == rt.Sieve {
		return v.sent.family.union & rt.Bits
	}
	return rt.BitsFor(v.words)
}

// isKnownToMiss is true if the URL, its readings and its aliases all skip rt.
func (v *view) isKnownToMiss(rt *route.Route) bool {
	return rt.NeedsPattern && v.knownBits(rt) == 0
}

// addFormerPath makes what n makes of spelled an alias, if rules gave the request another path.
func (v *view) addFormerPath(n *normalize.Normalizer, spelled string, rules normalize.Rules) {
	names := reshapedBy(rules)
	if names == 0 {
		return
	}
	result, _ := n.Normalize(spelled)
	path, _, _ := strings.Cut(result.Target, "?")
	v.reshapedBy |= names
	v.formerPath = &reading.Alias{Path: cleaned(reading.Decode(path)), Names: names}
}

func reshapedBy(rules normalize.Rules) (names reading.Names) {
	if rules.Has(normalize.RuleTrailingSlash) {
		names |= reading.TrailingSlash
	}
	if rules.Has(normalize.RuleLetterCase) {
		names |= reading.LetterCase
	}
	return names
}
