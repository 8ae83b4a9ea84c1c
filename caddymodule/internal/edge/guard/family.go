package guard

import (
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/pattern"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
)

// usualFamily is how many members a page or a file has. Room for them saves most requests two allocations.
const usualFamily = 4

// A family is one path and its aliases, with what a sieve says of each.
type family struct {
	// clean is the path as Caddy's matchers take it.
	clean string
	// members are in lower case, which is mostly all that is needed to rule them out. The first is
	// the path itself. The others are made for the first sieve to which they matter.
	members    []reading.Alias
	hasAliases bool
	// masks are the bits of sieve that each member may get, and union is all of them.
	masks []uint64
	union uint64
	sieve *route.Sieve

	roomForMembers [usualFamily]reading.Alias
	roomForMasks   [usualFamily]uint64
}

// sift returns f, with its masks for a sieve.
func (v *view) sift(f *family, sieve *route.Sieve) *family {
	if f.sieve != sieve {
		v.siftAnew(f, sieve)
	}
	return f
}

func (v *view) siftAnew(f *family, sieve *route.Sieve) {
	if f.members == nil {
		itself := v.start
		itself.Path = strings.ToLower(rooted(f.clean))
		f.members = append(f.roomForMembers[:0], itself)
		f.masks = f.roomForMasks[:0]
	}
	if !f.hasAliases && sieve.NamesAliases && (v.hasAliases || v.reshapedBy != 0) {
		f.hasAliases = true
		f.members = reading.AppendAliases(f.members, v.aliasHabits())
		if v.formerPath != nil && f == v.own().family {
			f.members = append(f.members, reading.Alias{Path: strings.ToLower(v.formerPath.Path), Names: v.formerPath.Names})
		}
	}

	paths := make([]string, 0, 4*usualFamily)
	for i := range f.members {
		paths = append(paths, f.members[i].Path)
	}
	f.sieve = sieve
	f.masks = slices.Grow(f.masks[:0], len(paths))[:len(paths)]
	sieve.Sift(paths, f.masks)
	if f.isRelative() { // the sieve has been given another path
		f.masks[0] = ^uint64(0)
	}
	f.union = 0
	for _, mask := range f.masks {
		f.union |= mask
	}
}

// isRelative is true behind `rewrite index.php`, and of a tunnel's empty path.
func (f *family) isRelative() bool {
	return f.clean[0] != '/'
}

// aliasHabits leave out letter case, which is tried only on a member that a pattern may match.
func (v *view) aliasHabits() reading.Habits {
	habits := v.habits
	habits.Lacks &^= v.reshapedBy
	habits.Lacks |= reading.LetterCase
	if !v.table.HasScripts {
		habits.Lacks |= reading.DirectoryIndex
	}
	return habits
}

// bitsOf returns those that the path of f itself may get from the sieve of rt.
func (v *view) bitsOf(f *form, rt *route.Route) uint64 {
	if rt.Sieve == nil {
		return 0
	}
	return v.sift(f.family, rt.Sieve).masks[0]
}

// answerOf says whether m matches the path of f.
func (v *view) answerOf(m *route.PathMatcher, f *form) pattern.Answer {
	switch {
	case f == v.sent && !m.MayMatch(v.words), v.sift(f.family, m.Sieve).masks[0]&m.Bit == 0:
		return pattern.No
	case m.IsSifted() && !f.family.isRelative():
		return pattern.Yes
	}
	return m.Match(f.family.clean)
}

// answerOfSet says whether a set of rt holds for f, provided that its Fixed matchers do. For Maybe, Caddy's must be asked.
func (v *view) answerOfSet(rt *route.Route, set *route.Set, f *form) pattern.Answer {
	isKnown := set.IsDecided
	for _, i := range set.Deciding {
		m := &rt.PathMatchers[i]
		answer := v.answerOf(m, f)
		if answer == pattern.Maybe {
			isKnown = false
		} else if matches := answer == pattern.Yes; matches == m.IsNegated {
			return pattern.No
		}
	}
	if isKnown {
		return pattern.Yes
	}
	return pattern.Maybe
}

// cleanedByMatchers returns a decoded path as Caddy's matchers take it.
func cleanedByMatchers(path string) string {
	if strings.HasPrefix(path, "/") && !reading.HasDots(path) && !strings.Contains(path, "//") {
		return path
	}
	return caddyhttp.CleanPath(path, true)
}

// cleaned is the same for a path that a back end serves from the root.
func cleaned(path string) string {
	return cleanedByMatchers(rooted(path))
}

func rooted(path string) string {
	if strings.HasPrefix(path, "/") {
		return path
	}
	return caddyhttp.CleanPath("/"+path, true)
}
