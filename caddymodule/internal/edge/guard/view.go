package guard

import (
	"net/url"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// An outlook says which other URLs a back end may take a URL for.
type outlook struct {
	habits reading.Habits
	// reshapedBy are the aliases that trailing_slash and letter_case have made of this
	// request. They count whatever the habits, or those options would open a rule.
	reshapedBy reading.Names
	// asSent means that a back end may get the URL as it is. With canonical, it
	// may get, or make for itself, the canonical form.
	asSent    bool
	canonical *normalize.Normalizer
	// hasSpelledEscapes means that some pattern of the server spells an escape or //.
	hasSpelledEscapes bool
	// pretends is for mode report, which judges the canonical form as if that were the URL.
	pretends bool
}

// after returns the outlook of a second directive, which adds to that of the first.
func (o outlook) after(first outlook) outlook {
	o.habits = o.habits.Or(first.habits)
	o.reshapedBy |= first.reshapedBy
	if o.canonical == nil && !first.pretends {
		o.canonical = first.canonical
	}
	return o
}

// A view is one URL that matchers see, with its readings and aliases, which are made when first needed.
type view struct {
	outlook
	path, rawPath, query string
	// formerPath is the path before trailing_slash or letter_case changed it or,
	// for a route that stands before the directive, after.
	formerPath *reading.Alias
	// start is zero but in the view of a twin.
	start reading.Alias
	// isStale makes the next slot take the URL for a new one.
	isStale bool

	sent    *form
	paths   *pathReadings
	queries *queryReadings
	aliases []family
}

// A form is one URL to put to matchers: the request's own, a reading or an alias.
type form struct {
	path, rawPath, query string
	// clean is the path as the filters of the route table take it.
	clean string
	// text is the escaped path of a reading, without the stand-ins that path may have.
	text  string
	names reading.Names
	// asWritten means that names are what the reading keeps as data, not what it does.
	asWritten bool
	// onlyKeepsData means that it differs from Caddy's by taking %2F or // for data, and has no dots.
	onlyKeepsData bool
}

func (f form) withPath(u url.URL) form {
	f.path = u.Path
	f.rawPath = u.RawPath
	f.clean = caddyhttp.CleanPath(strings.ToLower(u.Path), true)
	return f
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

func (o outlook) of(u *url.URL) view {
	return view{outlook: o, path: u.Path, rawPath: u.RawPath, query: u.RawQuery}
}

func (v *view) shows(u *url.URL) bool {
	return !v.isStale && v.path == u.Path && v.rawPath == u.RawPath && v.query == u.RawQuery
}

// own is the URL with whose answers those of the others are compared.
func (v *view) own() *form {
	if v.sent != nil {
		return v.sent
	}
	u := url.URL{Path: v.path, RawPath: v.rawPath, RawQuery: v.query}
	if v.pretends {
		if result, err := v.canonical.Normalize(target.Of(&u)); err == nil {
			target.Set(&u, result.Target)
		}
	}
	v.sent = new(form{query: u.RawQuery}.withPath(u))
	return v.sent
}

// pathReadings are those that matchers would not see by themselves.
type pathReadings struct {
	all              []form
	tooMany, tooDeep bool
	// length is that of the escaped path, and others counts the readings that change it.
	length, others int
}

var noPathReadings = new(pathReadings)

func (v *view) pathReadings() *pathReadings {
	if v.paths != nil {
		return v.paths
	}
	own := v.own()
	spelled := own.escapedPath()
	v.paths = noPathReadings
	for _, root := range v.roots(spelled) {
		if root == spelled && own.rawPath == "" && reading.Signs(root) == 0 {
			continue
		}
		if v.paths == noPathReadings {
			v.paths = new(pathReadings)
		}
		v.paths.add(root, spelled, own.path, v.habits.Lacks)
	}
	return v.paths
}

// roots are the spellings of the path that a back end may get.
func (v *view) roots(spelled string) (roots []string) {
	if v.asSent || v.pretends {
		roots = append(roots, spelled)
	}
	if v.canonical == nil || v.pretends {
		return roots
	}
	result, err := v.canonical.Normalize(spelled)
	if err != nil || slices.Contains(roots, result.Target) {
		return roots
	}
	return append(roots, result.Target)
}

// add adds the readings of root, for a request whose own path is spelled and decoded as given.
func (p *pathReadings) add(root, spelled, decoded string, lacked reading.Names) {
	const data = reading.EncodedSlash | reading.DoubleSlash
	readings := reading.OfPath(root, lacked)
	p.length = len(spelled)
	p.others = len(readings.All) - 1
	p.tooMany = p.tooMany || readings.TooMany
	p.tooDeep = p.tooDeep || readings.TooDeep
	isOtherPath := root != spelled && reading.Decode(root) != decoded
	mayOnlyKeepData := !isOtherPath && !reading.HasDots(decoded)
	for _, r := range readings.All {
		kept := reading.Signs(r.Text) & (data | reading.DotSegment)
		next := form{text: r.Text, names: r.Names, onlyKeepsData: mayOnlyKeepData && kept != 0 && r.Names&^data == 0}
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
		p.all = append(p.all, next.withPath(reading.ForMatchers(r.Text, 0)))
	}
}
