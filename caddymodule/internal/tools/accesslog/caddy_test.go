package accesslog_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/accesslog"
)

// logOfCaddy returns all that a real Caddy logs, from its start to one request that fails.
func logOfCaddy(t *testing.T, format, request string) (log, host string) {
	t.Helper()
	c := testbed.New(t)
	c.Load("{\nlog {\nlevel debug\noutput file DIR/all.log\nformat " + format + "\n}\n" +
		"servers {\ntrusted_proxies static 127.0.0.1\n}\n}\n" + testbed.Site("log\nerror 503"))
	c.Send(t, request)
	testbed.Await(t, "the access line", func() bool {
		log = testbed.ReadFile(t, filepath.Join(c.Dir, "all.log"))
		return strings.Contains(log, "handled request") && strings.HasSuffix(log, "\n")
	})
	return log, c.Addr
}

// onlyRequestIn wants every other line to be understood too.
func onlyRequestIn(t *testing.T, log string) accesslog.Entry {
	t.Helper()
	var entries []accesslog.Entry
	others := 0
	testbed.Must(t, visitAll(strings.NewReader(log), func(line int, e accesslog.Entry, err error) {
		switch {
		case err == nil:
			entries = append(entries, e)
		case errors.Is(err, accesslog.ErrOtherLogger):
			others++
		default:
			t.Errorf("%v: %s", err, strings.Split(log, "\n")[line-1])
		}
	}))
	if len(entries) != 1 || others == 0 {
		t.Fatalf("%d requests and %d other lines in\n%s", len(entries), others, log)
	}
	return entries[0]
}

func TestLogsOfRealCaddy(t *testing.T) {
	const target = `/café/%2f"\?a[]=<1>&b`
	options := []string{"", "level_format upper", "level_format lower", "level_format color"}
	for name := range strings.FieldsSeq("unix_seconds_float unix_milli_float unix_nano iso8601 rfc3339 rfc3339_nano wall wall_milli wall_nano common_log") {
		options = append(options, "time_format "+name)
	}
	for _, encoder := range []string{"json", "console"} {
		for _, option := range options {
			t.Run(encoder+" "+option, func(t *testing.T) {
				start := time.Now().Truncate(time.Second)
				log, host := logOfCaddy(t, encoder+" {\n"+option+"\n}", "PUT "+target+"\nX-Forwarded-For: 192.0.2.7")
				e := onlyRequestIn(t, log)
				got := fmt.Sprintln(e.Method, e.Scheme, e.Host, e.Target, e.Proto(), e.Status(), e.RemoteIP(), e.ClientIP(), e.Header())
				if want := fmt.Sprintln("PUT http", host, target, "HTTP/1.1 503 127.0.0.1 192.0.2.7 map[X-Forwarded-For:[192.0.2.7]]"); got != want {
					t.Errorf("got  %swant %s", got, want)
				}
				if e.Time().Before(start) || e.Time().After(time.Now()) {
					t.Errorf("logged at %v, in a test that began at %v", e.Time(), start)
				}
			})
		}
	}
}
