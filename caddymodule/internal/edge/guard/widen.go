package guard

import (
	"net/url"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
)

// A hit is an alias that matches a route, and would meet a check in it.
type hit struct {
	route        *route.Route
	url          url.URL
	names        reading.Names
	needsReading bool
}

// A hitFinder looks for the hits at one route.
type hitFinder struct {
	*asker
	// lacked are the aliases that do not count.
	lacked reading.Names
	// entered, if set, has shut the request out of the route. It would do so with any alias that it matches too.
	entered *route.Route
	hits    []hit
}

// findHits returns those of the path itself first, and then those of its readings.
func (a *asker) findHits(lacked reading.Names, entered *route.Route) []hit {
	defer a.restore()
	f := hitFinder{asker: a, lacked: lacked, entered: entered}
	own := a.asBaseline()
	path, lowerPath := a.view.cleanPaths()
	if reshaped := a.view.reshaped; reshaped != nil && !a.route.TellsApart(lowerPath) {
		f.try(own, *reshaped, false)
	}
	f.tryAliases(own, path, lowerPath, false)
	if own.rawPath != "" && a.route.Spells() != 0 {
		f.tryAliases(own, own.rawPath, lowerPath, true)
	}
	for v := range a.readings {
		if v.text == "" { // only the query differs
			f.tryAliases(v, path, lowerPath, false)
		} else if f.tryAliases(v, v.path, v.lowerPath, false); a.route.Spells() != 0 {
			f.tryAliases(v, v.text, v.lowerPath, true)
		}
		if a.isExhausted {
			break
		}
	}
	// A second directive judges the routes before it again.
	return slices.DeleteFunc(f.hits, func(h hit) bool { return slices.Contains(a.q.passed, h) })
}

// tryAliases takes a decoded path or, for the patterns that spell an escape, an escaped one.
func (f *hitFinder) tryAliases(of candidate, path, lowerPath string, isEscaped bool) {
	if !f.route.MayMatch(lowerPath) {
		return
	}
	lacked := f.lacked
	if f.route.TellsApart(lowerPath) {
		lacked |= reading.Aliased &^ reading.LetterCase // an exact path has no letter case in Caddy
	}
	if isEscaped || !f.route.MindsCase() {
		lacked |= reading.LetterCase
	}
	triesLowercase := !lacked.Has(reading.LetterCase)
	if triesLowercase && path == lowerPath && f.route.SpellsCapitals() {
		f.try(of, reading.Alias{Path: path, Names: reading.LetterCase}, false)
	}
	for _, alias := range reading.Aliases(path, reading.Habits{Lacks: lacked | reading.DirectoryIndex}) {
		// Most regexps match a path only if they match it in lower case, which is tried too.
		if !triesLowercase || f.route.NeedsCapitals() || alias.Path == strings.ToLower(alias.Path) {
			f.try(of, alias, isEscaped)
		}
	}
}

func (f *hitFinder) try(of candidate, alias reading.Alias, isEscaped bool) {
	c := of
	if c.path, c.rawPath = alias.Path, ""; isEscaped {
		c.path, c.rawPath = reading.Decode(alias.Path), alias.Path
	}
	found := hit{f.route, url.URL{Path: c.path, RawPath: c.rawPath, RawQuery: c.query}, of.names | alias.Names, !of.isFree}
	if slices.ContainsFunc(f.hits, func(h hit) bool { return h.url == found.url }) || !f.pay(c) || !f.covers(of, c, alias) {
		return
	}
	if f.entered != nil {
		f.put(c)
		if matches, _ := f.entered.Matchers.AnyMatchWithError(trialOf(f.real)); matches {
			return
		}
	}
	if !f.route.Does.Has(route.Check) || f.q.meetsCheck(f.real, &found) {
		f.hits = append(f.hits, found)
	}
}

// covers reports whether a set matches the alias c, and its other matchers also the request that it stands for.
func (f *hitFinder) covers(request, c candidate, alias reading.Alias) bool {
	accepts := func(p route.Pattern) bool {
		matcher := p.Matcher
		if p.Lowercased != nil && !f.lacked.Has(reading.LetterCase) && c.path == strings.ToLower(c.path) {
			matcher = p.Lowercased
		}
		if alias.GainedSlash && p.IsAboutSlash || !f.matches(matcher, c) {
			return false
		}
		if !alias.GainedSlash || !alias.Names.Has(reading.FormatSuffix) {
			return true
		}
		// /config.json is not the directory that /config/* is about.
		inside := c
		if inside.path += "x"; inside.rawPath != "" {
			inside.rawPath += "x"
		}
		return !f.matches(matcher, inside)
	}
	return slices.ContainsFunc(f.route.Sets, func(set route.Set) bool {
		for _, alternatives := range set.Patterns {
			if !slices.ContainsFunc(alternatives, accepts) {
				return false
			}
		}
		return len(set.Patterns) > 0 && (len(set.Others) == 0 || f.matches(set.Others, c) && f.matches(set.Others, request))
	})
}
