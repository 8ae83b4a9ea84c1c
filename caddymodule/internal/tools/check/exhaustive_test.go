package check_test

// This test holds `holds` to its promise by brute force. It sends every short path through a real
// Caddy, and knows nothing of patterns, views or the search: Caddy says what a matcher matches.

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/check"
)

// shortRequests are GET and POST for each path of up to three of a few segments, with and without a last slash.
func shortRequests() (requests []string) {
	paths, longest := []string{"/"}, []string{""}
	for range 3 {
		var longer []string
		for _, start := range longest {
			for _, segment := range []string{"x", "adm", "api", "apiadm", ".x", "x.key"} {
				longer = append(longer, start+"/"+segment)
				paths = append(paths, start+"/"+segment, start+"/"+segment+"/")
			}
		}
		longest = longer
	}
	for _, path := range paths {
		requests = append(requests, "GET "+path, "POST "+path)
	}
	return requests
}

// An overlappingSite has one rule, and blocks whose patterns cross the rule's.
type overlappingSite struct {
	rule, config string
	// blocks are the matchers of the blocks, by the names with which those sign their answers.
	blocks map[string]string
}

func newOverlappingSite(seed uint64) overlappingSite {
	g := ruleGenerator{Rand: rand.New(rand.NewPCG(seed, 2))}
	s := overlappingSite{blocks: map[string]string{}, rule: g.pick(
		"path /adm/*", "path /adm*", "path *.key", "path */adm/*", "path /api/adm/* /x/x", "path /*/x.key", `path_regexp /\.`,
		`path_regexp ^/(x|api)/.*\.key$`, "not path /api/* *.key", "not remote_ip 10.0.0.0/8", "method POST",
		"{\npath /adm/*\nnot method GET HEAD\n}", "{\npath /api/*\nnot path */x\n}",
	)}
	lines := []string{"normalize_url", "@rule1 " + s.rule, g.pick("respond @rule1 rule1 403", "basic_auth @rule1 bcrypt rule1 {\nu "+testbed.Hash()+"\n}")}
	for i := range 1 + g.IntN(3) {
		name := fmt.Sprint("block", i)
		s.blocks[name] = g.pick(
			"path /api/*", "path /api*", "path /api/adm/x", "path /adm/x/*", "path /x/x.key", "path *.key", "path /*/x",
			"path_regexp ^/api/(x|adm)$", `path_regexp ^/[^/]*/\.`, "{\npath /api/*\nmethod POST\n}", "not path /adm* /api*",
		)
		rewrite := g.pick("", "", "", "uri strip_prefix /api", "uri strip_prefix /x", "rewrite * /adm{path}", "rewrite * /adm/x", "uri path_regexp ^/api/ /adm/")
		end := testbed.Echo(g.pick("up", "up", "other"))
		// By chance alone, few blocks would take just one of the rule's paths to its upstream.
		if i == 0 && g.IntN(3) == 0 {
			s.blocks[name] = g.pick("path /api/adm/x", "path /api/adm/x.key", "path /api/x/x.key", "path /api/x/.x")
			rewrite, end = "uri strip_prefix /api", testbed.Echo("up")
		}
		lines = append(lines, fmt.Sprintf("@%s %s\nhandle @%[1]s {\nheader Block %[1]s\n%[3]s\n%[4]s\n}", name, s.blocks[name], rewrite, end))
	}
	s.config = testbed.Site(strings.Join(append(lines, testbed.Echo("up")), "\n"))
	return s
}

// A fate is the answer to a request, with the block that has given it.
type fate struct {
	answer
	block string
}

func (s liveSite) fatesIn(config string) map[string]fate {
	s.Load(config)
	fates := map[string]fate{}
	for _, request := range shortRequests() {
		response := testbed.Serve(s.t, testbed.Running(s.t), request)
		fates[request] = fate{answerOf(response), response.Header.Get("Block")}
	}
	return fates
}

// matchedBy returns the requests that a matcher takes.
func (s liveSite) matchedBy(matcher string) (requests []string) {
	for request, got := range s.fatesIn(testbed.Site("@m " + matcher + "\nrespond @m rule0 403")) {
		if got.rule != "" {
			requests = append(requests, request)
		}
	}
	slices.Sort(requests)
	return requests
}

var pathLine = regexp.MustCompile(`(?m)^(not )?path.*`)

