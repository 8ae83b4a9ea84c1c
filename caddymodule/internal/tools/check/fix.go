package check

// A fix is tried before it is shown: its edits are made to the config's text, and the sites
// that they touch are loaded again. Fixes that touch different sites share one round.

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/source"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
)

// A fix is one patch, with the drafts that offer it. A snippet's is offered in every site that imports it.
type fix struct {
	edits   []source.Edit
	drafts  map[*site][]*draft
	touched []*site
}

const (
	// Rounds may load freeSteps, and each step of the config maxLoads times. A site
	// with a thousand faults then costs no thousand loads. Its later fixes are left as advice.
	freeSteps = 1000
	maxLoads  = 3
)

// A fixer tries the fixes of one config.
type fixer struct {
	*Inquiry
	// sitesAt has the sites that each line is a part of.
	sitesAt map[source.Place][]*site
	// budget is how many steps may still be loaded.
	budget int
}

// tryFixes gives each draft the first of its patches that works.
func (in *Inquiry) tryFixes() {
	f := fixer{Inquiry: in, sitesAt: map[source.Place][]*site{}, budget: freeSteps}
	for _, s := range in.sites {
		f.budget += maxLoads * s.size
		for _, block := range s.blocks {
			for _, place := range block.Origins() {
				if sites := f.sitesAt[place]; len(sites) == 0 || sites[len(sites)-1] != s {
					f.sitesAt[place] = append(sites, s)
				}
			}
		}
	}
	for round := f.nextRound(); len(round) > 0 && f.budget > 0; round = f.nextRound() {
		f.run(round)
	}
}

// nextRound returns fixes that touch no site twice.
func (f *fixer) nextRound() (round []*fix) {
	isTaken := map[*site]bool{}
	for _, each := range f.pending() {
		each.touched = f.touchedBy(each)
		if !slices.ContainsFunc(each.touched, func(s *site) bool { return isTaken[s] }) {
			round = append(round, each)
			for _, s := range each.touched {
				isTaken[s] = true
			}
		}
	}
	return round
}

// pending returns the first untried patch of each draft. Those of leaks come first, since one ends many.
func (f *fixer) pending() (all []*fix) {
	byEdits := map[string]*fix{}
	for _, isLeak := range []bool{true, false} {
		for _, s := range f.sites {
			for _, d := range s.drafts {
				if len(d.patches) == 0 || (d.Kind == Leak) != isLeak {
					continue
				}
				key := fmt.Sprint(d.patches[0].Edits)
				if byEdits[key] == nil {
					byEdits[key] = &fix{edits: d.patches[0].Edits, drafts: map[*site][]*draft{}}
					all = append(all, byEdits[key])
				}
				byEdits[key].drafts[s] = append(byEdits[key].drafts[s], d)
			}
		}
	}
	return all
}

// touchedBy takes a line that is in no site, as in a named route or the global options, to touch all.
func (f *fixer) touchedBy(each *fix) (touched []*site) {
	for _, edit := range each.edits {
		sites := f.sitesAt[source.Place{File: edit.File, Line: edit.First}]
		if sites == nil {
			return f.sites
		}
		touched = append(touched, sites...)
	}
	slices.SortFunc(touched, func(a, b *site) int { return a.index - b.index })
	return slices.Compact(touched)
}

func (f *fixer) run(round []*fix) {
	fixed, err := f.load(round)
	// One patch that does not load must not count against the others.
	if err != nil && len(round) > 1 {
		f.run(round[:len(round)/2])
		f.run(round[len(round)/2:])
		return
	}
	for _, each := range round {
		isHarmless := err == nil && !slices.ContainsFunc(each.touched, func(s *site) bool { return !each.keepsWorking(s, fixed.counterpart(s)) })
		for s, drafts := range each.drafts {
			left := map[Kind]int{}
			for _, d := range drafts {
				if isHarmless && s.isEnded(d, fixed.counterpart(s), left) {
					d.Advice, d.Fix, d.patches = d.patches[0].Advice, d.patches[0].Text, nil
				} else {
					d.patches = d.patches[1:]
				}
			}
		}
	}
}

func (f *fixer) load(round []*fix) (*Inquiry, error) {
	var changes offline.Changes
	isKept := map[string]bool{}
	for _, each := range round {
		changes.Edits = append(changes.Edits, each.edits...)
		for _, s := range each.touched {
			f.budget -= s.size
			for _, block := range s.blocks {
				isKept[strings.Join(block.Words, " ")] = true
			}
		}
	}
	changes.Keep = func(addresses []string) bool { return isKept[strings.Join(addresses, " ")] }
	config, err := f.config.With(changes)
	if err != nil {
		return nil, err
	}
	return New(config, f.backend), nil
}

