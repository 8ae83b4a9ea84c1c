package guard

import (
	"net/http"
	"net/url"
	"slices"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
)

// maxReadingTwins bounds the twins for aliases of readings, whose numbers multiply.
const maxReadingTwins = 64

// A fork is where twins part from the request.
type fork struct {
	place route.Place
	then  *snapshot
	// own is the request's URL there.
	own *form
	// responseHeader is what routes had set by then, and stepsRun are the steps that did.
	responseHeader http.Header
	stepsRun       []*route.Step
}

// A forker makes the twins of one place. Most places have none, so the fork is made with the first.
type forker struct {
	q     *Request
	r     *http.Request
	watch *watch
	view  *view
	place route.Place
	// then is nil if the request stands at the place now.
	then *snapshot
	fork *fork
}

// forkAt keeps a twin for each alias that a route names, and for each reading that an auth service must see.
// It returns a conflict if there are too many.
func (q *Request) forkAt(r *http.Request, w *watch, v *view, at *visit) *outcome.Conflict {
	hasDoor := at.ahead().Has(route.BackEnd) || v.isReshaped() && at.ahead().Has(route.Serving)
	if !hasDoor {
		return nil
	}
	f := forker{q: q, r: r, watch: w, view: v, place: route.Before(at.route), then: at.then}
	for _, namer := range at.namers {
		if conflict := f.forkAliases(namer, at); conflict != nil {
			return conflict
		}
	}
	if service := at.route.ServiceJustAsked(); service != nil {
		f.place = route.At(service)
		f.fork = nil
		return f.forkReadings()
	}
	return nil
}

// forkAtPatterns keeps a twin for each alias that `guard <patterns>` names.
func (q *Request) forkAtPatterns(r *http.Request, w *watch, from route.Place) *outcome.Conflict {
	f := forker{q: q, r: r, watch: w, view: &w.view, place: from}
	for _, d := range w.directives {
		for _, pattern := range d.patterns {
			if !q.pathOf(r).concerns(pattern) {
				continue
			}
			if conflict := f.forkAliases(pattern, nil); conflict != nil {
				return conflict
			}
		}
	}
	return nil
}

func (v *view) isReshaped() bool {
	return v.reshapedBy != 0 || v.formerPath != nil
}

// forkAliases keeps the aliases that a matcher of namer matches, where it does not match the request.
// at is nil for one of `guard <patterns>`.
func (f *forker) forkAliases(namer *route.Route, at *visit) *outcome.Conflict {
	isAsked := at != nil && at.route == namer
	// Then each of its matchers is known to match the request, but for those under `not`.
	hasEntered := isAsked && at.enters && len(namer.Sets) == 1 && !f.view.pretends
	a := f.q.askerFor(f.r, f.r.URL, namer, f.view)
	var named []*alias
	for i := range namer.PathMatchers {
		m := &namer.PathMatchers[i]
		isKnownToMatch := hasEntered && !m.IsNegated
		if !isKnownToMatch && f.view.mayHaveAliasFor(m) && !a.matchesOwn(m) {
			named = a.appendNamed(named, m)
		}
	}
	a.restore()

	for _, found := range named {
		found.counts = f.keep(found.twin(), namer).countsFromFork || isAsked
	}
	if a.isExhausted || f.watch.count(aliasOfReading) > maxReadingTwins {
		return a.tooMany()
	}
	return nil
}

// mayHaveAliasFor saves making the aliases of a path that lacks the words of m.
func (v *view) mayHaveAliasFor(m *route.PathMatcher) bool {
	return m.MayMatch(v.own().clean) || m.MayMatch(reading.IndexScript) || v.formerPath != nil || len(v.pathReadings().all) > 0
}

func (a *asker) matchesOwn(m *route.PathMatcher) bool {
	for i := range m.Patterns {
		if a.matches(&m.Patterns[i], a.view.own()) {
			return true
		}
	}
	return false
}

func (a *asker) appendNamed(named []*alias, m *route.PathMatcher) []*alias {
	families := a.view.families()
	for i := 0; i < len(families) && !a.isExhausted; i++ {
		if !families[i].fits(m) {
			continue
		}
		members := a.view.membersOf(&families[i])
		for j := range members {
			if found := a.namedBy(m, &members[j]); found != nil {
				named = append(named, found)
			}
		}
	}
	return named
}

func (a *asker) namedBy(m *route.PathMatcher, candidate *alias) *alias {
	// A twin that is on its way here, and counts, gains nothing by a second name.
	isNeedless := candidate.counts && !a.route.ChecksOnlyWhatItNames()
	for i := range m.Patterns {
		p := &m.Patterns[i]
		if isNeedless && !p.MindsCase {
			continue
		}
		if found := a.asNamedBy(p, candidate); found != nil && a.mayName(m, p, found) {
			return found
		}
	}
	return nil
}

