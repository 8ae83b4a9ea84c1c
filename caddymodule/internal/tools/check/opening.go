package check

import (
	"slices"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
)

// openings are the ways that a stranger's requests can go in a site.
type openings struct {
	all []journey
	// to has those that are served, by their upstream. entrancesTo has one of them for each thing that they make of a path.
	to, entrancesTo map[string][]journey
	// guessed are those behind a rewrite that may make other things of other paths.
	guessed []journey
	// doubt says why the steps in unreached may have entrances that were not found, or is "".
	doubt     string
	unreached []*route.Step
}

func (s *site) findOpenings() *openings {
	// try_files may add an extension to the path.
	find := search{site: s, files: []string{".html", ".php"}}
	o := &openings{to: map[string][]journey{}, entrancesTo: map[string][]journey{}}
	o.all = find.ways(question{byPattern: true}, anyRequest)
	o.doubt = find.doubt
	type entrance struct {
		backEnd
		view
		host string
	}
	isKnown, isReached := map[entrance]bool{}, map[*route.Step]bool{}
	for _, j := range o.all {
		if !s.isServed(j) {
			continue
		}
		isReached[j.end] = true
		if j.guess != "" {
			o.guessed = append(o.guessed, j)
		}
		for _, upstream := range j.upstreams() {
			o.to[upstream] = append(o.to[upstream], j)
			if key := (entrance{backEnd{upstream, j.root()}, j.view, s.hostOf(j.request)}); !isKnown[key] {
				isKnown[key] = true
				o.entrancesTo[upstream] = append(o.entrancesTo[upstream], j)
			}
		}
	}
	for st, serves := range s.serving {
		if serves && (!isReached[st] || find.isSpent()) {
			o.unreached = append(o.unreached, st)
		}
	}
	return o
}

// findSitesBefore returns the sites that let strangers through to each back end.
func (in *Inquiry) findSitesBefore() map[backEnd][]*site {
	sites := map[backEnd][]*site{}
	for _, s := range in.sites {
		for upstream, entrances := range s.openings().entrancesTo {
			for _, j := range entrances {
				key := backEnd{upstream, j.root()}
				sites[key] = slices.Compact(append(sites[key], s))
			}
		}
	}
	return sites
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
			if alike[o.view] < maxAlike && r.site.serving[o.end] && isWanted(o) && r.site.endsWhere(o, p) && !o.meets(r.step) {
				alike[o.view]++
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
