package guard

import (
	"context"
	"maps"
	"net/http"
	"net/url"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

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

// An asker asks the matchers of one route about other URLs than the real one. It puts each
// into the request's own URL, where placeholders and maps find it too. So its user must call restore.
type asker struct {
	q     *Request
	route *route.Route
	view  *view
	// real is Caddy's request, and asked is the one for the matchers.
	real, asked *http.Request
	// url is one of the two URLs of the request.
	url           *url.URL
	saved         url.URL
	savedOriginal string

	questions   int
	isExhausted bool
}

func (q *Request) askerFor(r *http.Request, u *url.URL, rt *route.Route, v *view) asker {
	return asker{q: q, route: rt, view: v, real: r, url: u, saved: *u}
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

// put makes f the URL of the request.
func (a *asker) put(f *form) {
	if a.asked == nil {
		a.asked = a.real
		if a.route.Captures {
			a.asked = withScratchPlaceholders(a.real, a.route)
		}
	}
	a.url.Path = f.path
	a.url.RawPath = f.rawPath
	a.url.RawQuery = f.query
	if a.url == a.real.URL {
		return
	}
	// It is the original URL, whose {orig_uri} the directive has set by hand.
	repl := target.Replacer(a.real)
	if a.savedOriginal == "" {
		a.savedOriginal, _ = repl.GetString(target.OriginalPlaceholder)
	}
	repl.Set(target.OriginalPlaceholder, a.url.RequestURI())
}

func (a *asker) restore() {
	*a.url = a.saved
	if a.savedOriginal != "" {
		target.Replacer(a.real).Set(target.OriginalPlaceholder, a.savedOriginal)
	}
}

// matches asks one pattern about f.
func (a *asker) matches(p *route.Pattern, f *form) bool {
	if !p.Fits(f.clean) {
		return false
	}
	a.put(f)
	matches, _ := p.Matcher.MatchWithError(a.asked)
	return matches
}

// ownEnters asks the route about the view's own URL.
func (a *asker) ownEnters() bool {
	a.put(a.view.own())
	matches, _ := a.route.Matchers.AnyMatchWithError(a.asked)
	return matches
}

// withScratchPlaceholders returns r with a replacer that is thrown away with the captures
// of rt's matchers. A plugin's matcher may set vars too.
func withScratchPlaceholders(r *http.Request, rt *route.Route) *http.Request {
	repl := caddy.NewEmptyReplacer()
	repl.Map(target.Replacer(r).Get)
	ctx := context.WithValue(r.Context(), caddy.ReplacerCtxKey, repl)
	if rt.Reads.Has(route.Variables) {
		ctx = context.WithValue(ctx, caddyhttp.VarsCtxKey, maps.Clone(varsOf(r)))
	}
	return r.WithContext(ctx)
}
