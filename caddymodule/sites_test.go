package caddymodule_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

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

// explainRequest returns the JSON of explain for a request from loopback, as Send takes it.
func explainRequest(t *testing.T, config, request string) gjson.Result {
	t.Helper()
	method, target := testbed.TargetOf(request)
	args := []string{"explain", "--json", "--config", config, "--client", "127.0.0.1", "--method", method}
	for _, header := range strings.Split(request, "\n")[1:] {
		args = append(args, "--header", header)
	}
	stdout, failure := run("", append(args, target)...)
	if failure != "" {
		t.Fatalf("%q: %s", request, failure)
	}
	return gjson.Parse(stdout)
}

func TestSitesThroughExplain(t *testing.T) {
	c := testbed.New(t)
	c.Addr = "127.0.0.1:8080"
	peers := c.NewPeers()
	for _, row := range testbed.SiteCases(t) {
		e := explainRequest(t, c.WriteFile("Caddyfile", c.Expand(peers.Caddyfile(row.Site))), row.Request+"\nHost: a.test")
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
	output := e.Get("output").Str
	isSitesOwnAnswer := row.Want == "file" || row.Want == "page" || strings.HasPrefix(row.Want, "user=")
	isSitesOwnRewrite := strings.HasPrefix(row.Want, "/") && strings.Contains(row.Site, "rewrite ") && output == target
	switch {
	// These three turn on what a peer does, and explain asks none.
	case strings.Contains(row.Site, "DOWN") && row.Want != "400", strings.Contains(row.Site, "LOWER"):
		return status == ""
	case strings.Contains(row.Site, "RULES") && row.Want == "401":
		return status == "" && e.Get("action").Str == "widened" && e.Get("needs_login").Bool()
	case row.Want == "stopped":
		return status != ""
	case row.Want == "302" && e.Get("action").Str == "unchanged":
		return status == ""
	case row.Want == "same", isSitesOwnAnswer, isSitesOwnRewrite:
		return status == "" && output == target
	case strings.HasPrefix(row.Want, "/"):
		return status == "" && output == row.Want
	}
	return status == row.Want
}
