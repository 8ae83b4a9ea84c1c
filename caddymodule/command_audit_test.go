package caddymodule_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
)

func TestAudit(t *testing.T) {
	const log = "/a\n/%61\n/%61\n/b%00\nnonsense\n/%7e%c3\n"
	runCommandTests(t, []commandTest{{
		args: "audit", stdin: log,
		stdout: `Requests                      5
  unchanged                   1   20.00%
  rewritten                   3   60.00%
  refused                     1   20.00%

Distinct targets
  before                      4
  after                       2

Rules
  unreserved                  3  ██████████████████████████████
      /%61
    → /a
      /%7e%c3
    → /~%C3
  hex_case                    1  ██████████
      /%7e%c3
    → /~%C3
  nul                         1  ██████████
      /b%00
    → refused

Most frequent refusals
  nul                         1  /b%00

Lines skipped                 1
  standard input:5: not Caddy JSON, Common Log Format, a target or a URL
`}, {
		args: "audit --json --fail-on-refusal -", stdin: "/%00",
		stdout: `{"requests":1,"unchanged":0,"rewritten":0,"refused":1,"skipped":0,"first_skipped":[],"distinct_before":1,"distinct_after":0,` +
			`"distinct_estimated":false,"rules":{"nul":1},"samples":{"nul":[{"input":"/%00"}]},` +
			`"refusals":[{"input":"/%00","rule":"nul","count":1}],"refusals_estimated":false}` + "\n",
		failure: "1 of 1 requests would be refused",
	},
		{args: "audit", failure: "standard input: no readable line: it is empty"},
		{args: "audit", stdin: "\nnonsense\n", failure: "no readable line: line 2: not Caddy JSON"},
		{args: "audit", stdin: "\x1f\x8b\x08", failure: "truncated gzip"},
		{args: "audit missing.log", failure: "missing.log: no such file"},
		{args: "audit --config ../examples/recipes/many-sites.Caddyfile", stdin: "/a", failure: "pass --host"},
	})
	if _, failure := run("/%61", "audit", "--fail-on-refusal"); failure != "" {
		t.Error(failure)
	}
}

func TestAuditWritesNoControlBytes(t *testing.T) {
	const controls = "\x1b[2J\x07\x7f\u009b\x9b\u202e\r"
	file := testbed.WriteFile(t, t.TempDir(), "log"+controls[:5], controls+"\n"+
		`192.0.2.7 - - [01/Jan/2027:00:00:00 +0000] "GET /%00\x1b[2J\x07\x7f\xc2\x9b\x9b\xe2\x80\xae\rx HTTP/1.1" 200 1`+"\n")
	for _, format := range []string{"--json=false", "--json"} {
		stdout, failure := run("", "audit", format, file)
		if strings.ContainsFunc(stdout, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) || r == unicode.ReplacementChar }) ||
			!strings.Contains(stdout, `\x1B[2J`) || failure != "" {
			t.Errorf("got %q, %q", stdout, failure)
		}
	}
}

func TestAuditOfTheServersLogEqualsItsMetrics(t *testing.T) {
	c := testbed.New(t)
	config := testbed.Site("@signed header Signed yes\n" + testbed.Directive("preserve @signed") +
		"handle /q* {\n" + testbed.Directive("query.sort, query.duplicates reject") + "}\n" +
		"@post {\nmethod POST\npath /form/*\n}\nrespond @post 403" + denyAdmin + testbed.AccessLog + proxy)
	c.Load(config)
	requests := []string{"/admin;x/y", "/form;x/y", "POST /form;x/y", "/%61" + signed, "/a/../b" + signed, "http:x", "http://a.example", "CONNECT a.example:1"}
	for _, row := range testbed.Cases(t) {
		requests = append(requests, row.Target)
	}
	for _, request := range requests {
		c.Send(t, request)
	}
	c.LogLines("access.log", len(requests))
	actions, rules := c.Counters("requests"), c.Counters("rules")

	stdout, failure := run("", "audit", "--json", "--config", c.WriteFile("Caddyfile", c.Expand(config)), filepath.Join(c.Dir, "access.log"))
	var got struct {
		Requests, Rewritten, Refused int
		Rules                        map[string]int
	}
	if err := json.Unmarshal([]byte(stdout), &got); err != nil || rules["ambiguous_route"] != 2 ||
		got.Requests != len(requests) || got.Rewritten != actions["rewritten"] || got.Refused != actions["refused"] || !maps.Equal(got.Rules, rules) {
		t.Errorf("audit: %+v, %q\nmetrics: %v, %v", got, failure, actions, rules)
	}
}

// A line as Caddy writes it for a browser, split around the end of its target.
const (
	lineStart = `{"level":"info","ts":1798753000.1234567,"logger":"http.log.access.log0","msg":"handled request","request":{` +
		`"remote_ip":"192.0.2.7","remote_port":"51234","client_ip":"192.0.2.7","proto":"HTTP/2.0","method":"GET","host":"localhost:8080","uri":"/articles/`
	lineEnd = `","headers":{"User-Agent":["Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36"],` +
		`"Accept":["text/html,application/xhtml+xml,*/*;q=0.8"],"Accept-Encoding":["gzip, br"],"Accept-Language":["en"]},` +
		`"tls":{"resumed":false,"version":772,"cipher_suite":4865,"proto":"h2","server_name":"localhost"}},"bytes_read":0,"user_id":"",` +
		`"duration":0.000412345,"size":10900,"status":200,"resp_headers":{"Server":["Caddy"],"Content-Type":["text/html; charset=utf-8"]}}` + "\n"
)

// Every target is distinct, and one in ten is rewritten. Run it with -cpu 1,
// and with -benchtime 10000000x for the memory at ten million targets.
func BenchmarkAudit(b *testing.B) {
	for name, args := range map[string]string{"default": "audit --json", "config": "audit --json --config ../Caddyfile.example"} {
		b.Run(name, func(b *testing.B) {
			log, writing := io.Pipe()
			go func() {
				lines := bufio.NewWriterSize(writing, 64<<10)
				for i := range b.N {
					_, _ = lines.WriteString(lineStart)
					_, _ = lines.WriteString(strconv.Itoa(i) + "%7e"[:3*(i%10/9)])
					_, _ = lines.WriteString(lineEnd)
				}
				_ = writing.CloseWithError(lines.Flush())
			}()
			var out strings.Builder
			if err := runWith(log, &out, strings.Fields(args)...); err != nil || gjson.Get(out.String(), "rewritten").Raw != fmt.Sprint(b.N/10) {
				b.Fatal(out.String(), err)
			}
			var stats runtime.MemStats
			runtime.ReadMemStats(&stats)
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "lines/s")
			b.ReportMetric(float64(stats.Sys)/1e6, "peak-MB")
		})
	}
}
