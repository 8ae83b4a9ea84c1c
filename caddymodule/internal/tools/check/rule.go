package check

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
)

// A rule is a step that turns requests away.
type rule struct {
	step
	site *site
	// stopped and missed are the plain requests that the rule is meant for, by whether they get to it.
	stopped, missed []plain
	// redirected are those of missed that the site redirects. It does not redirect their aliases.
	redirected []plain
	// unsampled is a pattern of the rule for which no request could be made, or "".
	unsampled string
	// exemptions are the openings that its own matchers leave.
	exemptions func() []opening
}

func (s *site) findRules() (rules []*rule) {
	// A rewrite may send what it hides to a denial, which is then a page and not a rule.
	denied, hiddenAt := map[string]bool{}, map[string]bool{}
	for _, st := range s.steps {
		denied[onlyPathDeniedBy(st)] = true
	}
	hides := map[*route.Step]bool{}
	for _, st := range s.steps {
		to := fixedRewriteOf(st)
		if to == "" {
			continue
		}
		if denied[to] || s.seemsToHide(st, to) {
			hides[st.Step] = true
			hiddenAt[to] = true
		}
	}
	for _, st := range s.steps {
		isCheck := st.Step.IsCheck() && !hiddenAt[onlyPathDeniedBy(st)]
		if isCheck || hides[st.Step] || turnsAwayByAnswer(st) || isLoginPlugin(st) {
			r := &rule{step: st, site: s}
			r.exemptions = sync.OnceValue(r.findExemptions)
			r.makePlainRequests()
			rules = append(rules, r)
		}
	}
	return rules
}

func onlyPathDeniedBy(st step) string {
	if patterns := st.Step.Route.Patterns; st.Step.Kind == route.Denies && len(patterns) == 1 {
		return patterns[0].Text
	}
	return ""
}

// fixedRewriteOf returns, in lower case, the one path to which a step rewrites some paths, or "".
func fixedRewriteOf(st step) string {
	if st.Step.Kind != route.Rewrites || st.Step.Route.Name == "" {
		return ""
	}
	to := strings.Trim(st.Step.Rewrite.URI, "'")
	if !strings.HasPrefix(to, "/") || strings.ContainsAny(to, "{?") {
		return ""
	}
	return strings.ToLower(to)
}

var (
	namesDenial = regexp.MustCompile(`^/4(0[0-9]|10)(\.\w+)?$`).MatchString
	// saysDenied is for the name of a matcher.
	saysDenied = regexp.MustCompile(`(?i)block|forbid|deny|denied|disallow|restrict`).MatchString
	saysLogin  = regexp.MustCompile(`authorize|auth$`).MatchString
	// isKeptFromClients is for a sample of a pattern: any script in a directory, or WordPress's remote access.
	isKeptFromClients = regexp.MustCompile(`./a\.php(/|$)|/xmlrpc\.php`).MatchString
)

// seemsToHide reports whether a rewrite is there to keep clients from its paths.
func (s *site) seemsToHide(st step, to string) bool {
	if namesDenial(to) || saysDenied(st.at.MatcherName()) {
		return true
	}
	return isIndexPage(to) && slices.ContainsFunc(s.clues[st.Step.Route], func(c survey.Clue) bool {
		return !c.IsNegated && slices.ContainsFunc(meantBy(c), isKeptFromClients)
	})
}

// turnsAwayByAnswer reports whether a redirect, or a `respond` with no error status, is there to keep clients out.
func turnsAwayByAnswer(st step) bool {
	if !st.Step.IsRespond || !st.Step.Ends() || st.Step.Kind == route.Denies {
		return false
	}
	saysSo := st.readsURL() && saysDenied(st.at.MatcherName())
	return saysSo || slices.ContainsFunc(st.Routes, survey.ExemptsClients)
}

// isLoginPlugin goes by the name, as that of caddy-security's `authorize`. Any other plugin may do anything.
func isLoginPlugin(st step) bool {
	return st.Step.Kind == route.Unknown && saysLogin(st.directive())
}

// earlier returns the steps that Caddy tries before the rule.
func (r *rule) earlier() []step {
	return r.site.steps[:r.index]
}

// block returns the innermost of the rule's routes that reads the URL, or nil.
func (r *rule) block() *route.Route {
	for _, rt := range slices.Backward(r.Routes) {
		if rt.Reads.Has(route.URL) {
			return rt
		}
	}
	return nil
}

func (r *rule) isLogin() bool {
	return r.Step.Kind == route.Authenticates || r.Step.Kind == route.Unknown
}

// wayPast returns the journey of a request, and whether that is served without the rule having a say.
func (r *rule) wayPast(q request) (journey, bool) {
	j := r.site.follow(q)
	return j, r.site.isServed(j) && !j.meets(r.step)
}

// sharesLogin reports whether the rule is a login, and the journey passes one that is just like it.
func (r *rule) sharesLogin(j journey) bool {
	return r.isLogin() && slices.ContainsFunc(j.logins, func(login *route.Step) bool { return survey.IsSameLogin(login, r.Step) })
}

// otherCheck returns a step of the journey that may do the rule's work: a login that the
// usual journey lacks or, in the place of a login, a plugin. It is nil if there is none.
func (r *rule) otherCheck(j, usual journey) *route.Step {
	for _, st := range j.met {
		mayLogIn := st.Kind == route.Unknown && st != j.end && r.isLogin()
		mayCheck := st.Kind == route.Authenticates || mayLogIn
		if mayCheck && !slices.Contains(usual.met, st) {
			return st
		}
	}
	return nil
}

// getsPast is wayPast for a request that the real routes serve, with no check in the place of the rule.
func (r *rule) getsPast(q request) (journey, bool) {
	j, isPast := r.wayPast(q)
	if !isPast || r.sharesLogin(j) {
		return j, false
	}
	// A login for the whole site replaces no denial, but it may replace a login.
	elsewhere := r.site.follow(q.withPath(path.Join("/", string(marker))))
	isReplaced := r.isLogin() && len(j.logins) > 0
	if isReplaced || r.otherCheck(j, elsewhere) != nil {
		return j, false
	}
	return j, r.site.confirms(j)
}
