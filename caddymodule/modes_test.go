package caddymodule_test

import (
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
)

func TestModeRedirect(t *testing.T) {
	redirect := testbed.Directive("mode redirect")
	c := testbed.Start(t, redirect+"respond /admin/* 403"+proxy)
	c.Expect(t, wants{
		messy:                            "308 " + canonical,
		canonical:                        canonical,
		"HEAD " + messy:                  "308 " + canonical,
		"POST " + messy:                  canonical,
		messy + "\nUpgrade: websocket":   canonical,
		"/a//%62/":                       "308 /a//b/",
		"//evil.example/a":               "308 /evil.example/a",
		"/a/..//evil.example":            "308 /evil.example",
		`/\evil.example`:                 "308 /%5Cevil.example",
		"http://evil.example/%61":        "308 /a",
		"/a/..%2fb":                      "400 hidden_dot_segment",
		"/%61dmin;x/y":                   "308 /admin;x/y",
		"/admin;x/y":                     "400 ambiguous_route",
		"/sso?SigAlg=%2f&RelayState=%2f": "/sso?SigAlg=%2f&RelayState=%2f",
	})

	c.Load(testbed.Site(testbed.Directive("mode redirect, backslash slash, encoded_slash decode, path_params strip") + proxy))
	c.Expect(t, wants{`/\evil.example`: "308 /evil.example", "/%2fevil.example": "308 /evil.example", "/;/evil.example": "308 /evil.example"})

	// An internal rewrite is neither revealed nor a reason to redirect.
	c.Load(testbed.Site("route {\nrewrite * /internal?%7e\n" + redirect + proxy + "}"))
	c.Expect(t, wants{"/%61": "308 /a", "/a": "/internal?~"})

	// A second directive works on the result of the first.
	c.Load(testbed.Site("normalize_url\nroute {\n" + testbed.Directive("mode redirect, query.sort") + proxy + "}"))
	c.Expect(t, wants{messy: canonical, "/%61?b&a": "308 /a?a&b"})
}

func TestModeReject(t *testing.T) {
	reject := testbed.Directive("mode reject, query.sort")
	c := testbed.Start(t, reject+proxy)
	c.Expect(t, wants{
		canonical:                  canonical,
		"/caf%c3%a9":               "400 hex_case",
		"/caf%c3%a9\nSignature: a": "400 hex_case",
		"POST /a/../b":             "400 dot_segment",
		"/?b&a":                    "400 query_sort",
	})

	c.Load(testbed.Site("normalize_url\nroute {\n" + reject + "}" + proxy))
	c.Expect(t, wants{messy: canonical, "/%61?b&a": "400 query_sort"})
}

func TestModeReportChangesNothing(t *testing.T) {
	const vars = "\nheader >Vars `{vars.normalize_url_rules} {vars.normalize_url_canonical}`"
	c := testbed.Start(t, testbed.Directive("mode report")+vars+"\nrespond /admin/* 403"+proxy)
	for target, want := range (wants{
		"/%7eme/../a?%c3": "unreserved,hex_case,dot_segment /a?%C3",
		"/a/..%2fb":       "hidden_dot_segment",
		"/admin;x/y":      "ambiguous_route",
		"/a":              "",
	}) {
		if got := c.Send(t, target); got.String() != target || got.Header.Get("Vars") != want || got.Rule() != "" {
			t.Errorf("%q got %q with %v, want the vars %q", target, got, got.Header, want)
		}
	}
}

const signed = "\nSigned: yes"

func TestPreserve(t *testing.T) {
	c := testbed.New(t)
	for _, mode := range []string{"rewrite", "redirect", "reject"} {
		c.Load(testbed.Site("@signed header Signed yes\n" +
			testbed.Directive("preserve @signed, double_slash merge, query.sort, mode "+mode) + proxy))
		c.Expect(t, wants{
			"/%7ea//b%2f[c]?z=%2f&a=[é]%" + signed: "/%7ea//b%2f[c]?z=%2f&a=[é]%",
			"/a%2fb|é?c#d" + signed:                "/a%2fb%7C%C3%A9?c%23d",
		})
	}
	c.Expect(t, wants{"/%7ea": "400 unreserved"})

	// The matcher sees the target as received.
	c.Load(testbed.Site("@lower expression `{query}.contains('%2f')`\n" + testbed.Directive("preserve @lower") + proxy))
	c.Expect(t, wants{"/%61?%2f": "/%61?%2f", "/%61?%2F": "/a?%2F"})

	c.Load(testbed.Site(testbed.Directive("preserve *") + proxy))
	c.Expect(t, wants{"/%61": "/%61"})
}

func TestPreserveOpensNoWayPastARefusalOrARule(t *testing.T) {
	c := testbed.Start(t, `
		@signed header Signed yes
		@debug query debug=1
		respond /admin/* 403
		respond /café/* 403
		respond @debug 403
		`+testbed.Directive("preserve @signed, path_params strip, double_slash merge, unicode nfc, double_encoding reject")+proxy)
	for target, want := range (wants{
		"/%61dmin/x":         "403",
		"/a%00":              "400 nul",
		"/a%2541":            "400 double_encoding",
		"/x//../admin/y":     "400 dot_segment",
		"/admin/%2e%2e/x":    "400 dot_segment",
		"//x/admin/y":        "400 leading_slashes",
		"/x/..%2fadmin/y":    "400 hidden_dot_segment",
		"/x;%2f..%2fadmin/y": "400 hidden_dot_segment",
		"/admin;x/y":         "400 ambiguous_route",
		"/admin%3bx/y":       "400 ambiguous_route",
		"/admin%5cy":         "400 ambiguous_route",
		`/admin\y`:           "400 ambiguous_route",
		"/cafe%CC%81/x":      "400 ambiguous_route",
		"/?debug=1&x=%":      "400 ambiguous_route",
		"/?debug=1&;":        "400 ambiguous_route",
	}) {
		c.Expect(t, wants{target + signed: want})
	}
	if n := c.Upstream.Requests.Load(); n != 0 {
		t.Errorf("%d requests reached the upstream", n)
	}
}
