package accesslog_test

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/accesslog"
)

func visitAll(log io.Reader, visit func(line int, e accesslog.Entry, err error)) error {
	return accesslog.Split(log, func(batch accesslog.Batch) { batch.Parse(visit) })
}

// read returns each line as "method|scheme|host|target", or as its number and error.
func read(log string) (lines []string, err error) {
	err = visitAll(strings.NewReader(log), func(line int, e accesslog.Entry, err error) {
		if err != nil {
			lines = append(lines, fmt.Sprint(line, ": ", err))
		} else {
			lines = append(lines, strings.Join([]string{e.Method, e.Scheme, e.Host, e.Target}, "|"))
		}
	})
	return lines, err
}

// readOne reads a log that has one line.
func readOne(t *testing.T, log string) (entry accesslog.Entry, reason error) {
	t.Helper()
	visits := 0
	err := visitAll(strings.NewReader(log), func(_ int, e accesslog.Entry, err error) {
		visits, entry, reason = visits+1, e, err
	})
	if err != nil || visits != 1 {
		t.Fatalf("%q: %d lines, %v", log, visits, err)
	}
	return entry, reason
}

func common(request string) string {
	return `192.0.2.7 - ann [10/Oct/2026:13:55:36 +0000] "` + request + `" 200 12`
}

const (
	fields = `"request":{"remote_ip":"192.0.2.7","client_ip":"2001:db8::1","proto":"HTTP/2.0",` +
		`"method":"GET","host":"a.example","uri":"/a?b\u0026c","tls":{"proto":"h2"}},"status":404}`
	jsonLine    = `{"level":"info","ts":1791640536.25,"logger":"http.log.access.log0","msg":"handled request",` + fields
	consoleLine = "2026/10/10 13:55:36.250\t\x1b[34mINFO\x1b[0m\thttp.log.access\thandled request\t{" + fields
	caddyEntry  = "GET|https|a.example|/a?b&c"
	journal     = "Oct 10 13:55:36 web caddy[812]: "
)

var examples = [][2]string{
	{"/a#c", "|||/a#c"},
	{"/a \t# why it is here", "|||/a"},
	{"*", "|||*"},
	{"/café,1;2|3", "|||/café,1;2|3"},
	{"/wiki/File:a.txt", "|||/wiki/File:a.txt"},
	{"/go.json?to=http://b.example/", "|||/go.json?to=http://b.example/"},
	{"HTTPS://user@a.example:8443/a?b#c", "|https|a.example:8443|/a?b"},
	{"http://a.example?b", "|http|a.example|/?b"},
	{"http://a.example//b", "|http|a.example|//b"},

	{common("POST /a?b HTTP/1.1"), "POST|||/a?b"},
	{common("GET /a HTTP/2.0") + ` "http://a.example/" "agent [x] \"y\" {"`, "GET|||/a"},
	{common(`GET /\"q\"\\\xe9\x22\t\z\u0041 b HTTP/1.0`), "GET|||/\"q\"\\\xe9\"\t\\z\\u0041 b"},
	{common("GET /old"), "GET|||/old"},
	{common("GET http://a.example/b HTTP/1.1"), "GET|http|a.example|http://a.example/b"},
	{common("CONNECT a.example:443 HTTP/1.1"), "CONNECT|||a.example:443"},
	{`::1 - ann - [lee] [10/Oct/2026:13:55:36 +0000] "GET /a HTTP/1.1" - -`, "GET|||/a"},
	{`::1 - "" [10/Oct/2026:13:55:36 +0000] "GET /a HTTP/1.1" 401 1`, "GET|||/a"},
	{`::1 - a\"b [10/Oct/2026:13:55:36 +0000] "GET /a HTTP/1.1" 401 1`, "GET|||/a"},
	{`unix: - - [10/Oct/2026:13:55:36 +0000] "GET /a HTTP/1.1" 200 1`, "GET|||/a"},
	{"a.example:443 " + common("GET /a HTTP/1.1"), "GET|https|a.example|/a"},
	{"a.example:80 " + common("GET /a HTTP/1.1"), "GET|http|a.example|/a"},
	{"a.example:8080 " + common("GET /a HTTP/1.1"), "GET||a.example:8080|/a"},

	{jsonLine, caddyEntry},
	{consoleLine, caddyEntry},
	{`{"request":{"uri":"/a"}}`, "|http||/a"},
	{`{"msg":"NOP","request":{"uri":"/a"}}`, "|http||/a"},
	{"caddy-1  | " + jsonLine, caddyEntry},
	{"caddy-1          | " + consoleLine, caddyEntry},
	{"\x1b[36mcaddy-1  | \x1b[0m" + jsonLine, caddyEntry},
	{"caddy-1  | 2026-10-10T13:55:36.250000000Z " + jsonLine, caddyEntry},
	{"2026-10-10T13:55:36.25Z stderr F " + jsonLine, caddyEntry},
	{journal + jsonLine, caddyEntry},
	{journal + strings.ReplaceAll(consoleLine, "\t", "        "), caddyEntry},
	{journal + `{"request":{"uri":"/a","headers":{"A":["[x] "]}}}`, "|http||/a"},
	{`{"log":` + strconv.Quote(jsonLine+"\n") + `,"stream":"stderr"}`, caddyEntry},
	{`{"_PID":"812","MESSAGE":` + strconv.Quote(jsonLine) + `}`, caddyEntry},
}

