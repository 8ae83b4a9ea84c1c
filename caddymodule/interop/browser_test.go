//go:build interop

package interop

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
)

func TestChromiumFollowsOneRedirect(t *testing.T) {
	browser := newSandbox(t)
	c := testbed.New(t)
	chromium := "chromium --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking " +
		"--disable-component-update --disable-sync --user-data-dir={dir}/profile --dump-dom "
	if os.Getuid() == 0 {
		chromium += "--no-sandbox "
	}
	c.WriteFile("café [1].txt", "other")
	c.WriteFile("café/index.html", "other")
	const files = "root DIR\nfile_server"
	scripts := fastCGI("php")(newSandbox(t))
	logged := 0

	for _, test := range []struct {
		site, target string
		// hops are the responses that the browser meets, with their Locations.
		hops []string
	}{
		{scripts, "/caf%c3%a9?%61=%7e", []string{"308 /caf%C3%A9?a=~", "200"}},
		{scripts, "//host.invalid/a", []string{"308 /host.invalid/a", "200"}},
		{scripts, "/a[1]|^/%2f?x[]={1}&p=100%", []string{"308 /a%5B1%5D%7C%5E/%2F?p=100%25&x%5B%5D=%7B1%7D", "200"}},
		// Chromium respells ' in a query, and drops no lone ?.
		{scripts, "/it's?q=it's&a=`", []string{"308 /it's?a=%60&q=it%27s", "200"}},
		{scripts, "/a?", []string{"308 /a", "200"}},
		{files, "/caf%c3%a9%20[1].txt", []string{"308 /caf%C3%A9%20%5B1%5D.txt", "200"}},
		{files, "/caf%c3%a9/", []string{"308 /caf%C3%A9/", "200"}},
		// file_server adds the slash with a redirect of its own, in lowercase hex.
		{files, "/caf%C3%A9", []string{"308 /caf%c3%a9/", "308 /caf%C3%A9/", "200"}},
	} {
		c.Load(testbed.Site(testbed.Directive("mode redirect, query.sort, query.drop_empty") +
			testbed.AccessLog + "log_skip /favicon.ico\n" + test.site))
		page := browser.run(chromium + "http://" + c.Addr + test.target)

		var hops []string
		for _, line := range c.LogLines("access.log", logged+1)[logged:] {
			hops = append(hops, strings.TrimSpace(gjson.Get(line, "status").Raw+" "+gjson.Get(line, "resp_headers.Location.0").Str))
		}
		logged += len(hops)
		if !slices.Equal(hops, test.hops) || !strings.Contains(page, ">other<") {
			t.Errorf("%q: hops %q, want %q; page: %.200s", test.target, hops, test.hops, page)
		}
	}
}
