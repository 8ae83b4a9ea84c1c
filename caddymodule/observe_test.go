package caddymodule_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
)

const showVars = "`{vars.normalize_url_original}|{vars.normalize_url_canonical}|{vars.normalize_url_rules}`"

// twice has the default policy, and a second directive on two routes.
var twice = "normalize_url\n" +
	"handle /sorted* {\n" + testbed.Directive("query.sort, encoded_slash reject") + "}\n" +
	"handle /moved* {\n" + testbed.Directive("mode redirect, letter_case lower") + "}\n"

func TestVars(t *testing.T) {
	c := testbed.Start(t, twice+"respond "+showVars+"\nhandle_errors {\nrespond "+showVars+"\n}")
	for target, want := range (wants{
		"/a":             "||",
		"/a%2Fb":         "||",
		"/%61?{env.X}":   "/%61?{env.X}|/a?%7Benv.X%7D|unreserved,illegal_byte",
		"/a%00":          "/a%00||nul",
		"/sorted?b&a":    "/sorted?b&a|/sorted?a&b|query_sort",
		"/sorted?%62&a":  "/sorted?%62&a|/sorted?a&b|unreserved,query_sort",
		"/sorted%2f?%62": "/sorted%2f?%62||unreserved,hex_case,encoded_slash",
	}) {
		if got := c.Send(t, target).Body; got != want {
			t.Errorf("%q got %q, want %q", target, got, want)
		}
	}
}

func TestAccessLogAndMetrics(t *testing.T) {
	c := testbed.New(t)
	requests := [][2]string{
		{"/a", ""},
		{"/%61", `{"action":"rewritten","rules":["unreserved"]}`},
		{"/a%00", `{"action":"refused","rules":["nul"]}`},
		{"/sorted?%62&a", `{"action":"rewritten","rules":["unreserved","query_sort"]}`},
		{"/sorted%2f", `{"action":"refused","rules":["hex_case","encoded_slash"]}`},
		{"/moved%41", `{"action":"redirected","rules":["unreserved","letter_case"]}`},
		{"/admin", `{"action":"widened","matcher":"path /admin/*","reading":"trailing_slash","rules":["alias"]}`},
		{"/%61dmin;x/y", `{"action":"refused","matcher":"path /admin/*","reading":"path_params","rules":["ambiguous_route"]}`},
	}
	// Each config has a registry of its own, so a reload starts from zero.
	for round := range 2 {
		c.Load(testbed.Site(twice + denyAdmin + testbed.AccessLog + proxy))
		for i, request := range requests {
			c.Send(t, request[0])
			count := round*len(requests) + i + 1
			line := c.LogLines("access.log", count)[count-1]
			if got := gjson.Get(line, "normalize_url").Raw; got != request[1] || strings.Count(line, `"normalize_url"`) > 1 {
				t.Errorf("%q logged %s, want %s", request[0], line, request[1])
			}
		}
		for name, want := range map[string]map[string]int{
			"requests": {"rewritten": 2, "widened": 1, "refused": 3, "redirected": 1},
			"rules":    {"unreserved": 3, "nul": 1, "query_sort": 1, "hex_case": 1, "encoded_slash": 1, "letter_case": 1, "alias": 1, "ambiguous_route": 1},
		} {
			if got := c.Counters(name); !maps.Equal(got, want) {
				t.Errorf("%s: got %v, want %v", name, got, want)
			}
		}
	}
}

func TestDebugLine(t *testing.T) {
	c := testbed.New(t)
	c.Load("{\nlog {\nlevel debug\ninclude http.handlers.normalize_url\noutput file DIR/debug.log\n}\n}\n" +
		testbed.Site("normalize_url"+denyAdmin+proxy))
	for _, target := range []string{"/a", "/%61", "/admin;x/y"} {
		c.Send(t, target)
	}
	var got []string
	for _, line := range c.LogLines("debug.log", 2) {
		if gjson.Get(line, "level").Str == "debug" {
			got = append(got, gjson.Get(line, "[action,rules,before,after,matcher]").Raw)
		}
	}
	if want := []string{
		`["rewritten","unreserved","/%61","/a"]`,
		`["refused","ambiguous_route","/admin;x/y","","path /admin/*"]`,
	}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
