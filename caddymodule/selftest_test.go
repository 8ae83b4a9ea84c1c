package caddymodule_test

import (
	"maps"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/caddyserver/caddy/v2"
	"github.com/tidwall/gjson"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
)

var signOfSelfTest = regexp.MustCompile(`rules\.test|service\.test|memory\.invalid`)

// The self-test runs once, so this test looks for its traces in a process of its own.
func TestTheSelfTestLeavesNoTrace(t *testing.T) {
	const inOwnProcess = "NORMALIZE_URL_TEST_IN_OWN_PROCESS"
	if os.Getenv(inOwnProcess) == "" {
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.v")
		cmd.Env = append(os.Environ(), inOwnProcess+"=1")
		out, err := cmd.CombinedOutput()
		if err != nil || !strings.HasPrefix(string(out), "=== RUN") || signOfSelfTest.Match(out) {
			t.Errorf("%v\n%s", err, out)
		}
		return
	}

	// No proxy is provisioned behind the directive, so nothing would mend a gauge that it wiped.
	c := testbed.New(t)
	c.Load("{\ndebug\n" + ownLog + "}\n" + testbed.Site("route {\nreverse_proxy /api/* UPSTREAM\nnormalize_url\n}"))
	if log := strings.Join(c.LogLines("caddy.log", 1), "\n"); signOfSelfTest.MatchString(log) {
		t.Errorf("the log has\n%s", log)
	}
	testbed.Await(t, "the gauge of the one upstream", func() bool {
		return maps.Equal(countsBy(t, "caddy_reverse_proxy_upstreams_healthy", "upstream"), map[string]int{c.Upstream.Addr: 1})
	})
	if counted := c.Counters("requests"); len(counted) > 0 {
		t.Errorf("counted %v", counted)
	}
	if listed := listedUpstreams(t); listed != `["`+c.Upstream.Addr+`"]` {
		t.Errorf("the admin API lists %s", listed)
	}
}

func listedUpstreams(t *testing.T) string {
	t.Helper()
	module, err := caddy.GetModule("admin.api.reverse_proxy")
	testbed.Must(t, err)
	endpoint := module.New().(caddy.AdminRouter).Routes()[0]
	w := httptest.NewRecorder()
	testbed.Must(t, endpoint.Handler.ServeHTTP(w, testbed.NewRequest(t, endpoint.Pattern)))
	return gjson.Get(w.Body.String(), "#.address").Raw
}
