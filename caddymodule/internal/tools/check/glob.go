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
	*survey.Clue
	draft *draft
	step  step
}

// eachGlob takes a function that words the draft of a mistake, and reports whether that is of its kind. A line gets one.
func eachGlob(describe func(mistake) bool) func(*site) []*draft {
	return func(s *site) (drafts []*draft) {
		for _, st := range s.steps {
			for _, r := range st.Routes {
				if s.about[r].steps[0].index == st.index {
					drafts = append(drafts, s.mistakesOf(r, st, describe)...)
				}
			}
		}
		return drafts
	}
}

func (s *site) mistakesOf(r *route.Route, st step, describe func(mistake) bool) (drafts []*draft) {
	for _, c := range s.about[r].clues {
		if !isMistaken(c) || c.Text == nginxRegexpSign || s.restsOnVariable(r) {
			continue
		}
		meant, at := targetMeantBy(c, condition{matcher: c.Of}), st.at.LineOf(c.Text)
		if meant == "" || slices.ContainsFunc(drafts, func(d *draft) bool { return d.Place == at.Place }) || s.matchesRewritten(c, st) {
			continue
		}
		d := s.newDraft(Error, "", st, get(meant))
		d.Place, d.Label, d.widens = at.Place, "does not match", true
		// An exemption that misses makes its rule no weaker.
		if !c.Of.IsNegated || r.Does.Has(route.Serving) {
			d.route = r
		}
		if describe(mistake{c, d, st}) {
			drafts = append(drafts, d)
		}
	}
	return drafts
}

// matchesRewritten reports whether a rewrite makes a path for a pattern that lacks its slash, as `rewrite index.php` does.
func (s *site) matchesRewritten(c *survey.Clue, st step) bool {
	find := search{site: s, own: st.Routes}
	return s.firstRewrite < st.index && isMisshapen(c.Text) && slices.ContainsFunc(find.meantFor(st, false), func(j journey) bool {
		return slices.ContainsFunc(j.conditions, func(other condition) bool { return other.clue == c })
	})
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

func offerRegexp(d *draft, st step, c *survey.Clue) {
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
		directory, file := path.Split(p.path())
		if !isGlob(c) || !strings.HasPrefix(path.Base(c.Text), "*") || isForOneLevel(c.Text) || file == "" {
			continue
		}
		deeper := p.withPath(directory + "2024/" + file)
		if r.site.matches(c, deeper) {
			continue
		}
		if j := r.site.follow(deeper); j.keepsFile() && !r.isMeantFor(deeper) && r.isGotPast(j) {
			d := r.newDraft(Error, ShallowGlob, j)
			d.Place, d.widens = r.at.LineOf(c.Text).Place, true
			d.Message = fmt.Sprintf("`%s` misses subdirectories, since its * stops at a slash", c.Text)
			offerRegexp(d, r.step, c)
			return d
		}
	}
	return nil
}
