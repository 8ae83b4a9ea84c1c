package guard

import (
	"net/url"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
)

// A pattern names an alias if it matches the alias and not the request. /admin/* names /admin/ for a
// request for /admin. Only an alias that is named gets a twin, so most requests have none.
//
// Nor does every alias that matches need a twin. Take a request for /index.php/api/keys/, and this site:
//
//	vars /api/* zone api
//	handle /api/* {
//		respond /api/keys 403
//		…
//
//  1. At vars, /api/* matches the alias /api/keys/, and /api/keys, which is made from that. Only the first
//     is named. The second is left to its twin (appendNamed), or an exempt page would be stopped for its slash.
//  2. At handle, /api/keys/ is named again. The twin from vars will come this way, and covers it (fork.go).
//  3. On its walk, that twin comes to respond, which names /api/keys. It forks further (walk.go).

// A namer is a route whose patterns may name an alias, at the moment that Caddy asks one route.
type namer struct {
	route *route.Route
	role  namerRole
}

type namerRole uint8

const (
	// isAsked is the route that Caddy asks.
	isAsked namerRole = iota
	// isShutOut is a later `handle` of its group. Caddy does not ask that about a request which enters the first.
	isShutOut
	// isBypassed is any later rule, which a request never gets to if the first serves it. It names only the paths
	// inside wrappers, since `handle /_next/*` is not meant to serve the data of pages that are protected further down.
	isBypassed
	// isGuardPattern is one of `guard <patterns>`.
	isGuardPattern
)

// namersAt returns those for a path that enters rt, or skips it.
func (q *record) namersAt(rt *route.Route, enters bool, path *pathText) (namers []namer) {
	if len(rt.PathMatchers) > 0 && q.mayName(rt, path) {
		namers = append(namers, namer{rt, isAsked})
	}
	if !enters {
		return namers
	}
	for sibling := range rt.ShutOut {
		if q.mayName(sibling, path) {
			namers = append(namers, namer{sibling, isShutOut})
		}
	}
	if rt.HasPatterns() && rt.Does.Has(route.BackEnd) && reading.HasWrapper(path.lower) {
		for later := range rt.Later {
			if later.HasCheck() && !later.IsInGroupOf(rt) && q.mayName(later, path) {
				namers = append(namers, namer{later, isBypassed})
			}
		}
	}
	return namers
}

func (q *record) mayName(rt *route.Route, path *pathText) bool {
	if !path.concerns(rt) {
		return false
	}
	mayPassOnUser := q.hasLoggedIn && rt.NamesAliasesForHeaders()
	return rt.NamesAliases() || mayPassOnUser
}

// aliasesNamedBy returns those of a's view that a matcher of n names. hasEntered is true if the request has entered n.
func (a *asker) aliasesNamedBy(n namer, hasEntered bool) (named []*alias) {
	// Then each of its matchers is known to match the request, but for those under `not`.
	allMatch := hasEntered && len(n.route.Sets) == 1 && !a.view.pretends
	for i := range n.route.PathMatchers {
		m := &n.route.PathMatchers[i]
		isKnownToMatch := allMatch && !m.IsNegated
		if isKnownToMatch || !a.view.mayHaveAliasFor(m) || a.matchesAny(m, a.view.own()) {
			continue
		}
		families := a.view.families()
		for j := 0; j < len(families) && !a.isExhausted; j++ {
			if families[j].fits(m) {
				named = a.appendNamed(named, n, m, a.view.membersOf(&families[j]))
			}
		}
	}
	return named
}

// mayHaveAliasFor saves making the aliases of a path that, with its readings, lacks the words of m.
func (v *view) mayHaveAliasFor(m *route.PathMatcher) bool {
	if m.MayMatch(v.own().clean) || m.MayMatch(reading.IndexScript) {
		return true
	}
	readings := v.pathReadings().all
	for i := range readings {
		if m.MayMatch(readings[i].clean) {
			return true
		}
	}
	return false
}

func (a *asker) matchesAny(m *route.PathMatcher, f *form) bool {
	for i := range m.Patterns {
		if a.matches(&m.Patterns[i], f) {
			return true
		}
	}
	return false
}

