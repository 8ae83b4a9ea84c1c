package guard

import (
	"net/url"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// An alias is a path that a back end may serve from the same place as the request's, or as one of its readings.
type alias struct {
	// form has the names to report: those of the reading, if any, and the steps.
	form
	// Alias is its place in the table, from which a twin's further aliases start.
	reading.Alias
	// of is the request's own URL or the reading, and steps are the aliases that lead here from it.
	// With no steps it is that URL itself, which a pattern may still spell in another letter case.
	of    *form
	steps reading.Names
	// isFormerPath means that trailing_slash or letter_case made the one path of the other.
	isFormerPath bool
	// isLeftToTwin means that it is an alias of one that has a twin, which will find it on its own way.
	isLeftToTwin bool
}

func (a *alias) isOfReading() bool {
	return a.of.names != 0
}

// A family is the aliases of the request's own URL, or of one reading.
type family struct {
	of *form
	// escaped is the path that they are made from.
	escaped string
	// lowercased are their paths and that one, as the filters of the route table take them. That is
	// mostly all that is needed to rule them out, so members are made only for a pattern that fits one.
	lowercased []reading.Alias
	members    []alias
}

// families returns that of the request's own path first, and then those of its readings.
func (v *view) families() []family {
	if v.aliases != nil {
		return v.aliases
	}
	own := v.own()
	v.addFamily(own, own.escapedPath(), own.clean)
	if former := v.formerPath; former != nil {
		v.aliases[0].lowercased = append(v.aliases[0].lowercased, reading.Alias{Path: strings.ToLower(former.Path)})
	}

	paths := v.pathReadings().all
	for i := range paths {
		of := &paths[i]
		of.query = own.query
		v.addFamily(of, of.rawPath, of.clean)
		if of.rawPath != of.text && v.hasSpelledEscapes { // a pattern may spell what the stand-ins hide
			v.addFamily(of, of.text, strings.ToLower(cleaned(reading.Decode(of.text))))
		}
	}
	queries := v.queryReadings().all
	for i := range queries {
		v.addFamily(new(own.with(&queries[i])), own.escapedPath(), own.clean)
	}
	return v.aliases
}

func (v *view) addFamily(of *form, escaped, clean string) {
	next := family{of: of, escaped: escaped}
	if i := slices.IndexFunc(v.aliases, func(known family) bool { return known.lowercased[0].Path == clean }); i >= 0 {
		next.lowercased = v.aliases[i].lowercased
	} else {
		habits := v.aliasHabits()
		habits.Lacks |= reading.LetterCase
		next.lowercased = v.startAt(clean).WithOthers(habits)
	}
	v.aliases = append(v.aliases, next)
}

func (v *view) startAt(path string) reading.Alias {
	start := v.start
	start.Path = path
	return start
}

// ofTwin returns the view of a twin's URL, which is the alias start. It has further aliases, and no readings.
func (v *view) ofTwin(u *url.URL, start reading.Alias) *view {
	twins := outlook{habits: v.habits}.of(u)
	twins.start = start
	twins.queries = noQueryReadings
	return &twins
}

func (v *view) aliasHabits() reading.Habits {
	habits := v.habits
	habits.Lacks &^= v.reshapedBy
	return habits
}

func (f *family) fits(m *route.PathMatcher) bool {
	for i := range m.Patterns {
		for j := range f.lowercased {
			if m.Patterns[i].Fits(f.lowercased[j].Path) {
				return true
			}
		}
	}
	return false
}

// membersOf returns aliases that keep the escapes of their path where they can,
// since a pattern or an auth service may tell /a%2Fb from /a/b.
func (v *view) membersOf(f *family) []alias {
	if f.members != nil {
		return f.members
	}
	habits := v.aliasHabits()
	spellings := map[string]string{}
	if reading.Signs(f.escaped) != 0 {
		for _, spelled := range v.startAt(f.escaped).WithOthers(habits) {
			spellings[cleaned(reading.Decode(spelled.Path))] = spelled.Path
		}
	}
	for _, found := range v.startAt(cleaned(reading.Decode(f.escaped))).WithOthers(habits) {
		f.members = append(f.members, v.member(f, found, spellings[found.Path]))
	}
	if v.formerPath != nil && f.of == v.own() {
		f.members = append(f.members, v.member(f, *v.formerPath, ""))
	}
	return f.members
}

func (v *view) member(f *family, found reading.Alias, escaped string) alias {
	var steps reading.Names
	if len(f.members) > 0 { // the first is the URL itself
		steps = found.Names
	}
	a := alias{Alias: found, of: f.of, steps: steps, isFormerPath: steps != 0 && steps&^v.reshapedBy == 0}
	a.form = form{path: found.Path, query: f.of.query, clean: strings.ToLower(found.Path), names: f.of.names | found.Names}
	if escaped != "" {
		a.path = reading.Decode(escaped)
		a.rawPath = escaped
	}
	return a
}

func reshapedBy(rules normalize.Rules) (names reading.Names) {
	if rules.Has(normalize.RuleTrailingSlash) {
		names |= reading.TrailingSlash
	}
	if rules.Has(normalize.RuleLetterCase) {
		names |= reading.LetterCase
	}
	return names
}

// addFormerPath makes what n makes of spelled an alias, if rules gave the request another path.
func (v *view) addFormerPath(n *normalize.Normalizer, spelled string, rules normalize.Rules) {
	names := reshapedBy(rules)
	if names == 0 {
		return
	}
	result, _ := n.Normalize(spelled)
	path, _, _ := strings.Cut(result.Target, "?")
	v.reshapedBy |= names
	v.formerPath = &reading.Alias{Path: cleaned(reading.Decode(path)), Names: names}
}

// cleaned returns a decoded path as Caddy's matchers take it.
func cleaned(path string) string {
	if !strings.HasPrefix(path, "/") {
		path = "/" + path
	}
	return caddyhttp.CleanPath(path, true)
}
