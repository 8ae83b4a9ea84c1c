// Package spelling writes the other URLs that some back end takes for a given one.
//
// It is the inverse of package reading. That says which paths /admin;x/a may stand
// for, and this says that /admin/a may be sent as /admin;x/a, and who falls for it.
package spelling

import (
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
)

// A Spelling is a target that some back ends take for another.
type Spelling struct {
	Target string
	// Names are the readings and aliases that lead back to the plain target.
	Names reading.Names

	readers []Reader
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
	path, query, hasQuery := strings.Cut(target, "?")
	var all []Spelling
	add := func(w way, spelled string) {
		isNew := !slices.ContainsFunc(all, func(known Spelling) bool { return known.Target == spelled })
		if isNew && spelled != target && !habits.Lacks.Has(w.names) {
			all = append(all, Spelling{Target: spelled, Names: w.names, readers: w.readers})
		}
	}
	if hasQuery {
		for _, w := range queryWays {
			for _, spelled := range w.write(query) {
				add(w, path+"?"+spelled)
			}
		}
	}
	for _, w := range pathWays {
		for _, spelled := range w.write(path) {
			if !w.names.Has(reading.Aliased) || isAliasOf(spelled, path, habits) {
				add(w, spelled+target[len(path):])
			}
		}
	}
	return all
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
