package command

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize/english"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/check"
)

func checkText(report *check.Report) string {
	var out strings.Builder
	for _, f := range report.Findings {
		out.WriteString(findingText(f, len(report.Sites) > 1) + "\n")
	}
	for _, site := range report.Sites {
		out.WriteString(siteText(site))
	}
	var counts []string
	for _, level := range []check.Level{check.Error, check.Warning, check.Note} {
		counts = append(counts, english.Plural(report.Count(level), string(level), ""))
	}
	return out.String() + "\n" + strings.Join(counts, ", ") + "\n"
}

func findingText(f check.Finding, namesSite bool) string {
	text := fmt.Sprintf("%s: %s: %s [%s]\n", f.Place, f.Level, f.Message, f.Kind)
	if namesSite {
		text += "  site: " + f.Site + "\n"
	}
	if f.Target != "" {
		label := cmp.Or(f.Label, "gets through")
		switch f.Kind {
		case check.NotAGlob:
			label = "does not match"
		case check.RedirectLoop:
			label = "loops"
		default:
		}
		text += fmt.Sprintf("  %s: %s\n", label, strings.TrimSpace(f.Method+" "+f.Host+f.Target))
	}
	if text += "  fix: " + f.Advice; f.Fix != "" {
		text += ":\n    " + strings.ReplaceAll(f.Fix, "\n", "\n    ")
	}
	return text + "\n"
}

func siteText(site check.Site) string {
	var out strings.Builder
	if out.WriteString(cmp.Or(site.Name, "site")); !site.Normalizes {
		out.WriteString(" (no normalize_url)")
	}
	if out.WriteString("\n"); len(site.Rules) == 0 {
		out.WriteString("  no rules\n")
	}
	columns := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, rule := range site.Rules {
		_, _ = fmt.Fprintf(columns, "  %s\t%s\t%s\t%s\n", rule.Status, rule.Place, rule.Directive, cmp.Or(rule.Matcher, "any path"))
	}
	_ = columns.Flush() // a Builder takes all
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
		clean(&f.Site, &f.File, &f.Matcher, &f.Message, &f.Target, &f.Host, &f.Advice)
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
