package caddymodule_test

import (
	"maps"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/caddyserver/caddy/v2"
	"github.com/tidwall/gjson"
	"go.uber.org/zap"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
)

// signOfSelfTest is the host of its requests and of its upstream.
const signOfSelfTest = "self-test.invalid"

const ownProcessVariable = "NORMALIZE_URL_TEST_IN_OWN_PROCESS"

func isInOwnProcess() bool {
	return os.Getenv(ownProcessVariable) != ""
}

// runInOwnProcess runs the test again, with isInOwnProcess true, and returns its output.
func runInOwnProcess(t *testing.T) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.v")
	cmd.Env = append(os.Environ(), ownProcessVariable+"=1")
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return string(out)
}

// The self-test runs once, so only a new process can show its traces.
func TestTheSelfTestLeavesNoTrace(t *testing.T) {
	if !isInOwnProcess() {
		if out := runInOwnProcess(t); !strings.HasPrefix(out, "=== RUN") || strings.Contains(out, signOfSelfTest) {
			t.Errorf("the process wrote\n%s", out)
		}
		return
	}

	if caddy.Log().Named("http.handlers.plugin").Check(zap.ErrorLevel, "") == nil {
		t.Error("the default logger drops a handler's errors")
	}

	// No proxy is provisioned behind the directive, so nothing would mend a gauge that it wiped.
	c := testbed.New(t)
	c.Load("{\ndebug\n" + ownLog + "}\n" + testbed.Site("route {\nreverse_proxy /api/* UPSTREAM\nnormalize_url\n}"))
	if log := strings.Join(c.LogLines("caddy.log", 1), "\n"); strings.Contains(log, signOfSelfTest) {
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
