package guard

import (
	"net/http"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// compareReadings returns the first reading that gets the other answer from a route, where that matters.
func (q *record) compareReadings(r *http.Request, v *view, at *visit) *outcome.Conflict {
	if !at.mayDiffer {
		return nil
	}
	for _, a := range q.askersAt(r, v, at) {
		if conflict := a.compare(at); conflict != nil {
			return conflict
		}
	}
	return nil
}

// askersAt returns one for each URL that a route reads. Placeholders may read others than matchers do.
func (q *record) askersAt(r *http.Request, v *view, at *visit) (askers []asker) {
	add := func(kind urlKind, v *view) {
		if v.hasReadingsFor(at.route) {
			askers = append(askers, asker{q: q, route: at.route, view: v, then: at.then, real: r, replaces: kind})
		}
	}
	if at.route.Reads.Has(route.Original) {
		_, _, original := target.Original(q.first)
		add(originalURL, new(v.of(original)))
	}
	if at.then == nil && at.route.Reads.IsOpaque() && !target.Same(r.URL, q.first.URL) {
		add(placeholdersURL, new(v.of(q.first.URL)))
	}
	add(currentURL, v)
	return askers
}

func (a *asker) compare(at *visit) *outcome.Conflict {
	enters := at.enters
	if a.view.pretends {
		enters = a.ownEnters()
	}
	if neverMatters(a.route, enters) || a.view.allSkip(a.route, enters) {
		return nil
	}
	way := a.q.way
	if at.then != nil {
		way = at.then.way
	}
	return a.findDifference(enters, way)
}

// compareAtPatterns is for `guard <patterns>`. Nothing is known of what enforces them, so any difference matters.
func (q *record) compareAtPatterns(r *http.Request, w *watch, v *view) *outcome.Verdict {
	for _, d := range w.directives {
		for _, pattern := range d.patterns {
			if !v.hasReadingsFor(pattern) {
				continue
			}
			a := q.askerFor(r, nil, pattern, v)
			if conflict := a.findDifference(a.ownEnters(), route.Way{}); conflict != nil {
				return ambiguous(conflict)
			}
		}
	}
	return nil
}

// readingsFor returns those of the parts of the URL that rt reads.
func (v *view) readingsFor(rt *route.Route) (*pathReadings, *queryReadings) {
	paths := noPathReadings
	if rt.Reads.Has(route.Path) {
		paths = v.pathReadings()
	}
	queries := noQueryReadings
	if rt.Reads.Has(route.Query) {
		queries = v.queryReadings()
	}
	return paths, queries
}

func (v *view) hasReadingsFor(rt *route.Route) bool {
	paths, queries := v.readingsFor(rt)
	return len(paths.all)+len(queries.all) > 0 || paths.tooMany || paths.tooDeep || queries.tooMany
}

// allSkip is true if the route's filter shows that every reading skips it, as the request does.
func (v *view) allSkip(rt *route.Route, enters bool) bool {
	paths, queries := v.readingsFor(rt)
	hasOnlyKnownPaths := queries == noQueryReadings && !paths.tooMany && !paths.tooDeep
	if enters || !hasOnlyKnownPaths || rt.Spells != 0 {
		return false
	}
	for i := range paths.all {
		if rt.Fits(paths.all[i].clean) {
			return false
		}
	}
	return true
}

// findDifference returns the first reading that gets another answer than enters, and that matters.
func (a *asker) findDifference(enters bool, way route.Way) *outcome.Conflict {
	paths, queries := a.view.readingsFor(a.route)
	hasTooManyPaths := paths.tooMany && !a.view.lacksWordsOf(a.route)
	mayProtect := a.route.MayProtect() || !a.route.IsInTable()
	isTooDeep := paths.tooDeep && mayProtect
	if hasTooManyPaths || isTooDeep || queries.tooMany {
		return a.tooMany()
	}
	chosen := a.chosenReadings()
	var room [4]form
	forms := a.appendCombinations(room[:0], paths, queries)
	for i := range forms {
		f := &forms[i]
		if chosen.Has(f.names) && !f.asWritten {
			continue
		}
		differs := a.differs(f, enters, chosen) && a.matters(f, enters, way)
		if a.isExhausted {
			return a.tooMany()
		}
		if differs {
			return a.conflict(f, enters)
		}
	}
	return nil
}

// lacksWordsOf is true if no reading can match rt, however many there are.
func (v *view) lacksWordsOf(rt *route.Route) bool {
	return !new(pathText).update(v.path).concerns(rt)
}

// appendCombinations appends each reading of the path with each of the query.
func (a *asker) appendCombinations(forms []form, paths *pathReadings, queries *queryReadings) []form {
	own := a.view.own()
	forms = a.appendWithEachQuery(forms, *own, queries)
	for _, f := range paths.all {
		f.query = own.query
		if !queries.replacesOwn {
			forms = append(forms, f)
		}
		forms = a.appendWithEachQuery(forms, f, queries)
	}
	return forms
}

func (a *asker) appendWithEachQuery(forms []form, f form, queries *queryReadings) []form {
	for i := range queries.all {
		query := &queries.all[i]
		// Dots in names are common, and matter only to a matcher that asks for the name without.
		if query.Renamed != nil && !a.route.MentionsParameter(query.Renamed) {
			continue
		}
		both := f.with(query)
		both.query = query.shortenedFor(a.route)
		forms = append(forms, both)
	}
	return forms
}

// chosenReadings returns those that the author of a pattern has settled, by
// spelling their sign in a pattern that the real request matches.
func (a *asker) chosenReadings() (chosen reading.Names) {
	for i := range a.route.Patterns {
		p := &a.route.Patterns[i]
		if p.Spells != 0 && a.matches(p, a.view.own()) {
			chosen |= p.Spells
		}
	}
	return chosen
}

func (a *asker) differs(f *form, enters bool, chosen reading.Names) bool {
	if !a.agrees(f.spelling(chosen), enters) {
		return true
	}
	// The reading may match a pattern that spells its sign, where the request does not.
	return !enters && a.route.Spells != chosen && !a.agrees(f.spelling(a.route.Spells), enters)
}

// spelling returns f with no stand-ins for the signs that a pattern spells itself.
func (f *form) spelling(spelled reading.Names) *form {
	if spelled == 0 || f.text == "" {
		return f
	}
	return new(f.withPath(reading.ForMatchers(f.text, spelled)))
}

// agrees reports whether the route gives f the answer that it gave the real request.
// A matcher's error is another answer, since Caddy would have ended the request.
func (a *asker) agrees(f *form, enters bool) bool {
	for i := range a.route.Sets {
		set := &a.route.Sets[i]
		asked := f
		switch {
		case set.Reads.Has(route.Disk) && enters: // the disk has no readings, and keeps its real answer
			asked = a.view.own()
		case set.Reads.Has(route.Disk), !set.Fits(f.clean):
			continue
		case !a.pay(f):
			return false
		}
		matches, err := set.Matchers.MatchWithError(a.requestFor(asked))
		if matches || err != nil {
			return enters && err == nil
		}
	}
	return !enters
}

func (a *asker) conflict(f *form, enters bool) *outcome.Conflict {
	show := func(f *form) string {
		if f.query != "" && a.route.Reads.Has(route.Query) {
			return f.escapedPath() + "?" + f.query
		}
		return f.escapedPath()
	}
	conflict := &outcome.Conflict{Matcher: a.route.Name, Names: f.names, AsWritten: f.asWritten, Enters: enters, Matching: show(f), Other: show(a.view.own())}
	if enters {
		conflict.Matching, conflict.Other = conflict.Other, conflict.Matching
	}
	return conflict
}

func ambiguous(conflict *outcome.Conflict) *outcome.Verdict {
	return new(outcome.By(normalize.RuleAmbiguousRoute, outcome.Refused, conflict))
}
