package guard

import (
	"net/url"
	"strings"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// A lens says which targets a URL stands for.
type lens struct {
	literal reading.Names
	// reshapedBy are the aliases that trailing_slash and letter_case have made of this
	// request. They count whatever lies ahead, or those options would open a rule.
	reshapedBy reading.Names
	// asSent means that a back end may get the URL as it is. With canonical, it
	// may get, or make for itself, the canonical form.
	asSent bool
	// pretends is for mode report, which judges the canonical form as if that were the URL.
	pretends  bool
	canonical *normalize.Normalizer
}

// A view is one URL that matchers see, with its readings, which are made when first needed.
type view struct {
	lens
	path, rawPath, query string
	lowercased           string
	// hasOtherWords means that a reading may hold a word that the path lacks.
	hasOtherWords bool
	// reshaped is the path before trailing_slash or letter_case changed it or,
	// for a route that stands before the directive, after.
	reshaped *reading.Alias

	cleanPath, cleanLowerPath string
	paths, queries            *variants
}

// variants are the readings of a path or a query that matchers would not see by themselves.
type variants struct {
	all              []variant
	tooMany, tooDeep bool
}

type variant struct {
	text  string
	names reading.Names
	// asWritten means that names are what the reading keeps as data, not what it does.
	asWritten bool
	// onlyKeepsData means that it differs from Caddy's by taking %2F or // for data, and has no dots.
	onlyKeepsData bool
	// For a path: as matchers must be given it.
	path, rawPath, lowerPath string
}

func (l lens) view(u *url.URL) view {
	return view{
		lens: l, path: u.Path, rawPath: u.RawPath, query: u.RawQuery,
		hasOtherWords: l.canonical != nil || reading.MakesWords(u.Path),
	}
}

func (v *view) lowerPath() string {
	if v.lowercased == "" {
		v.lowercased = strings.ToLower(v.path)
	}
	return v.lowercased
}

// mayMatch is false if neither the path nor a reading of it holds a word of rt.
func (v *view) mayMatch(rt *route.Route) bool {
	return rt.MayMatch(v.lowerPath()) || v.readingMayMatch(rt)
}

// readingMayMatch is false if no reading holds a word of rt that the path itself lacks.
func (v *view) readingMayMatch(rt *route.Route) bool {
	if !v.hasOtherWords {
		return false
	}
	paths := v.pathVariants()
	for i := range paths.all {
		if rt.MayMatch(paths.all[i].lowerPath) {
			return true
		}
	}
	return paths.tooMany || paths.tooDeep || v.pretends
}

func (v *view) shows(u *url.URL) bool {
	return v.path == u.Path && v.rawPath == u.RawPath && v.query == u.RawQuery
}

// baseline is the URL with whose answers those of the readings are compared.
func (v *view) baseline() url.URL {
	u := url.URL{Path: v.path, RawPath: v.rawPath, RawQuery: v.query}
	if v.pretends {
		if result, err := v.canonical.Normalize(target.Of(&u)); err == nil {
			target.Set(&u, result.Target)
		}
	}
	return u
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

// addReshaped makes what n makes of spelled an alias, if rules gave the request another path.
func (v *view) addReshaped(n *normalize.Normalizer, spelled string, rules normalize.Rules) {
	if names := reshapedBy(rules); names != 0 {
		result, _ := n.Normalize(spelled)
		path, _, _ := strings.Cut(result.Target, "?")
		v.reshaped = &reading.Alias{Path: cleaned(reading.Decode(path)), Names: names}
	}
}

// cleanPaths returns the path of the baseline as Caddy's matchers take it, and that in lower case.
func (v *view) cleanPaths() (path, lowerPath string) {
	if v.cleanPath == "" {
		v.cleanPath = cleaned(v.baseline().Path)
		v.cleanLowerPath = strings.ToLower(v.cleanPath)
	}
	return v.cleanPath, v.cleanLowerPath
}

// cleaned returns a decoded path as Caddy's matchers take it.
func cleaned(path string) string {
	if !strings.HasPrefix(path, "/") {
		path = "/" + path
	}
	return caddyhttp.CleanPath(path, true)
}

var noVariants = new(variants)

func (v *view) pathVariants() *variants {
	if v.paths != nil {
		return v.paths
	}
	baseline := v.baseline()
	spelled := target.Path(&baseline)
	var roots []string
	if v.asSent || v.pretends {
		roots = append(roots, spelled)
	}
	if v.canonical != nil && !v.pretends {
		if result, err := v.canonical.Normalize(spelled); err == nil && (result.Target != spelled || !v.asSent) {
			roots = append(roots, result.Target)
		}
	}
	v.paths = noVariants
	for _, root := range roots {
		if root != spelled || baseline.RawPath != "" || reading.Signs(root) != 0 {
			if v.paths == noVariants {
				v.paths = new(variants)
			}
			v.paths.addPath(root, spelled, baseline.Path, v.literal)
		}
	}
	return v.paths
}

// addPath adds the readings of root, for a request whose own path is spelled and decoded as given.
func (vs *variants) addPath(root, spelled, decoded string, literal reading.Names) {
	const data = reading.EncodedSlash | reading.DoubleSlash
	readings := reading.OfPath(root, literal)
	vs.tooMany, vs.tooDeep = vs.tooMany || readings.TooMany, vs.tooDeep || readings.TooDeep
	isOtherPath, hasDots := root != spelled && reading.Decode(root) != decoded, reading.HasDots(decoded)
	for _, r := range readings.All {
		kept := reading.Signs(r.Text) & (data | reading.DotSegment)
		next := variant{text: r.Text, names: r.Names, onlyKeepsData: kept != 0 && r.Names&^data == 0 && !isOtherPath && !hasDots}
		switch {
		case isOtherPath:
			next.names |= reading.Canonical
		case r.Names != 0:
		case kept != 0:
			next.names, next.asWritten = kept, true
		case r.Text != spelled:
			next.names = reading.Canonical
		default:
			continue
		}
		u := reading.ForMatchers(r.Text, 0)
		next.path, next.rawPath, next.lowerPath = u.Path, u.RawPath, strings.ToLower(u.Path)
		vs.all = append(vs.all, next)
	}
}

func (v *view) queryVariants() *variants {
	if v.queries != nil {
		return v.queries
	}
	query := v.baseline().RawQuery
	if v.queries = noVariants; query == "" {
		return v.queries
	}
	readings := reading.OfQuery(query, v.literal)
	v.queries = &variants{tooMany: readings.TooMany}
	for _, r := range readings.All {
		next := variant{text: r.Text, names: r.Names}
		switch {
		case r.Text == query:
			continue
		case r.Names != 0:
		case strings.Contains(query, ";"):
			next.names, next.asWritten = reading.QuerySemicolon, true
		default:
			next.names = reading.Canonical
		}
		v.queries.all = append(v.queries.all, next)
	}
	return v.queries
}
