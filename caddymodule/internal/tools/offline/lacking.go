package offline

import (
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/load"
)

// RestsOn returns the stand-ins on which a route's own matchers depend: each whose answer is
// unknown, and each unset variable in a pattern for the URL. That of a plugin which the
// binary has is in no Source, and has no place.
func (c *Config) RestsOn(r *route.Route) (standIns []*load.StandIn) {
	for _, name := range unknownIn(r.Matchers) {
		wanted := &load.StandIn{Kind: load.Matcher, Name: name}
		if variable, isVariable := strings.CutPrefix(name, "$"); isVariable {
			wanted = &load.StandIn{Kind: load.Variable, Name: variable}
		}
		isWanted := func(s *load.StandIn) bool { return s.Kind == wanted.Kind && s.Name == wanted.Name }
		if i := slices.IndexFunc(c.Source.StandIns, isWanted); i >= 0 {
			wanted = c.Source.StandIns[i]
		}
		standIns = append(standIns, wanted)
	}
	for _, s := range c.Source.StandIns {
		if s.IsIn(r.Name) {
			standIns = append(standIns, s)
		}
	}
	return standIns
}

func unknownIn(sets caddyhttp.MatcherSets) (names []string) {
	for _, matcher := range slices.Concat(sets...) {
		switch m := matcher.(type) {
		case *load.UnknownMatcher:
			names = append(names, *m...)
		case *caddyhttp.MatchNot:
			names = append(names, unknownIn(m.MatcherSets)...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
