package guard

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
)

func init() {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "5000")
	_ = flag.Set("rapid.nofailfile", "true")
}

// This fails if a new Caddy changes how its patterns match.
func TestMatchesPatternAsCaddyDoes(t *testing.T) {
	ctx := context.WithValue(t.Context(), caddy.ReplacerCtxKey, caddy.NewReplacer())
	rapid.Check(t, func(t *rapid.T) {
		pattern := rapid.StringMatching(`[/*]([ab*?]|[ab*]/|\[ab\]){0,4}`).Draw(t, "pattern")
		path := rapid.StringMatching(`/([abA]/?){0,4}`).Draw(t, "path")
		request := (&http.Request{URL: &url.URL{Path: path}}).WithContext(ctx)
		if got, want := matchesPattern(pattern, strings.ToLower(path)), (caddyhttp.MatchPath{pattern}).Match(request); got != want {
			t.Fatalf("got %v, Caddy says %v", got, want)
		}
	})
}