// counterpart returns the site of this config that a site of another has become, or nil.
func (in *Inquiry) counterpart(other *site) *site {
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

// keepsWorking reports whether the fixed site stops all that the rules of s did, and sends all else where it went.
func (each *fix) keepsWorking(s, fixed *site) bool {
	drafts := each.drafts[s]
	if fixed == nil || slices.ContainsFunc(s.allowed, func(q request) bool { return barrierOf(fixed.serve(q)) > barrierOf(s.serve(q)) }) {
		return false
	}
	// Such a fix only adds the guard, which only takes away.
	if len(drafts) > 0 && drafts[0].Kind == Leak {
		return true
	}
	// A moved block may take another rule's paths in the directory of a witness.
	directories := []string{""}
	for _, d := range drafts {
		directories = appendNew(directories, strings.TrimSuffix(path.Dir("/"+d.witness.path()), "/"))
	}
	for _, r := range s.rules() {
		isMoved := slices.ContainsFunc(drafts, func(d *draft) bool { return d.rule == r && d.changesPaths })
		if !isMoved && !r.staysShutIn(fixed, directories) {
			return false
		}
	}
	return !slices.ContainsFunc(s.openings().all, func(way journey) bool {
		now := fixed.follow(way.request)
		isAbout := func(d *draft) bool { return s.isAbout(d, way, now, fixed) }
		return s.fateOf(way) != fixed.fateOf(now) && way.end != nil && !way.end.IsCheck() && !slices.ContainsFunc(drafts, isAbout)
	})
}

func (r *rule) staysShutIn(fixed *site, directories []string) bool {
	for _, p := range r.stopped {
		for _, directory := range directories {
			q := p.sentAs(directory + p.path())
			if fixed.barrierOnWay(fixed.follow(q)) < r.site.barrierOnWay(r.site.follow(q)) {
				return false
			}
		}
	}
	return true
}

// fateOf is the same for journeys, in a site or in its fixed form, that end alike.
func (s *site) fateOf(j journey) string {
	switch {
	case j.end == nil:
		return ""
	case !s.serving[j.end]:
		return fmt.Sprintln(survey.Directive(j.end), len(j.logins))
	}
	return fmt.Sprintln(j.reaches(), j.path, len(j.logins))
}

// isAbout reports whether the fix of a draft is meant to change where a request goes.
func (s *site) isAbout(d *draft, before, after journey, fixed *site) bool {
	if d.rule != nil && d.rule.isMeantFor(before.request) || s.keyOf(d.witness) == s.keyOf(before.request) {
		return true
	}
	// A wider pattern is not for the requests that have a route of their own.
	witness := s.follow(d.witness)
	hasOwnRoute := slices.ContainsFunc(before.entered, func(r *route.Route) bool { return r.HasPatterns() && !slices.Contains(witness.entered, r) })
	return (d.widens || d.changesPaths || d.Kind == BackDoor) && !hasOwnRoute && after.end == fixed.follow(d.witness).end
}

// isEnded reports whether a draft is gone from the fixed site, and no rule with it. left keeps the counts of that site's drafts.
func (s *site) isEnded(d *draft, fixed *site, left map[Kind]int) bool {
	if d.mustBeStopped {
		before := s.barrierOnWay(s.follow(d.witness))
		isStopped := barrierOf(fixed.serve(d.witness)) > before
		// A leak is what the guard stops, so the guard that stops one witness stops all.
		if d.Kind == Leak || !isStopped && fixed.barrierOnWay(fixed.follow(d.witness)) <= before {
			return isStopped
		}
	}
	if _, isCounted := left[d.Kind]; !isCounted {
		analyzer := Analyzers[slices.IndexFunc(Analyzers, func(a Analyzer) bool { return a.Name == d.Kind })]
		left[d.Kind] = weightOf(d.Kind, analyzer.find(fixed))
	}
	return len(fixed.rules()) >= len(s.rules()) && left[d.Kind] < weightOf(d.Kind, s.drafts) && fixed.inquiry.failure == nil
}

// weightOf falls with each fix, so that following them ends. It counts an error twice,
// and leaves out notes, which may be about sites that a round has not loaded.
func weightOf(kind Kind, drafts []*draft) (weight int) {
	isCounted := map[string]bool{}
	for _, d := range drafts {
		if said := fmt.Sprint(d.Place, d.Message); d.Kind == kind && !isCounted[said] {
			isCounted[said] = true
			weight += slices.Index([]Level{Note, Warning, Error}, d.Level)
		}
	}
	return weight
}
