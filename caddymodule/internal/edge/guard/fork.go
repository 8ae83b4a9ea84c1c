package guard

import (
	"net/http"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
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
}

// A forker makes the twins of one place. Most places have none, so the fork is made with the first.
type forker struct {
	q     *record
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
func (q *record) forkAt(r *http.Request, w *watch, v *view, at *visit) *outcome.Conflict {
	f := forker{q: q, r: r, watch: w, view: v, place: route.Before(at.route), then: at.then}
	doors := route.BackEnd
	if v.reshapedBy != 0 {
		doors = route.Serving
	}
	if at.ahead().Has(doors) {
		for _, n := range at.namers {
			if conflict := f.forkAliases(n, at); conflict != nil {
				return conflict
			}
		}
	}
	if service := at.route.ServiceJustAsked(); service != nil && at.ahead().Has(route.BackEnd|route.Files) {
		f.place = route.At(service)
		f.fork = nil
		return f.forkReadings(service)
	}
	return nil
}

// forkAtPatterns keeps a twin for each alias that `guard <patterns>` names.
func (q *record) forkAtPatterns(r *http.Request, w *watch, from route.Place) *outcome.Conflict {
	f := forker{q: q, r: r, watch: w, view: &w.view, place: from}
	for _, d := range w.directives {
		for _, pattern := range d.patterns {
			if conflict := f.forkAliases(namer{pattern, isGuardPattern}, &visit{}); conflict != nil {
				return conflict
			}
		}
	}
	return nil
}

func (f *forker) forkAliases(n namer, at *visit) *outcome.Conflict {
	a := f.q.askerFor(f.r, f.then, n.route, f.view)
	for _, named := range a.aliasesNamedBy(n, at.enters && n.role == isAsked) {
		f.keep(named.twin(n, at))
	}
	if a.isExhausted || f.watch.hasTooManyTwins() {
		return a.tooMany()
	}
	return nil
}

func (a *alias) twin(n namer, at *visit) *twin {
	t := &twin{turns: []turn{a.turn(n, at)}, names: a.names, kind: ownAlias}
	switch {
	case a.isOfReading():
		t.kind = aliasOfReading
		t.hasStandIns = a.of.text != "" && a.of.rawPath != a.of.text
	case a.isFormerPath:
		t.kind = formerPath
	}
	return t
}

func (a *alias) turn(n namer, at *visit) turn {
	next := turn{url: a.url(), alias: a.Alias, namer: n, at: at.route}
	next.alias.Names |= a.steps
	return next
}

// forkReadings is for an auth service, whose path rules cannot be seen. It is asked about each other reading.
func (f *forker) forkReadings(service *route.Step) *outcome.Conflict {
	own := f.view.own()
	seen := f.view
	_, _, original := target.Original(f.q.first)
	seesOriginal := service.SendsOriginalURL() && !f.view.shows(original)
	if seesOriginal {
		seen = new(f.view.of(original))
	}

	paths := seen.pathReadings()
	if paths.tooMany || paths.tooDeep {
		return tooManyQuestions(seen.own())
	}
	for i := range paths.all {
		read := &paths.all[i]
		// The service may verify a signature, which would not survive another spelling.
		if target.DiffersHarmlessly(read.text, seen.own().escapedPath()) {
			continue
		}
		next := turn{}
		target.Set(&next.url, read.text)
		next.url.RawQuery = seen.own().query
		t := &twin{names: read.names, kind: readingForService, isWhatFilesRead: next.url.Path == cleaned(seen.own().path)}
		if seesOriginal {
			t.original = new(next.url)
			next.url = own.url()
		}
		t.turns = []turn{next}
		f.keep(t)
	}
	return nil
}

// keep adds t to the twins of the watch, unless one from an earlier route will come this way.
func (f *forker) keep(t *twin) {
	own := f.view.own().url()
	isInErrorRoutes := isInErrorRoutes(f.r)
	for _, known := range f.watch.twins {
		isSameAlias := known.url() == t.url() && known.fork.own.url() == own && known.fork.then.isInErrorRoutes() == isInErrorRoutes
		if isSameAlias && known.covers(t) {
			return
		}
	}
	t.fork = f.ensureFork()
	f.watch.twins = append(f.watch.twins, t)
}

// covers reports whether t meets all checks that later would, which has the same URL.
func (t *twin) covers(later *twin) bool {
	own, other := t.lastTurn(), later.lastTurn()
	switch {
	case later.original != nil:
		return t.original != nil && *t.original == *later.original
	case later.kind == formerPath && t.kind != formerPath:
		return false
	case own.namer.route == other.namer.route:
		return true
	case other.namer.route != nil && other.namer.route.ChecksOnlyWhatItNames():
		return false
	}
	// A twin that must skip a route says nothing about what is inside that.
	skipsTheSame := other.mustSkip() && own.at == other.at && own.namer.route.HasCheck()
	return !own.mustSkip() || skipsTheSame
}

func (f *forker) ensureFork() *fork {
	if f.fork != nil {
		return f.fork
	}
	f.fork = &fork{place: f.place, then: f.then, own: f.view.own()}
	if f.then == nil {
		f.fork.then = f.q.snapshot(f.r)
	}
	return f.fork
}

func (w *watch) hasTooManyTwins() bool {
	count := 0
	for _, t := range w.twins {
		if t.kind == aliasOfReading {
			count++
		}
	}
	return count > maxReadingTwins
}