// appendNamed takes one family, in which each alias comes after the one that it is made from. Once an alias is
// named, m names none that is made from it. Its twin will meet the routes that do, as a request for it would.
func (a *asker) appendNamed(named []*alias, n namer, m *route.PathMatcher, members []alias) []*alias {
	isCovered := make([]bool, len(members))
	for i := range members {
		candidate := &members[i]
		isCovered[i] = i > 0 && isCovered[candidate.From]
		if candidate.isLeftToTwin {
			continue
		}
		found := a.matchedBy(m, candidate)
		switch {
		case found == nil:
		case isCovered[i]:
			// It parts from the request here too, so a later fork would take it the wrong way.
			candidate.isLeftToTwin = n.role == isAsked
		case a.isNamed(n, m, found, members):
			isCovered[i] = true
			named = append(named, found.alias)
		}
	}
	return named
}

// A match is an alias and the pattern that matches it.
type match struct {
	*alias
	pattern *route.Pattern
}

// matchedBy returns the alias if m matches it, or else the alias in the letter case that a pattern of m spells, or nil.
func (a *asker) matchedBy(m *route.PathMatcher, candidate *alias) *match {
	for i := range m.Patterns {
		p := &m.Patterns[i]
		if !p.Fits(candidate.clean) || isAboutOtherPaths(p, candidate) {
			continue
		}
		if candidate.isOfReading() && !a.pay(&candidate.form) {
			return nil
		}
		if candidate.steps != 0 && a.matches(p, &candidate.form) {
			return &match{candidate, p}
		}
		if recased := a.recased(p, candidate); recased != nil {
			return &match{recased, p}
		}
	}
	return nil
}

// isAboutOtherPaths is true of */ for a slash that was added, and of *.php for a directory's index.
func isAboutOtherPaths(p *route.Pattern, candidate *alias) bool {
	if candidate.GainedSlash && p.IsAboutSlash {
		return true
	}
	return candidate.steps.Has(reading.DirectoryIndex) && p.IsSuffix && !p.IsNarrowed
}

func (a *asker) recased(p *route.Pattern, candidate *alias) *alias {
	if a.view.habits.Lacks.Has(reading.LetterCase) {
		return nil
	}
	path, hasCapitals := p.Recase(candidate.clean)
	if !hasCapitals {
		return nil
	}
	recased := *candidate
	recased.form = candidate.withPath(url.URL{Path: path})
	recased.steps |= reading.LetterCase
	recased.names |= reading.LetterCase
	recased.isFormerPath = recased.steps&^a.view.reshapedBy == 0
	if !a.matches(p, &recased.form) {
		return nil
	}
	return &recased
}

// isNamed holds the exceptions, each of which is for a site that would break.
func (a *asker) isNamed(n namer, m *route.PathMatcher, found *match, members []alias) bool {
	switch {
	case n.role == isBypassed && !found.steps.Has(reading.Wrappers):
		return false
	case found.comesFromExactPath(n.route, members):
		return false
	case !found.steps.Has(reading.FormatSuffix):
		return true
	}
	// Most names with a suffix are files, so only a rule takes one for a format.
	isRule := n.route.HasCheck() || m.IsNegated || n.role == isGuardPattern
	return isRule && !a.isDirectoryOfFile(found)
}

// comesFromExactPath reports whether the way to the alias leads over a path that has a route
// of its own. That tells it from all others but in letter case, which Caddy's `path` ignores.
func (a *alias) comesFromExactPath(namer *route.Route, members []alias) bool {
	if a.steps == 0 {
		return false
	}
	for from := &members[a.From]; ; from = &members[from.From] {
		if a.steps&^from.steps != reading.LetterCase && namer.TellsApart(from.clean) {
			return true
		}
		if from.steps == 0 {
			return false
		}
	}
}

// isDirectoryOfFile is true of /config/ for /config.json, where the pattern is /config/* and so about what is inside.
func (a *asker) isDirectoryOfFile(found *match) bool {
	if !found.GainedSlash || a.view.habits.TakesAnyFormat {
		return false
	}
	inside := url.URL{Path: found.path + "x"}
	if found.rawPath != "" {
		inside.RawPath = found.rawPath + "x"
	}
	return a.matches(found.pattern, new(found.withPath(inside)))
}
