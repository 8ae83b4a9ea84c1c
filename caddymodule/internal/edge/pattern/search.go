package pattern

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A Condition holds for a path that matches one of its patterns, or with Not, for one that matches none.
type Condition struct {
	AnyOf []*Automaton
	Not   bool
	// The patterns see the path with the prefix Strip cut off, and then Add put before it and Append behind it.
	// A path that does not start with Strip, in some letter case, matches none of them.
	Strip, Add, Append string
}

// A Result is Yes with a path, No if there is none, or Maybe with the reason.
type Result struct {
	Answer Answer
	// Path is not escaped. With Maybe, it is empty, or meets the conditions as far as they are understood.
	Path   string
	Reason string
}

const (
	// A search may make room for baseBudget moves, and for more in step with the size of its patterns.
	baseBudget    = 1 << 22
	budgetPerCell = 128
	// lazyRounds is how many tame views to avoid are taken in one by one.
	lazyRounds = 3
)

var (
	anything   = Regexp(``)
	unclean    = Regexp(`//|/\.\.?(/|$)`)
	unreadable = Regexp(`[^a-zA-Z0-9/._-]`)
)

// Search returns a path that meets all the conditions. It looks among the plain ones, which start with
// a slash, and have no empty segment but the last and no dot segment, even once a prefix is stripped.
//
// The path is the shortest, of letters, digits and /._- alone if that can be. Where the conditions
// allow it, an "a" is then put in for a missing name, as in /admin/a and /a.css.
func Search(conditions ...Condition) Result {
	s := newSearch(conditions)
	path, answer := s.solve()
	doubt := s.avoidedDoubt
	if answer == No && s.wantedDoubt != "" {
		// That is certain only if it is so whatever those patterns match.
		s.wanted = slices.DeleteFunc(s.wanted, func(c choice) bool { return c.isDoubtful })
		path, answer = s.solve()
		doubt = s.wantedDoubt
	}
	switch {
	case answer == No:
		return Result{Answer: No}
	case answer == Maybe:
		return Result{Reason: "the patterns have too many combinations to try"}
	case doubt != "":
		return Result{Path: s.polish(path), Reason: doubt}
	}
	return Result{Answer: Yes, Path: s.polish(path)}
}

// A search has the patterns that are understood, and says what is wrong with the first that is not.
type search struct {
	wanted  []choice
	avoided []*view
	// active are the avoided views that are part of the product. Most never need be, and each may multiply its states.
	active []*view

	wantedDoubt, avoidedDoubt string
	budget                    int
}

// A choice is the views of which one must accept.
type choice struct {
	views []*view
	// isDoubtful means that a pattern which is left out might do as well.
	isDoubtful bool
}

func newSearch(conditions []Condition) *search {
	s := &search{budget: baseBudget, active: []*view{newView(unclean, anything, "", "")}}
	gates := map[string]*Automaton{"": anything}
	for _, c := range conditions {
		gate := gates[c.Strip]
		if gate == nil {
			gate = prefixInAnyCase(c.Strip)
			gates[c.Strip] = gate
			s.add(Condition{AnyOf: []*Automaton{unclean}, Not: true}, gate)
		}
		s.add(c, gate)
	}
	// A product asks its left machine first, and the smallest choices rule out the most.
	slices.SortStableFunc(s.wanted, func(a, b choice) int { return len(a.views) - len(b.views) })
	return s
}

var asciiLetter = regexp.MustCompile(`[a-zA-Z]`)

// prefixInAnyCase folds only ASCII, as Caddy does when it strips a prefix.
func prefixInAnyCase(prefix string) *Automaton {
	bothCases := func(letter string) string { return "[" + strings.ToLower(letter) + strings.ToUpper(letter) + "]" }
	return Regexp("^" + asciiLetter.ReplaceAllStringFunc(regexp.QuoteMeta(prefix), bothCases))
}

func (s *search) add(c Condition, gate *Automaton) {
	var views []*view
	doubt := ""
	for _, a := range c.AnyOf {
		if why := cmp.Or(gate.whyMaybe(), a.whyMaybe()); why != "" {
			doubt = cmp.Or(doubt, why)
			continue
		}
		views = append(views, newView(a, gate, c.Add, c.Append))
		s.budget += budgetPerCell * len(a.exact.table.next)
	}
	if c.Not {
		s.avoided = append(s.avoided, views...)
		s.avoidedDoubt = cmp.Or(s.avoidedDoubt, doubt)
		return
	}
	s.wanted = append(s.wanted, choice{views, doubt != ""})
	s.wantedDoubt = cmp.Or(s.wantedDoubt, doubt)
}

// whyMaybe returns "" for a pattern that has a table.
func (a *Automaton) whyMaybe() string {
	if _, doubt := a.compiled(); doubt != nil {
		return fmt.Sprintf("the pattern `%s` %v", a.text, doubt)
	}
	return ""
}

// solve takes in an avoided view each time that one accepts the path which the others allow.
func (s *search) solve() (string, Answer) {
	for rounds := 1; ; rounds++ {
		path, answer := s.shortest()
		if answer != Yes {
			return "", answer
		}
		culprit := slices.IndexFunc(s.avoided, func(v *view) bool { return v.accepts(path) })
		if culprit < 0 {
			return path, Yes
		}
		// A long list could take a round for each of its patterns.
		takesAllTame := rounds > lazyRounds && s.avoided[culprit].isTame
		var rest []*view
		for i, v := range s.avoided {
			if i == culprit || takesAllTame && v.isTame {
				s.active = append(s.active, v)
			} else {
				rest = append(rest, v)
			}
		}
		s.avoided = rest
	}
}

// shortest heeds the wanted and the active views.
func (s *search) shortest() (string, Answer) {
	all := slices.Clone(s.active)
	for _, c := range s.wanted {
		if len(c.views) == 0 {
			return "", No
		}
		all = append(all, c.views...)
	}
	r := &round{alphabet: alphabetOf(all), budget: &s.budget}
	var machines []machine
	for _, c := range s.wanted {
		machines = append(machines, r.anyOf(c.views))
	}
	machines = append(machines, negation{r.anyOf(s.active)})
	return r.shortest(r.combine(machines, dead))
}

// polish returns a path that also meets the conditions, and reads more like a real one.
func (s *search) polish(path string) string {
	if odd := newView(unreadable, anything, "", ""); odd.accepts(path) {
		stricter := *s
		stricter.active = append(slices.Clip(s.active), odd)
		if better, answer := stricter.solve(); answer == Yes {
			path = better
		}
	}
	for _, edit := range edits {
		if edited := edit.where.ReplaceAllString(path, edit.with); edited != path && s.allows(edited) {
			path = edited
		}
	}
	return path
}

// edits put in missing names: at the end, behind a dot, before an extension, and between a dot and an extension that share it.
var edits = []struct {
	where *regexp.Regexp
	with  string
}{
	{regexp.MustCompile(`[/.]$`), "${0}a"},
	{regexp.MustCompile(`\./`), ".a/"},
	{regexp.MustCompile(`/(\.[^/]*/?[^/.]*)$`), "/a$1"},
	{regexp.MustCompile(`/(\.[^/]{2,})$`), "/.a/a$1"},
}

func (s *search) allows(path string) bool {
	accepts := func(v *view) bool { return v.accepts(path) }
	for _, c := range s.wanted {
		if !slices.ContainsFunc(c.views, accepts) {
			return false
		}
	}
	return !slices.ContainsFunc(s.active, accepts) && !slices.ContainsFunc(s.avoided, accepts)
}
