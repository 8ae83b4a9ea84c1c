package guard

import (
	"net/url"
	"slices"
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

	sent       form
	sentFamily family
	paths      *pathReadings
	queries    *queryReadings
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
	v.words = reading.Words(u.Path)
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
	if v.sent.family != nil {
		return &v.sent
	}
	v.sent = form{path: v.path, rawPath: v.rawPath, query: v.query, family: &v.sentFamily}
	if v.spelling == asIfCanonical {
		u := v.sent.url()
		if result, err := v.canonical.Normalize(target.Of(&u)); err == nil {
			target.Set(&u, result.Target)
		}
		v.sent.path, v.sent.rawPath, v.sent.query = u.Path, u.RawPath, u.RawQuery
	}
	v.sentFamily.clean = cleanedByMatchers(v.sent.path)
	return &v.sent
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
	if v.isPlain && v.sentFamily.sieve == rt.Sieve {
		return v.sentFamily.union & rt.Bits
	}
	return rt.BitsFor(v.words)
}

// isKnownToMiss is true if the URL, its readings and its aliases all skip rt.
func (v *view) isKnownToMiss(rt *route.Route) bool {
	return rt.NeedsPattern && v.knownBits(rt) == 0
}

// A form is one URL to put to matchers: the request's own, a reading or an alias.
type form struct {
	path, rawPath, query string
	// family is that of the path. Forms that matchers see alike share one.
	family *family
	// text is the escaped path of a reading, without the stand-ins that path may have.
	text  string
	names reading.Names
	// asWritten means that names are what the reading keeps as data, not what it does.
	asWritten bool
	// onlyKeepsData means that it differs from Caddy's by taking %2F or // for data, and has no dots.
	onlyKeepsData bool
	// hasStandIns means that the path is only for matchers. See [reading.ForMatchers].
	hasStandIns bool
	// named are the turns to its aliases so far.
	named []turn
}

func (f form) withPath(u url.URL) *form {
	f.path = u.Path
	f.rawPath = u.RawPath
	f.family = &family{clean: cleanedByMatchers(u.Path)}
	return &f
}

func (f *form) url() url.URL {
	return url.URL{Path: f.path, RawPath: f.rawPath, RawQuery: f.query}
}

// escapedPath is the path as a person would write it.
func (f *form) escapedPath() string {
	if f.text != "" {
		return f.text
	}
	return target.Path(new(f.url()))
}

// pathReadings are those that matchers would not see by themselves.
type pathReadings struct {
	all              []*form
	tooMany, tooDeep bool
	// spelled are the same without their stand-ins, for patterns that spell an escape. Only their aliases are asked about.
	spelled []*form
	// some and every have the bits of sieve that one of all gets, and that each does.
	some, every uint64
	sieve       *route.Sieve
}

var noPathReadings = new(pathReadings)

func (v *view) pathReadings() *pathReadings {
	if v.isPlain {
		return noPathReadings
	}
	if v.paths == nil {
		v.paths = new(pathReadings)
		spelled := v.own().escapedPath()
		for _, root := range v.roots(spelled) {
			v.addReadings(root, spelled)
		}
	}
	return v.paths
}

// roots are the spellings of the path that a back end may get.
func (v *view) roots(spelled string) []string {
	if v.spelling == asSent || v.spelling == asIfCanonical {
		return []string{spelled}
	}
	var roots []string
	if v.spelling == asSentOrCanonical {
		roots = append(roots, spelled)
	}
	if result, err := v.canonical.Normalize(spelled); err == nil && !slices.Contains(roots, result.Target) {
		roots = append(roots, result.Target)
	}
	return roots
}

// addReadings adds those of root, for a request whose own path is spelled as given.
func (v *view) addReadings(root, spelled string) {
	const data = reading.EncodedSlash | reading.DoubleSlash
	own := v.own()
	readings := reading.OfPath(root, v.habits.Lacks)
	v.paths.tooMany = v.paths.tooMany || readings.TooMany
	v.paths.tooDeep = v.paths.tooDeep || readings.TooDeep
	if readings.TooMany { // so none is asked about
		return
	}
	isOtherPath := root != spelled && reading.Decode(root) != own.path
	mayOnlyKeepData := !isOtherPath && !reading.HasDots(own.path)
	for _, r := range readings.All {
		kept := r.Signs & (data | reading.DotSegment)
		next := form{text: r.Text, query: own.query, names: r.Names, hasStandIns: kept != 0, onlyKeepsData: mayOnlyKeepData && kept != 0 && r.Names&^data == 0}
		switch {
		case isOtherPath:
			next.names |= reading.Canonical
		case r.Names != 0:
		case kept != 0:
			next.names = kept
			next.asWritten = true
		case r.Text != spelled:
			next.names = reading.Canonical
		default:
			continue
		}
		v.paths.all = append(v.paths.all, v.sharingFamily(next.withPath(reading.ForMatchers(r.Text, ^kept))))
		if kept != 0 && v.table.HasSpelledEscapes {
			v.paths.spelled = append(v.paths.spelled, v.sharingFamily(next.withPath(reading.ForMatchers(r.Text, kept))))
		}
	}
}

func (v *view) sharingFamily(f *form) *form {
	if own := v.own(); own.family.clean == f.family.clean {
		f.family = own.family
	} else if i := slices.IndexFunc(v.paths.all, func(known *form) bool { return known.family.clean == f.family.clean }); i >= 0 {
		f.family = v.paths.all[i].family
	}
	return f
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