// isLetInByName reports whether the paths of a block are some of the rule's, and no others. docs/check.md leaves those out of the promise.
func (s liveSite) isLetInByName(site overlappingSite, block string) bool {
	if block == "" || pathLine.FindString(site.rule) == "" {
		return false
	}
	rule := s.matchedBy(pathLine.FindString(site.rule))
	return !slices.ContainsFunc(s.matchedBy(pathLine.FindString(site.blocks[block])), func(request string) bool { return !slices.Contains(rule, request) })
}

// withoutDirective leaves a rule only its own paths, and not their aliases.
func withoutDirective(config string) string {
	return strings.Replace(config, "normalize_url\n", "\n", 1)
}

// findWayPast returns "" if no short request gets past the rule.
func (s liveSite) findWayPast(site overlappingSite) string {
	stock := withoutDirective(site.config)
	meant, before, now := s.matchedBy(site.rule), s.fatesIn(stock), s.fatesIn(site.config)
	unruled := s.fatesIn(strings.Replace(stock, "@rule1 "+site.rule, "@rule1 method TRACE", 1))
	protected, isLetIn := map[string]string{}, map[string]bool{}
	for block := range site.blocks {
		isLetIn[block] = s.isLetInByName(site, block)
	}
	for _, request := range meant {
		method, path, _ := strings.Cut(request, " ")
		switch got, would := before[request], unruled[request]; {
		case got.rule != "" && isFixedPage(site, would):
		case got.rule != "":
			protected[fmt.Sprint(method, would.answer)] = path
		case now[request].server != "" && !isLetIn[got.block] && !isFixedPage(site, got):
			return request + " is served"
		}
	}
	for _, request := range shortRequests() {
		method, _, _ := strings.Cut(request, " ")
		isException := isFixedPage(site, now[request]) && !strings.HasPrefix(pathLine.FindString(site.rule), "path")
		if path, isProtected := protected[fmt.Sprint(method, now[request].answer)]; isProtected && !isException && !isLetIn[now[request].block] {
			return fmt.Sprintf("%s gets what %s is kept from", request, path)
		}
	}
	return ""
}

// isFixedPage is for a block that gives one page to all. That is no page of the rule's by its path, and is an exception to a rule for every path.
func isFixedPage(site overlappingSite, got fate) bool {
	return strings.Contains(site.config, "header Block "+got.block+"\nrewrite * /adm/x\n")
}

// followFixes applies the first fix until there is none. No fix may change the fate of a request that the rule's matcher does not take.
func (s liveSite) followFixes(site overlappingSite) (applied int) {
	for config := site.config; ; applied++ {
		findings := checkedLive(s.t, s.Caddy, config).Findings
		i := slices.IndexFunc(findings, func(f check.Finding) bool { return f.Fix != "" })
		if i < 0 {
			return applied
		}
		if applied == 10 {
			s.t.Fatalf("the fixes do not end for\n%s", site.config)
		}
		fixed := applyFix(s.t, config, findings[i])
		if findings[i].Kind == check.DeadRule && applied == 0 {
			meant, before, after := s.matchedBy(site.rule), s.fatesIn(withoutDirective(config)), s.fatesIn(withoutDirective(fixed))
			for request, was := range before {
				if after[request] != was && !slices.Contains(meant, request) {
					s.t.Fatalf("%s got %+v, and gets %+v with\n%s", request, was, after[request], fixed)
				}
			}
		}
		config = fixed
	}
}

func TestNoShortPathGetsPastARuleThatHolds(t *testing.T) {
	met := map[string]int{}
	for seed := range *testbed.SiteCount / 2 {
		t.Run("", func(t *testing.T) {
			site := newOverlappingSite(seed)
			s := liveSite{testbed.New(t), t, site.config}
			status := checkedLive(t, s.Caddy, site.config).Rules[0].Status
			met[string(status)]++
			if status != check.Holds {
				met["fixes"] += s.followFixes(site)
			} else if way := s.findWayPast(site); way != "" {
				t.Errorf("the rule is said to hold, but %s\n%s", way, site.config)
			}
		})
	}
	if min(met["holds"], met["open"], met["fixes"]) < 5 || met["untested"] > met["holds"] {
		t.Errorf("too few to prove anything: %v", met)
	}
	t.Log(met)
}
