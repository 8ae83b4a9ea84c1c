package route_test

import (
	"testing"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
)

func compile(t *testing.T, caddyfile string) *route.Table {
	t.Helper()
	testbed.New(t).Load(testbed.Lines(caddyfile))
	return route.Compile(testbed.Running(t), func(r *caddyhttp.Route) caddyhttp.MatcherSets { return r.MatcherSets })
}

func TestTheExampleOfThePackageComment(t *testing.T) {
	const check, files, backEnd = route.Check, route.Files, route.BackEnd
	routes := compile(t, ":PORT { header /static/* Cache-Control public | basic_auth /admin/* { u HASH } | handle /files/* { file_server } | reverse_proxy UPSTREAM }").Main.Routes
	for i, want := range [][3]route.Reach{
		{0, check | files | backEnd, check | files | backEnd},
		{check, check | files | backEnd, files | backEnd},
		{files, files, backEnd},
		{backEnd, backEnd, 0},
	} {
		r, shown := routes[i], check|files|backEnd
		if got := [3]route.Reach{r.Does & shown, r.Entering & shown, r.Skipping & shown}; got != want || r.IsCosmetic() != (i == 0) || r.NamesAliases() != (i == 1) {
			t.Errorf("route %d (%s): got %b, want %b", i, r.Name, got, want)
		}
	}
}

func TestTheErrorRoutesOfOneSiteDoNotCountForAnother(t *testing.T) {
	table := compile(t, "http://a.test:PORT { file_server | handle_errors { reverse_proxy UPSTREAM } } | http://b.test:PORT { file_server }")
	for _, r := range table.Main.Routes {
		if got := r.Entering.Has(route.BackEnd); got != (r.Hosts[0] == "a.test") {
			t.Errorf("%s reaches a back end: %v", r.Hosts, got)
		}
	}
}
