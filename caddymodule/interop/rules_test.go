//go:build interop

package interop

import (
	"cmp"
	"encoding/base64"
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
	name, matcher string
	protects      route  // empty in an allow rule
	allowed       string // a path that the rule lets through
}

var (
	allowPrefix = rule{name: "allow prefix", matcher: "path /public/*", allowed: "/public/page"}
	allowSuffix = rule{name: "allow suffix", matcher: "path *.css", allowed: "/public/a.css"}

	rules = []rule{
		{"prefix", "path /admin/*", admin, "/public/page"},
		{"exact", "path /metrics", metrics, "/public/page"},
		{"script", "path /xmlrpc.php", script, "/public/page"},
		{"suffix", "path *.csv", report, "/public/page"},
		{"inner *", "path /users/*/secrets", secrets, "/public/page"},
		{"regexp", "path_regexp ^/admin/", admin, "/public/page"},
		allowPrefix,
		allowSuffix,
	}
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
	if r.protects != "" {
		return fmt.Sprintf("@rule %s\n%s\n%s", r.matcher, strings.Replace(b.directive, "MATCHER", "@rule", 1), proxy)
	}
	return fmt.Sprintf("@rule %s\nhandle @rule {\n%s\n}\nhandle {\n%s\n%[2]s\n}", r.matcher, proxy, strings.Replace(b.directive, "MATCHER", "*", 1))
}

const user, password = "ann", "secret"

func TestPathRulesHold(t *testing.T) {
	_, hash, _ := strings.Cut(newSandbox(t).run("htpasswd -nbB -C 4 "+user+" "+password), ":")
	barriers := []barrier{
		{"respond MATCHER 403", "403"},
		{"basic_auth MATCHER {\n" + user + " " + hash + "}", "401"},
	}
	all, results := spellings(), newTable()
	for _, b := range backEnds {
		t.Run(b.name, func(t *testing.T) {
			s := site{t: t, Caddy: testbed.New(t), backEnd: b, proxy: b.start(newSandbox(t))}
			reached := s.survey(all)
			stockLeaks := 0
			for _, r := range rules {
				if !b.has(r.protects) {
					continue
				}
				candidates := slices.DeleteFunc(slices.Clone(all), func(target string) bool { return !slices.ContainsFunc(reached[target], r.forbids) })
				stock, guarded := map[string]arrival{}, map[string]arrival{}
				for _, barrier := range barriers {
					maps.Copy(stock, s.leaks("", r, barrier, candidates))
					maps.Copy(guarded, s.leaks("normalize_url", r, barrier, candidates))
				}
				results.add(b, r, len(stock), s.countGaps(r, guarded))
				if r.protects != "" {
					stockLeaks += len(stock)
				}
			}
			if stockLeaks == 0 {
				t.Error("no spelling reaches a protected route without the directive, so they prove nothing")
			}
			checkLegitimateTargets(t, s.Caddy, b.name, s.proxy)
		})
	}
	t.Logf("Of %d spellings, those that get past respond or basic_auth (stock Caddy → with the directive):\n%s", len(all), results)
}

// A site is Caddy in front of one back end.
type site struct {
	*testbed.Caddy
	t       *testing.T
	backEnd backEnd
	proxy   string
}

// survey returns the routes that each target reaches when no rule is in the
// way: as it is, and as the directive spells it. A rule need be tried only with
// the targets that reach what it forbids.
func (s site) survey(targets []string) map[string][]route {
	s.t.Helper()
	s.Load(testbed.Site(s.proxy))
	for r, path := range plainPath {
		if s.backEnd.has(r) {
			s.Expect(s.t, map[string]string{path: string(r)})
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

// leaks returns the targets that arrive where the rule forbids it.
func (s site) leaks(directive string, r rule, b barrier, targets []string) map[string]arrival {
	s.t.Helper()
	s.Load(testbed.Site(directive + "\n" + r.routes(b, s.proxy)))
	closed := cmp.Or(r.protects, admin)
	s.Expect(s.t, map[string]string{r.allowed: string(public), plainPath[closed]: b.status})
	if b.status == "401" {
		login := "\nAuthorization: Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
		s.Expect(s.t, map[string]string{plainPath[closed] + login: string(closed)})
	}
	arrivals := sendAll(s.t, s.Caddy, targets)
	maps.DeleteFunc(arrivals, func(_ string, got arrival) bool { return !r.forbids(got.route) })
	return arrivals
}

// countGaps sorts the leaks of a rule by kind, and fails on those of no known kind.
func (s site) countGaps(r rule, leaks map[string]arrival) map[gap]int {
	s.t.Helper()
	counts := map[gap]int{}
	var unexplained []string
	for target, got := range leaks {
		kind := gapOf(s.backEnd, r, got)
		counts[kind]++
		if kind == "" {
			unexplained = append(unexplained, fmt.Sprintf("%s (%s)", target, got.route))
		}
	}
	if slices.Sort(unexplained); len(unexplained) > 0 {
		s.t.Errorf("%s rule: %d got through: %s", r.name, len(unexplained), strings.Join(unexplained[:min(len(unexplained), 20)], " "))
	}
	return counts
}
