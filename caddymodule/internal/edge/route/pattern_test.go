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

// The guard does not ask a matcher for which MayMatch is false, so this fails if a new Caddy changes how they match.
func TestMayMatchHoldsForAllThatCaddyMatches(t *testing.T) {
	ctx := context.WithValue(t.Context(), caddy.ReplacerCtxKey, caddy.NewReplacer())
	matched, ruledOut := 0, 0
	rapid.Check(t, func(t *rapid.T) {
		var matcher interface {
			caddyhttp.RequestMatcherWithError
			caddy.Provisioner
		}
		if rapid.Bool().Draw(t, "is a glob") {
			matcher = &caddyhttp.MatchPath{joined(4, "/", "/", "*", "*", "s", "K", ".", "?", "[sk]", `\s`, "%73", "é").Draw(t, "glob")}
		} else {
			pattern := joined(4, "/", "^", "$", "s", "K", "ks", `\.`, ".", "(?i)", "(s|k/)", "(s|)", "k?", "s*", "(ks)+", "[^s]", "k{0,2}", "|").Draw(t, "regexp")
			matcher = &caddyhttp.MatchPathRE{MatchRegexp: caddyhttp.MatchRegexp{Pattern: pattern}}
		}
		if err := matcher.Provision(caddy.Context{}); err != nil {
			t.Fatal(err)
		}
		path := "/" + joined(4, "/", "s", "S", "ſ", "k", "K", "\u212A", ".", "..", "É", "\xff").Draw(t, "path")
		matches, _ := matcher.MatchWithError((&http.Request{URL: &url.URL{Path: path}}).WithContext(ctx))
		condition := route.NewCondition(caddyhttp.MatcherSets{{matcher}})
		switch mayMatch := condition.MayMatch(strings.ToLower(path)); {
		case matches && !mayMatch:
			t.Fatal("Caddy matches it")
		case matches:
			matched++
		case !mayMatch:
			ruledOut++
		}
	})
	if matched < 1000 || ruledOut < 1000 {
		t.Errorf("%d matched and %d were ruled out, which proves little", matched, ruledOut)
	}
}
