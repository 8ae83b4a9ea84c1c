package check

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/source"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
)

var (
	// A lone . or * is no sign, since /.* and /logo.* are good globs. Nor are the brackets of /wiki/C_(language).
	regexpSyntax = regexp.MustCompile(`^\^|\$$|\||\(\.[*+]\)|\(\?|[.\])]\+|\)\?|\\[.dw]`)
	braceList    = regexp.MustCompile(`\{\w+(,\w+)+\}`)
	querySyntax  = regexp.MustCompile(`\?[\w.-]+=`)
	// globStar is a * that repeats nothing, in a pattern that mixes the two syntaxes.
	globStar = regexp.MustCompile(`(^|[^.\])])\*(\.\b|\.\()?`)
)

// mistakenGlobs are the findings on each route's own patterns.
type mistakenGlobs map[*route.Route][]Finding

func (m mistakenGlobs) in(routes []*route.Route) (findings []Finding) {
	for _, r := range routes {
		findings = append(findings, m[r]...)
	}
	return findings
}

func (s *site) findMistakenGlobs() mistakenGlobs {
	found := mistakenGlobs{}
	for _, st := range s.steps {
		for _, r := range st.Routes {
			if _, isDone := found[r]; isDone {
				continue
			}
			found[r] = nil
			for _, c := range survey.CluesOf(r) {
				if f, isMistaken := s.checkGlob(c, r, st.at); isMistaken {
					found[r] = append(found[r], f)
				}
			}
		}
	}
	return found
}

func (s *site) checkGlob(c survey.Clue, r *route.Route, near *source.Statement) (Finding, bool) {
	if c.Syntax != route.Glob || c.Matcher == nil {
		return Finding{}, false
	}
	glob, query, _ := strings.Cut(c.Text, "?")
	var meant []string
	hasQuery := querySyntax.MatchString(c.Text)
	switch {
	case hasQuery:
		for _, sample := range samples(route.Pattern{Text: glob}) {
			meant = append(meant, sample+"?"+strings.ReplaceAll(query, "*", "a"))
		}
	case isRegexp(c.Text):
		meant = samples(route.Pattern{Syntax: route.Regexp, Text: meaningOf(c.Text)})
	}
	for _, target := range meant {
		q := request{methods[0], s.hosts[0], target}
		if slices.ContainsFunc(c.Alternatives, func(p route.Pattern) bool { return s.matches(p, q) }) {
			continue
		}
		at := near.LineOf(c.Text)
		f := s.finding(Error, NotAGlob, at, r.Name, q)
		if hasQuery {
			f.Message = fmt.Sprintf("`%s` holds a query, which `path` never sees", c.Text)
			f.Advice = "match the query with a `query` matcher"
			if f.Fix = at.WithQuery(glob, strings.Split(query, "&")); f.Fix != "" {
				f.Advice = "replace the line with"
			}
		} else {
			f.Message = fmt.Sprintf("`%s` is not a glob, and `path` knows no other syntax", c.Text)
			adviseRegexp(&f, at, c)
		}
		return f, true
	}
	return Finding{}, false
}

func isRegexp(glob string) bool {
	return regexpSyntax.MatchString(placeholder.ReplaceAllString(glob, "")) || braceList.MatchString(glob)
}

// meaningOf returns a regexp for what the author of a glob had in mind. A * that starts its last segment goes to any depth.
func meaningOf(glob string) string {
	var expr string
	if regexpSyntax.MatchString(glob) {
		expr = globStar.ReplaceAllStringFunc(glob, strings.NewReplacer("*.", `.*\.`, "*", ".*").Replace)
	} else {
		directory, last := path.Split(glob)
		if strings.HasPrefix(glob, "*") {
			directory, last = "", glob
		}
		wildcards := func(text, star string) string {
			return strings.NewReplacer(`\*`, star, `\?`, "[^/]", `\[`, "[", `\]`, "]", `\{`, "{", `\}`, "}").Replace(regexp.QuoteMeta(text))
		}
		expr = wildcards(directory, "[^/]*") + wildcards(last, ".*")
	}
	expr = braceList.ReplaceAllStringFunc(expr, strings.NewReplacer("{", "(", ",", "|", "}", ")").Replace)
	if strings.HasPrefix(expr, "/") {
		expr = "^" + expr
	}
	if open, isOpen := strings.CutSuffix(expr, ".*"); isOpen && !strings.HasSuffix(open, `\`) {
		expr = open
	} else if !strings.HasSuffix(expr, "$") {
		expr += "$"
	}
	return strings.TrimPrefix(expr, ".*")
}

// adviseRegexp gives one regexp for all patterns of the matcher. Like them, it ignores letter case.
func adviseRegexp(f *Finding, at *source.Statement, c survey.Clue) {
	var alternatives []string
	for _, p := range c.Alternatives {
		if p.Text != "~" { // nginx's sign for a regexp
			alternatives = append(alternatives, meaningOf(p.Text))
		}
	}
	expr := "(?i)" + strings.Join(alternatives, "|")
	if _, err := regexp.Compile(expr); err == nil && !strings.Contains(expr, "{http.") {
		f.Fix = at.WithRegexp(expr)
	}
	switch {
	case f.Fix == "":
		f.Advice = "use a `path_regexp` matcher"
	case at.IsJSON() || slices.ContainsFunc(c.Alternatives, func(p route.Pattern) bool { return !at.Spells(p.Text) }):
		f.Advice = "replace every `path` of the matcher with this one line"
	default:
		f.Advice = "replace the line with"
	}
}

// findShallowGlob reports a pattern like /uploads/*.php, whose * stops at a slash.
func (r *rule) findShallowGlob() (Finding, bool) {
	for _, p := range r.stopped {
		c := p.clue
		if c.Syntax != route.Glob || c.Matcher == nil || !strings.HasPrefix(path.Base(c.Text), "*") || strings.HasSuffix(p.path(), "/") {
			continue
		}
		directory, file := path.Split(p.path())
		deeper := p.withPath(directory + "2024/" + file)
		if r.site.matches(c.Pattern, deeper) || r.site.follow(deeper, detour{}).meets(r.step) {
			continue
		}
		if result, ok := r.getsPast(deeper); ok && isSameFile(deeper.path(), pathOf(result.Target)) {
			at := r.at.LineOf(c.Text)
			f := r.site.finding(Error, ShallowGlob, at, r.matcher(), deeper)
			f.Message = fmt.Sprintf("`%s` misses subdirectories, since its * stops at a slash", c.Text)
			adviseRegexp(&f, at, c)
			return f, true
		}
	}
	return Finding{}, false
}
