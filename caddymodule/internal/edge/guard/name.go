package guard

// A pattern names an alias if it matches the alias and not the request. /admin/* names /admin/ for a
// request for /admin. Only an alias that is named gets a twin, so most requests have none.

import (
	"net/url"
	"slices"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
)

// A turn is where a twin takes another URL, and why. That to a reading for an auth service has only the URL.
type turn struct {
	// at is the route that Caddy asks, and namer the one whose matcher names the alias.
	at, namer *route.Route
	role      role
	matcher   *route.PathMatcher
	// isInErrorRoutes tells the two ways of one request apart. No twin goes from the first to the second.
	isInErrorRoutes bool

	to *form
	// alias is that member of the family of the form of, which is the request's own URL or a reading.
	alias  reading.Alias
	member int
	of     *form
	// steps are the aliases that lead there. With none it is that URL itself.
	steps reading.Names
}

// A role is what a namer has to do with the route that Caddy asks.
type role uint8

const (
	// isAsked is that route itself.
	isAsked role = iota
	// isShutOut is a later `handle` of its group. Caddy does not ask that about a request which enters the first.
	isShutOut
	// isBypassed is any later rule, which a request never gets to if the first serves it. It names only the paths
	// inside wrappers, since `handle /_next/*` is not meant to serve the data of pages that are protected further down.
	isBypassed
	// isGuardPattern is one of `guard <patterns>`.
	isGuardPattern
)

// mustSkip reports whether the twin can get to its namer only by skipping the route at which it turns.
func (t *turn) mustSkip() bool {
	return t.role == isShutOut || t.role == isBypassed
}

// namersAt returns turns that have no alias yet: one for each route that may name one, as v enters rt or skips it.
func (q *record) namersAt(rt *route.Route, enters bool, v *view) (namers []turn) {
	if q.mayName(rt, v) {
		namers = append(namers, turn{at: rt, namer: rt, role: isAsked})
	}
	if !enters {
		return namers
	}
	for sibling := range rt.ShutOut {
		if q.mayName(sibling, v) {
			namers = append(namers, turn{at: rt, namer: sibling, role: isShutOut})
		}
	}
	if rt.HasPatterns() && rt.Does.Has(route.BackEnd) && reading.HasWrapper(v.path) {
		for later := range rt.Later {
			if later.HasCheck() && !later.IsInGroupOf(rt) && q.mayName(later, v) {
				namers = append(namers, turn{at: rt, namer: later, role: isBypassed})
			}
		}
	}
	return namers
}

func (q *record) mayName(rt *route.Route, v *view) bool {
	if v.mayGet(rt) == 0 {
		return false
	}
	mayPassOnUser := q.hasLoggedIn && rt.NamesAliasesForHeaders()
	return rt.NamesAliases() || mayPassOnUser
}

// name returns a turn like t for each alias that a matcher of its namer names.
func (a *asker) name(t turn) (turns []turn) {
	v := a.view
	mayGet := v.mayGet(t.namer)
	t.isInErrorRoutes = a.isInErrorRoutes()
	for i := range t.namer.PathMatchers {
		t.matcher = &t.namer.PathMatchers[i]
		if mayGet&t.matcher.Bit == 0 || a.matcherMatches(t.matcher, v.own()) {
			continue
		}
		ofOwn := a.nameIn(v.own(), t)
		turns = append(turns, ofOwn...)
		readings := v.pathReadings()
		a.isExhausted = a.isExhausted || readings.tooMany
		for _, f := range slices.Concat(readings.all, readings.spelled) {
			turns = append(turns, a.nameIn(f, t)...)
		}
		if ofOwn != nil && t.mayMeetQueryMatcher() {
			turns = append(turns, v.withEachQuery(ofOwn)...)
		}
	}
	return turns
}

func (t *turn) mayMeetQueryMatcher() bool {
	return t.role == isGuardPattern || t.at.Reads.Has(route.Query) || t.at.Ahead().Has(route.QueryMatcher)
}

// withEachQuery returns turns to the same aliases of the request's own path, with each reading of its query.
func (v *view) withEachQuery(ofOwn []turn) (turns []turn) {
	queries := v.queryReadings().all
	for i := range queries {
		for _, t := range ofOwn {
			t.of = t.of.with(&queries[i])
			t.to = new(*t.to)
			t.to.query = t.of.query
			turns = append(turns, t)
		}
	}
	return turns
}

// nameIn takes the family of one form, in which each alias comes after the one that it is made from.
func (a *asker) nameIn(f *form, t turn) []turn {
	family := a.view.sift(f.family, t.matcher.Sieve)
	if family.union&t.matcher.Bit == 0 {
		return nil
	}
	t.of = f
	first := len(f.named)
	for t.member = range family.members {
		if a.view.sift(family, t.matcher.Sieve).masks[t.member]&t.matcher.Bit == 0 || a.isExhausted {
			continue
		}
		t.alias = family.members[t.member]
		t.to = nil
		t.steps = 0
		if a.isLeftToTwin(&t) {
			continue
		}
		if p := a.findSpelling(&t); p != nil && !a.isLeftToTwin(&t) && a.isNamed(&t, p) {
			f.named = append(f.named, t)
		}
	}
	return slices.Clone(f.named[first:])
}

// isNamed holds the exceptions, each of which is for a site that would break. p has matched the alias.
func (a *asker) isNamed(t *turn, p *route.Pattern) bool {
	switch {
	case t.role == isBypassed && !t.steps.Has(reading.Wrappers):
		return false
	case t.comesFromExactPath():
		return false
	case !t.steps.Has(reading.FormatSuffix):
		return true
	}
	// Most names with a suffix are files, so only a rule takes one for a format.
	isRule := t.namer.HasCheck() || t.matcher.IsNegated || t.role == isGuardPattern
	return isRule && !a.isDirectoryOfFile(t, p)
}

// comesFromExactPath reports whether the way to the alias leads over a path that has a route
// of its own. That tells it from all others but in letter case, which Caddy's `path` ignores.
func (t *turn) comesFromExactPath() bool {
	members := t.of.family.members
	if t.alias.Names == reading.LetterCase {
		return false
	}
	for from := range reading.Ancestors(members, t.member) {
		if t.namer.TellsApart(members[from].Path) {
			return true
		}
	}
	return false
}

// isDirectoryOfFile is true of /config/ for /config.json, where the pattern is /config/* and so about what is inside.
func (a *asker) isDirectoryOfFile(t *turn, p *route.Pattern) bool {
	if !t.alias.GainedSlash || a.view.habits.TakesAnyFormat {
		return false
	}
	inside := url.URL{Path: t.to.path + "x"}
	if t.to.rawPath != "" {
		inside.RawPath = t.to.rawPath + "x"
	}
	return a.matches(p, t.to.withPath(inside))
}
