package offline_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	_ "github.com/caddyserver/caddy/v2/modules/standard"

	_ "github.com/caddynormalizeurl/caddy-normalize-url/caddymodule"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/options"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/load"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/source"
)

func loadLines(t *testing.T, config string) *offline.Config {
	t.Helper()
	source, err := load.Text("Caddyfile", []byte(testbed.Lines(config)))
	testbed.Must(t, err)
	loaded, err := offline.New(source, offline.Changes{})
	testbed.Must(t, err)
	return loaded
}

func serve(config *offline.Config, host string, req offline.Request) offline.Result {
	req.Host = host
	return config.Best(host, "").Serve(&req)
}

func TestChanges(t *testing.T) {
	const rule = "respond /a 403 | reverse_proxy app:80"
	config := loadLines(t, "a.test { normalize_url { mode report } | "+rule+" } | b.test { "+rule+" } | c.test { normalize_url | "+rule+" } | :8080 { "+rule+" }")
	hosts := []string{"a.test", "b.test", "c.test", "d.test:8080"}
	whereLacking := func(site *offline.Site) *options.Options {
		if site.Normalizes {
			return nil
		}
		return new(options.Options)
	}
	for name, test := range map[string]struct {
		changes offline.Changes
		want    []int
	}{
		"none":     {offline.Changes{}, []int{200, 200, 403, 200}},
		"enforced": {offline.Changes{Adjust: offline.Enforce}, []int{403, 200, 403, 200}},
		"off":      {offline.Changes{Adjust: func(o *options.Options) { o.Guard.Disabled = true }}, []int{200, 200, 200, 200}},
		"removed":  {offline.Changes{Remove: true}, []int{200, 200, 200, 200}},
		"added":    {offline.Changes{Prepend: whereLacking}, []int{200, 403, 403, 403}},
		"moved":    {offline.Changes{Remove: true, Prepend: whereLacking}, []int{200, 403, 200, 403}},
	} {
		changed, err := config.With(test.changes)
		testbed.Must(t, err)
		for i, host := range hosts {
			if got := serve(changed, host, offline.Request{Target: "/a/"}).Status; got != test.want[i] {
				t.Errorf("%s, %s: got %d, want %d", name, host, got, test.want[i])
			}
		}
	}
	edited, err := config.With(offline.Changes{
		Edits: []source.Edit{{File: "Caddyfile", First: 9, Last: 9, Text: "respond /a* 410"}},
		Keep:  func(addresses []string) bool { return addresses[0] == "b.test" },
	})
	testbed.Must(t, err)
	if got := serve(edited, "b.test", offline.Request{Target: "/a/"}).Status; got != 410 || len(edited.Sites) != 1 {
		t.Errorf("edited: got %d, and the sites %v", got, edited.Sites)
	}
}

func TestStepsTellWhatTheyRestOn(t *testing.T) {
	config := loadLines(t, "import absent | :80 { route { @geo not geo a | @cel `{$A} == 1` | abort @geo | abort @cel | abort @unseen | abort /{$B}/* | "+
		"coraza_waf | rate_limit | cache | abort /b | reverse_proxy {$C} } }")
	var got []string
	for _, step := range route.Within(config.Sites[0].Routes[:1]) {
		if step == nil {
			continue
		}
		for _, s := range config.RestsOn(step.Route) {
			got = append(got, s.Subject())
		}
		if step.Kind == route.Inspects || step.Kind == route.Unknown {
			got = append(got, fmt.Sprint(config.StatementOf(step).Name(), " ", step.Kind == route.Inspects, " ", step.JudgesURL()))
		}
	}
	want := []string{"the matcher `geo`", "{$A}", "the matcher `@unseen`", "{$B}", "coraza_waf true true", "rate_limit true false", "cache false true"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestPluginsInJSONGetStandIns(t *testing.T) {
	config, err := offline.FromJSON([]byte(`{"apps": {"layer4": {}, "http": {"servers": {"s": {"routes": [
		{"match": [{"not": [{"geo": {}}]}], "handle": [{"handler": "waf", "a": 1}, {"handler": "error", "status_code": 403}]}]}}}}}`))
	testbed.Must(t, err)
	got := serve(config, "a.test", offline.Request{Target: "/", Unmatched: []string{"geo"}})
	if got.Status != 403 || len(config.Source.StandIns) != 3 || config.Source.StandIns[2].Line != 2 {
		t.Errorf("got %+v, with %v", got, config.Source.StandIns)
	}
}

func TestEachRequestHasItsOwnAnswersAndDisk(t *testing.T) {
	config := loadLines(t, ":80 { normalize_url | fs other | @geo geo | @there file /a | respond @geo 451 | respond @there 403 | respond 404 }")
	var group sync.WaitGroup
	for want, req := range map[int]offline.Request{
		451: {Disk: fstest.MapFS{}},
		403: {Disk: fstest.MapFS{"a": {}}, Unmatched: []string{"geo"}},
		404: {Disk: fstest.MapFS{}, Unmatched: []string{"geo"}},
	} {
		req.Target = "/b"
		group.Go(func() {
			for range 100 {
				if got := serve(config, "a.test", req); got.Status != want || !slices.Equal(got.Asked, []string{"geo"}) {
					t.Errorf("got %+v, want %d", got, want)
				}
			}
		})
		group.Go(func() {
			if _, err := config.With(offline.Changes{Edits: []source.Edit{{File: "Caddyfile", First: 2, Last: 2, Text: fmt.Sprint("plugin", want)}}}); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
}

func TestNamedRoutesThatEachInvokeTheNextTwice(t *testing.T) {
	var config strings.Builder
	for i := range 60 {
		fmt.Fprintf(&config, "&(n%d) { invoke n%d | invoke n%[2]d } | ", i, i+1)
	}
	loaded := loadLines(t, config.String()+"&(n60) { vars a b } | :80 { invoke n0 | respond 418 }")
	if got := serve(loaded, "a.test", offline.Request{Target: "/"}).Status; got != 418 {
		t.Errorf("got %d", got)
	}
}
