package testbed

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/caddyserver/caddy/v2"
)

// AccessLog is the directive that writes the log which LogLines reads.
const AccessLog = "\nlog {\noutput file DIR/access.log\n}\n"

// Await returns once done is true. It is for what Caddy does after its response.
func Await(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); runtime.Gosched() {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for ", what)
		}
	}
}

// LogLines waits until a log in Dir has count lines, and returns its lines.
func (c *Caddy) LogLines(name string, count int) (lines []string) {
	c.t.Helper()
	Await(c.t, "the log", func() bool {
		log, _ := os.ReadFile(filepath.Join(c.Dir, name))
		lines = strings.Split(string(log), "\n")
		lines = lines[:len(lines)-1]
		return len(lines) >= count
	})
	return lines
}

// Counters returns the counters of caddy_normalize_url_NAME_total that are not
// zero, by label.
func (c *Caddy) Counters(name string) map[string]int {
	c.t.Helper()
	ctx := caddy.ActiveContext()
	families, err := ctx.GetMetricsRegistry().Gather()
	Must(c.t, err)
	counters := map[string]int{}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			if n := int(metric.GetCounter().GetValue()); n > 0 && family.GetName() == "caddy_normalize_url_"+name+"_total" {
				counters[metric.GetLabel()[0].GetValue()] = n
			}
		}
	}
	return counters
}
