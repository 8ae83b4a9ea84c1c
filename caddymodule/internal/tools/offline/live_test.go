package offline_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline"
)

func TestGeneratedSitesGiveTheSameVerdictsInMemory(t *testing.T) {
	c := testbed.New(t)
	for seed := range *testbed.SiteCount {
		g := testbed.NewGenerator(seed).With(testbed.Conditions)
		site := strings.ReplaceAll(g.Site(), testbed.Placeholder, "normalize_url")
		c.Load(site)
		config, err := offline.Load(c.WriteFile("Caddyfile", c.Expand(site)))
		testbed.Must(t, err)
		for range testbed.RequestsPerSite {
			trip := g.Trip()
			// In memory, every login is taken to be valid.
			trip.Request = strings.Replace(trip.Request, "\n"+testbed.Login, "", 1) + "\n" + testbed.Login
			live := testbed.Follow(t, testbed.Running(t), trip)
			r := testbed.NewRequest(t, trip.Request)
			got := config.Sites[0].Serve(&offline.Request{Method: r.Method, Host: r.Host, Target: r.RequestURI, Header: r.Header, RemoteIP: trip.Client})
			if !isSameInMemory(live, r.RequestURI, &got) {
				t.Errorf("seed %d\n%s\n%q from %s\nlive: %+v\nin memory: %+v", seed, site, trip.Request, trip.Client, live, got)
				break
			}
		}
	}
}

func isSameInMemory(live *testbed.Journey, target string, got *offline.Result) bool {
	refusedBy := ""
	if sum := outcome.Sum(target, got.Verdicts); sum.Action == outcome.Refused {
		refusedBy = sum.Cause.Rules.String()
	}
	// A refusal in an error route leaves the client the first error, which names no rule.
	isSameRule := refusedBy == live.Rule() || refusedBy != "" && live.Status != http.StatusBadRequest
	if got.Status != live.Status || !isSameRule {
		return false
	}
	if got.End == nil || !got.End.IsBackEnd() {
		return len(live.Deliveries) == 0
	}
	return len(live.Deliveries) == 1 && slices.Equal(
		[]string{got.End.Upstreams[0], got.Method, got.Target},
		[]string{live.Deliveries[0].Upstream, live.Deliveries[0].Method, live.Deliveries[0].Target},
	)
}
