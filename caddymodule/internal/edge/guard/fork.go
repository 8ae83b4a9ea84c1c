package guard

import (
	"net/http"
	"net/url"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
)

// maxReadingTwins bounds the twins for aliases of readings, whose numbers multiply.
const maxReadingTwins = 64

// A fork is where a twin parts from the request.
type fork struct {
	place route.Place
	then  *snapshot
	// own is the request's URL there.
	own *form
}

func (a *asker) forkAt(place route.Place) fork {
	return fork{place: place, then: a.snapshot(), own: a.view.own()}
}

// forkAtVisit keeps a twin for each alias that a route names, and for each reading that an auth service must see.
// It returns a conflict if there are too many.
func (q *record) forkAtVisit(r *http.Request, w *watch, v *view, at *visit) *outcome.Conflict {
	doors := route.BackEnd
	if v.reshapedBy != 0 {
		doors = route.Serving
	}
	if at.ahead().Has(doors) {
		for _, t := range q.namersAt(at.route, at.enters, v) {
			a := q.askerFor(r, at.then, t.namer, v)
			// A bypassed route would be asked later, when the request may have other headers.
			if t.role != isBypassed && !a.mayHold() {
				continue
			}
			if conflict := a.forkAliases(w, t, route.Before(at.route)); conflict != nil {
				return conflict
			}
		}
	}
	if service := at.route.ServiceJustAsked(); service != nil && at.ahead().Has(route.BackEnd|route.Files) {
		a := q.askerFor(r, at.then, at.route, v)
		return a.forkReadings(w, service)
	}
	return nil
}

// forkAtPatterns keeps a twin for each alias that `guard <patterns>` names.
func (q *record) forkAtPatterns(r *http.Request, w *watch, from route.Place) *outcome.Conflict {
	for _, d := range w.directives {
		for _, pattern := range d.patterns {
			a := q.askerFor(r, nil, pattern, &w.view)
			if conflict := a.forkAliases(w, turn{namer: pattern, role: isGuardPattern}, from); conflict != nil {
				return conflict
			}
		}
	}
	return nil
}

func (a *asker) forkAliases(w *watch, namer turn, place route.Place) *outcome.Conflict {
	for _, named := range a.name(namer) {
		t := &twin{fork: a.forkAt(place), turns: []turn{named}, names: named.of.names | named.steps}
		switch {
		case named.of.names != 0:
			t.kind = aliasOfReading
			t.hasStandIns = named.of.hasStandIns
		case named.steps&^a.view.reshapedBy == 0:
			t.kind = formerPath
		}
		w.keep(t)
	}
	if a.isExhausted || w.hasTooManyTwins() {
		return a.tooMany()
	}
	return nil
}

// forkReadings is for an auth service, whose path rules cannot be seen. It is asked about each other reading.
func (a *asker) forkReadings(w *watch, service *route.Step) *outcome.Conflict {
	seen := a.view
	_, _, original := target.Original(a.q.first)
	seesOriginal := service.SendsOriginalURL() && !seen.shows(original)
	if seesOriginal {
		seen = seen.of(original)
	}

	paths := seen.pathReadings()
	if paths.tooMany || paths.tooDeep {
		return tooManyQuestions(seen.own())
	}
	for _, read := range paths.all {
		// The service may verify a signature, which would not survive another spelling.
		if target.DiffersHarmlessly(read.text, seen.own().escapedPath()) {
			continue
		}
		var u url.URL
		target.Set(&u, read.text)
		u.RawQuery = seen.own().query
		t := &twin{fork: a.forkAt(route.At(service)), names: read.names, kind: readingForService, isWhatFilesRead: u.Path == cleaned(seen.own().path)}
		t.turns = []turn{{to: read.withPath(u), isInErrorRoutes: a.isInErrorRoutes()}}
		if seesOriginal {
			t.original = &u
			t.turns[0].to = t.fork.own
		}
		w.keep(t)
	}
	return nil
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
