package check

// This file guesses what an operator intends: which steps are rules, and which ways past one are wanted.

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
)

func (s *site) findRules() (rules []*rule) {
	// A rewrite may send what it hides to a denial, which is then a page and not a rule.
	denied, hiddenAt := map[string]bool{}, map[string]bool{}
	for _, st := range s.steps {
		denied[onlyPathDeniedBy(st)] = true
	}
	hides := map[*route.Step]bool{}
	for _, st := range s.steps {
		to := fixedRewriteOf(st.Step)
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
		if isCheck || hides[st.Step] || s.turnsAwayByAnswer(st) || isLoginPlugin(st) {
			r := s.newRule(st)
			// A request for a made-up value, or against a made-up disk, would tell nothing.
			if !slices.ContainsFunc(r.Routes, s.restsOnVariable) && !r.dependsOnDisk() {
				r.findRequests()
			}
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
func fixedRewriteOf(st *route.Step) string {
	if st.Kind != route.Rewrites || st.Route.Name == "" {
		return ""
	}
	to := strings.Trim(st.Rewrite.URI, "'")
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
	// isKeptFromClients is for the shortest path of a pattern: any script in a directory, or WordPress's remote access.
	isKeptFromClients = regexp.MustCompile(`./a\.php(/|$)|/xmlrpc\.php`).MatchString
)

// seemsToHide reports whether a rewrite is there to keep clients from its paths.
func (s *site) seemsToHide(st step, to string) bool {
	if namesDenial(to) || saysDenied(st.at.MatcherName()) {
		return true
	}
	return isIndexPage(to) && slices.ContainsFunc(s.about[st.Step.Route].clues, func(c *survey.Clue) bool {
		return !c.Of.IsNegated && isKeptFromClients(targetMeantBy(c))
	})
}

// turnsAwayByAnswer reports whether a redirect, or a `respond` with no error status, is there to keep clients out.
func (s *site) turnsAwayByAnswer(st step) bool {
	if !st.Step.IsRespond || !st.Step.Ends() || st.Step.Kind == route.Denies {
		return false
	}
	saysSo := st.readsURL() && saysDenied(st.at.MatcherName())
	return saysSo || s.exemptsClients(st)
}

// isLoginPlugin goes by the name, as that of caddy-security's `authorize`. Any other plugin may do anything.
func isLoginPlugin(st step) bool {
	return st.Step.Kind == route.Unknown && saysLogin(st.directive())
}

// exemptsClients reports whether a step stands under `not remote_ip` or `not client_ip`.
func (s *site) exemptsClients(st step) bool {
	return len(s.matchersOf(st.Routes, func(m *survey.Matcher) bool { return m.Subject == survey.Peer && m.IsNegated })) > 0
}

// isFallback reports whether the rule denies all that the routes before it, in its block, have not taken.
func (r *rule) isFallback() bool {
	for _, rt := range slices.Backward(r.Routes) {
		if rt.Does.Has(route.Serving) {
			break
		}
		if rt.Reads.Has(route.URL) || r.site.asksAboutClient(rt) {
			return false
		}
	}
	return r.Step.Kind == route.Denies
}

// isUnlisted reports whether a rule stops p because no route is for its path, and not for who sends it.
func (r *rule) isUnlisted(p plain) bool {
	if p.to.end == nil {
		return r.isFallback()
	}
	own, _ := apart(r.site.first[p.to.end], r.step)
	return r.isFallback() && !slices.Contains(p.to.met, p.to.end) && !r.site.asksAboutClient(own...)
}

// levelOfShadow is that of a miss which taker has taken first. It is "" where the operator seems to want that.
func (r *rule) levelOfShadow(m miss, taker step) Level {
	own, others := apart(r.step, taker)
	picksClients := r.site.asksAboutClient(own...)
	takesTheRest := !picksClients && !slices.ContainsFunc(own, func(rt *route.Route) bool { return rt.Reads.Has(route.URL) })
	isSteered := r.site.asksAboutClient(others...) || slices.ContainsFunc(others, func(rt *route.Route) bool { return rt.Hosts != nil })
	switch {
	case takesTheRest && !r.isLogin(), m.restsOnPlugin():
		return ""
	case !m.isPartial && !isSteered:
		return Error
	case !picksClients && r.isCarvedOut(m):
		return ""
	case !takesTheRest && r.isSortedBehind(taker):
		return Error
	}
	// The order is the operator's, who may still not have seen that two patterns meet, or that anyone can send a header.
	isOverlap := !isSteered && slices.ContainsFunc(own, (*route.Route).HasPatterns) && !r.isCarvedOut(m)
	isByHeader := m.request.Header != nil && !picksClients && !slices.ContainsFunc(others, (*route.Route).HasPatterns)
	getsProtected := slices.ContainsFunc(r.stopped, func(p plain) bool { return r.site.endsWhere(m.journey, p) })
	getsDeniedFile := !r.isLogin() && m.end.Kind == route.ServesFiles
	if (isOverlap || isByHeader) && (getsProtected || getsDeniedFile) {
		return Warning
	}
	return ""
}

// isCarvedOut reports whether a miss is let in by a pattern that names a part of the rule's, as /admin/public/* does of /admin/*.
func (r *rule) isCarvedOut(m miss) bool {
	own := r.patternFor(m.journey)
	return own.matcher != nil && slices.ContainsFunc(m.conditions, func(c condition) bool {
		if c.clue == nil || c.matcher.IsNegated || c.route == nil || !r.isForeign(c.route) {
			return false
		}
		outside, _ := pathFor(c, condition{matcher: own.matcher, view: own.view})
		return outside == ""
	})
}

// isSortedBehind reports whether it is Caddy's sort, not the operator, that puts a block before the rule.
func (r *rule) isSortedBehind(taker step) bool {
	own, block := r.at.Fork(taker.at)
	if own == nil || own.Parent.KeepsOrder() {
		return false
	}
	isBlock := block.IsExclusive() || block.KeepsOrder() || block.Name() == "php_server"
	// A rule for outsiders that is written below a block may well be meant for the rest only, if there is any.
	guardsRest := slices.ContainsFunc(r.stopped, func(p plain) bool { return p.to.end != nil })
	mayBeForRest := !r.Step.Route.HasPatterns() && r.site.exemptsClients(r.step) && guardsRest
	return isBlock && (own.IsWrittenBefore(block) || own == r.at && !mayBeForRest)
}

// isPageForAll reports whether a rewrite to one page is an exception to p's rule: that is for every path, or the page is for every request.
func (s *site) isPageForAll(j journey, p plain) bool {
	mayBeFallback := path.Dir(j.path) == "/" || s.asksDisk
	return p.clue.Matcher == nil || isIndexPage(j.path) && mayBeFallback
}

// levelOf returns that of a leak which the guard would stop.
func (r *rule) levelOf(a attempt, j journey) Level {
	// No route would have taken the rule's path to this back end, so it may well not have it.
	if a.isDisguise && a.plain.to.end == nil && !r.isFallback() {
		return Note
	}
	isNotFoundPage := survey.DeniesAsNotFound(r.Step) && r.isUnlisted(*a.plain)
	landsOnIndex := j.end.FastCGI && !a.plain.to.runsOwnScript()
	onlyGetsFrontController := a.Names.Has(reading.FrontController) || landsOnIndex
	// Most denials of a path are about files, which a front controller does not serve.
	deniesPath := !r.isLogin() && a.plain.clue != everyPath && a.witness().path() != a.plain.path()
	mayMissNothing := onlyGetsFrontController && deniesPath
	if isNotFoundPage || mayMissNothing {
		return Warning
	}
	return Error
}

// isToldApart reports whether the operator has given the alias a meaning of its own.
func (r *rule) isToldApart(a attempt, j journey) bool {
	for _, rt := range r.Routes {
		if rt.TellsApart(strings.ToLower(j.request.path())) || rt.TellsApart(strings.ToLower(j.path)) {
			return true
		}
	}
	// Whoever lets /_next/* in does not mean the data of every page.
	if a.Names.Has(reading.PageData) && strings.HasPrefix(a.Target, "/_next/") {
		return false
	}
	hasOwnRoute := slices.ContainsFunc(j.entered, func(rt *route.Route) bool {
		return rt.HasPatterns() && rt.Does.Has(route.Serving) && !slices.Contains(a.plain.to.entered, rt)
	})
	return hasOwnRoute || slices.ContainsFunc(r.site.cluesTo(r.step), func(c *survey.Clue) bool {
		exempts := c.Of.IsNegated && r.site.matches(c, j.request)
		return c.IsAboutSlash || exempts
	})
}

// wellKnownDirectories are names that say what a slash at the end of a pattern does.
var wellKnownDirectories = []string{".git", ".hg", ".svn", "node_modules", "vendor", "wp-admin", "wp-includes"}

// wholeDirectory returns the globs for all of the directory that an exact pattern names, or nil.
func (r *rule) wholeDirectory(c *survey.Clue) []string {
	isExact := isGlob(c) && !strings.ContainsAny(strings.TrimPrefix(c.Text, "*/"), "*?[")
	name := strings.ToLower(path.Base(c.Text))
	// To deny /admin to all may only be to turn scanners away.
	letsSomeIn := r.isLogin() || r.site.exemptsClients(r.step)
	switch {
	case !isExact || c.IsAboutSlash:
		return nil
	case c.Text == "/" && (!letsSomeIn || len(c.Of.Clues) > 1): // many sites have no front page, and a list names it as one page
		return nil
	case strings.HasSuffix(c.Text, "/"):
		return []string{c.Text + "*"}
	case slices.Contains(wellKnownDirectories, name), letsSomeIn && name == "admin":
		return []string{c.Text, c.Text + "/*"}
	}
	return nil
}

// isForOneLevel reports whether a glob is meant to leave subdirectories alone. WordPress runs scripts from those of wp-includes.
func isForOneLevel(glob string) bool {
	return strings.EqualFold(path.Base(path.Dir(glob)), "wp-includes")
}

var (
	// isPublicHeader is for those that tell what a client wants, and not who it is.
	isPublicHeader = regexp.MustCompile(`(?i)^(accept|connection|content-|upgrade|user-agent|origin|range|sec-|x-requested-with)`).MatchString
	isSecretName   = regexp.MustCompile(`(?i)token|secret|key|pass|auth|sig`).MatchString
)

// isStranger reports whether anyone can be such a client. Any other header, a secret in the query and an address count as credentials.
func isStranger(c survey.Client) bool {
	for name := range c.Header {
		if !isPublicHeader(name) {
			return false
		}
	}
	for name := range c.Query {
		if isSecretName(name) {
			return false
		}
	}
	return c.Address == ""
}
