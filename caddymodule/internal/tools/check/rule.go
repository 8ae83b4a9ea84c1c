package check

import (
	"slices"
	"sync"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
)

// A rule is a step that turns requests away.
type rule struct {
	step
	site   *site
	search search
	// stopped and missed are the requests that the rule is meant for, by whether they get to it.
	stopped []plain
	missed  []miss
	isKnown map[plainKey]bool
	// exemptions are the openings that its own matchers leave.
	exemptions    []journey
	bypasses      func() []bypass
	stoppedOfKind map[attemptKind]int
}

func (s *site) newRule(st step) *rule {
	r := &rule{step: st, site: s, search: search{site: s, own: st.Routes}, isKnown: map[plainKey]bool{}, stoppedOfKind: map[attemptKind]int{}}
	r.bypasses = sync.OnceValue(r.findBypasses)
	// What looks like a file may be a route of a script's, as /report.csv is. Denials are mostly for files.
	if r.isLogin() && s.runsScripts {
		r.search.files = []string{"-is-missing"}
	}
	return r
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

// isGotPast reports whether the real routes serve the request of a journey, with neither the rule nor a check in its place.
func (r *rule) isGotPast(j journey) bool {
	// A login for the whole site replaces no denial, but it may replace a login.
	isReplaced := r.isLogin() && len(j.logins) > 0
	if !r.site.isServed(j) || j.meets(r.step) || isReplaced {
		return false
	}
	elsewhere := r.site.follow(j.request.withPath("/no-such-page"))
	return r.otherCheck(j, elsewhere) == nil && r.site.confirms(j)
}

// isHidden reports whether a rewrite that is a rule has taken the request.
func (s *site) isHidden(j journey) bool {
	return len(j.rewrites) > 0 && slices.ContainsFunc(s.rules(), func(r *rule) bool { return r.Step.Kind == route.Rewrites && j.meets(r.step) })
}

// apart returns the routes to each of two steps that do not lead to both.
func apart(a, b step) (onlyA, onlyB []*route.Route) {
	i := 0
	for i < min(len(a.Routes), len(b.Routes)) && a.Routes[i] == b.Routes[i] {
		i++
	}
	return a.Routes[i:], b.Routes[i:]
}
