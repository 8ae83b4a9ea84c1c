package accesslog_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/accesslog"
)

// read returns each line as "method|scheme|host|target", or as its number and error.
func read(log string) (lines []string, err error) {
	err = accesslog.Read(strings.NewReader(log), func(line int, e accesslog.Entry, err error) {
		if err != nil {
			lines = append(lines, fmt.Sprint(line, ": ", err))
		} else {
			lines = append(lines, strings.Join([]string{e.Method, e.Scheme, e.Host, e.Target}, "|"))
		}
	})
	return lines, err
}

func common(request string) string {
	return `192.0.2.7 - ann [10/Oct/2026:13:55:36 +0000] "` + request + `" 200 12`
}

var examples = [][2]string{
	{"/a b#c", "|||/a b#c"},
	{"/go?to=http://b.example/", "|||/go?to=http://b.example/"},
	{"HTTPS://user@a.example:8443/a?b#c", "|https|a.example:8443|/a?b"},
	{"http://a.example?b", "|http|a.example|/?b"},
	{"http://a.example//b", "|http|a.example|//b"},
	{common("POST /a?b HTTP/1.1"), "POST|||/a?b"},
	{common("GET /a HTTP/2.0") + ` "http://a.example/" "agent [x] \"y\""`, "GET|||/a"},
	{common(`GET /\"q\"\\\xe9\x22\t\z\u0041 b HTTP/1.0`), "GET|||/\"q\"\\\xe9\"\t\\z\\u0041 b"},
	{common("GET /old"), "GET|||/old"},
	{common("GET http://a.example/b HTTP/1.1"), "GET|http|a.example|http://a.example/b"},
	{common("CONNECT a.example:443 HTTP/1.1"), "CONNECT|||a.example:443"},
	{`{"logger":"http.log.access.log0","request":{"method":"GET","host":"a.example","uri":"/a?b\u0026c","tls":{}}}`, "GET|https|a.example|/a?b&c"},
	{`{"request":{"uri":"/a"}}`, "|http||/a"},
}

func TestFormats(t *testing.T) {
	for _, example := range slices.Concat(examples, [][2]string{
		{common("-"), "1: log line has no request with a method and a target"},
		{common(`\x16\x03\x01 /`), "1: log line has no request with a method and a target"},
		{`192.0.2.7 - - [10/Oct/2026:13:55:36 +0000] "GET /cut`, "1: log line has no request with a method and a target"},
		{`{"logger":"http.log.error","request":{"uri":"/a"}}`, "1: JSON line is not from an access log"},
		{`{"msg":"serving"}`, "1: JSON line is not from an access log"},
		{`{"request":{"uri":"/a"}`, "1: invalid JSON"},
		{"hello", "1: not Caddy JSON, Common Log Format, a target or a URL"},
	}) {
		if got, err := read(example[0]); !slices.Equal(got, example[1:]) || err != nil {
			t.Errorf("%s\ngot %q, %v, want %q", example[0], got, err, example[1])
		}
	}
}

func zipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return out.String()
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	var clean string
	var want []string
	for _, example := range examples {
		clean, want = clean+example[0]+"\n", append(want, example[1])
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, log := range map[string]string{
		"CRLF":          strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":            strings.ReplaceAll(clean, "\n", "\r"),
		"BOM":           "\uFEFF" + clean,
		"UTF-16":        utf16,
		"blank lines":   "\n" + strings.ReplaceAll(clean, "\n", " \n\t\n"),
		"no final LF":   strings.TrimSuffix(clean, "\n"),
		"gzip":          zipped("\uFEFF" + clean),
		"gzip in parts": zipped(clean[:100]) + zipped(clean[100:]),
	} {
		if got, err := read(log); !slices.Equal(got, want) || err != nil {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestLongLines(t *testing.T) {
	longest := "/" + strings.Repeat("x", accesslog.MaxLine-1)
	got, err := read(longest + "\r\n" + longest + "x\n" + strings.Repeat(longest, 3) + "\n/a")
	if want := []string{"|||" + longest, "2: line is over 1 MiB", "3: line is over 1 MiB", "|||/a"}; !slices.Equal(got, want) || err != nil {
		t.Errorf("got %.30q, %v", got, err)
	}
}

func TestTruncatedGzip(t *testing.T) {
	whole := zipped(strings.Repeat("/a\n", 1000))
	for size := 2; size < len(whole); size++ {
		if _, err := read(whole[:size]); err == nil || !strings.Contains(err.Error(), "truncated gzip") {
			t.Errorf("%d of %d bytes: %v", size, len(whole), err)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, example := range examples {
		f.Add(example[0])
	}
	f.Add(zipped("/a\n"))
	f.Fuzz(func(t *testing.T, text string) {
		_ = accesslog.Read(strings.NewReader(text), func(_ int, e accesslog.Entry, err error) {
			if _, _ = e.Header(), e.ClientIP(); (err == nil) == (e.Target == "") {
				t.Errorf("got %+v, %v", e, err)
			}
		})

		// Whatever its bytes, a target comes back from the line that nginx writes.
		var escaped strings.Builder
		for _, b := range []byte(text[:min(len(text), 1000)]) {
			if b < ' ' || b > '~' || b == '"' || b == '\\' {
				fmt.Fprintf(&escaped, `\x%02X`, b)
			} else {
				escaped.WriteByte(b)
			}
		}
		got, err := read("\uFEFF\r\n" + common("GET /"+escaped.String()+" HTTP/1.1") + "\r\n")
		if want := "GET|||/" + text[:min(len(text), 1000)]; !slices.Equal(got, []string{want}) || err != nil {
			t.Errorf("got %q, %v, want %q", got, err, want)
		}
	})
}
