package audit_test

import (
	"bufio"
	"fmt"
	"io"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed/cli"
)

// A line as Caddy writes it for a browser, split around its host and its target.
const (
	lineStart = `{"level":"info","ts":1798753000.1234567,"logger":"http.log.access.log0","msg":"handled request","request":{` +
		`"remote_ip":"192.0.2.7","remote_port":"51234","client_ip":"192.0.2.7","proto":"HTTP/2.0","method":"GET","host":"`
	lineMiddle = `","uri":"`
	lineEnd    = `","headers":{"User-Agent":["Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36"],` +
		`"Accept":["text/html,application/xhtml+xml,*/*;q=0.8"],"Accept-Encoding":["gzip, br"],"Accept-Language":["en"]},` +
		`"tls":{"resumed":false,"version":772,"cipher_suite":4865,"proto":"h2","server_name":"localhost"}},"bytes_read":0,"user_id":"",` +
		`"duration":0.000412345,"size":10900,"status":200,"resp_headers":{"Server":["Caddy"],"Content-Type":["text/html; charset=utf-8"]}}` + "\n"
)

// Every target is distinct, and one in ten is rewritten. Run it with -cpu 1,
// and with -benchtime 10000000x for the memory at ten million targets.
func BenchmarkAudit(b *testing.B) {
	local := []string{"localhost:8080"}
	b.Run("default", func(b *testing.B) { benchmarkAudit(b, local, distinctTarget) })
	b.Run("config", func(b *testing.B) {
		benchmarkAudit(b, local, distinctTarget, "--config", "../../../../Caddyfile.example")
	})
	// A rewrite of every path leaves no shortcut, so each line is routed.
	for _, sites := range []struct{ name, more string }{{"10000_sites", ""}, {"10000_sites_all_routed", "rewrite /app{uri}"}} {
		b.Run(sites.name, func(b *testing.B) {
			var caddyfile strings.Builder
			hosts := make([]string, 10_000)
			for i := range hosts {
				hosts[i] = fmt.Sprintf("site%d.example", i)
				fmt.Fprintf(&caddyfile, "%s {\nnormalize_url\n%s\nrespond /private/* 403\nreverse_proxy 127.0.0.1:0\n}\n", hosts[i], sites.more)
			}
			benchmarkAudit(b, hosts, distinctTarget, "--config", testbed.WriteFile(b, b.TempDir(), "Caddyfile", caddyfile.String()))
		})
	}
}

func distinctTarget(line int) string {
	if line%10 == 9 {
		return "/articles/" + strconv.Itoa(line) + "%7e"
	}
	return "/articles/" + strconv.Itoa(line)
}

// The targets are those of a real log, one a line in the file that -corpus names, over and over. With
// "distinct", each gets a query of its own. Run it with -cpu 1 for the CPU time, and with -cpu 2 for both cores.
func BenchmarkAuditOfRealTargets(b *testing.B) {
	targets := testbed.PlainTargets(b)
	logs := []struct {
		name     string
		targetOf func(line int) string
	}{
		{"repeated", func(line int) string { return targets[line%len(targets)] }},
		{"distinct", func(line int) string {
			path, _, _ := strings.Cut(targets[line%len(targets)], "?")
			return path + "?" + strconv.Itoa(line)
		}},
	}
	const php = "root * DIR | respond /xmlrpc.php 403 | basic_auth /wp-admin/* { u HASH } | php_fastcgi 127.0.0.1:0 | file_server"
	sites := []struct{ name, directives string }{
		{"php", php},
		{"php_try_files", "try_files {path} {path}/ /index.php?{query} | " + php},
		// A login for the whole site leaves the sieve nothing to pass.
		{"php_all_routed", "basic_auth { u HASH } | " + php},
	}
	local := []string{"localhost"}
	for _, log := range logs {
		b.Run(log.name+"/default", func(b *testing.B) { benchmarkAudit(b, local, log.targetOf) })
		for _, site := range sites {
			b.Run(log.name+"/"+site.name, func(b *testing.B) {
				dir := b.TempDir()
				testbed.WriteFile(b, dir, "index.php", "")
				caddyfile := testbed.Lines("localhost { normalize_url | " + strings.Replace(site.directives, "DIR", dir, 1) + " }")
				benchmarkAudit(b, local, log.targetOf, "--config", testbed.WriteFile(b, dir, "Caddyfile", caddyfile))
			})
		}
	}
}

// A loadTimer is a log whose first read ends the time for loading the config.
type loadTimer struct {
	io.Reader
	b       *testing.B
	seconds float64
}

func (l *loadTimer) Read(p []byte) (int, error) {
	if l.seconds == 0 {
		l.seconds = l.b.Elapsed().Seconds()
		l.b.ResetTimer()
	}
	return l.Reader.Read(p)
}

func benchmarkAudit(b *testing.B, hosts []string, targetOf func(line int) string, args ...string) {
	reading, writing := io.Pipe()
	go func() {
		lines := bufio.NewWriterSize(writing, 64<<10)
		for i := range b.N {
			for _, part := range []string{lineStart, hosts[i*7919%len(hosts)], lineMiddle, targetOf(i), lineEnd} {
				_, _ = lines.WriteString(part)
			}
		}
		_ = writing.CloseWithError(lines.Flush())
	}()
	var out strings.Builder
	log := &loadTimer{Reader: reading, b: b}
	err := cli.RunWith(log, &out, append([]string{"audit", "--json"}, args...)...)
	if err != nil || gjson.Get(out.String(), "requests").Int() != int64(b.N) {
		b.Fatal(out.String(), err)
	}
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "lines/s")
	b.ReportMetric(log.seconds, "load-s")
	b.ReportMetric(float64(stats.Sys)/1e6, "peak-MB")
}
