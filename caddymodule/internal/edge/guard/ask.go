package guard

import (
	"cmp"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/caddyserver/caddy/v2"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
)

// An ordinary URL may be asked about as often as it takes. For a larger one, each route has
// freeQuestions, which bounds the work by a multiple of Caddy's own. Any more are paid for from
// one budget for the request, at a price of their bytes plus questionCost.
const (
	ordinaryBytes    = 1 << 10
	ordinaryReadings = 16

	freeQuestions = 4
	budget        = 24 << 10
	questionCost  = 128
)

// An asker asks the matchers of one route about other URLs than the real one, on a copy of the request.
type asker struct {
	q     *record
	route *route.Route
	view  *view
	// then is the request that is copied. If it is nil, that is real as it is now.
	then *snapshot
	real *http.Request
	// replaces is the URL of the request that a question has another for.
	replaces urlKind

	questions   int
	isExhausted bool
}

// A urlKind is one of the URLs that Caddy keeps for a request.
type urlKind uint8

const (
	currentURL urlKind = iota
	// originalURL is from before any rewrite, as in {orig_uri}.
	originalURL
	// placeholdersURL is the current one, unless a plugin has cloned the request and the clone was rewritten.
	placeholdersURL
)

func (q *record) askerFor(r *http.Request, then *snapshot, rt *route.Route, v *view) asker {
	return asker{q: q, route: rt, view: v, then: then, real: r}
}

// pay is false if the budget does not allow for a question about the reading f, or about an alias of one.
func (a *asker) pay(f *form) bool {
	// A signed request has its canonical form for one more reading, and must not run out sooner.
	if a.view.isOrdinary() || f.names == reading.Canonical {
		return true
	}
	a.questions++
	if a.questions <= freeQuestions {
		return true
	}
	a.q.spent += len(f.path) + questionCost
	if a.route.Reads.Has(route.Query) {
		a.q.spent += len(f.query)
	}
	a.isExhausted = a.q.spent > budget
	return !a.isExhausted
}

func (v *view) isOrdinary() bool {
	paths := v.pathReadings()
	return paths.length+len(v.query) <= ordinaryBytes && paths.others <= ordinaryReadings
}

// tooMany is the conflict of a request whose readings cannot all be asked about.
func (a *asker) tooMany() *outcome.Conflict {
	names := reading.Signs(a.view.own().escapedPath()) & reading.Optional
	if a.route.Reads.Has(route.Query) {
		queries := a.view.queryReadings()
		for i := range queries.all {
			names |= queries.all[i].Names & reading.Optional
		}
		if queries.tooMany {
			names |= reading.SignsOfQuery(a.view.query)
		}
	}
	return &outcome.Conflict{Matcher: a.route.Name, Names: names}
}

// requestFor returns a copy of the request that has f for its URL. It is valid until the next question.
func (a *asker) requestFor(f *form) *http.Request {
	if a.then == nil {
		a.then = a.q.snapshot(a.real)
	}
	return a.then.scratchWith(a.replaces, f.url())
}

// scratchWith returns the one copy for questions, with no captures left from the last.
func (s *snapshot) scratchWith(kind urlKind, u url.URL) *http.Request {
	if s.scratch == nil {
		s.scratch = s.copy()
		s.scratch.reveal(responseHeaders) // the route has just read them itself
		s.scratch.request.Body = &lateBody{from: target.Replacer(s.request)}
	}
	r := s.scratch.request
	_, _, original := target.Original(r)
	*r.URL = *cmp.Or(s.placeholders, s.request.URL)
	*original = *cmp.Or(s.original, s.request.URL)
	// Placeholders stay bound to r, so matchers that must see another URL get another request.
	asked := r
	if s.placeholders != nil {
		asked = r.WithContext(r.Context())
		asked.URL = new(*s.request.URL)
	}

	switch kind {
	case currentURL:
		*asked.URL = u
	case originalURL:
		*original = u
	case placeholdersURL:
		*r.URL = u
	}
	repl := target.Replacer(r)
	repl.DeleteByPrefix("")
	if kind == originalURL {
		repl.Set(target.OriginalPlaceholder, u.RequestURI())
	}
	return asked
}

// A lateBody gives a copy the body of the real request, if a matcher asks for {body}. That placeholder loses none of it.
type lateBody struct {
	from *caddy.Replacer
	text io.Reader
}

func (b *lateBody) Read(p []byte) (int, error) {
	if b.text == nil {
		text, _ := b.from.GetString("http.request.body")
		b.text = strings.NewReader(text)
	}
	return b.text.Read(p)
}

func (*lateBody) Close() error { return nil }

// matches asks one pattern about f.
func (a *asker) matches(p *route.Pattern, f *form) bool {
	if !p.Fits(f.clean) {
		return false
	}
	matches, _ := p.Matcher.MatchWithError(a.requestFor(f))
	return matches
}

// ownEnters asks the route about the view's own URL.
func (a *asker) ownEnters() bool {
	matches, _ := a.route.Matchers.AnyMatchWithError(a.requestFor(a.view.own()))
	return matches
}
