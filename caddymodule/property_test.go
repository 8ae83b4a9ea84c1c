package caddymodule_test

import (
	"flag"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

var siteCount = flag.Uint64("sites", 150, "how many sites the property tests generate")

const requestsPerSite = 120

// A backEndHabit is the readings again, as slow and as obvious as they can be written.
type backEndHabit struct {
	find        *regexp.Regexp
	replacement string
}

func habit(find, replacement string) backEndHabit {
	return backEndHabit{regexp.MustCompile(find), replacement}
}

var (
	// Caddy's rewrites do these themselves, so that behind one only their result has readings.
	caddysHabits = []backEndHabit{habit(`%2F`, "/"), habit(`%3B`, ";"), habit(`//+`, "/")}
	otherHabits  = []backEndHabit{habit(`%5C`, "/"), habit(`;[^/]*`, ""), habit(`%25([0-9A-F]{2})`, "%$1"), habit(`%0A`, "")}
)

// slowReadings returns the targets for which some back end takes a canonical one.
func slowReadings(target string, isRewritten bool) (readings []string) {
	path, query, hasQuery := strings.Cut(target, "?")
	for _, h := range caddysHabits {
		if isRewritten {
			path = h.find.ReplaceAllString(path, h.replacement)
		}
	}
	paths := []string{path}
	for i := 0; i < len(paths); i++ {
		for _, h := range slices.Concat(caddysHabits, otherHabits) {
			if next := h.find.ReplaceAllString(paths[i], h.replacement); !slices.Contains(paths, next) {
				paths = append(paths, next)
			}
		}
		if readings = append(readings, paths[i]); hasQuery {
			readings[len(readings)-1] += "?" + strings.ReplaceAll(query, ";", "&")
		}
	}
	return readings
}

func wasForwarded(r testbed.Response) bool {
	return r.Header["Seen"] != nil
}

func isSameAnswer(a, b testbed.Response) bool {
	return a.Status == b.Status && a.Body == b.Body && slices.Equal(a.Header["Seen"], b.Header["Seen"])
}

func generatedRequests(g *testbed.Generator) []string {
	requests := make([]string, requestsPerSite)
	for i := range requests {
		requests[i] = g.Request()
	}
	return requests
}

func TestTheGuardAgainstStockCaddyOnGeneratedSites(t *testing.T) {
	c := testbed.New(t)
	met := map[string]int{}
	for seed := range *siteCount {
		g := testbed.NewGenerator(seed)
		site, requests := g.Site(), generatedRequests(g)
		answers := func(directive string) (all []testbed.Response) {
			c.Load(strings.ReplaceAll(site, testbed.Placeholder, directive))
			for _, request := range requests {
				all = append(all, testbed.Serve(t, testbed.Running(t), request))
			}
			return all
		}
		guarded, unguarded := answers("normalize_url"), answers(testbed.Directive("guard off"))
		reported, stock := answers(testbed.Directive("mode report")), answers(testbed.Bystander+" marks")

		for i, request := range requests {
			fail := func(problem string, other testbed.Response) {
				t.Fatalf("seed %d: %s\n%s\n%q\ngot %v\nand %v", seed, problem, site, request, guarded[i], other)
			}
			switch {
			case !isSameAnswer(reported[i], stock[i]):
				fail("mode report changed the answer", reported[i])
			case stock[i].Header["Met"] == nil:
				if met["no directive"]++; !isSameAnswer(guarded[i], stock[i]) {
					fail("the request met no directive, yet its answer is not stock's", stock[i])
				}
			case wasForwarded(guarded[i]):
				if met["forwarded"]++; !isSameAnswer(guarded[i], unguarded[i]) {
					fail("the guard changed what is forwarded", unguarded[i])
				}
				_, target := testbed.TargetOf(request)
				canonical, _ := normalize.Target(target)
				for _, reading := range slowReadings(canonical, strings.Contains(site, "rewrite ") || strings.Contains(site, "handle_path ")) {
					if got := testbed.Serve(t, testbed.Running(t), strings.Replace(request, target, reading, 1)); got.Status >= 400 {
						fail("it was forwarded, but stock Caddy denies the reading "+reading, got)
					}
				}
			case guarded[i].Rule() != "":
				met["refused"]++
			case !isSameAnswer(guarded[i], unguarded[i]):
				if met["widened"]++; guarded[i].Status != http.StatusForbidden && guarded[i].Status != http.StatusUnauthorized {
					fail("widening gave an answer that is no check's", unguarded[i])
				}
			}
		}
	}
	for _, kind := range []string{"no directive", "forwarded", "refused", "widened"} {
		if met[kind] < 50 {
			t.Errorf("too few requests of the kind %q to prove anything: %v", kind, met)
		}
	}
	t.Log(met)
}

func TestGeneratedSitesGiveTheSameVerdictsInMemory(t *testing.T) {
	c := testbed.New(t)
	for seed := range *siteCount {
		g := testbed.NewGenerator(seed)
		site := strings.ReplaceAll(g.Site(), testbed.Placeholder, "normalize_url")
		c.Load(site)
		config, err := offline.Load(c.WriteFile("Caddyfile", c.Expand(site)))
		testbed.Must(t, err)
		for _, request := range generatedRequests(g) {
			// In memory, every login is taken to be valid.
			request = strings.TrimSuffix(request, "\n"+testbed.Login) + "\n" + testbed.Login
			live, r := testbed.Serve(t, testbed.Running(t), request), testbed.NewRequest(t, request)
			got := config.Sites[0].Serve(&offline.Request{Method: r.Method, Host: r.Host, Target: r.RequestURI, Header: r.Header})
			refusedBy := ""
			if sum := outcome.Sum(r.RequestURI, got.Verdicts); sum.Action == outcome.Refused {
				refusedBy = sum.Cause.Rules.String()
			}
			isForwarded := got.End != nil && got.End.IsBackEnd()
			if got.Status != live.Status || refusedBy != live.Rule() || isForwarded != wasForwarded(live) ||
				isForwarded && (got.Target != live.Body || !slices.Equal(live.Header["Seen"][:2], []string{got.End.Upstreams[0], got.Method})) {
				t.Fatalf("seed %d\n%s\n%q\nlive: %v\nin memory: %+v", seed, site, request, live, got)
			}
		}
	}
}
