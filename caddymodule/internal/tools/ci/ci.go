// Package ci makes a check fit for CI. It picks the sites, holds the config to a
// list of expectations, honours the comments that accept a finding, and writes SARIF.
package ci

import (
	"fmt"
	"slices"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/check"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline"
)

// The kinds of finding that this package adds to those of the analyzers.
const (
	Unexpected   check.Kind = "unexpected"
	UnusedAccept check.Kind = "unused_accept"
)

// Options say what to hold a config to.
type Options struct {
	// Sites are the hosts or ports of those to check. If there are none, all are checked.
	Sites []string
	// Backend are the platforms of sites that name none themselves.
	Backend      []reading.Platform
	Expectations []Expectation
}

// Run checks a config. Its error means that the options do not fit the config.
func Run(config *offline.Config, options Options) (*check.Report, error) {
	chosen, err := choose(config, options.Sites)
	if err != nil {
		return nil, err
	}
	t := tester{check.New(config, options.Backend), config, chosen}
	var failures []check.Finding
	for _, e := range options.Expectations {
		found, err := t.test(e)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", e.Place, err)
		}
		failures = append(failures, found...)
	}
	report, err := t.Report(chosen.has)
	if err != nil {
		return nil, err
	}
	unused := accept(report.Findings, commentsIn(config.Source), chosen.isAll())
	report.Findings = slices.Concat(report.Findings, unused, failures)
	return report, nil
}

// ParseLevel reads the name of a level.
func ParseLevel(name string) (check.Level, error) {
	if !slices.Contains(check.Levels, check.Level(name)) {
		return "", fmt.Errorf("unknown level %q; valid levels are error, warning, note", name)
	}
	return check.Level(name), nil
}

// Fails reports whether a finding that is not accepted has the level, or a graver one.
func Fails(report *check.Report, level check.Level) bool {
	failing := check.Levels[:slices.Index(check.Levels, level)+1]
	return slices.ContainsFunc(failing, func(l check.Level) bool { return report.Count(l) > 0 })
}
