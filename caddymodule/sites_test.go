package caddymodule_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
)

func TestSitesThroughCaddy(t *testing.T) {
	c := testbed.New(t)
	peers, loaded := c.NewPeers(), ""
	for _, row := range testbed.SiteCases(t) {
		if row.Site != loaded {
			loaded = row.Site
			c.Load(peers.Caddyfile(row.Site))
		}
		before := c.Upstream.Requests.Load()
		got := c.Send(t, row.Request+"\nHost: a.test")
		_, target := testbed.TargetOf(row.Request)
		status, err := strconv.Atoi(row.Want)
		var isRight bool
		switch {
		case row.Want == "stopped":
			isRight = slices.Contains([]int{400, 401, 403, 404}, got.Status)
		case row.Want == "same":
			isRight = got.String() == target
		case strings.HasPrefix(row.Want, "302 to "):
			isRight = got.String() == strings.Replace(row.Want, "to ", "", 1)
		case err == nil:
			isRight = got.Status == status
		default:
			isRight = got.String() == row.Want
		}
		if !isRight || got.Status >= 400 && c.Upstream.Requests.Load() != before {
			t.Errorf("%s\n%q got %q after %d requests to the upstream, want %s", row.Site, row.Request, got, c.Upstream.Requests.Load()-before, row.Want)
		}
	}
}
