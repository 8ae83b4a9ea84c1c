//go:build interop

package interop

import (
	"crypto/md5"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/accesslog"
)

const digestUser, digestPassword = "ann", "secret"

func startApache(t *testing.T) *sandbox {
	t.Helper()
	s := newSandbox(t)
	testbed.WriteFile(t, s.dir, "apache/users", fmt.Sprintf("%s:private:%x\n", digestUser, md5.Sum([]byte(digestUser+":private:"+digestPassword))))
	testbed.WriteFile(t, s.dir, "apache/site/private/~ann/notes", "notes")
	// Started by root, Apache serves as another user, who must be able to read these.
	testbed.Must(t, os.Chmod(filepath.Dir(s.dir), 0o755))
	s.serve("/usr/sbin/apache2 -D FOREGROUND -f {dir}/apache/httpd.conf")
	return s
}

// A Digest response signs the target as the client spelled it.
func TestDigestAuthentication(t *testing.T) {
	apache := startApache(t)
	c := testbed.New(t)
	for name, directive := range map[string]string{"stock": "", "directive": "normalize_url"} {
		t.Run(name, func(t *testing.T) {
			c.Load(testbed.Site(directive + "\nreverse_proxy " + apache.Addr))
			curl := func(password, target string) string {
				return apache.run("curl -sS --noproxy * --digest -g -w %{http_code} -u " + digestUser + ":" + password + " http://" + c.Addr + target)
			}
			for _, target := range []string{
				"/private/~ann/notes",
				"/private/~ann/notes?f[]=1",
				"/private/~ann/notes?dir=%2f",
				"/private/~ann/notes?home=%7E",
				"/private/~ann%2fnotes",
				"/private/%7Eann/notes",
				"/private/%7Eann%2fnotes?f[]=1&dir=%2f",
			} {
				if got := curl(digestPassword, target); got != "notes200" {
					t.Errorf("%s: got status %s", target, got[len(got)-3:])
				}
				if got := curl("wrong", target); !strings.HasSuffix(got, "401") {
					t.Errorf("%s with a wrong password: got status %s", target, got[len(got)-3:])
				}
			}
		})
	}
}

func TestLogsOfRealApache(t *testing.T) {
	start := time.Now().Truncate(time.Second)
	apache := startApache(t)
	var want []string
	for _, request := range []struct{ method, target, headers string }{
		{"GET", "/private/~ann/notes", "\nAuthorization: Digest username=\"a - [b] \\\"c\", realm=\"private\", nonce=\"x\", uri=\"/private/~ann/notes\", response=\"x\""},
		{"POST", "/caf\xc3\xa9/\xe9%2f?q=\"a\\x41\"", "\nReferer: http://b.example/\nUser-Agent: [x] \"GET /y\" {\"z\"}"},
		{"OPTIONS", "*", ""},
		{"GET", "/a/../../b", ""},
	} {
		status := apache.Send(t, request.method+" "+request.target+request.headers).Status
		want = append(want, fmt.Sprintf("%s %q HTTP/1.1 %d 127.0.0.1", request.method, request.target, status))
	}
	slices.Sort(want) // each process of Apache logs after its response

	for format, host := range map[string]string{"common": "", "combined": "", "vhost_combined": "a.example:8080"} {
		var log string
		testbed.Await(t, "the log", func() bool {
			log = testbed.ReadFile(t, filepath.Join(apache.dir, format+".log"))
			return strings.Count(log, "\n") >= len(want)
		})
		var got []string
		visit := func(line int, e accesslog.Entry, err error) {
			if err != nil || e.Host != host || e.Time().Before(start) || e.Time().After(time.Now()) {
				t.Errorf("%s:%d: host %q, time %v, error %v", format, line, e.Host, e.Time(), err)
			}
			got = append(got, fmt.Sprintf("%s %q %s %d %s", e.Method, e.Target, e.Proto(), e.Status(), e.ClientIP()))
		}
		testbed.Must(t, accesslog.Split(strings.NewReader(log), func(b accesslog.Batch) { b.Parse(visit) }))
		slices.Sort(got)
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q, from\n%s", format, got, want, log)
		}
	}
}
