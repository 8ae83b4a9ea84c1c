package check

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
)

// A mistake is a `path` pattern, on any route, with a request that it is meant for and does not match.
type mistake struct {
	survey.Clue
	draft *draft
	step  step
}

// eachGlob takes a function that words the draft of a mistake, and reports whether that is of its kind. A line gets one.
func eachGlob(describe func(mistake) bool) func(*site) []*draft {
	return func(s *site) (drafts []*draft) {
		for _, st := range s.steps {
			for _, r := range st.Routes {
				if s.inside[r][0].index == st.index {
					drafts = append(drafts, s.mistakesOf(r, st, describe)...)
				}
			}
		}
		return drafts
	}
}

func (s *site) mistakesOf(r *route.Route, st step, describe func(mistake) bool) (drafts []*draft) {
	for _, c := range s.clues[r] {
		if !isMistaken(c) || c.Text == nginxRegexpSign || s.restsOnVariable(r) {
			continue
		}
		meant := meantBy(c)
		i := slices.IndexFunc(meant, func(target string) bool {
			return !slices.ContainsFunc(c.Alternatives, func(p route.Pattern) bool { return s.matches(p, get(s.hosts[0], target)) })
		})
		at := st.at.LineOf(c.Text)
		if i < 0 || slices.ContainsFunc(drafts, func(d *draft) bool { return d.Place == at.Place }) {
			continue
		}
		d := s.newDraft(Error, "", st, get(s.hosts[0], meant[i]))
		d.Place, d.Label = at.Place, "does not match"
		// An exemption that misses makes its rule no weaker.
		if !c.IsNegated || r.Does.Has(route.Serving) {
			d.route = r
		}
		if describe(mistake{c, d, st}) {
			drafts = append(drafts, d)
		}
	}
	return drafts
}

func findNeverMatches(m mistake) bool {
	if querySyntax.MatchString(m.Text) || isRegexp(m.Text) {
		return false
	}
	d := m.draft
	d.Kind = NeverMatches
	if hasFragment(m.Text) {
		d.Message = fmt.Sprintf("`%s` holds a fragment, which browsers do not send", m.Text)
		d.Advice = "match the paths that the page loads its data from"
		return true
	}
	d.Message = fmt.Sprintf("`%s` matches no path, since every path starts with a slash", m.Text)
	d.Advice = "start the pattern with / or *"
	if listSyntax.MatchString(m.Text) || strings.HasPrefix(m.Text, "'") {
		d.Message = fmt.Sprintf("`%s` matches no path, since `path` takes one pattern a word, with no quotes or commas", m.Text)
		d.Advice = "set the patterns apart with spaces alone"
	}
	d.offer(m.step.at.LineOf(m.Text).ReplaceGlobs(globsIn))
	return true
}

func findNotAGlob(m mistake) bool {
	d, at := m.draft, m.step.at.LineOf(m.Text)
	d.Kind = NotAGlob
	switch {
	case querySyntax.MatchString(m.Text):
		glob, query, _ := strings.Cut(m.Text, "?")
		d.Message = fmt.Sprintf("`%s` holds a query, which `path` never sees", m.Text)
		d.Advice = "match the query with a `query` matcher"
		d.offer(at.UseQuery(glob, strings.Split(query, "&")))
	case isRegexp(m.Text):
		d.Message = fmt.Sprintf("`%s` is not a glob, and `path` knows no other syntax", m.Text)
		offerRegexp(d, m.step, m.Clue)
	default:
		return false
	}
	return true
}

func offerRegexp(d *draft, st step, c survey.Clue) {
	d.Advice = "use a `path_regexp` matcher"
	if expr := regexpForAll(c); expr != "" {
		d.Advice += ", as in `path_regexp " + expr + "`"
		d.offer(st.at.LineOf(c.Text).UseRegexp(c.Text, expr))
	}
}

// findShallowGlob reports a pattern like /uploads/*.php, whose * stops at a slash.
func findShallowGlob(r *rule) *draft {
	for _, p := range r.stopped {
		c := p.clue
		if !isGlob(c) || c.IsNegated || !strings.HasPrefix(path.Base(c.Text), "*") || strings.HasSuffix(p.path(), "/") {
			continue
		}
		directory, file := path.Split(p.path())
		deeper := p.withPath(directory + "2024/" + file)
		if r.site.matches(c.Pattern, deeper) {
			continue
		}
		if j, isPast := r.getsPast(deeper); isPast && j.keepsFile() {
			d := r.newDraft(Error, ShallowGlob, deeper)
			d.Place = r.at.LineOf(c.Text).Place
			d.Message = fmt.Sprintf("`%s` misses subdirectories, since its * stops at a slash", c.Text)
			offerRegexp(d, r.step, c)
			return d
		}
	}
	return nil
}
