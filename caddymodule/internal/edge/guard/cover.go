package guard

// Not every alias that a pattern matches needs a twin. Take a request for /index.php/api/keys/, and this site:
//
//	vars /api/* zone api
//	handle /api/* {
//		respond /api/keys 403
//		…
//
//  1. At vars, /api/* matches the alias /api/keys/, and /api/keys, which is made from that. Only the first
//     is named. The second is left to its twin, or an exempt page would be stopped for its slash.
//  2. At handle, /api/keys/ is named again. The twin from vars will come this way, and covers it.
//  3. On its walk, that twin comes to respond, which names /api/keys. It forks further.

import (
	"slices"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
)

// isLeftToTwin reports whether the alias of t is made from one that has been named, whose twin will find it
// as a request would. Until t has its spelling, only that of the same matcher is known to.
func (a *asker) isLeftToTwin(t *turn) bool {
	for from := range reading.Ancestors(t.of.family.members, t.member) {
		for i := range t.of.named {
			named := &t.of.named[i]
			hasLostCapitals := named.steps.Has(reading.LetterCase) && !t.steps.Has(reading.LetterCase)
			switch {
			case named.member != from, hasLostCapitals, named.isInErrorRoutes != t.isInErrorRoutes:
			case named.matcher == t.matcher:
				return true
			case named.role == isAsked && t.to != nil && a.matcherMatches(named.matcher, t.to):
				// It has parted from the request at that route too, so a fork here would take it the wrong way.
				return true
			}
		}
	}
	return false
}

// keep adds t to the twins of the watch, unless one of them covers it.
func (w *watch) keep(t *twin) {
	if !slices.ContainsFunc(w.twins, func(known *twin) bool { return known.covers(t) }) {
		w.twins = append(w.twins, t)
	}
}

// covers reports whether t meets all checks that a later twin would.
func (t *twin) covers(later *twin) bool {
	own, other := t.lastTurn(), later.lastTurn()
	switch {
	case !own.to.hasURLOf(other.to), !t.fork.own.hasURLOf(later.fork.own), own.isInErrorRoutes != other.isInErrorRoutes:
		return false
	case later.original != nil:
		return t.original != nil && *t.original == *later.original
	case later.kind == formerPath && t.kind != formerPath: // that counts before files too
		return false
	case own.namer == other.namer:
		return true
	case other.namer != nil && other.namer.ChecksOnlyWhatItNames():
		return false
	}
	// A twin that must skip a route says nothing about what is inside that.
	skipsTheSame := other.mustSkip() && own.at == other.at && own.namer.HasCheck()
	return !own.mustSkip() || skipsTheSame
}

func (f *form) hasURLOf(other *form) bool {
	return f.path == other.path && f.rawPath == other.rawPath && f.query == other.query
}
