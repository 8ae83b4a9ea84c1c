package command

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize/english"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/check"
)

func checkText(report *check.Report) string {
	hasManySites := len(report.Sites) > 1
	var out strings.Builder
	if hasManySites {
		fmt.Fprintf(&out, "%s\n%s\n\n", rulesSummary(report), findingsSummary(report))
	}
	for _, e := range entriesOf(report.Findings) {
		out.WriteString(e.text(hasManySites) + "\n")
	}
	if slices.ContainsFunc(report.Findings, func(f check.Finding) bool { return f.IsForAnyPlatform && !f.Accepted }) {
		out.WriteString("A leak is for any platform. Name yours with --backend to see only what it falls for.\n\n")
	}
	out.WriteString(rulesText(report.Sites))
	return out.String() + "\n" + findingsSummary(report) + "\n"
}

func rulesSummary(report *check.Report) string {
	byStatus := map[check.Status]int{}
	rules, openSites, normalizing := 0, 0, 0
	for _, site := range report.Sites {
		for _, rule := range site.Rules {
			byStatus[rule.Status]++
			rules++
		}
		if slices.ContainsFunc(site.Rules, func(rule check.Rule) bool { return rule.Status == check.Open }) {
			openSites++
		}
		if site.Normalizes {
			normalizing++
		}
	}
	return fmt.Sprintf("%d sites: %d with normalize_url, %d with an open rule\n%s: %d holding, %d open, %d untested",
		len(report.Sites), normalizing, openSites, english.Plural(rules, "rule", ""), byStatus[check.Holds], byStatus[check.Open], byStatus[check.Untested])
}

func findingsSummary(report *check.Report) string {
	var counts []string
	for _, level := range check.Levels {
		counts = append(counts, english.Plural(report.Count(level), string(level), ""))
	}
	accepted := 0
	for _, f := range report.Findings {
		if f.Accepted {
			accepted++
		}
	}
	if accepted > 0 {
		counts = append(counts, fmt.Sprint(accepted, " accepted"))
	}
	return strings.Join(counts, ", ")
}

// A shared is something that is said once for all the sites that have it.
type shared[T any] struct {
	item  T
	sites []string
}

// groupBy returns the items that have the same key together, in the order of the first of each.
func groupBy[T any, K comparable](items []T, keyOf func(T) K) (groups [][]T) {
	indexOf := map[K]int{}
	for _, item := range items {
		key := keyOf(item)
		if _, isKnown := indexOf[key]; !isKnown {
			indexOf[key] = len(groups)
			groups = append(groups, nil)
		}
		groups[indexOf[key]] = append(groups[indexOf[key]], item)
	}
	return groups
}

// share joins the items that have the same key.
func share[T any, K comparable](items []T, keyOf func(T) K, siteOf func(T) string) (all []shared[T]) {
	for _, group := range groupBy(items, keyOf) {
		s := shared[T]{item: group[0]}
		for _, item := range group {
			s.sites = append(s.sites, siteOf(item))
		}
		s.sites = slices.Compact(s.sites)
		all = append(all, s)
	}
	return all
}

// siteList names the first few.
func siteList(sites []string) string {
	const named = 3
	if len(sites) <= named+1 {
		return strings.Join(sites, "; ")
	}
	return fmt.Sprintf("%s; and %d more", strings.Join(sites[:named], "; "), len(sites)-named)
}

// An entry is one finding, or the leaks that have one fix in the same sites.
type entry []shared[check.Finding]

// entriesOf returns the gravest first, and starts each with its gravest.
func entriesOf(findings []check.Finding) (entries []entry) {
	findings = slices.DeleteFunc(slices.Clone(findings), func(f check.Finding) bool { return f.Accepted })
	slices.SortStableFunc(findings, func(a, b check.Finding) int {
		return slices.Index(check.Levels, a.Level) - slices.Index(check.Levels, b.Level)
	})
	distinct := share(findings, wordingOf, func(f check.Finding) string { return f.Site })
	for _, group := range groupBy(distinct, entryKeyOf) {
		entries = append(entries, group)
	}
	return entries
}

func wordingOf(f check.Finding) string {
	return fmt.Sprintln(f.Place, f.Level, f.Message, witnessText(f), f.Advice, f.Fix)
}

func entryKeyOf(s shared[check.Finding]) string {
	if s.item.Kind != check.Leak {
		return wordingOf(s.item)
	}
	return fmt.Sprintln(s.sites, s.item.Advice, s.item.Fix)
}

