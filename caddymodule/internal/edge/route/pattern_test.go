package route_test

import (
	"context"
	"flag"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"pgregory.net/rapid"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
)

func init() {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "20000")
	_ = flag.Set("rapid.nofailfile", "true")
}

func joined(most int, pieces ...string) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, most), func(s []string) string { return strings.Join(s, "") })
}

func TestAShortenedQueryGetsTheSameAnswer(t *testing.T) {
	ctx := context.WithValue(t.Context(), caddy.ReplacerCtxKey, caddy.NewReplacer())
	answers := map[bool]int{}
	pairs := rapid.MapOfN(rapid.SampledFrom([]string{"a", "b", "a b"}), rapid.SliceOfN(rapid.SampledFrom([]string{"1", "2", "", "*"}), 1, 2), 0, 2)
	rapid.Check(t, func(t *rapid.T) {
		wanted := caddyhttp.MatchQuery(pairs.Draw(t, "wanted"))
		unwanted := caddyhttp.MatchQuery(pairs.Draw(t, "unwanted"))
		matchers := caddyhttp.MatcherSets{{&wanted, &caddyhttp.MatchNot{MatcherSets: []caddyhttp.MatcherSet{{&unwanted}}}}}
		ask := func(query string) bool {
			matches, _ := matchers.AnyMatchWithError((&http.Request{URL: &url.URL{RawQuery: query}}).WithContext(ctx))
			return matches
		}
		query := joined(6, "a=1&", "a=2&", "a=3&", "b=1&", "b&", "a+b=2&", "c=1&", "a=*&", ";").Draw(t, "query")
		short := route.IndexQuery(query).ShortenedFor(new(route.NewCondition(matchers)))
		if ask(short) != ask(query) {
			t.Fatalf("it is %q", short)
		}
		answers[ask(query)]++
	})
	if answers[true] < 1000 || answers[false] < 1000 {
		t.Errorf("the answers were %v, which proves little", answers)
	}
}

func TestRecaseGivesAPathThePatternsCapitals(t *testing.T) {
	for _, test := range []struct{ pattern, path, want string }{
		{`^/api/(Admin|Audit)/`, "/api/audit/a", "/api/Audit/a"},
		{`/(\w+)/Éa$`, "/x/y/éa", "/x/y/Éa"},
		{`^/api/Admin/`, "/api/other/", ""},
		{`(?i)^/Admin/`, "/admin/", ""},
		{`^/[A-Z]+$`, "/a", ""},
	} {
		p := route.PatternsOf(caddyhttp.MatcherSet{&caddyhttp.MatchPathRE{MatchRegexp: caddyhttp.MatchRegexp{Pattern: test.pattern}}})[0]
		if got, _ := p.Recase(test.path); got != test.want {
			t.Errorf("%s makes %q of %q, want %q", test.pattern, got, test.path, test.want)
		}
	}
	for glob, want := range map[string]string{"/Api/*": "/Api/a/b.key", "*.Key": "/api/a/b.Key", "/API/*/B.key": "/API/a/B.key"} {
		if got, _ := route.ForPatterns([]string{glob})[0].PathMatchers[0].Patterns[0].Recase("/api/a/b.key"); got != want {
			t.Errorf("%s makes %q, want %q", glob, got, want)
		}
	}
}

// The guard does not ask a matcher for which MayMatch is false.
func TestNoPathMatchesThatLacksTheWords(t *testing.T) {
	ctx := context.WithValue(t.Context(), caddy.ReplacerCtxKey, caddy.NewReplacer())
	var matched, ruledOut int
	rapid.Check(t, func(t *rapid.T) {
		var matcher interface {
			caddyhttp.RequestMatcherWithError
			caddy.Provisioner
		}
		if rapid.Bool().Draw(t, "is a glob") {
			matcher = &caddyhttp.MatchPath{joined(5, "/", "/", "*", "*", "s", "K", ".", "?", "[sk]", `\s`, "%73", "é", "]").Draw(t, "glob")}
		} else {
			pattern := joined(5, "/", "^", "$", "s", "K", "ks", `\.`, ".", "(?i)", "(s|k/)", "(s|)", "k?", "s*", "(ks)+", "[^s]", "k{0,2}", "|", "^/", "$", "(?m)", "é").Draw(t, "regexp")
			matcher = &caddyhttp.MatchPathRE{MatchRegexp: caddyhttp.MatchRegexp{Pattern: pattern}}
		}
		if err := matcher.Provision(caddy.Context{}); err != nil {
			t.Fatal(err)
		}
		path := "/" + joined(4, "/", "s", "S", "ſ", "k", "K", "\u212A", ".", "..", "É", "é", "\n", "\xff").Draw(t, "path")
		matches, _ := matcher.MatchWithError((&http.Request{URL: &url.URL{Path: path}}).WithContext(ctx))
		lacksWords := !route.NewCondition(caddyhttp.MatcherSets{{matcher}}).PathMatchers[0].MayMatch(reading.Words(path))
		switch {
		case matches && lacksWords:
			t.Fatal("Caddy matches it")
		case matches:
			matched++
		case lacksWords:
			ruledOut++
		}
	})
	if matched < 1000 || ruledOut < 1000 {
		t.Errorf("%d matched and %d were ruled out, which proves little", matched, ruledOut)
	}
}
