package check

import (
	"regexp"
	"slices"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/pattern"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
)

// A plain is a request with no odd spelling that a rule stops, and the rule's pattern for it.
type plain struct {
	request
	clue *survey.Clue
	// to is where it would have gone without the rule. It has no end where the rule
	// takes all that the site does not let in, and so protects every back end.
	to journey
	// isEdge means that it was picked for its shape, and that another plain stands for its way.
	isEdge bool
	// turns is higher the less likely it is that the rule was written for it.
	turns int
}

// A miss is the way of a request that a rule is meant for, and does not get.
type miss struct {
	journey
	clue *survey.Clue
	// isPartial means that it has entered a route which leaves some such requests to others.
	isPartial bool
}

var (
	// everyPath is the clue of a rule that has no pattern.
	everyPath   = survey.Hint(route.Glob, "*").Clues[0]
	directories = survey.Hint(route.Glob, "*/")
)

// findRequests asks which requests the rule is meant for, and then what becomes of those.
func (r *rule) findRequests() {
	isRewritten := r.site.firstRewrite < r.index
	for _, asSent := range appendNew([]bool{isRewritten}, false) {
		for _, meant := range r.search.meantFor(r.step, asSent) {
			if meant.meets(r.step) {
				r.sortOut(meant, asSent)
			} else if j, isPast := r.wayPast(meant.request); isPast && !asSent {
				j.conditions = meant.conditions
				r.exemptions = append(r.exemptions, j)
			}
		}
	}
	// A witness is easier to believe if no file has to be missing for it.
	slices.SortStableFunc(r.missed, func(a, b miss) int { return len(a.request.fileSuffix) - len(b.request.fileSuffix) })
}

func (r *rule) sortOut(meant journey, onlyMisses bool) {
	clue := r.patternFor(meant)
	ways := r.search.ways(question{goal: &r.step, byPattern: true}, meant)
	entries := map[*route.Route]int{}
	for _, j := range ways {
		for _, rt := range j.entered {
			entries[rt]++
		}
	}
	takesSome := func(rt *route.Route) bool { return entries[rt] < len(ways) && r.isForeign(rt) }
	for _, j := range ways {
		if !j.meets(r.step) {
			r.missed = append(r.missed, miss{j, clue.clue, slices.ContainsFunc(j.entered, takesSome)})
		} else if !onlyMisses {
			r.addStopped(j, clue)
		}
	}
}

// patternFor returns the condition with the innermost of the rule's patterns that a request matches.
func (r *rule) patternFor(j journey) condition {
	for _, rt := range slices.Backward(r.Routes) {
		for _, c := range j.conditions {
			if c.route == rt && c.clue != nil && !c.matcher.IsNegated && c.clue.Text != survey.FileName {
				return c
			}
		}
	}
	return condition{clue: everyPath}
}

// isForeign reports whether a route picks requests by a matcher of the operator's that is not the rule's.
func (r *rule) isForeign(rt *route.Route) bool {
	isBuiltIn := rt.Reads.Has(route.Disk) || slices.ContainsFunc(rt.Steps, func(st *route.Step) bool { return st.FastCGI })
	return len(rt.Sets) > 0 && !isBuiltIn && !slices.Contains(r.Routes, rt)
}

// addStopped adds a request for each place that those of a way would go to, and those at the edges of
// the way, which have other names: a directory, its index, and a path below which the pattern ends.
func (r *rule) addStopped(way journey, own condition) {
	edges := [][]condition{nil, {wanting(directories)}}
	for _, index := range r.site.indexes {
		// A rule that takes even the site's own index is about how URLs look.
		if own.clue.Automaton.Match("/"+index) != pattern.Yes {
			edges = append(edges, []condition{wanting(survey.Hint(route.Regexp, "/"+regexp.QuoteMeta(index)+"$"))})
		}
	}
	if own.clue.Syntax == route.Regexp && !own.view.isFixed {
		below := condition{matcher: own.matcher, view: own.view}
		below.view.tail += "/a"
		edges = append(edges, []condition{below})
	}
	for _, edge := range edges {
		for _, d := range r.detoursRound() {
			for _, to := range r.search.ways(question{detour: d}, way, edge...) {
				r.addPlain(plain{to.request, own.clue, to, edge != nil, r.turnsOf(to)})
			}
		}
	}
}

// turnsOf counts the routes with other matchers than the rule's on a way, and a method that had to be chosen.
func (r *rule) turnsOf(j journey) (turns int) {
	for _, rt := range j.entered {
		if r.isForeign(rt) {
			turns++
		}
	}
	if j.request.Method != "" {
		turns++
	}
	return turns
}

// detoursRound returns those that show what the rule keeps its requests from. No other denial or redirect counts on them.
func (r *rule) detoursRound() []detour {
	through := detour{ignores: func(st *route.Step) bool {
		return st == r.Step || st.Kind == route.Denies || st.Kind == route.Redirects && r.site.first[st].index < r.index
	}}
	block := r.block()
	if block == nil || block.Source.Group == "" || block.Does.Has(route.Serving) || r.endsOfBlock() != nil {
		return []detour{through}
	}
	// A `handle` that only checks also keeps them from the blocks that it shuts out.
	past := detour{skips: func(rt *route.Route) bool { return rt == block }, ignores: through.ignores}
	if r.isLogin() {
		return []detour{past, through}
	}
	return []detour{past}
}

// endsOfBlock returns the steps that serve in the rule's block, those behind the rule too.
func (r *rule) endsOfBlock() (ends []*route.Step) {
	if block := r.block(); block != nil {
		for _, st := range r.site.about[block].steps {
			if r.site.serving[st.Step] {
				ends = append(ends, st.Step)
			}
		}
	}
	return ends
}

// addPlain takes a request that nothing would have answered to where the rule's block serves other paths or other clients.
func (r *rule) addPlain(p plain) {
	ends := []*route.Step{p.to.end}
	if p.to.end == nil && r.endsOfBlock() != nil {
		ends = r.endsOfBlock()
	}
	for _, p.to.end = range ends {
		if key := (plainKey{r.site.keyOf(p.request), p.to.end}); !r.isKnown[key] {
			r.isKnown[key] = true
			r.stopped = append(r.stopped, p)
		}
	}
}

type plainKey struct {
	request string
	end     *route.Step
}

// isMeantFor reports whether q would get to the rule if no other route took it. Its author
// may have thought of the path as sent, or as rewrites like that of handle_path leave it.
func (r *rule) isMeantFor(q request) bool {
	return slices.ContainsFunc([]bool{false, true}, func(asSent bool) bool {
		return r.site.followWith(q, r.site.straightTo(r.step, asSent)).meets(r.step)
	})
}
