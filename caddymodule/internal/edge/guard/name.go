package guard

// A pattern names an alias if it matches the alias and not the request. /admin/* names /admin/ for a
// request for /admin. Only an alias that is named gets a twin, so most requests have none.

import (
	"net/url"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/pattern"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
)

// A turn is where a twin takes another URL, and why. That to a reading for an auth service has only the URL.
type turn struct {
	// at is the route that Caddy asks, and namer the one whose matcher names the alias.
	at, namer *route.Route
	role      role
	matcher   *route.PathMatcher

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

// findSpelling gives t its alias in a letter case that a pattern matches, and returns that pattern, or nil.
// It tries the client's, then lower case, and then the one that the pattern spells.
func (a *asker) findSpelling(t *turn) *route.Pattern {
	if t.member > 0 {
		t.steps = t.alias.Names
		t.to = a.view.aliasOf(t.of, t.member)
		if p := a.firstMatching(t); p != nil {
			return p
		}
	}
	t.steps |= reading.LetterCase
	lacks := a.view.habits.Lacks
	if !(lacks &^ a.view.reshapedBy).Has(reading.LetterCase) {
		asSent := a.view.aliasOf(t.of, t.member)
		t.to = asSent.withPath(url.URL{Path: strings.ToLower(asSent.path), RawPath: strings.ToLower(asSent.rawPath)})
		if t.to.path != asSent.path {
			if p := a.firstMatching(t); p != nil {
				return p
			}
		}
	}
	for i := 0; i < len(t.matcher.Patterns) && !lacks.Has(reading.LetterCase); i++ {
		p := &t.matcher.Patterns[i]
		if path, hasCapitals := p.Recase(t.alias.Path); hasCapitals {
			t.to = t.of.withPath(url.URL{Path: path})
			if a.isMatchedBy(p, t) {
				return p
			}
		}
	}
	return nil
}

// aliasOf returns a member of the family of f with the capitals of that form. It keeps the escapes
// too where it can, since a pattern or an auth service may tell /a%2Fb from /a/b.
func (v *view) aliasOf(f *form, member int) *form {
	members := f.family.members
	alias := &form{query: f.query, family: new(family)}
	if isFormer := v.formerPath != nil && f.family == &v.sentFamily && member == len(members)-1; isFormer {
		alias.path = v.formerPath.Path
	} else {
		alias.path = reading.Respell(members, member, rooted(f.family.clean), v.aliasHabits())
	}
	if alias.path == "" { // a letter beyond ASCII has become one of it in lower case
		alias.path = members[member].Path
	}
	alias.family.clean = alias.path
	if f.rawPath == "" && v.isPlain {
		return alias
	}
	escaped := target.Path(new(f.url()))
	if reading.Signs(escaped) == 0 {
		return alias
	}
	if spelled := reading.Respell(members, member, escaped, v.aliasHabits()); spelled != "" && cleaned(reading.Decode(spelled)) == alias.path {
		alias.path = reading.Decode(spelled)
		alias.rawPath = spelled
	}
	return alias
}

func (a *asker) firstMatching(t *turn) *route.Pattern {
	for i := range t.matcher.Patterns {
		if p := &t.matcher.Patterns[i]; a.isMatchedBy(p, t) {
			return p
		}
	}
	return nil
}

// isMatchedBy is false for a pattern that is about other paths: */ for a slash that was added, and *.php for a directory's index.
func (a *asker) isMatchedBy(p *route.Pattern, t *turn) bool {
	if p.IsAboutSlash && t.alias.GainedSlash || t.steps.Has(reading.DirectoryIndex) && p.IsSuffix && !p.IsNarrowed {
		return false
	}
	answer := p.Match(t.to.family.clean)
	if answer == pattern.Maybe && t.of.names != 0 && !a.pay(t.to) {
		return false
	}
	return a.settle(answer, p, t.to)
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