// asNamedBy returns the alias if p matches it, or else the alias in the letter case that p spells, or nil.
func (a *asker) asNamedBy(p *route.Pattern, found *alias) *alias {
	if !p.Fits(found.clean) || found.isOfReading() && !a.pay(&found.form) {
		return nil
	}
	if found.steps != 0 && a.matches(p, &found.form) {
		return found
	}
	if a.view.habits.Lacks.Has(reading.LetterCase) {
		return nil
	}
	path, hasCapitals := p.Recase(found.clean)
	if !hasCapitals {
		return nil
	}
	recased := *found
	recased.counts = false
	recased.form = found.withPath(url.URL{Path: path})
	recased.steps |= reading.LetterCase
	recased.names |= reading.LetterCase
	if !a.matches(p, &recased.form) {
		return nil
	}
	return &recased
}

// mayName holds the exceptions, each of which is for a site that would break.
func (a *asker) mayName(m *route.PathMatcher, p *route.Pattern, found *alias) bool {
	namer := a.route
	// A route for an exact path tells it from all others but in letter case, which Caddy's `path` ignores.
	if found.steps != reading.LetterCase && namer.TellsApart(found.of.clean) {
		return false
	}
	if found.gainedSlash && p.IsAboutSlash {
		return false
	}
	// A rule for *.php is not about the directories that have an index.
	if found.steps.Has(reading.DirectoryIndex) && p.IsSuffix {
		return false
	}
	// The same alias in its own letter case is named too, and no matcher could tell the two apart.
	if found.steps.Has(reading.LetterCase) && !p.MindsCase && !namer.Ahead().Has(route.MindsCase) {
		return false
	}
	return !found.steps.Has(reading.FormatSuffix) || a.mayNameFormat(m, p, found)
}

// Most names with a suffix are files, so only a rule takes one for a format.
func (a *asker) mayNameFormat(m *route.PathMatcher, p *route.Pattern, found *alias) bool {
	if !a.route.HasCheck() && !m.IsNegated && !isGuardPattern(a.route) {
		return false
	}
	if !found.gainedSlash || a.view.habits.TakesAnyFormat {
		return true
	}
	// /config.json is not the directory that /config/* is about.
	inside := url.URL{Path: found.path + "x"}
	if found.rawPath != "" {
		inside.RawPath = found.rawPath + "x"
	}
	return !a.matches(p, new(found.withPath(inside)))
}

func isGuardPattern(namer *route.Route) bool {
	return namer.List == nil
}

func (a *alias) twin() twin {
	t := twin{url: a.url(), names: a.names, kind: ownAlias}
	switch {
	case a.isOfReading():
		t.kind = aliasOfReading
		t.hasStandIns = a.of.rawPath != a.of.text && a.of.text != ""
	case a.isFormerPath:
		t.kind = formerPath
	}
	return t
}

// forkReadings is for an auth service, whose path rules cannot be seen. It is asked about each other reading.
func (f *forker) forkReadings() *outcome.Conflict {
	own := f.view.own()
	paths := f.view.pathReadings()
	if paths.tooMany || paths.tooDeep {
		return tooManyQuestions(own)
	}
	for i := range paths.all {
		// The service may verify a signature, which would not survive another spelling.
		if read := &paths.all[i]; !target.DiffersHarmlessly(read.text, own.escapedPath()) {
			t := twin{names: read.names, kind: readingForService}
			target.Set(&t.url, read.text)
			t.url.RawQuery = own.query
			f.keep(t, nil)
		}
	}
	return nil
}

// keep adds t to the twins of the watch, unless an earlier route has, and returns the one that is there.
// namer is nil for a reading.
func (f *forker) keep(t twin, namer *route.Route) *twin {
	own := f.view.own()
	i := slices.IndexFunc(f.watch.twins, func(known *twin) bool {
		return known.url == t.url && known.fork.own.url() == own.url() && known.fork.then.isInErrorRoutes() == isInErrorRoutes(f.r)
	})
	if i < 0 {
		i = len(f.watch.twins)
		t.fork = f.ensureFork()
		f.watch.twins = append(f.watch.twins, &t)
	}
	kept := f.watch.twins[i]
	if namer == nil || isGuardPattern(namer) {
		kept.countsFromFork = true
	}
	if namer != nil && !slices.Contains(kept.namers, namer) {
		kept.namers = append(kept.namers, namer)
	}
	return kept
}

func (f *forker) ensureFork() *fork {
	if f.fork != nil {
		return f.fork
	}
	f.fork = &fork{place: f.place, then: f.then, own: f.view.own(), responseHeader: f.q.writer.Header().Clone()}
	if f.then == nil {
		f.fork.then = f.q.snapshot(f.r)
	}
	f.fork.stepsRun = slices.Collect(f.q.stepsBefore(f.q.waitsAt))
	return f.fork
}

func (w *watch) count(kind twinKind) (count int) {
	for _, t := range w.twins {
		if t.kind == kind {
			count++
		}
	}
	return count
}
