package check

// A fix is tried before it is shown: its edits are made to the config's text, and the sites
// that they touch are loaded again. Fixes that touch different sites share one round.

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/source"
)

// A trial is one patch, with the drafts that offer it. A snippet's is offered in every site that imports it.
type trial struct {
	edits   []source.Edit
	drafts  map[*site][]*draft
	touched []*site
}

const (
	// Rounds may load freeSteps, and each step of the config maxLoads times. A site
	// with a thousand faults then costs no thousand loads. Its later fixes are left as advice.
	freeSteps = 5000
	maxLoads  = 3
)

// A judge runs the trials of one config.
type judge struct {
	*inquiry
	results map[*site]*result
	// sitesAt has the sites that each line is a part of.
	sitesAt map[source.Place][]*site
	// budget is how many steps may still be loaded.
	budget int
}

// tryFixes gives each draft the first of its patches that works.
func (in *inquiry) tryFixes(results []*result) {
	j := judge{inquiry: in, results: map[*site]*result{}, sitesAt: map[source.Place][]*site{}, budget: freeSteps}
	for _, r := range results {
		j.results[r.site] = r
	}
	for _, s := range in.sites {
		j.budget += maxLoads * len(s.steps)
		for _, block := range s.blocks {
			for _, place := range block.Origins() {
				if sites := j.sitesAt[place]; len(sites) == 0 || sites[len(sites)-1] != s {
					j.sitesAt[place] = append(sites, s)
				}
			}
		}
	}
	for j.budget > 0 {
		round := j.nextRound(results)
		if len(round) == 0 {
			break
		}
		j.run(round)
	}
}

// nextRound returns trials that touch no site twice. Those of leaks come first, since one ends many.
func (j *judge) nextRound(results []*result) (round []*trial) {
	var trials []*trial
	byEdits := map[string]*trial{}
	for _, isLeak := range []bool{true, false} {
		for _, r := range results {
			for _, d := range r.drafts {
				if len(d.patches) == 0 || (d.Kind == Leak) != isLeak {
					continue
				}
				key := fmt.Sprint(d.patches[0].Edits)
				if byEdits[key] == nil {
					byEdits[key] = &trial{edits: d.patches[0].Edits, drafts: map[*site][]*draft{}}
					trials = append(trials, byEdits[key])
				}
				byEdits[key].drafts[r.site] = append(byEdits[key].drafts[r.site], d)
			}
		}
	}
	return j.disjoint(trials)
}

func (j *judge) disjoint(trials []*trial) (round []*trial) {
	isTaken := map[*site]bool{}
	for _, t := range trials {
		t.touched = j.touchedBy(t)
		if slices.ContainsFunc(t.touched, func(s *site) bool { return isTaken[s] }) {
			continue
		}
		for _, s := range t.touched {
			isTaken[s] = true
		}
		round = append(round, t)
	}
	return round
}

// touchedBy takes a line that is in no site, as in a named route or the global options, to touch all.
func (j *judge) touchedBy(t *trial) (touched []*site) {
	for _, edit := range t.edits {
		sites := j.sitesAt[source.Place{File: edit.File, Line: edit.First}]
		if sites == nil {
			return j.sites
		}
		touched = append(touched, sites...)
	}
	slices.SortFunc(touched, func(a, b *site) int { return a.index - b.index })
	return slices.Compact(touched)
}

func (j *judge) run(round []*trial) {
	fixed, err := j.load(round)
	// One patch that does not load must not count against the others.
	if err != nil && len(round) > 1 {
		j.run(round[:len(round)/2])
		j.run(round[len(round)/2:])
		return
	}
	for _, t := range round {
		isHarmless := err == nil && !slices.ContainsFunc(t.touched, func(s *site) bool { return !t.keepsShut(s, fixed.counterpart(s)) })
		for s, drafts := range t.drafts {
			ends := func(*draft) bool { return false }
			if isHarmless {
				ends = j.results[s].endedIn(fixed.counterpart(s))
			}
			for _, d := range drafts {
				d.settle(ends(d))
			}
		}
	}
}

