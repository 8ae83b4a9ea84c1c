package guard

import (
	"net/url"
	"slices"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/route"
)

// A hit is an alias that matches a route, and would meet a check in it.
type hit struct {
	route        *route.Route
	url          url.URL
	names        reading.Names
	needsReading bool
}

// findHits returns those of the path itself first, and then those of its readings.
func (a *asker) findHits() (hits []hit) {
	defer a.restore()
	try := func(of candidate, alias reading.Alias) {
		u := url.URL{Path: alias.Path, RawQuery: of.query}
		isSame := func(h hit) bool { return h.route == a.route && h.url == u }
		if !slices.ContainsFunc(hits, isSame) && a.covers(of, alias) && a.q.meetsCheck(a.real, a.route, u) {
			hits = append(hits, hit{a.route, u, of.names | alias.Names, !of.isFree})
		}
	}
	own := a.asBaseline()
	path, lowerPath := a.view.cleanPaths()
	if a.view.reshaped != nil && !a.route.TellsApart(lowerPath) {
		try(own, *a.view.reshaped)
	}
	literal := a.aliasesLacked()
	tryAliases := func(of candidate, path, lowerPath string) {
		if !a.route.MayMatch(lowerPath) || a.route.TellsApart(lowerPath) {
			return
		}
		for _, alias := range reading.Aliases(path, literal, a.route.Recase) {
			// Most regexps match a path only if they match it in their own case, which is tried too.
			if literal.Has(reading.LetterCase) || !a.route.PrefersOwnCase() || alias.Path == a.route.Recase(alias.Path) {
				try(of, alias)
			}
		}
	}
	tryAliases(own, path, lowerPath)
	for v := range a.readings {
		if v.text == "" { // only the query differs
			tryAliases(v, path, lowerPath)
		} else {
			tryAliases(v, v.path, v.lowerPath)
		}
		if a.isExhausted {
			break
		}
	}
	// A second directive judges the routes before it again.
	return slices.DeleteFunc(hits, func(h hit) bool { return slices.Contains(a.q.passed, h) })
}

// aliasesLacked returns the aliases that do not count at this route.
func (a *asker) aliasesLacked() reading.Names {
	lacked := a.view.literal
	switch {
	case !a.route.CoversAliases:
		lacked = reading.Optional
	case !a.route.Skipping.Has(route.Router):
		lacked |= reading.FormatSuffix
	}
	return lacked &^ a.view.reshapedBy
}

// covers reports whether a set matches the alias, and its other matchers the request too.
func (a *asker) covers(of candidate, alias reading.Alias) bool {
	c := of
	c.path, c.rawPath = alias.Path, ""
	accepts := func(p route.Pattern) bool {
		if alias.GainedSlash && p.IsAboutSlash || !a.matches(p.Matcher, c) {
			return false
		}
		if !alias.GainedSlash || !alias.Names.Has(reading.FormatSuffix) {
			return true
		}
		// /config.json is not the directory that /config/* is about.
		inside := c
		inside.path += "x"
		return !a.matches(p.Matcher, inside)
	}
	return slices.ContainsFunc(a.route.Sets, func(set route.Set) bool {
		for _, alternatives := range set.Patterns {
			if !slices.ContainsFunc(alternatives, accepts) {
				return false
			}
		}
		return len(set.Patterns) > 0 && (len(set.Others) == 0 || a.matches(set.Others, c) && a.matches(set.Others, of))
	})
}
