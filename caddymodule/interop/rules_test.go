//go:build interop

package interop

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// A rule either keeps clients from one route, or allows only what it matches.
type rule struct {
	name     string
	matcher  string // empty if the rule is the auth service's
	protects route  // empty in an allow rule
	allowed  string // a path that the rule lets through
}

var (
	inAuthService = rule{"oauth2-proxy `^/admin/`", "", admin, "/public/page"}
	denyRules     = []rule{
		{"`/admin/*`", "path /admin/*", admin, "/public/page"},
		{"`/metrics`", "path /metrics", metrics, "/public/page"},
		{"`/xmlrpc.php`", "path /xmlrpc.php", script, "/public/page"},
		{"`*.csv`", "path *.csv", report, "/public/page"},
		{"`/users/*/secrets`", "path /users/*/secrets", secrets, "/public/page"},
		{"Regexp `^/admin/`", "path_regexp ^/admin/", admin, "/public/page"},
		{"Regexp `^/uploads/.*\\.php$`", `path_regexp ^/uploads/.*\.php$`, upload, "/public/page"},
		inAuthService,
	}

	allowPrefix = rule{name: "`/public/*`", matcher: "path /public/*", allowed: "/public/page"}
	allowSuffix = rule{name: "`*.css`", matcher: "path *.css", allowed: "/public/a.css"}
	allowRules  = []rule{allowPrefix, allowSuffix}
)

// forbids reports whether the rule is meant to keep clients from a route.
func (r rule) forbids(reached route) bool {
	if r.protects != "" {
		return reached == r.protects
	}
	return reached != "" && reached != public
}

// A barrier is the directive that stops a request.
type barrier struct {
	directive string // with MATCHER to be filled in
	status    string // with which it answers
}

// routes returns a site's routes, in the way that people write each kind of rule.
func (r rule) routes(b barrier, proxy string) string {
	switch {
	case r == inAuthService:
		return b.directive + "\n" + proxy
	case r.protects != "":
		return fmt.Sprintf("@rule %s\n%s\n%s", r.matcher, strings.Replace(b.directive, "MATCHER", "@rule", 1), proxy)
	}
	return fmt.Sprintf("@rule %s\nhandle @rule {\n%s\n}\nhandle {\n%s\n%[2]s\n}", r.matcher, proxy, strings.Replace(b.directive, "MATCHER", "*", 1))
}

// A setup is how a site uses the directive.
type setup string

const (
	stock       setup = "stock Caddy"
	byDefault   setup = "default"
	withBackend setup = "with `backend`"
)

var setups = []setup{stock, byDefault, withBackend}

func (s setup) directive(b backEnd, r rule) string {
	if s == stock {
		return ""
	}
	var options []string
	if s == withBackend {
		options = append(options, "backend "+string(b.platform))
	}
	if r == inAuthService {
		// The service is asked about readings anyway, but about aliases only if they are named.
		options = append(options, "guard /admin/*")
	}
	return testbed.Directive(strings.Join(options, ", "))
}

func TestPathRulesHold(t *testing.T) {
	inCaddy := []barrier{
		{"respond MATCHER 403", "403"},
		{testbed.Lines("basic_auth MATCHER { u HASH }"), "401"},
	}
	outside := []barrier{{forwardAuth(startOAuth2Proxy(t, "!=^/admin/")), "401"}}
	all := spellings()
	results := newTable()
	for _, b := range backEnds {
		t.Run(b.name, func(t *testing.T) {
			s := site{t: t, Caddy: testbed.New(t), backEnd: b, proxy: b.start(newSandbox(t)), results: results}
			s.reached = s.survey(all)
			for _, r := range slices.Concat(denyRules, allowRules) {
				switch {
				case r == inAuthService:
					s.measure(r, outside)
				case b.has(r.protects):
					s.measure(r, inCaddy)
				}
			}
			if results.sum([]backEnd{b}, denyRules, stock) == 0 {
				t.Error("no spelling reaches a protected route without the directive, so they prove nothing")
			}
			checkLegitimateTargets(t, s.Caddy, b.name, s.proxy)
		})
	}
	t.Logf("Of %d spellings, those that get past a rule (%s → %s → %s):\n%s", len(all), stock, byDefault, withBackend, results)
}

// A site is Caddy in front of one back end.
type site struct {
	*testbed.Caddy
	t       *testing.T
	backEnd backEnd
	proxy   string
	reached map[string][]route // by target; see survey
	results table
}

// survey returns the routes that each target reaches when no rule is in the
// way: as it is, and as the directive spells it. A rule need be tried only with
// the targets that reach what it forbids.
func (s site) survey(targets []string) map[string][]route {
	s.t.Helper()
	s.Load(testbed.Site(s.proxy))
	for r, path := range plainPath {
		if s.backEnd.has(r) {
			expectAnswers(s.t, s.Caddy, map[string]string{path: string(r)})
		}
	}
	canonical := map[string]string{}
	for _, target := range targets {
		if result, err := normalize.Default.Normalize(target); err == nil {
			canonical[target] = result.Target
		}
	}
	distinct := slices.AppendSeq(slices.Clone(targets), maps.Values(canonical))
	slices.Sort(distinct)
	arrivals := sendAll(s.t, s.Caddy, slices.Compact(distinct))

	reached := map[string][]route{}
	for _, target := range targets {
		reached[target] = []route{arrivals[target].route, arrivals[canonical[target]].route}
	}
	return reached
}

// measure counts, in each setup, the targets that get past a rule with any of the barriers.
func (s site) measure(r rule, barriers []barrier) {
	s.t.Helper()
	var candidates []string
	for target, routes := range s.reached {
		if slices.ContainsFunc(routes, r.forbids) {
			candidates = append(candidates, target)
		}
	}
	for _, setup := range setups {
		leaks := map[string]arrival{}
		for _, barrier := range barriers {
			maps.Copy(leaks, s.leaks(setup, r, barrier, candidates))
		}
		s.results.leaks[cell{s.backEnd.name, r, setup}] = len(leaks)
		if setup != stock {
			s.explain(setup, r, leaks)
		}
	}
}

// leaks returns the targets that arrive where the rule forbids it.
func (s site) leaks(setup setup, r rule, b barrier, targets []string) map[string]arrival {
	s.t.Helper()
	s.Load(testbed.Site(setup.directive(s.backEnd, r) + r.routes(b, s.proxy)))
	closed := cmp.Or(r.protects, admin)
	wants := map[string]string{r.allowed: string(public), plainPath[closed]: b.status}
	if b.status == "401" {
		wants[plainPath[closed]+"\n"+testbed.Login] = string(closed)
	}
	expectAnswers(s.t, s.Caddy, wants)
	arrivals := sendAll(s.t, s.Caddy, targets)
	maps.DeleteFunc(arrivals, func(_ string, got arrival) bool { return !r.forbids(got.route) })
	return arrivals
}

// explain sorts the leaks of a rule by kind, and fails on those of no known kind.
func (s site) explain(setup setup, r rule, leaks map[string]arrival) {
	s.t.Helper()
	var unexplained []string
	for target, got := range leaks {
		kind := gapOf(s.backEnd, setup, r, got)
		s.results.addGap(kind, setup)
		if kind == "" {
			unexplained = append(unexplained, fmt.Sprintf("%s (%s)", target, got.route))
		}
	}
	slices.Sort(unexplained)
	if len(unexplained) > 0 {
		samples := unexplained[:min(len(unexplained), 20)]
		s.t.Errorf("%s, %s: %d got through: %s", r.name, setup, len(unexplained), strings.Join(samples, " "))
	}
}
