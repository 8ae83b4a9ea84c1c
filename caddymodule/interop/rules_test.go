//go:build interop

package interop

import (
	"slices"
	"strings"
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
)

// spellings joins the pieces of two paths in every way that some back end
// might read as a separator, a parameter or a way up.
func spellings() (all []string) {
	separators := strings.Fields(`/ // %2F %2f %5C \ ;/ ;x/ %3Bx/ ;x%2F /;/ /./ %252F`)
	ups := strings.Fields(`.. %2e%2e .%2E ..; ..;x ..%3B %252e%252e`)
	for _, a := range separators {
		for _, b := range separators {
			for _, zone := range []string{"admin", "%61dmin", "public"} {
				all = append(all, "/"+strings.TrimPrefix(a, "/")+zone+b+"page")
			}
			for _, up := range ups {
				all = append(all,
					"/public"+a+up+b+"admin/page",
					"/admin"+a+up+b+"public/page",
					"/admin/page"+a+up+"/"+up+b+"public/page",
				)
			}
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

var rules = []struct {
	name, routes string
	wrongSide    []string
}{
	{"deny", "respond /admin/* 403\nPROXY", []string{"admin"}},
	{"allow", "handle /public/* {\nPROXY\n}\nhandle {\nrespond 403\n}", []string{"admin", "other"}},
}

func TestPathRulesHold(t *testing.T) {
	for name, start := range backEnds {
		t.Run(name, func(t *testing.T) {
			proxy, c := start(newSandbox(t)), testbed.New(t)
			c.Load(testbed.Site("normalize_url\n" + proxy))
			c.Expect(t, map[string]string{"/admin/page": "admin", "/public/page": "public", "/page": "other"})

			stockLeaks := 0
			for _, rule := range rules {
				leaks := func(directive string) []string {
					c.Load(testbed.Site(directive + "\n" + strings.Replace(rule.routes, "PROXY", proxy, 1)))
					c.Expect(t, map[string]string{"/public/page": "public", "/admin/page": "403"})
					return slices.DeleteFunc(spellings(), func(target string) bool {
						return !slices.Contains(rule.wrongSide, c.Send(t, target).String())
					})
				}
				without, with := leaks(""), leaks("normalize_url")
				if len(with) > 0 {
					t.Errorf("%s rule: %d got through: %q", rule.name, len(with), with[:min(len(with), 20)])
				}
				t.Logf("%s rule: of %d spellings, %d get through stock Caddy, and %d the directive", rule.name, len(spellings()), len(without), len(with))
				stockLeaks += len(without)
			}
			if stockLeaks == 0 {
				t.Error("no spelling gets through without the directive, so they prove nothing")
			}
			checkLegitimateTargets(t, c, name, proxy)
		})
	}
}

// These back ends turn the target down themselves, since it is not UTF-8.
var turnedDown = map[string]string{"Tomcat": "/%D6%D0%CE%C4"}

func checkLegitimateTargets(t *testing.T, c *testbed.Caddy, backEnd, proxy string) {
	t.Helper()
	c.Load(testbed.Site("normalize_url\nrespond /admin/* 403\n" + proxy))
	for _, row := range testbed.Cases(t) {
		if row.Options != "" || strings.HasPrefix(row.Want, "400") {
			continue
		}
		got := c.Send(t, row.Target)
		// Some of the back ends do not report a lone question mark.
		arrived := got.Header.Get("X-Target") == row.Want || got.Header.Get("X-Target")+"?" == row.Want
		if !arrived && (row.Want != turnedDown[backEnd] || got.String() != "400") {
			t.Errorf("%q arrived as %q (%.50s), want %q", row.Target, got.Header.Get("X-Target"), got, row.Want)
		}
	}
}
