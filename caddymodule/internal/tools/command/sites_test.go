package command_test

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed/cli"
)

func TestSitesThroughExplain(t *testing.T) {
	c := testbed.New(t)
	c.Addr = "127.0.0.1:8080"
	peers := c.NewPeers()
	for _, row := range testbed.SiteCases(t) {
		e := cli.ExplainRequest(t, c.WriteFile("Caddyfile", c.Expand(peers.Caddyfile(row.Site))), row.Request+"\nHost: a.test")
		if !explanationFits(e, row) {
			t.Errorf("%s\n%q: explain says %s, want %s", row.Site, row.Request, e.Raw, row.Want)
		}
	}
	if n := c.Upstream.Requests.Load(); n > 0 {
		t.Errorf("explain sent %d requests", n)
	}
}

// statusIn returns the status with which explain says that the request is stopped, or "".
func statusIn(e gjson.Result, row testbed.SiteCase) string {
	lacksPassword := strings.Contains(row.Site, "basic_auth") && !strings.Contains(row.Request, testbed.Login)
	switch {
	case e.Get("refused").Exists():
		return "400"
	case e.Get("denied").Exists():
		return e.Get("denied").Raw
	case e.Get("action").Str == "redirected":
		return "308"
	case e.Get("needs_login").Bool() && lacksPassword:
		return "401"
	}
	return ""
}

func explanationFits(e gjson.Result, row testbed.SiteCase) bool {
	status := statusIn(e, row)
	_, target := testbed.TargetOf(row.Request)
	end := e.Get("end")
	isSitesOwnAnswer := row.Want == "file" || row.Want == "page" || strings.HasPrefix(row.Want, "user=")
	switch {
	// These turn on what a peer does, and explain asks none.
	case strings.Contains(row.Site, "DOWN") && row.Want != "400", strings.Contains(row.Site, "LOWER"):
		return status == ""
	case strings.Contains(row.Site, "RULES") && row.Want == "401":
		return status == "" && e.Get("action").Str == "widened" && e.Get("needs_login").Bool()
	case strings.Contains(row.Site, "ACCEPTS") && status == "" && (row.Want == "401" || row.Want == "stopped"):
		return e.Get("auth_services").Exists()
	case strings.Contains(row.Site, "ALLOWS"):
		return status == "403" && e.Get("unless_granted").Bool()

	case row.Want == "stopped":
		return status != ""
	case row.Want == "302" && e.Get("action").Str == "unchanged":
		return status == "" && end.Get("status").Raw == row.Want
	case strings.HasPrefix(row.Want, "302 to "):
		return status == "" && end.Get("status").Raw+" to "+end.Get("location").Str == row.Want
	case isSitesOwnAnswer:
		return status == "" && e.Get("output").Str == target
	case row.Want == "same":
		return status == "" && e.Get("output").Str == target && end.Get("target").Str == target
	case strings.HasPrefix(row.Want, "/"):
		return status == "" && end.Get("target").Str == row.Want
	}
	return status == row.Want
}
