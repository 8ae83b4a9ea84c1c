package guard

import (
	"net/http"
	"net/url"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
)

// The budget for readings. Each route may be asked freeQuestions times, which bounds
// the work by a multiple of Caddy's own. Any more are paid for from one sum for the
// request, at a price of their bytes plus questionCost.
const (
	freeQuestions = 6
	budget        = 24 << 10
	questionCost  = 128
)

// An asker asks the matchers of one route about other targets than the real one.
// It puts each into the request's own URL, where placeholders and maps find it
// too. So whoever calls put must call restore.
type asker struct {
	q     *Request
	route *route.Route
	view  *view
	// real is Caddy's request, and asked is the one for the matchers.
	real, asked *http.Request
	// url is one of the two URLs of the request.
	url             *url.URL
	saved, baseline url.URL
	savedOriginal   string

	questions   int
	isExhausted bool
}

// A candidate is a whole target to ask about.
type candidate struct {
	variant
	query string
	// isFree marks what is not paid for from the budget.
	isFree bool
}

func (q *Request) askerFor(r *http.Request, rt *route.Route, v *view, u *url.URL) *asker {
	return &asker{q: q, route: rt, view: v, real: r, url: u, saved: *u, baseline: v.baseline()}
}

func (a *asker) variants() (paths, queries *variants) {
	paths, queries = noVariants, noVariants
	if a.route.Reads.Has(route.Path) {
		paths = a.view.pathVariants()
	}
	if a.route.Reads.Has(route.Query) {
		queries = a.view.queryVariants()
	}
	return paths, queries
}

func (a *asker) asBaseline() candidate {
	return candidate{
		variant: variant{path: a.baseline.Path, rawPath: a.baseline.RawPath, lowerPath: a.view.lowerPath()},
		query:   a.baseline.RawQuery, isFree: true,
	}
}

// readings yields each reading of the path with each of the query. If the query has
// readings, the one that Caddy made of it is no back end's, and is left out.
func (a *asker) readings(yield func(candidate) bool) {
	paths, queries := a.variants()
	sent := a.asBaseline()
	sent.isFree = false
	for _, query := range queries.all {
		c := sent
		if c.query, c.names, c.asWritten = query.text, query.names, query.asWritten; !yield(c) {
			return
		}
	}
	for _, path := range paths.all {
		c := candidate{variant: path, query: sent.query}
		if len(queries.all) == 0 && !yield(c) {
			return
		}
		for _, query := range queries.all {
			if c.query = query.text; query.names == reading.QuerySemicolon && !query.asWritten {
				c.names, c.asWritten = path.names|query.names, false
			}
			if !yield(c) {
				return
			}
		}
	}
}

// pay is false if the budget does not allow for asking the route about c.
func (a *asker) pay(c candidate) bool {
	// Or a signed request, which has its canonical form for one more reading, would run out sooner.
	if c.isFree || c.names == reading.Canonical {
		return true
	}
	if a.questions++; a.questions > freeQuestions {
		if a.q.spent += len(c.path) + questionCost; a.route.Reads.Has(route.Query) {
			a.q.spent += len(c.query)
		}
		a.isExhausted = a.q.spent > budget
	}
	return !a.isExhausted
}

// put makes c the target of the request.
func (a *asker) put(c candidate) {
	if a.asked == nil {
		if a.asked = a.real; a.route.Captures {
			a.asked = isolated(a.real, a.route.Reads.Has(route.Variables))
		}
	}
	a.url.Path, a.url.RawPath, a.url.RawQuery = c.path, c.rawPath, c.query
	if a.url != a.real.URL {
		if a.savedOriginal == "" {
			a.savedOriginal, _ = target.Replacer(a.real).GetString(target.OriginalPlaceholder)
		}
		target.Replacer(a.real).Set(target.OriginalPlaceholder, a.url.RequestURI())
	}
}

func (a *asker) restore() {
	if *a.url = a.saved; a.savedOriginal != "" {
		target.Replacer(a.real).Set(target.OriginalPlaceholder, a.savedOriginal)
	}
}

func (a *asker) matches(m caddyhttp.RequestMatcherWithError, c candidate) bool {
	a.put(c)
	matches, _ := m.MatchWithError(a.asked)
	return matches
}

func (a *asker) baselineMatches() bool {
	defer a.restore()
	a.put(a.asBaseline())
	matches, _ := a.route.Matchers.AnyMatchWithError(a.asked)
	return matches
}

// agrees reports whether the route gives c the answer that it gave the real request.
// A matcher's error is another answer, since Caddy would have ended the request.
func (a *asker) agrees(c candidate, enters bool) bool {
	if !a.route.MayMatch(c.lowerPath) {
		return !enters
	}
	if !a.pay(c) {
		return false
	}
	for _, set := range a.route.Sets {
		// A set that asks the disk has no readings, and keeps its real answer.
		about := c
		if set.Reads.Has(route.Disk) {
			if about = a.asBaseline(); !enters {
				continue
			}
		}
		a.put(about)
		if matches, err := set.Matchers.MatchWithError(a.asked); matches || err != nil {
			return enters && err == nil
		}
	}
	return !enters
}

// spelling returns c with no stand-ins for the signs that a pattern spells itself.
func (c candidate) spelling(spelled reading.Names) candidate {
	if spelled != 0 && c.text != "" {
		u := reading.ForMatchers(c.text, spelled)
		c.path, c.rawPath = u.Path, u.RawPath
	}
	return c
}

func (a *asker) show(c candidate) string {
	shown := c.text
	if shown == "" {
		shown = target.Path(&url.URL{Path: c.path, RawPath: c.rawPath})
	}
	if c.query != "" && a.route.Reads.Has(route.Query) {
		shown += "?" + c.query
	}
	return shown
}

func (a *asker) tooMany() *outcome.Conflict {
	names := reading.Signs(target.Path(&a.baseline)) & reading.Optional
	if _, queries := a.variants(); len(queries.all) > 0 || queries.tooMany {
		names |= reading.QuerySemicolon
	}
	return &outcome.Conflict{Matcher: a.route.Name, Names: names}
}
