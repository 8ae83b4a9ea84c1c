package caddymodule_test

import (
	"flag"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
)

var siteFiles = flag.String("rules", "", "a glob of files that each hold the rules of a site, for BenchmarkAwkwardSite in place of its own")

// Each level calls the next from two branches, of which a request takes one.
func deepNamedRoutes() string {
	routes := "&(n20) {\nrespond /admin/* 403\n}\n"
	for i := range 20 {
		routes += testbed.Lines(fmt.Sprintf("&(n%d) { @a header A 1 | respond /level%[1]d/* 403 | handle @a { invoke n%d } | handle { invoke n%[2]d } }\n", i, i+1))
	}
	return routes
}

type awkwardSite struct {
	name, outside, site string
	// words is a piece of a path that holds the literal text of every rule.
	words string
}

// largeSites stand before a proxy.
var largeSites = []awkwardSite{
	{"named-routes-20-deep", deepNamedRoutes(), "invoke n0", "admin-" + strings.ReplaceAll(repeated(20, "level#-"), "\n", "")},
	{
		"100-tenants", "", repeated(100, "handle /t#/* { "+strings.ReplaceAll(repeated(20, "respond /*/rule#/* 403"), "\n", " | ")+testbed.Echo("up")+"}"),
		strings.ReplaceAll(repeated(100, "t#-")+repeated(20, "rule#-"), "\n", ""),
	},
	{"100-rewrites", "", repeated(100, "@m# { header A # | path /old#/* } | rewrite @m# /new#{uri}") + denyAdmin, "admin-" + strings.ReplaceAll(repeated(100, "old#-"), "\n", "")},
	{"100-deny-rules", "", repeated(100, "respond /rule#/* 403"), strings.ReplaceAll(repeated(100, "rule#-"), "\n", "")},
	{"100-rewrites-by-query", "", repeated(100, "@m# query k#=1 | rewrite @m# /new#") + denyAdmin, "admin-"},
	{"100-rules-by-missing-query", "", repeated(100, "@m# { header A # | not query k#=1 } | respond @m# 403"), "admin-"},
	{"100-aliased-routes", "", repeated(100, "@m# { header A # | path /t99/* } | respond @m# 403"), "t99-"},
	{"20-open-regexps", "", repeated(20, `@m# path_regexp \w+\.rule#/\d | respond @m# 403`), strings.ReplaceAll(repeated(20, "-.rule#-"), "\n", "")},
	{"20-regexps", "", repeated(20, `@m# path_regexp \w+\.rule#$ | respond @m# 403`), strings.ReplaceAll(repeated(20, "-.rule#-"), "\n", "")},
}

// costlyTargets hold the words of the rules, and have as many readings or aliases as can be asked about.
func costlyTargets(words string) map[string]string {
	targets := map[string]string{}
	for _, size := range []int{0, 950, 2000, 15_000} {
		for name, shape := range map[string]string{
			"pairs":           "/x?PAIRS",
			"php-names":       "/x?NAMES",
			"16-readings":     "/t99/index.php/WORDS/FILL/a%2Fb%5Cc//d;e/A.json",
			"aliases":         "/t99/index.php/WORDS/FILL.php/A.json/",
			"one-reading":     "/t99/WORDS/FILL;x/A.json",
			"both":            "/t99/index.php/WORDS/FILL.php/A.json;x",
			"three-readings":  "/t99/WORDS/FILL;x/a%5Cb",
			"seven-readings":  "/A.WORDS/index.php/FILL.php/a%2Fb%5Cc;e/A.json",
			"accented":        "/A.WORDS/index.php/ACCENTS.php/a%2Fb%5Cc;e/A.json",
			"all-shapes":      "/t99/WORDS/FILL;b%2Fc%3Bd%5Ce//f%2541%0A",
			"shapes-all-over": "/t99/WORDS/SHAPES",
			"deep":            "/A.sql%2F.a.b.c.d/wp-signup.php/__data.jsonDEEPA.vendor;%0A%25252F",
			"deep-words":      "/A.WORDS%2F.a.b/index.phpDEEP/A.b.c.json;%0A%25252F",
			"deep-and-plain":  "/A.a.b.c.d/index.phpDEEP/A.b.c.json/",
			"deep-and-query":  "/a.b%2Fc/index.phpDEEP/A.json;%0A%25252F?rest.route=1;x",
			"beyond-ASCII":    "/index.php/ACCENTS/a%2Fb%5Cc//d;e/A.json",
		} {
			fill := max(1, size-len(words))
			targets[fmt.Sprint(name, "-", size)] = strings.NewReplacer(
				"WORDS", words, "FILL", strings.Repeat("x", fill), "SHAPES", strings.Repeat("a;b%2Fc/", 1+fill/8),
				"DEEP", strings.Repeat("/a", size*433/950), "ACCENTS", strings.Repeat("%C3%89", 1+size/6),
				"PAIRS", strings.Repeat("k=v;", 1+size/5), "NAMES", strings.Repeat("+k1=v&", 1+size/6)).Replace(shape)
		}
	}
	return targets
}

// denials returns a rule for each regexp.
func denials(exprs ...string) (site string) {
	for i, expr := range exprs {
		site += fmt.Sprintf("@m%d path_regexp %s\nrespond @m%[1]d 403\n", i, expr)
	}
	return site
}

