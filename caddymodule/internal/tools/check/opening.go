package check

import (
	"maps"
	"slices"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
)

// openings are the ways that a stranger's requests can go in a site.
type openings struct {
	all []journey
	// to has those that are served, by their upstream.
	to map[string][]journey
	// entrances has one of those for each thing that they make of a path, by their upstream and their host.
	entrances map[[2]string][]entrance
	// guessed are those behind a rewrite that may make other things of other paths.
	guessed []journey
	// doubt says why the steps in unreached may have entrances that were not found, or is "".
	doubt     string
	unreached []*route.Step
}

// An entrance is a way by which a site takes paths to a back end.
type entrance struct {
	journey
	site *site
}

func (s *site) findOpenings() *openings {
	// try_files may add an extension to the path.
	find := search{site: s, files: []string{".html", ".php"}}
	o := &openings{to: map[string][]journey{}, entrances: map[[2]string][]entrance{}}
	o.all = find.ways(question{byPattern: true}, anyRequest)
	o.doubt = find.doubt
	isReached := map[*route.Step]bool{}
	for _, j := range o.all {
		if s.isServed(j) {
			isReached[j.end] = true
			o.add(entrance{j, s})
		}
	}
	for st, serves := range s.serving {
		if serves && (!isReached[st] || find.isSpent()) {
			o.unreached = append(o.unreached, st)
		}
	}
	return o
}

func (o *openings) add(e entrance) {
	if e.guess != "" {
		o.guessed = append(o.guessed, e.journey)
	}
	for _, upstream := range e.upstreams() {
		o.to[upstream] = append(o.to[upstream], e.journey)
		key := [2]string{upstream, e.site.hostOf(e.request)}
		if !slices.ContainsFunc(o.entrances[key], func(known entrance) bool { return known.view == e.view && known.root() == e.root() }) {
			o.entrances[key] = append(o.entrances[key], e)
		}
	}
}

// findEntrances returns those of all sites, by their back end.
func (in *Inquiry) findEntrances() map[backEnd][]entrance {
	all := map[backEnd][]entrance{}
	for _, s := range in.sites {
		entrances := s.openings().entrances
		for _, key := range slices.SortedFunc(maps.Keys(entrances), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }) {
			for _, e := range entrances[key] {
				b := backEnd{key[0], e.root()}
				all[b] = append(all[b], e)
			}
		}
	}
	return all
}

// maxAlike is how many openings that make the same of a path are tried for a plain request. A site may have hundreds.
const maxAlike = 16

// openingsPast returns the wanted ones by which a request gets past the rule to where p would go. The rule's own exemptions come first.
func (r *rule) openingsPast(p plain, isWanted func(journey) bool) (past []journey) {
	lists := [][]journey{r.exemptions, r.site.openings().all}
	if p.to.end != nil {
		lists = lists[:1]
		for _, upstream := range p.to.upstreams() {
			lists = append(lists, r.site.openings().to[upstream])
		}
	}
	alike := map[view]int{}
	for _, list := range lists {
		for _, o := range list {
			if len(alike) > maxEntrances {
				r.search.doubt = tooManyEntrances
				return past
			}
			kind := o.view
			if kind.isFixed { // the page does not matter here
				kind.add = ""
			}
			if alike[kind] < maxAlike && r.site.serving[o.end] && isWanted(o) && r.site.endsWhere(o, p) && !o.meets(r.step) {
				alike[kind]++
				past = append(past, o)
			}
		}
	}
	return past
}

// endsWhere reports whether a journey that is served ends at a back end which p is kept from.
func (s *site) endsWhere(j journey, p plain) bool {
	return p.to.end == nil || s.serving[p.to.end] && j.goesWhere(p.to)
}
