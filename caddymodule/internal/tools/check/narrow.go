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

// wellKnownDirectories are names that say what a slash at the end of a pattern does.
var wellKnownDirectories = []string{".git", ".hg", ".svn", "node_modules", "vendor", "wp-admin", "wp-includes"}

// findOnePathOnly reports an exact pattern for a directory.
func findOnePathOnly(r *rule) *draft {
	for _, p := range r.stopped {
		globs := r.wholeDirectory(p.clue)
		if globs == nil {
			continue
		}
		for _, inside := range r.site.samplesOf(route.Pattern{Text: path.Join(p.path(), "*")}, plainWord) {
			j, isPast := r.getsPast(p.withPath(inside))
			if !isPast || !r.wouldProtect(j, p) {
				continue
			}
			at := r.at.LineOf(p.clue.Text)
			d := r.newDraft(Warning, TooNarrow, j.request)
			d.Place = at.Place
			d.Message = fmt.Sprintf("%s covers that one path, and none below it", r.title(p.clue))
			d.Advice = fmt.Sprintf("match `%s`", strings.Join(globs, " "))
			d.offer(at.ReplaceGlobs(replacing(p.clue.Text, globs...)))
			return d
		}
	}
	return nil
}

// wholeDirectory returns the globs for all of the directory that an exact pattern names, or nil.
func (r *rule) wholeDirectory(c survey.Clue) []string {
	isExact := isGlob(c) && !c.IsNegated && !strings.ContainsAny(strings.TrimPrefix(c.Text, "*/"), "*?[")
	name := strings.ToLower(path.Base(c.Text))
	// To deny /admin to all may only be to turn scanners away.
	letsSomeIn := r.isLogin() || slices.ContainsFunc(r.Routes, survey.ExemptsClients)
	switch {
	case !isExact || c.IsAboutSlash:
		return nil
	case c.Text == "/" && !letsSomeIn: // many sites have no front page
		return nil
	case strings.HasSuffix(c.Text, "/"):
		return []string{c.Text + "*"}
	case slices.Contains(wellKnownDirectories, name), letsSomeIn && name == "admin":
		return []string{c.Text, c.Text + "/*"}
	}
	return nil
}

// wouldProtect is false for a path below that of p which another application serves, or which lands on a page for all.
func (r *rule) wouldProtect(j journey, p plain) bool {
	hasOwnBackEnd := r.block() != nil && r.block().Does.Has(route.Serving) && r.site.isServed(p.to)
	if hasOwnBackEnd && !j.goesWhere(p.to) {
		return false
	}
	isRouteForLogin := r.isLogin() && endsAtScript(j)
	return j.keepsFile() || isRouteForLogin
}

// findHeadLetThrough reports a rule for GET alone. Routers answer HEAD with the same code, and the same headers.
func findHeadLetThrough(r *rule) *draft {
	if !slices.ContainsFunc(r.Routes, func(rt *route.Route) bool { return survey.AsksForMethod(rt, http.MethodGet) }) {
		return nil
	}
	for _, p := range r.stopped {
		p.method = http.MethodHead
		if j, isPast := r.getsPast(p.request); isPast && r.wouldProtect(j, p) {
			d := r.newDraft(Warning, TooNarrow, p.request)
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
		if !s.serving[st.Step] || !st.Step.IsBackEnd() {
			continue
		}
		for _, c := range s.cluesTo(st) {
			if d := s.checkExclusion(st, c); d != nil {
				drafts = append(drafts, d)
				break
			}
		}
	}
	return drafts
}

func (s *site) checkExclusion(st step, c survey.Clue) *draft {
	if !c.IsNegated || c.Matcher == nil {
		return nil
	}
	for _, q := range s.markedRequests(st, c) {
		q = q.withPath(unmarked(q.path()))
		if !s.matches(c.Pattern, q) || s.follow(q).end != nil {
			continue
		}
		if j, found := s.spellingThatReaches(st, q); found {
			at := st.at.LineOf(c.Text)
			d := s.newDraft(Warning, TooNarrow, st, j.request)
			d.Place, d.mustBeStopped = at.Place, true
			d.Message = fmt.Sprintf("`not` keeps %s from `%s`, but nothing denies it, so its other spellings get there", c.Text, st.directive())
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
	for _, plainPath := range []string{q.path(), strings.TrimSuffix(q.path(), string(plainWord))} {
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
		if c.IsNegated && isGlob(c) && strings.HasPrefix(c.Text, "/") {
			denials = append(denials, source.Denial(c.Text, false))
		}
	}
	text := strings.Join(denials, "\n")
	if len(s.directives) == 0 {
		text = withDirective(text)
	}
	d.offer(s.blockOf(st).Add(text))
}
