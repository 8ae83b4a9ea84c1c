package check

import (
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/source"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/spelling"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
)

func findTooNarrow(s *site) []*draft {
	return slices.Concat(eachRule(findOnePathOnly)(s), eachRule(findHeadLetThrough)(s), s.findUndeniedExclusions())
}

// findOnePathOnly reports an exact pattern for a directory.
func findOnePathOnly(r *rule) *draft {
	for _, p := range r.stopped {
		globs := r.wholeDirectory(p.clue)
		if globs == nil {
			continue
		}
		for _, inside := range r.search.ways(question{}, journey{request: p.request}, wanting(survey.Hint(route.Glob, path.Join(p.path(), "*"))), avoiding(directories)) {
			if !r.wouldProtect(inside, p) {
				continue
			}
			at := r.at.LineOf(p.clue.Text)
			d := r.newDraft(Warning, TooNarrow, inside)
			d.Place, d.widens = at.Place, true
			// A login that is not for the site protects next to nothing.
			if p.clue.Text == "/" && r.isLogin() {
				d.Level = Error
			}
			d.Message = fmt.Sprintf("%s covers that one path, and none below it", r.title(p.clue))
			d.Advice = fmt.Sprintf("match `%s`, less what must stay open", strings.Join(globs, " "))
			d.offer(at.ReplaceGlobs(replacing(p.clue.Text, globs...)))
			return d
		}
	}
	return nil
}

// wouldProtect is for a journey like that of p. It is false for one that is stopped anyway, or
// is let in by name, or that another application serves, or that lands on a page for all.
func (r *rule) wouldProtect(j journey, p plain) bool {
	if !r.site.isServed(j) {
		return false
	}
	hasOwnBackEnd := r.block() != nil && r.block().Does.Has(route.Serving) && r.site.isServed(p.to)
	isRouteForLogin := r.isLogin() && endsAtScript(j)
	isExempt := slices.ContainsFunc(r.site.cluesTo(r.step), func(c *survey.Clue) bool { return c.Of.IsNegated && r.site.matches(c, j.request) })
	return (!hasOwnBackEnd || j.goesWhere(p.to)) && (j.keepsFile() || isRouteForLogin) && !isExempt && r.isGotPast(j)
}

// findHeadLetThrough reports a rule for GET alone. Routers answer HEAD with the same code, and the same headers.
func findHeadLetThrough(r *rule) *draft {
	asksForGet := func(m *survey.Matcher) bool {
		return m.Subject == survey.Method && !m.IsNegated && m.Reads(http.MethodGet)
	}
	if len(r.site.matchersOf(r.Routes, asksForGet)) == 0 {
		return nil
	}
	for _, p := range r.stopped {
		if j := r.site.follow(p.by(survey.Client{Method: http.MethodHead})); r.wouldProtect(j, p) {
			d := r.newDraft(Warning, TooNarrow, j)
			d.Message = fmt.Sprintf("%s is for GET and not for HEAD, which back ends answer alike", r.title(p.clue))
			d.Advice = "add HEAD to its `method` matcher"
			d.offer(r.at.AddMethod(http.MethodHead))
			return d
		}
	}
	return nil
}

// findUndeniedExclusions reports a `not path` that keeps a path from a proxy, where nothing
// else answers it. That is meant as a rule, but with no check the guard has none to extend.
func (s *site) findUndeniedExclusions() (drafts []*draft) {
	for _, st := range s.steps {
		hasExclusion := slices.ContainsFunc(s.cluesTo(st), func(c *survey.Clue) bool { return c.Of.IsNegated })
		if hasExclusion && s.serving[st.Step] && st.Step.IsBackEnd() {
			drafts = appendFound(drafts, s.checkExclusions(st))
		}
	}
	return drafts
}

func (s *site) checkExclusions(st step) *draft {
	find := search{site: s}
	for _, way := range find.meantFor(st, false) {
		i := slices.IndexFunc(way.conditions, func(c condition) bool { return c.clue != nil && c.matcher.IsNegated })
		if i < 0 {
			continue
		}
		if j, found := s.spellingThatReaches(st, way.request); found {
			excluded := way.conditions[i].clue.Text
			d := s.newDraft(Warning, TooNarrow, st, j.request)
			d.Place, d.Reaches, d.mustBeStopped = st.at.LineOf(excluded).Place, j.reaches(), true
			d.Message = fmt.Sprintf("`not` keeps %s from `%s`, but nothing denies it, so its other spellings get there", excluded, st.directive())
			d.Advice = "answer what is left over with `respond 403`, and have normalize_url in the site"
			s.offerFallback(d, st)
			return d
		}
	}
	return nil
}

func (s *site) spellingThatReaches(st step, q request) (journey, bool) {
	platforms := s.platformsAt(st.Step)
	// An alias is an ordinary URL, which no directive refuses. Of a directory, it is the one without the slash.
	for _, plainPath := range []string{q.path(), strings.TrimSuffix(q.path(), "a")} {
		for _, spelled := range spelling.Of(plainPath, reading.HabitsOf(platforms...)) {
			j := s.follow(q.sentAs(spelled.Target))
			if j.end == st.Step && spelled.Readers(platforms...) != nil && s.follow(q.withPath(plainPath)).end == nil && s.confirms(j) {
				return j, true
			}
		}
	}
	return journey{}, false
}

// offerFallback denies what the matcher of a step leaves out.
func (s *site) offerFallback(d *draft, st step) {
	var denials []string
	for _, c := range s.cluesTo(st) {
		if c.Of.IsNegated && isGlob(c) && strings.HasPrefix(c.Text, "/") {
			denials = append(denials, source.Denial(c.Text, false))
		}
	}
	text := strings.Join(denials, "\n")
	if len(s.directives) == 0 {
		text = withDirective(text)
	}
	d.offer(s.blockOf(st).Add(text))
}
