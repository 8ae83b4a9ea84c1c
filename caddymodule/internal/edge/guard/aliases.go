package guard

import (
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// An alias is a path that a back end may serve from the same place as the request's, or as one of its readings.
type alias struct {
	form
	// of is the request's own URL or the reading, and steps are the aliases that lead here from it.
	// With no steps it is that URL itself, which a pattern may still spell in another letter case.
	of    *form
	steps reading.Names
	// gainedSlash means that the path ends in a slash that the client did not send.
	gainedSlash bool
	// isFormerPath means that trailing_slash or letter_case made the one path of the other.
	isFormerPath bool
	// counts means that it has a twin whose checks count already.
	counts bool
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
		next.lowercased = reading.WithAliases(clean, habits)
	}
	v.aliases = append(v.aliases, next)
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
	if former := v.formerPath; former != nil && f.of == v.own() {
		f.add(*former, "", former.Names)
	}
	habits := v.aliasHabits()
	spellings := map[string]string{}
	if reading.Signs(f.escaped) != 0 {
		for _, spelled := range reading.WithAliases(f.escaped, habits) {
			spellings[cleaned(reading.Decode(spelled.Path))] = spelled.Path
		}
	}
	for _, found := range reading.WithAliases(cleaned(reading.Decode(f.escaped)), habits) {
		f.add(found, spellings[found.Path], v.reshapedBy)
	}
	return f.members
}

func (f *family) add(found reading.Alias, escaped string, reshapedBy reading.Names) {
	next := form{path: found.Path, query: f.of.query, clean: strings.ToLower(found.Path), names: f.of.names | found.Names}
	if escaped != "" {
		next.path = reading.Decode(escaped)
		next.rawPath = escaped
	}
	f.members = append(f.members, alias{
		form:         next,
		of:           f.of,
		steps:        found.Names,
		gainedSlash:  found.GainedSlash,
		isFormerPath: found.Names != 0 && found.Names&^reshapedBy == 0,
	})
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
	v.formerPath = &reading.Alias{Path: cleaned(reading.Decode(path)), Names: names}
}

// cleaned returns a decoded path as Caddy's matchers take it.
func cleaned(path string) string {
	if !strings.HasPrefix(path, "/") {
		path = "/" + path
	}
	return caddyhttp.CleanPath(path, true)
}
