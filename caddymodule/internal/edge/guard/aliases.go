package guard

import (
	"net/url"
	"strings"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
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
}

func (a *alias) isOfReading() bool {
	return a.of.names != 0
}

// allAliases returns those of the request's own path first, and then those of its readings.
func (v *view) allAliases() []alias {
	if v.aliases != nil {
		return v.aliases
	}
	own := v.own()
	if former := v.formerPath; former != nil {
		v.addAlias(own, *former, "")
		v.aliases[0].isFormerPath = true
	}
	v.addAliases(own, own.escapedPath())

	paths := v.pathReadings().all
	for i := range paths {
		of := &paths[i]
		of.query = own.query
		v.addAliases(of, of.rawPath)
		if of.rawPath != of.text { // a pattern may spell what the stand-ins hide
			v.addAliases(of, of.text)
		}
	}
	queries := v.queryReadings().all
	for i := range queries {
		v.addAliases(new(own.with(&queries[i])), own.escapedPath())
	}
	return v.aliases
}

// addAliases adds those of an escaped path. They keep its escapes where they can,
// since a pattern or an auth service may tell /a%2Fb from /a/b.
func (v *view) addAliases(of *form, escaped string) {
	habits := v.habits
	habits.Lacks &^= v.reshapedBy
	decoded := cleaned(reading.Decode(escaped))

	var spellings map[string]string
	if reading.Signs(escaped) != 0 {
		spellings = map[string]string{decoded: escaped}
		for _, spelled := range reading.Aliases(escaped, habits) {
			spellings[cleaned(reading.Decode(spelled.Path))] = spelled.Path
		}
	}
	v.addAlias(of, reading.Alias{Path: decoded}, spellings[decoded])
	for _, found := range reading.Aliases(decoded, habits) {
		v.addAlias(of, found, spellings[found.Path])
	}
}

func (v *view) addAlias(of *form, found reading.Alias, escaped string) {
	u := url.URL{Path: found.Path}
	if escaped != "" {
		u = url.URL{Path: reading.Decode(escaped), RawPath: escaped}
	}
	v.aliases = append(v.aliases, alias{
		form:         form{query: of.query, names: of.names | found.Names}.withPath(u),
		of:           of,
		steps:        found.Names,
		gainedSlash:  found.GainedSlash,
		isFormerPath: found.Names != 0 && found.Names&^v.reshapedBy == 0,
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