// regexpRules are of the kinds that the configs of PHP applications have: few are anchored, and few have a word that every match holds.
var regexpRules = map[string]string{
	"one-list-of-extensions": denials(`\.(ini|log|.*sql|tmpl(\.php)?|ya?ml)(~|\.old)?$`),
	"cms-with-source-files": denials(
		`\.[^/]*/.*\.phar$`, `/(libraries|vendor)/.+\.php$`, `^/tenants/[^/]+/uploads/.*\.php$`, `^/tenants/.+/secret/`,
		`\.(dist|hook|include|lock|mk|plugin|pot|.*dump|skin|view(\.php)?|ya?ml)(~|\.sw[a-p]|\.old|\.rej)?$`+
			`|^/(\..+|Changes.*|Makefile|Vagrantfile|bower\.(json|lock))$|/#[^/]*#$|\.php(~|\.sw[a-p]|\.old|\.rej)$`),
	"asset-manager": denials(
		`(?i)/\.(?:[^w]|w[^e])`, `~$`, `(?i)\.(?:back?up|cfg|dist|ini|log|psd|sh|sql|sw[a-p])$`, `(?i)^/store/.*\.(ph(p\d?|tml)|cgi)(/|$)`) + `
		@preview path_regexp .*/(photo|clip)-preview__\d+__.*
		rewrite @preview /store/previews{path}
		@stamped path_regexp stamped ^/stamp-\d+/(.+)$
		rewrite @stamped /{re.stamped.1}
		@media path_regexp (?i)(.+?)\.(css|js|jpe?g|gif|png|svgz?|webp|mp[34]|pdf|docx?|xlsx?)$
		header @media Cache-Control max-age=86400
	`,
	"flat-file-cms": denials(
		`/(\.hg|tmp|scripts|journal|snapshots|specs)/.*$`, `/(core|packages)/.*\.(txt|json|md|html?|ya?ml|php\d?|rb|py|tpl|sh)$`,
		`/content/.*\.(txt|md|ya?ml|php\d?|rb|py|tpl|sh)$`, `/(COPYING.txt|package.lock|package.json|server.conf|\.htpasswd)`),
	"shop": denials(`/\..*$|/reports/.*\.xml$|skin_overrides/.*\.xml`, `^/(Setup|Update)/`) + `
		@private path /files/invoices/* /files/exports/* /files/buyers/* /reports/*
		respond @private 403
		@asset path_regexp asset ^/assets/(release\d*/)?(.*)$
		rewrite @asset /asset.php?name={re.asset.2}
	`,
}

// respondBeforeProxy answers every request of the benchmarks itself. On a site with no back end at all, the guard has less to do.
var respondBeforeProxy = "@reads method GET\nrespond @reads ok\n" + testbed.Echo("up")

var patternWord = regexp.MustCompile(`[a-zA-Z]{2,}`)

// beforeBackEnds puts rules before respond, and before a proxy, for whose sake the guard also makes aliases.
// It takes their words from the lines that have patterns.
func beforeBackEnds(name, rules string) []awkwardSite {
	var words []string
	for line := range strings.Lines(rules) {
		if _, patterns, found := strings.Cut(line, "path"); found {
			words = append(words, patternWord.FindAllString(patterns, -1)...)
		}
	}
	slices.Sort(words)
	allWords := strings.Join(slices.Compact(words), "-") + "-"
	return []awkwardSite{
		{name: name + ",respond", site: rules + "\n" + respondBeforeProxy, words: allWords},
		{name: name + ",proxy", site: rules + "\n" + testbed.Echo("up"), words: allWords},
	}
}

func awkwardSites(b *testing.B) (sites []awkwardSite) {
	if *siteFiles != "" {
		files, err := filepath.Glob(*siteFiles)
		if len(files) == 0 {
			b.Fatalf("-rules %q matches no file (%v)", *siteFiles, err)
		}
		for _, file := range files {
			sites = append(sites, beforeBackEnds(filepath.Base(file), testbed.ReadFile(b, file))...)
		}
		return sites
	}
	for _, s := range largeSites {
		s.site += "\n" + testbed.Echo("up")
		sites = append(sites, s)
	}
	for _, name := range slices.Sorted(maps.Keys(regexpRules)) {
		sites = append(sites, beforeBackEnds(name, regexpRules[name])...)
	}
	return sites
}

// The last row of each site, "worst", measures the costliest of its crafted targets once more.
func BenchmarkAwkwardSite(b *testing.B) {
	for _, s := range awkwardSites(b) {
		b.Run(s.name, func(b *testing.B) {
			r := startRivals(b, s.outside, s.site, "")
			row := func(name string, targets ...string) (ratio float64) {
				b.Run(name, func(b *testing.B) { ratio = r.race(b, targets, targets) })
				return ratio
			}
			const encodedSlash, session = "/t99/projects/group%2Fproject", "/t99/cart;jsessionid=0123456789ABCDEF"
			wantStatus(b, r.ours, []string{encodedSlash, session}, http.StatusOK)
			row("log", testbed.PlainTargets(b)...)
			row("encoded-slash", encodedSlash)
			row("jsessionid", session)

			crafted := costlyTargets(s.words)
			worst, worstRatio := "", 0.0
			for _, name := range slices.Sorted(maps.Keys(crafted)) {
				if ratio := row("crafted/"+name, crafted[name]); ratio > worstRatio {
					worst, worstRatio = name, ratio
				}
			}
			if worst != "" {
				row("worst/"+worst, crafted[worst])
			}
		})
	}
}
