package check

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
)

// A rule is a step that turns requests away.
type rule struct {
	step
	site *site
	// earlier are the steps that Caddy tries before it.
	earlier []step
	// stopped and missed are the plain requests that the rule is meant for, by whether they get to it.
	stopped, missed []plain
}

// A plain is a request with no odd spelling, and the pattern from which it was made.
type plain struct {
	request
	clue survey.Clue
}

func (s *site) rules() (rules []*rule) {
	for i, st := range s.steps {
		isRule := st.Step.IsCheck() && !s.isErrorPage(st) || s.hides(st) ||
			st.Step.Kind == route.Redirects && slices.ContainsFunc(st.Routes, func(r *route.Route) bool { return survey.ExemptsClients(r) })
		if isRule {
			r := &rule{step: st, site: s, earlier: s.steps[:i]}
			r.sortPlainRequests()
			rules = append(rules, r)
		}
	}
	return rules
}

var namesDenial = regexp.MustCompile(`^/4(0[0-9]|10)(\.\w+)?$`).MatchString

// hides reports whether a step is a rewrite that keeps clients from its paths: one to
// /403, to a path that is denied, or from scripts to the index, as WordPress sites have.
func (s *site) hides(st step) bool {
	if st.Step.Kind != route.Rewrites || st.matcher() == "" || len(st.Step.Route.Sets) == 0 {
		return false
	}
	to := strings.Trim(st.Step.Rewrite.URI, "'")
	if !strings.HasPrefix(to, "/") || strings.Contains(to, "{") {
		return false
	}
	if isIndexPage(to) && pathOf(to) == to {
		return slices.ContainsFunc(survey.CluesOf(st.Step.Route), func(c survey.Clue) bool { return !c.IsNegated && strings.HasSuffix(c.Text, "/*.php") })
	}
	return namesDenial(to) || slices.ContainsFunc(s.steps, func(other step) bool { return deniesOnly(other, to) })
}

// isErrorPage reports whether a step is like `respond /403 403`, where rewrites send what they hide.
func (s *site) isErrorPage(st step) bool {
	return slices.ContainsFunc(s.steps, func(other step) bool {
		return other.Step.Kind == route.Rewrites && deniesOnly(st, other.Step.Rewrite.URI) && s.hides(other)
	})
}

func deniesOnly(st step, path string) bool {
	patterns := st.Step.Route.Patterns
	return st.Step.Kind == route.Denies && len(patterns) == 1 && strings.EqualFold(patterns[0].Text, path)
}

func isIndexPage(target string) bool {
	return strings.HasPrefix(path.Base(pathOf(target)), "index.")
}

// ownClues returns the patterns of the innermost route that picks paths, or one for every path.
func (r *rule) ownClues() []survey.Clue {
	for _, rt := range slices.Backward(r.Routes) {
		if clues := slices.DeleteFunc(survey.CluesOf(rt), func(c survey.Clue) bool { return c.IsNegated }); len(clues) > 0 {
			return append(clues, everyPath)
		}
	}
	return []survey.Clue{everyPath}
}

// everyPath also finds what an expression like !path('/public/*') is about.
var everyPath = survey.Clue{Pattern: route.Pattern{Text: "*"}}

func (r *rule) sortPlainRequests() {
	query := ""
	for _, rt := range r.Routes {
		if sample := survey.SampleQuery(rt); sample != "" {
			query = "?" + sample
		}
	}
	directories := append([]string{""}, directoriesOf(r.Routes)...)
	var seen []request
	for _, clue := range r.ownClues() {
		for _, sample := range samples(clue.Pattern) {
			for _, host := range r.hosts() {
				q, found := r.firstMeant(host, directories, sample+query)
				if !found || slices.Contains(seen, q) {
					continue
				}
				seen = append(seen, q)
				if stopped, found := r.stoppedForm(q); found {
					r.stopped = append(r.stopped, plain{stopped, clue})
				} else {
					r.missed = append(r.missed, plain{q, clue})
				}
			}
		}
	}
}

