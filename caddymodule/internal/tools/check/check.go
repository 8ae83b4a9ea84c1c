// Package check finds the holes in the path rules of a config.
//
// Take `respond /admin/* 403` before a proxy. That is a rule (intent.go). A search finds the
// requests that it is meant for, such as /admin/a, whether they get to it, and where they would
// go without it (search.go, plain.go). Each analyzer then looks for a witness: a request that gets
// to that place past the rule, as /admin;x/a does, when the config's real routes run in memory
// (analyzer.go). Last, each fix is applied to the config's text, and shown only if it works (fix.go).
package check

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/options"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline"
)

// An Inquiry is one config while it is being checked.
type Inquiry struct {
	config  *offline.Config
	backend []reading.Platform

	sites     []*site
	byAddress map[string]*site
	// guarded has the same sites, each with an enforcing directive first. failure is why it has none.
	guarded   func() map[string]*offline.Site
	failure   error
	entrances func() map[backEnd][]entrance
}

// New takes the platforms of the sites that name none themselves.
func New(config *offline.Config, backend []reading.Platform) *Inquiry {
	in := &Inquiry{config: config, backend: backend, byAddress: map[string]*site{}}
	in.guarded = sync.OnceValue(in.addDirectives)
	in.entrances = sync.OnceValue(in.findEntrances)
	// Caddy keeps example.com and example.com/admin/* apart, and they are one site here.
	for _, part := range config.Sites {
		s := in.byAddress[addressOf(part)]
		if s == nil {
			s = newSite(in, part)
			in.byAddress[addressOf(part)] = s
			in.sites = append(in.sites, s)
		}
		for _, r := range part.Routes {
			s.addRoute(r)
		}
	}
	for _, s := range in.sites {
		s.readSteps()
	}
	return in
}

func addressOf(s *offline.Site) string {
	return fmt.Sprint(s.Hosts, s.ListenAddresses())
}

func (in *Inquiry) addDirectives() map[string]*offline.Site {
	config, err := in.config.With(offline.Changes{Prepend: func(s *offline.Site) *options.Options {
		return &options.Options{Backend: in.byAddress[addressOf(s)].platformsForGuard()}
	}})
	if err != nil {
		in.failure = err
		return nil
	}
	byAddress := map[string]*offline.Site{}
	for _, s := range slices.Backward(config.Sites) {
		byAddress[addressOf(s)] = s
	}
	return byAddress
}

// Report checks the sites that isChosen picks.
func (in *Inquiry) Report(isChosen func(*offline.Site) bool) (*Report, error) {
	chosen := slices.DeleteFunc(slices.Clone(in.sites), func(s *site) bool { return !isChosen(s.server) })
	// Caddy has sorted the sites by how specific their addresses are.
	slices.SortStableFunc(chosen, func(a, b *site) int { return comparePlaces(a.blocks[0].Place, b.blocks[0].Place) })
	report := new(Report)
	for _, s := range chosen {
		report.Sites = append(report.Sites, s.examine())
	}
	if in.failure != nil {
		return nil, fmt.Errorf("adding normalize_url in memory: %w", in.failure)
	}
	in.tryFixes()
	for _, s := range chosen {
		for _, d := range s.drafts {
			report.Findings = append(report.Findings, d.Finding)
		}
	}
	return report, nil
}

// examine runs the analyzers, and keeps their drafts.
func (s *site) examine() Site {
	var drafts []*draft
	for _, analyzer := range Analyzers {
		drafts = append(drafts, analyzer.find(s)...)
	}
	isOpen := openRules(drafts)
	var rules []Rule
	for _, r := range s.rules() {
		status := Holds
		if isOpen(r) {
			status = Open
		} else if r.doubt() != "" {
			status = Untested
		}
		rules = append(rules, Rule{s.name, r.at.Place, r.directive(), s.matcherOf(r.step), status})
	}
	drafts = withoutLesserNotes(drafts, isOpen)
	slices.SortStableFunc(drafts, func(a, b *draft) int { return comparePlaces(a.Place, b.Place) })
	slices.SortStableFunc(rules, func(a, b Rule) int { return comparePlaces(a.Place, b.Place) })
	// One line may stand for several routes, as a named matcher does.
	s.drafts = slices.CompactFunc(drafts, func(a, b *draft) bool { return a.Place == b.Place && a.Message == b.Message })
	return Site{Name: s.name, Normalizes: len(s.directives) > 0, Rules: slices.Compact(rules)}
}

// withoutLesserNotes leaves out the notes on a rule that has an error, and the doubts that another finding explains.
func withoutLesserNotes(drafts []*draft, open func(*rule) bool) []*draft {
	hasError := map[*rule]bool{}
	isUnseen := map[Place]bool{}
	for _, d := range drafts {
		if d.rule != nil && d.Level == Error {
			hasError[d.rule] = true
		}
		if d.Kind == Unseen {
			isUnseen[d.Place] = true
		}
	}
	return slices.DeleteFunc(drafts, func(d *draft) bool {
		if d.Kind == NotTried && d.rule != nil {
			isExplained := isUnseen[d.Place] && !d.rule.Step.AsksService()
			return open(d.rule) || isExplained
		}
		return d.Level == Note && hasError[d.rule]
	})
}

func comparePlaces(a, b Place) int {
	return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
}
