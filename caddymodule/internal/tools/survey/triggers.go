package survey

import (
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
)

// Triggers tell, without asking a matcher, for which paths some routes may check,
// rewrite or fail a request. Those for `respond /admin/* 403` are the word "admin".
type Triggers struct {
	// Words are those of which such a path holds one, unless Always.
	Words  []string
	Always bool
	// Directives are those that any request may meet.
	Directives []*route.Step
}

// TriggersOf returns the triggers of routes and of all inside them.
func TriggersOf(routes []*route.Route) (t Triggers) {
	t.addRoutes(routes, nil)
	return t
}

// MayFire is false if the routes are idle for a decoded, lowercased path, and for its aliases.
func (t *Triggers) MayFire(lowerPath string) bool {
	return t.Always || slices.ContainsFunc(t.Words, func(word string) bool { return strings.Contains(lowerPath, word) })
}

// addRoutes takes the words of which a path must hold one to get here, or nil.
func (t *Triggers) addRoutes(routes []*route.Route, around []string) {
	for _, r := range routes {
		// Such a matcher may return an error, which leads to the error routes.
		if r.Reads.Has(route.Disk) || r.Reads&route.Anything == route.Anything {
			t.add(around)
		}
		for _, s := range r.Steps {
			t.addStep(s, route.Rarer(around, r.Words))
		}
	}
}

func (t *Triggers) addStep(s *route.Step, words []string) {
	switch {
	case s.IsCheck(), s.Kind == route.Inspects, s.Route.RedirectsOutsiders(), s.Rewrite != nil, s.Invokes != "": // named routes may invoke each other in a circle
		t.add(words)
	case s.Kind == route.Normalizes:
		t.Directives = append(t.Directives, s)
	case s.Kind == route.Nests:
		t.addRoutes(s.Inner.Routes, words)
	default:
		for _, onResponse := range s.Branches {
			t.addRoutes(onResponse.Routes, words)
		}
	}
}

func (t *Triggers) add(words []string) {
	t.Words, t.Always = append(t.Words, words...), t.Always || words == nil
}
