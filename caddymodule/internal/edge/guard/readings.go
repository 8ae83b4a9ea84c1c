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
	for kind, seen := range q.urlsReadBy(r, v, at) {
		if seen == nil || !seen.mayHaveReadingsFor(at.route) {
			continue
		}
		a := q.askerFor(r, at.then, at.route, seen)
		a.replaces = urlKind(kind)
		if conflict := a.compare(at); conflict != nil {
			return conflict
		}
	}
	return nil
}

// urlsReadBy returns a view of each that a route reads. Placeholders may read others than matchers do.
func (q *record) urlsReadBy(r *http.Request, v *view, at *visit) (seen [urlKinds]*view) {
	seen[currentURL] = v
	if at.route.Reads.Has(route.Original) {
		_, _, original := target.Original(q.first)
		seen[originalURL] = v.of(original)
	}
	if at.route.Reads.IsOpaque() && at.then == nil && !target.Same(r.URL, q.first.URL) {
		seen[placeholdersURL] = v.of(q.first.URL)
	}
	return seen
}

// mayHaveReadingsFor is false for most requests, and makes none.
func (v *view) mayHaveReadingsFor(rt *route.Route) bool {
	return !v.isPlain && rt.Reads.Has(route.Path) || v.query != "" && rt.Reads.Has(route.Query)
}

func (a *asker) compare(at *visit) *outcome.Conflict {
	// Patterns match the current URL, whichever other one has the readings.
	isRuledOut := a.replaces == currentURL && !a.route.Fits(a.view.mayGet(a.route))
	if isRuledOut || !at.enters && !a.mayHold() {
		return nil
	}
	enters := at.enters
	if a.view.spelling == asIfCanonical {
		enters = a.ownEnters()
	}
	if neverMatters(a.route, enters) {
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
			if !v.mayHaveReadingsFor(pattern) || !pattern.Fits(v.mayGet(pattern)) {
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

// findDifference returns the first reading that gets another answer than enters, and that matters.
func (a *asker) findDifference(enters bool, way route.Way) *outcome.Conflict {
	paths, queries := a.view.readingsFor(a.route)
	mayProtect := a.route.MayProtect() || !a.route.IsInTable()
	if paths.tooMany || paths.tooDeep && mayProtect || queries.tooMany {
		return a.tooMany()
	}
	if len(queries.all) == 0 && (len(paths.all) == 0 || a.view.allMatchAlike(a.route)) {
		return nil
	}
	chosen := a.chosenReadings()
	for _, f := range a.combinations(paths, queries) {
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

// allMatchAlike is true if the sieve shows that each matcher of rt gives all readings of the path the request's answer.
func (v *view) allMatchAlike(rt *route.Route) bool {
	if rt.Reads&route.URL != route.Path || rt.Sieve == nil || rt.Spells != 0 || v.own().family.isRelative() {
		return false
	}
	paths := v.paths
	if paths.sieve != rt.Sieve {
		paths.sieve = rt.Sieve
		paths.some = v.bitsOf(v.own(), rt)
		paths.every = paths.some
		for _, f := range paths.all {
			paths.some |= v.bitsOf(f, rt)
			paths.every &= v.bitsOf(f, rt)
		}
	}
	for i := range rt.PathMatchers {
		m := &rt.PathMatchers[i]
		allMatch := paths.every&m.Bit != 0 && m.IsSifted()
		if paths.some&m.Bit != 0 && !allMatch {
			return false
		}
	}
	return true
}

// combinations returns each reading of the path with each of the query.
func (a *asker) combinations(paths *pathReadings, queries *queryReadings) []*form {
	if len(queries.all) == 0 {
		return paths.all
	}
	forms := a.appendWithEachQuery(nil, a.view.own(), queries)
	for _, f := range paths.all {
		if !queries.replacesOwn {
			forms = append(forms, f)
		}
		forms = a.appendWithEachQuery(forms, f, queries)
	}
	return forms
}

func (a *asker) appendWithEachQuery(forms []*form, f *form, queries *queryReadings) []*form {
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
	for i := 0; i < len(a.route.Patterns) && a.route.Spells != 0; i++ {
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
	if spelled == 0 || !f.hasStandIns {
		return f
	}
	return f.withPath(reading.ForMatchers(f.text, spelled))
}

// agrees reports whether the route gives f the answer that it gave the real request.
// A matcher's error is another answer, since Caddy would have ended the request.
func (a *asker) agrees(f *form, enters bool) bool {
	for i := range a.route.Sets {
		set := &a.route.Sets[i]
		asked := f
		if set.Reads.Has(route.Disk) { // the disk has no readings, and keeps its real answer
			if !enters {
				continue
			}
			asked = a.view.own()
		}
		matches, err := a.holds(a.route, set, asked)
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
