// Package check finds the holes in the path rules of a config.
//
// Take `respond /admin/* 403` before a proxy. That is a rule. From its pattern comes
// the plain request /admin/a, and a walk through the route table shows that the rule
// stops it, and that it would have gone to the proxy (rule.go, journey.go). Each
// analyzer then looks for a witness: a request that gets to that place past the rule,
// as /admin;x/a does, when the config's real routes run in memory (analyzer.go). Last,
// each fix is applied to the config's text, and shown only if it works (trial.go).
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

// Options say what to check.
type Options struct {
	// Backend are the platforms of sites that name none themselves.
	Backend []reading.Platform
	// Only picks the sites to check. If it is nil, all are.
	Only func(*offline.Site) bool
}

// Config checks a config.
func Config(config *offline.Config, options Options) (*Report, error) {
	in := newInquiry(config, options.Backend)
	var results []*result
	for _, s := range in.sites {
		if options.Only == nil || options.Only(s.server) {
			results = append(results, s.examine())
		}
	}
	if in.failure != nil {
		return nil, fmt.Errorf("adding normalize_url in memory: %w", in.failure)
	}
	in.tryFixes(results)

	// Caddy has sorted the sites by how specific their addresses are.
	slices.SortStableFunc(results, func(a, b *result) int { return comparePlaces(a.site.blocks[0].Place, b.site.blocks[0].Place) })
	report := new(Report)
	for _, r := range results {
		report.Sites = append(report.Sites, r.summary())
		for _, d := range r.drafts {
			report.Findings = append(report.Findings, d.Finding)
		}
	}
	return report, nil
}

// An inquiry is one config while it is being checked.
type inquiry struct {
	config  *offline.Config
	backend []reading.Platform

	sites     []*site
	byAddress map[string]*site
	// guarded has the same sites, each with an enforcing directive first. failure is why it has none.
	guarded func() map[string]*offline.Site
	failure error
	// entrances are those of all sites, by their back end.
	entrances func() map[backEnd][]entrance
}

func newInquiry(config *offline.Config, backend []reading.Platform) *inquiry {
	in := &inquiry{config: config, backend: backend, byAddress: map[string]*site{}}
	in.guarded = sync.OnceValue(in.addDirectives)
	in.entrances = sync.OnceValue(in.collectEntrances)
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

func (in *inquiry) addDirectives() map[string]*offline.Site {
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

// A result is what the analyzers found in one site.
type result struct {
	site   *site
	drafts []*draft
	rules  []Rule
}

func (s *site) examine() *result {
	var drafts []*draft
	for _, analyzer := range Analyzers {
		drafts = append(drafts, analyzer.find(s)...)
	}
	open := openRules(drafts)
	drafts = withoutLesserNotes(drafts, open)

	r := &result{site: s}
	for _, each := range s.rules() {
		status := Holds
		if open(each) {
			status = Open
		} else if each.doubt() != "" {
			status = Untested
		}
		r.rules = append(r.rules, Rule{s.name, each.at.Place, each.directive(), each.matcher(), status})
	}
	slices.SortStableFunc(drafts, func(a, b *draft) int { return comparePlaces(a.Place, b.Place) })
	slices.SortStableFunc(r.rules, func(a, b Rule) int { return comparePlaces(a.Place, b.Place) })
	// One line may stand for several routes, as a named matcher does.
	r.drafts = slices.CompactFunc(drafts, func(a, b *draft) bool { return a.Place == b.Place && a.Message == b.Message })
	r.rules = slices.Compact(r.rules)
	return r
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
		if d.Kind == NotTried {
			isExplained := isUnseen[d.Place] && !d.rule.Step.AsksService()
			return open(d.rule) || isExplained
		}
		return d.Level == Note && hasError[d.rule]
	})
}

func (r *result) summary() Site {
	return Site{Name: r.site.name, Normalizes: len(r.site.directives) > 0, Rules: r.rules}
}

func comparePlaces(a, b Place) int {
	return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
}
