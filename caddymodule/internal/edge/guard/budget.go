package guard

import (
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
)

// Automata answer for most patterns, and need no budget. A question to Caddy's own matchers about a
// reading, or an alias of one, has the price of the bytes that they read plus questionCost. Each route
// has freeQuestions or freeBytes, whichever is more, so no number of rules gets a short URL refused.
// Any more come out of one budget for the request.
const (
	questionCost  = 32
	freeQuestions = 4
	freeBytes     = 4 << 10
	budget        = 12 << 10
)

// pay is false if the budget does not allow for a question about f.
func (a *asker) pay(f *form) bool {
	// A signed request has its canonical form for one more reading, and must not run out sooner.
	if f.names == reading.Canonical {
		return true
	}
	price := questionCost
	if a.route.Reads.Has(route.Path) {
		price += len(f.path)
	}
	if a.route.Reads.Has(route.Query) {
		price += len(f.query)
	}
	a.questions++
	a.spent += price
	if a.questions > freeQuestions && a.spent > freeBytes {
		a.q.spent += price
		a.isExhausted = a.isExhausted || a.q.spent > budget
	}
	return !a.isExhausted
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