func (j *judge) load(round []*trial) (*inquiry, error) {
	var changes offline.Changes
	isKept := map[string]bool{}
	for _, t := range round {
		changes.Edits = append(changes.Edits, t.edits...)
		for _, s := range t.touched {
			j.budget -= len(s.steps)
			for _, block := range s.blocks {
				isKept[strings.Join(block.Words, " ")] = true
			}
		}
	}
	changes.Keep = func(addresses []string) bool { return isKept[strings.Join(addresses, " ")] }
	config, err := j.config.With(changes)
	if err != nil {
		return nil, err
	}
	return newInquiry(config, j.backend), nil
}

// counterpart returns the site of this config that a site of another has become, or nil.
func (in *inquiry) counterpart(other *site) *site {
	if s := in.byAddress[addressOf(other.server)]; s != nil {
		return s
	}
	// With fewer sites, Caddy may join servers that it kept apart.
	for _, s := range in.sites {
		if slices.Equal(s.server.Hosts, other.server.Hosts) && slices.Contains(s.server.ListenAddresses(), other.server.ListenAddresses()[0]) {
			return s
		}
	}
	return nil
}

// settle takes the first patch for the fix, or else leaves the next one to be tried.
func (d *draft) settle(works bool) {
	if !works {
		d.patches = d.patches[1:]
		return
	}
	d.Advice, d.Fix = d.patches[0].Advice, d.patches[0].Text
	d.patches = nil
}

// keepsShut reports whether the fixed site stops all that the rules of s did, also in the directories of the witnesses.
func (t *trial) keepsShut(s, fixed *site) bool {
	if fixed == nil {
		return false
	}
	directories := []string{""}
	for _, d := range t.drafts[s] {
		if d.Kind != Leak && d.Target != "" {
			directories = appendNew(directories, strings.TrimSuffix(path.Dir(d.witness.path()), "/"))
		}
	}
	for _, r := range s.rules() {
		isMoved := slices.ContainsFunc(t.drafts[s], func(d *draft) bool { return d.rule == r && d.changesPaths })
		if !isMoved && !r.staysShutIn(fixed, directories) {
			return false
		}
	}
	return true
}

func (r *rule) staysShutIn(fixed *site, directories []string) bool {
	for _, p := range r.stopped {
		for _, directory := range directories {
			q := p.sentAs(directory + p.path())
			if fixed.barrierOnWay(q) < r.site.barrierOnWay(q) {
				return false
			}
		}
	}
	return true
}

// barrierOnWay is that of stock Caddy.
func (s *site) barrierOnWay(q request) barrier {
	j := s.follow(q)
	if !s.isServed(j) || s.isHidden(j) {
		return shut
	}
	return barrier(len(j.logins))
}

// endedIn returns a function that reports whether a draft of the result is gone from the fixed site, and no rule with it.
func (r *result) endedIn(fixed *site) func(*draft) bool {
	left := map[Kind]int{}
	return func(d *draft) bool {
		if d.mustBeStopped {
			isStopped := max(fixed.barrierOnWay(d.witness), barrierOf(fixed.serve(d.witness))) > r.site.barrierOnWay(d.witness)
			// A leak is what the guard stops, so the guard that stops one witness stops all.
			if !isStopped || d.Kind == Leak {
				return isStopped
			}
		}
		if _, isCounted := left[d.Kind]; !isCounted {
			analyzer := Analyzers[slices.IndexFunc(Analyzers, func(a Analyzer) bool { return a.Name == d.Kind })]
			left[d.Kind] = countOf(d.Kind, analyzer.find(fixed))
		}
		keepsRules := len(fixed.rules()) >= len(r.site.rules())
		return keepsRules && left[d.Kind] < countOf(d.Kind, r.drafts) && fixed.inquiry.failure == nil
	}
}

// countOf leaves out notes, which may be about sites that a round has not loaded. It counts a line once for each message.
func countOf(kind Kind, drafts []*draft) int {
	type said struct {
		Place
		message string
	}
	distinct := map[said]bool{}
	for _, d := range drafts {
		if d.Kind == kind && d.Level != Note {
			distinct[said{d.Place, d.Message}] = true
		}
	}
	return len(distinct)
}
