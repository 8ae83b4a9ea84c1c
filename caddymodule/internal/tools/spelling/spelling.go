// Package spelling writes the other URLs that some back end takes for a given one.
//
// It is the inverse of package reading. That says which paths /admin;x/a may stand
// for, and this says that /admin/a may be sent as /admin;x/a, and who falls for it.
package spelling

import (
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
)

// A Spelling is a target that some back ends take for another.
type Spelling struct {
	Target string
	// Names are the readings and aliases that lead back to the plain target.
	Names reading.Names

	readers []Reader
	// rank is the place of its form among all.
	rank int
}

// A Reader is a router that falls for a spelling.
type Reader struct {
	// Name can be the subject of a sentence.
	Name     string
	Platform reading.Platform
}

// Of returns the spellings and aliases of a plain, escaped target, the likeliest
// first. It leaves out those that back ends with the given habits lack.
func Of(target string, habits reading.Habits) []Spelling {
	var all []Spelling
	for rank, f := range forms {
		if habits.Lacks.Has(f.names) {
			continue
		}
		for _, spelled := range f.targets(target, habits) {
			isKnown := slices.ContainsFunc(all, func(known Spelling) bool { return known.Target == spelled })
			if !isKnown && spelled != target {
				all = append(all, Spelling{spelled, f.names, f.readers, rank})
			}
		}
	}
	return all
}

func (f form) targets(target string, habits reading.Habits) (all []string) {
	path, query, hasQuery := strings.Cut(target, "?")
	if f.ofQuery != nil && hasQuery {
		all = append(all, path+"?"+f.ofQuery(query))
	}
	// /admin.json is the directory /admin/ only to routers that take any suffix for a format.
	isNoFormat := f.names == reading.FormatSuffix && strings.HasSuffix(path, "/") && !habits.TakesAnyFormat
	if f.ofPath == nil || isNoFormat {
		return all
	}
	for _, spelled := range f.ofPath(path) {
		if !f.names.Has(reading.Aliased) || isAliasOf(spelled, path, habits) {
			all = append(all, spelled+target[len(path):])
		}
	}
	return all
}

// Means reports whether some back end that gets an escaped path takes it for a plain one, or for a path below that.
func Means(got, plain string) bool {
	decoded := reading.Decode(plain)
	for _, read := range reading.OfPath(got, 0).All {
		path := reading.Decode(read.Text)
		clean := caddyhttp.CleanPath(path, true)
		isBelow := strings.HasPrefix(path, strings.TrimSuffix(decoded, "/")+"/..")
		if isBelow || strings.EqualFold(clean, decoded) || isAliasOf(clean, plain, reading.Habits{TakesAnyFormat: true}) {
			return true
		}
	}
	return false
}

// isAliasOf leaves it to the guard's table which of the paths that were written are aliases.
func isAliasOf(spelled, path string, habits reading.Habits) bool {
	decoded := reading.Decode(path)
	leadsBack := func(alias reading.Alias) bool { return strings.EqualFold(alias.Path, decoded) }
	return spelled != "" && slices.ContainsFunc(reading.Aliases(reading.Decode(spelled), habits), leadsBack)
}

// Readers returns who falls for the spelling on the given platforms, or on any if there are none.
func (s Spelling) Readers(platforms ...reading.Platform) []Reader {
	if len(platforms) == 0 {
		return s.readers
	}
	var readers []Reader
	for _, platform := range platforms {
		known := slices.IndexFunc(s.readers, func(r Reader) bool { return r.Platform == platform })
		hasAlias := s.Names.Has(reading.Aliased) && !reading.HabitsOf(platform).Lacks.Has(s.Names)
		if known >= 0 {
			readers = append(readers, s.readers[known])
		} else if hasAlias {
			readers = append(readers, Reader{anyRouter, platform})
		}
	}
	return readers
}

// Rank is lowest for the spelling that is likeliest to work on the given platforms. One
// that a router there is known to fall for comes before one that only some router may.
func (s Spelling) Rank(platforms ...reading.Platform) int {
	if slices.ContainsFunc(s.Readers(platforms...), func(r Reader) bool { return r.Name != anyRouter }) {
		return s.rank
	}
	return s.rank + len(forms)
}