func TestFormats(t *testing.T) {
	for _, example := range examples {
		if got, err := read(example[0]); !slices.Equal(got, example[1:]) || err != nil {
			t.Errorf("%s\ngot %q, %v, want %q", example[0], got, err, example[1])
		}
	}
}

// The lines that must yield no request, by some words of their reason.
var skipped = map[string][]string{
	"another logger": {
		`{"logger":"http.log.error","request":{"uri":"/a"}}`,
		`{"level":"error","ts":1,"name":"http.log.error","msg":"dial failed","request":{"uri":"/a"}}`,
		`caddy-1  | {"level":"info","ts":1,"msg":"serving initial configuration"}`,
		journal + `{"level":"info","ts":1,"logger":"tls.obtain","msg":"lock acquired"}`,
		"2026/10/10 13:55:36.250\tINFO\tserving initial configuration",
		strings.Replace(consoleLine, "access", "error", 1),
		journal + "caddy.HomeDir=/var/lib/caddy",
		"Oct 10 13:55:36 web systemd[1]: Started caddy.service - Caddy.",
		"-- Boot 0123456789abcdef --",
	},
	"no request": {
		common("-"),
		common(`\x16\x03\x01 /`),
		`192.0.2.7 - - [10/Oct/2026:13:55:36 +0000] "GET /cut`,
		`{"logger":"http.log.access","request":{"method":"GET"}}`,
		`{"logger":"http.log.access","request":{"uri":"e3b0c442"}}`,
	},
	"no status":    {strings.TrimSuffix(common("GET /a"), "0 12"), common(`GET /a"b HTTP/1.1`)},
	"invalid JSON": {"{", jsonLine[:150], jsonLine + jsonLine, journal + jsonLine[:150], consoleLine[:150], consoleLine[:65]},
	"not from Caddy": {
		`{"request":"GET /a HTTP/1.1","status":200}`,
		`{"level":"info","msg":"","RequestPath":"/a"}`,
		`{"level":"info","msg":"request","time":"2026-10-10","path":"/a"}`,
	},
	"grep -h": {
		"/var/log/x.log:" + common("GET /a HTTP/1.1"),
		"/var/log/access_log.2.gz:" + jsonLine,
		"/tmp/urls.txt:/a",
		"x.log:" + common("GET /a HTTP/1.1"),
		"17:" + common("GET /a HTTP/1.1"),
		"x.log:a.example:80 " + common("GET /a HTTP/1.1"),
		"3 " + common("GET /a HTTP/1.1"),
		`"` + common("GET /a HTTP/1.1"),
	},
	"more than a target": {"/a\t200", "/a 200", "/a HTTP/1.1", "https://a.example/\tHome", "// comment", "/srv/x:" + common("GET /a")},
	"write it as %XX":    {"/\x1b[31ma", "/caf\xe9", "/a\u00a0", "/a\u200b"},
	"a target or a URL": {
		"hello", "a.example/b", "GET /a", "12 /a", "200,/a", `"/a",200`, `["/a"]`, "- /a", "http:/a", "https://", "ftp://a.example/",
		"x.log:" + jsonLine,
		"a\tinfo\t/b",
		"2026-10-10 13:55:36 192.0.2.1 GET /a - 443 - 192.0.2.7",
		`[2026-10-10T13:55:36.250Z] "GET /a HTTP/1.1" 200 -`,
		`2026/10/10 13:55:36 [error] 8#8: *1 open() failed, request: "GET /a HTTP/1.1"`,
	},
}

func TestSkippedLines(t *testing.T) {
	for want, lines := range skipped {
		for _, line := range lines {
			entry, err := readOne(t, line)
			if err == nil || !strings.Contains(err.Error(), want) || entry != (accesslog.Entry{}) ||
				errors.Is(err, accesslog.ErrOtherLogger) != (want == "another logger") {
				t.Errorf("%q\ngot %q, %v, want %q", line, entry.Target, err, want)
			}
		}
	}
}

func TestDetails(t *testing.T) {
	for line, want := range map[string]string{
		"/a":                      "0|0001-01-01T00:00:00Z|||",
		jsonLine:                  "404|2026-10-10T13:55:36.25Z|192.0.2.7|2001:db8::1|HTTP/2.0",
		journal + consoleLine:     "404|2026-10-10T13:55:36.25Z|192.0.2.7|2001:db8::1|HTTP/2.0",
		common("GET /a HTTP/1.0"): "200|2026-10-10T13:55:36Z|192.0.2.7|192.0.2.7|HTTP/1.0",

		`pc.example - - [10/Oct/2026:13:55:36 +0200] "GET /a" - -`:      "0|2026-10-10T11:55:36Z|||",
		`{"ts":20261010135536,"request":{"uri":"/","remote_ip":"::1"}}`: "0|0001-01-01T00:00:00Z|::1|::1|",
		`{"ts":"10.10.2026","request":{"uri":"/","remote_ip":"@"}}`:     "0|0001-01-01T00:00:00Z|||",
	} {
		e, err := readOne(t, line)
		got := fmt.Sprintf("%d|%s|%s|%s|%s", e.Status(), e.Time().UTC().Format(time.RFC3339Nano), e.RemoteIP(), e.ClientIP(), e.Proto())
		if got != want || err != nil {
			t.Errorf("%s\ngot %s, %v, want %s", line, got, err, want)
		}
	}
}