func (e entry) text(namesSites bool) string {
	first, sites := e[0].item, e[0].sites
	if len(e) > 1 {
		first.Message = fmt.Sprintf("other spellings of a URL get past %d rules", len(e))
	}
	text := fmt.Sprintf("%s: %s: %s [%s]\n", first.Place, first.Level, first.Message, first.Kind)
	if namesSites && first.Site != "" {
		text += fmt.Sprintf("  %s: %s\n", english.PluralWord(len(sites), "site", ""), siteList(sites))
	}
	if len(e) > 1 {
		text += e.leakTable(first.Level)
	} else if first.Target != "" {
		text += fmt.Sprintf("  %s: %s\n", cmp.Or(first.Label, "gets through"), strings.TrimSpace(witnessText(first)+" "+reachText(e[0])+" "+platformsText(first)))
	}
	if len(sites) > 1 {
		first.Advice = strings.Replace(first.Advice, "add to the site", "add to each site", 1)
	}
	return text + fixText(first)
}

func (e entry) leakTable(level check.Level) string {
	rows := [][]string{}
	for _, s := range e {
		f := s.item
		remark := platformsText(f)
		if f.Level != level {
			remark += fmt.Sprintf(", a %s", f.Level)
		}
		rows = append(rows, []string{fmt.Sprint(f.Place), f.Subject, witnessText(f), reachText(s), remark})
	}
	return columns(rows)
}

func witnessText(f check.Finding) string {
	text := strings.TrimSpace(f.Method + " " + f.Host + f.Target)
	if f.Address != "" {
		text += " from " + f.Address
	}
	for _, name := range slices.Sorted(maps.Keys(f.Header)) {
		text += fmt.Sprintf(" with `%s: %s`", name, f.Header[name][0])
	}
	return printable(text)
}

// reachText names what the first site's witness gets to. Other sites that share the finding may have back ends of their own.
func reachText(s shared[check.Finding]) string {
	switch {
	case s.item.Reaches == "":
		return ""
	case len(s.sites) > 1:
		return "to " + s.item.Reaches + " for " + s.sites[0]
	}
	return "to " + s.item.Reaches
}

func platformsText(f check.Finding) string {
	var names []string
	for _, platform := range f.Platforms {
		names = append(names, string(platform))
	}
	if names == nil {
		return ""
	}
	return "(" + strings.Join(names, ", ") + ")"
}

func fixText(f check.Finding) string {
	switch {
	case f.Advice == "":
		return ""
	case f.Fix == "":
		return "  fix: " + f.Advice + "\n"
	}
	return "  fix: " + f.Advice + ":\n    " + strings.ReplaceAll(f.Fix, "\n", "\n    ") + "\n"
}

// A siteRule is a line of the list of rules. A site that has none has one with the zero Rule.
type siteRule struct {
	check.Rule
	normalizes bool
}

// rulesText lists a snippet's rules once, under all the sites in which they fare alike.
func rulesText(sites []check.Site) string {
	var rules []siteRule
	for _, site := range sites {
		if len(site.Rules) == 0 {
			rules = append(rules, siteRule{check.Rule{Site: site.Name}, site.Normalizes})
		}
		for _, rule := range site.Rules {
			rules = append(rules, siteRule{rule, site.Normalizes})
		}
	}
	withoutSite := func(rule siteRule) siteRule {
		rule.Site = ""
		return rule
	}
	distinct := share(rules, withoutSite, func(rule siteRule) string { return cmp.Or(rule.Site, "site") })
	var out strings.Builder
	for _, group := range groupBy(distinct, func(s shared[siteRule]) string { return fmt.Sprint(s.sites) }) {
		out.WriteString(siteList(group[0].sites))
		if !group[0].item.normalizes {
			out.WriteString(" (no normalize_url)")
		}
		var rows [][]string
		for _, s := range group {
			rows = append(rows, s.item.cells())
		}
		out.WriteString("\n" + columns(rows))
	}
	return out.String()
}

func (rule siteRule) cells() []string {
	if rule.Status == "" {
		return []string{"no rules"}
	}
	return []string{string(rule.Status), fmt.Sprint(rule.Place), rule.Directive, cmp.Or(rule.Matcher, "any path")}
}

func columns(rows [][]string) string {
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, cells := range rows {
		_, _ = fmt.Fprintf(table, "  %s\n", strings.TrimSpace(strings.Join(cells, "\t")))
	}
	_ = table.Flush() // a Builder takes all
	return out.String()
}

func makePrintable(report *check.Report) {
	clean := func(texts ...*string) {
		for _, text := range texts {
			*text = printable(*text)
		}
	}
	for i := range report.Findings {
		f := &report.Findings[i]
		clean(&f.Site, &f.File, &f.Matcher, &f.Message, &f.Subject, &f.Target, &f.Host, &f.Reaches, &f.Advice)
		f.Fix = printableLines(f.Fix)
	}
	for i := range report.Sites {
		site := &report.Sites[i]
		clean(&site.Name)
		for j := range site.Rules {
			rule := &site.Rules[j]
			clean(&rule.Site, &rule.File, &rule.Directive, &rule.Matcher)
		}
	}
}
