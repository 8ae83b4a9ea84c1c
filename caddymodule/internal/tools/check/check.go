// Package check finds the holes in the path rules of a config.
//
// A rule is a step that turns requests away. For each, the package makes plain paths from
// the patterns that lead to it, and respells those that the rule stops. A walk through the
// route table says where a path would have gone without the rule. A finding needs a witness:
// a request that the config's real routes, run in memory, hand to that same place.
package check

import (
	"cmp"
	"slices"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/load"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/source"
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
	locator, disk := locatorFor(config.Source), new(pretendDisk)
	report := new(Report)
	for _, s := range sitesOf(config, locator, disk) {
		if options.Only == nil || options.Only(s.server) {
			s.check(report)
		}
	}
	return report, nil
}

func locatorFor(loaded *load.Source) source.Locator {
	if loaded.IsJSON {
		return source.NewJSONLocator(loaded.Name, loaded.JSON)
	}
	return source.NewCaddyfileLocator(loaded.Name, loaded.Blocks)
}

func (s *site) check(report *Report) {
	summary := Site{Name: s.name, Normalizes: len(s.directives) > 0}
	mistakenGlobs := s.findMistakenGlobs()
	var findings []Finding
	for _, r := range s.rules() {
		own := r.findings()
		status := r.status(slices.Concat(own, mistakenGlobs.in(r.Routes)))
		findings = append(findings, own...)
		summary.Rules = append(summary.Rules, Rule{s.name, placeOf(r.at), r.directive(), r.matcher(), status})
	}
	findings = slices.Concat(findings, mistakenGlobs.in(s.allRoutes()), s.findRedirectLoops(), s.findUnseen())

	slices.SortStableFunc(findings, func(a, b Finding) int { return a.compare(b.Place) })
	slices.SortStableFunc(summary.Rules, func(a, b Rule) int { return a.compare(b.Place) })
	// One line may stand for several routes, as a named matcher does.
	findings = slices.CompactFunc(findings, func(a, b Finding) bool { return a.Place == b.Place && a.Message == b.Message })
	summary.Rules = slices.Compact(summary.Rules)
	report.Findings, report.Sites = append(report.Findings, findings...), append(report.Sites, summary)
}

func (p Place) compare(other Place) int {
	return cmp.Or(cmp.Compare(p.File, other.File), cmp.Compare(p.Line, other.Line))
}
