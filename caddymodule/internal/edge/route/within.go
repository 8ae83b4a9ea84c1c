package route

import "iter"

// Within yields each of routes and all that is inside it, in the order of the config and whatever the matchers say.
// A route comes first with a nil step, and then with each of its steps. A named route comes where it is first invoked.
func Within(routes []*Route) iter.Seq2[*Route, *Step] {
	return func(yield func(*Route, *Step) bool) {
		yieldWithin(routes, map[*List]bool{nil: true}, yield)
	}
}

// AnyStep reports whether isWanted holds for one of steps, or for any step inside them.
func AnyStep(steps []*Step, isWanted func(*Step) bool) bool {
	for _, s := range Within([]*Route{{Steps: steps}}) {
		if s != nil && isWanted(s) {
			return true
		}
	}
	return false
}

func yieldWithin(routes []*Route, seen map[*List]bool, yield func(*Route, *Step) bool) (goesOn bool) {
	for _, r := range routes {
		if !yield(r, nil) {
			return false
		}
		for _, s := range r.Steps {
			if !yield(r, s) || !yieldInside(s, seen, yield) {
				return false
			}
		}
	}
	return true
}

func yieldInside(s *Step, seen map[*List]bool, yield func(*Route, *Step) bool) (goesOn bool) {
	for _, l := range append([]*List{s.Inner}, s.Branches...) {
		if seen[l] {
			continue
		}
		seen[l] = true
		if !yieldWithin(l.Routes, seen, yield) {
			return false
		}
	}
	return true
}