func (r *rule) hosts() []string {
	for _, rt := range slices.Backward(r.Routes) {
		if len(rt.Hosts) > 0 && !rt.Source.Terminal {
			return []string{offline.SampleHost(rt.Hosts[0])}
		}
	}
	return r.site.hosts
}

func (r *rule) firstMeant(host string, directories []string, target string) (request, bool) {
	tried := methods[:1]
	if slices.ContainsFunc(r.Routes, func(rt *route.Route) bool { return survey.AsksAboutClient(rt) }) {
		tried = methods
	}
	for _, method := range tried {
		for _, directory := range directories {
			if q := (request{method, host, directory + target}); r.isMeantFor(q) {
				return q, true
			}
		}
	}
	return request{}, false
}

// isMeantFor reports whether q would get to the rule if no other route took it. Its author
// may have thought of the path as sent, or as rewrites like that of handle_path leave it.
func (r *rule) isMeantFor(q request) bool {
	skips := func(rt *route.Route) bool {
		return !slices.Contains(r.Routes, rt) && slices.ContainsFunc(rt.Steps, func(st *route.Step) bool {
			return st.Kind == route.Nests || st.Kind == route.Rewrites && len(rt.Sets) > 0
		})
	}
	asSent := func(st *route.Step) bool { return st.Kind != route.Sets }
	asRewritten := func(st *route.Step) bool { return st.Kind != route.Sets && st.Kind != route.Rewrites }
	return r.site.follow(q, detour{skips, asSent}).meets(r.step) || r.site.follow(q, detour{skips, asRewritten}).meets(r.step)
}

// stoppedForm returns q if it gets to the rule. Behind a rewrite that adds a prefix, it is the rest of q that does.
func (r *rule) stoppedForm(q request) (request, bool) {
	for rest := q; ; {
		if r.site.follow(rest, detour{}).meets(r.step) {
			return rest, rest == q || !r.isMeantForAsIs(rest)
		}
		_, shorter, found := strings.Cut(rest.path()[1:], "/")
		if !found {
			return q, false
		}
		rest = rest.withPath("/" + shorter)
	}
}

// isMeantForAsIs reports whether the rule's matchers take q with no rewrite.
func (r *rule) isMeantForAsIs(q request) bool {
	return r.site.follow(q, detour{
		func(rt *route.Route) bool { return !slices.Contains(r.Routes, rt) }, func(*route.Step) bool { return true },
	}).meets(r.step)
}

// getsPast serves q, and reports whether a back end or a file server got it without the rule having a say.
func (r *rule) getsPast(q request) (offline.Result, bool) {
	result := r.site.serve(q)
	// A step that is not the site's stands in an error route, and the request has been turned away.
	if !isServing(result.End) || !slices.ContainsFunc(r.site.steps, func(st step) bool { return st.Step == result.End }) {
		return result, false
	}
	if len(result.Logins) == 0 {
		return result, true
	}
	// Another login may be as good as the rule. But one for the whole site replaces no denial.
	forAll := r.site.follow(request{q.method, q.host, "/a"}, detour{}).met
	return result, r.Step.Kind != route.Authenticates &&
		!slices.ContainsFunc(result.Logins, func(login *route.Step) bool { return !slices.Contains(forAll, login) })
}

func (r *rule) findings() (findings []Finding) {
	for _, find := range []func() (Finding, bool){r.findDeadRule, r.findShallowGlob, r.findLeak, r.findSuffixAllowed, r.findLoginBehindIndex} {
		if f, found := find(); found {
			findings = append(findings, f)
		}
	}
	return findings
}

func (r *rule) status(findings []Finding) Status {
	switch {
	case len(findings) > 0:
		return Open
	case len(r.stopped) == 0:
		return Untested
	}
	return Holds
}
