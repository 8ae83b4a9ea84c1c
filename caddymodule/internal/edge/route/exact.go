package route

import (
	"maps"
	"strings"
)

// TellsApart reports whether the operator serves or exempts a path, beside r, under
// an exact pattern of its own. Such a path is no alias of another.
func (r *Route) TellsApart(lowerPath string) bool {
	l := r.List
	// The bound is for named routes that invoke each other in a circle.
	for depth := 0; l != nil && depth < maxDepth; depth++ {
		if l.exactPaths[lowerPath] {
			return true
		}
		// Outside a list that rewrites, the same text may be another path.
		if l.does.Has(Rewrite) || l.caller() == nil {
			break
		}
		l = l.caller().Route.List
	}
	return false
}

func (l *List) findExactPaths() {
	found := map[string]bool{}
	for _, r := range l.Routes {
		for _, p := range r.patternsThatTellApart() {
			if p.Syntax == Glob && !strings.ContainsAny(p.Text, "*?[{") {
				found[p.Text] = true
			}
		}
		if len(r.Sets) > 0 || r.terminal {
			continue
		}
		// A block that every request enters is as good as its lines.
		for _, s := range r.Steps {
			if s.Inner != nil && !s.Inner.does.Has(Rewrite) {
				maps.Copy(found, s.Inner.exactPaths)
			}
		}
	}
	if len(found) > 0 {
		l.exactPaths = found
	}
}

// patternsThatTellApart are those under which the route serves with no other condition, or that its check exempts.
func (r *Route) patternsThatTellApart() (patterns []Pattern) {
	for _, set := range r.Sets {
		if r.Does.Has(Serving) && len(set.Matchers) == 1 && len(set.Patterns) == 1 {
			patterns = append(patterns, set.Patterns[0]...)
		}
	}
	for _, m := range r.PathMatchers {
		if m.IsNegated && r.opensWithCheck() {
			patterns = append(patterns, m.Patterns...)
		}
	}
	return patterns
}

// opensWithCheck is false for an allow-list's `not path`, which shuts a path out and exempts nothing.
func (r *Route) opensWithCheck() bool {
	if !r.Does.Has(Serving) {
		return r.HasCheck()
	}
	isLogin := false
	walk := Walk{
		Enters: func(inner *Route) bool { return len(inner.Sets) == 0 },
		Passes: func(s *Step) bool {
			isLogin = s.Kind == Authenticates
			return !isLogin && !s.Ends()
		},
	}
	walk.inside(r, 0)
	return isLogin
}
