package accesslog_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"testing/iotest"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/accesslog"
)

func zipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return out.String()
}

func zstdOf(text string) string {
	return string(zstd.EncodeTo(nil, []byte(text)))
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	var clean string
	var want []string
	for _, example := range examples {
		clean, want = clean+example[0]+"\n", append(want, example[1])
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, log := range map[string]string{
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(clean, "\n", "\r"),
		"BOM":              "\uFEFF" + clean,
		"UTF-16":           utf16,
		"blank lines":      "\n" + strings.ReplaceAll(clean, "\n", " \n\t\n"),
		"no final LF":      strings.TrimSuffix(clean, "\n"),
		"gzip":             zipped("\uFEFF" + clean),
		"joined with BOMs": strings.ReplaceAll(clean, "\n", "\n\uFEFF"),
		"comments":         "# from a.example, by date\n" + strings.ReplaceAll(clean, "\n", "\n  #/a\n"),
		"zstd":             zstdOf(utf16),
		"zstd in parts":    zstdOf(clean[:100]) + zstdOf(clean[100:]),
		"gzip in parts":    zipped(clean[:100]) + zipped(clean[100:]),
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

func TestLinesKeepTheirNumbersAcrossBatches(t *testing.T) {
	var log strings.Builder
	const count = 5000
	for number := 1; number <= count; number++ {
		// The long lines fill a batch by its bytes, and the short ones by its lines.
		fmt.Fprintf(&log, "/%d?%s\r\n", number, strings.Repeat("x", number/4000*1000))
	}
	visits := 0
	testbed.Must(t, visitAll(strings.NewReader(log.String()), func(line int, e accesslog.Entry, err error) {
		visits++
		if line != visits || !strings.HasPrefix(e.Target, fmt.Sprintf("/%d?", line)) {
			t.Fatalf("visit %d is for line %d: %.20q, %v", visits, line, e.Target, err)
		}
	}))
	if visits != count {
		t.Errorf("got %d lines", visits)
	}
}

func TestTruncatedCompression(t *testing.T) {
	text := strings.Repeat("/a\n", 1000)
	for name, whole := range map[string]string{"gzip": zipped(text), "zstd": zstdOf(text)} {
		// Anything shorter lacks the magic number.
		for size := 4; size < len(whole); size++ {
			if _, err := read(whole[:size]); err == nil || !strings.Contains(err.Error(), "truncated "+name) {
				t.Errorf("%s, %d of %d bytes: %v", name, size, len(whole), err)
			}
		}
	}
}

func TestReadErrorIsReturned(t *testing.T) {
	for _, before := range []string{"", "/a\n/b\n", strings.Repeat("/a\n", 100_000)} {
		log := io.MultiReader(strings.NewReader(before), iotest.ErrReader(io.ErrClosedPipe))
		if err := visitAll(log, func(int, accesslog.Entry, error) {}); !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("after %d bytes: %v", len(before), err)
		}
	}
}

func TestBinaryFiles(t *testing.T) {
	const list = "/a\n/b\n/c\n"
	files := fstest.MapFS{"urls": {Data: []byte(list)}}
	var tarred, archived strings.Builder
	tarWriter, zipWriter := tar.NewWriter(&tarred), zip.NewWriter(&archived)
	testbed.Must(t, errors.Join(tarWriter.AddFS(files), tarWriter.Close(), zipWriter.AddFS(files), zipWriter.Close()))
	utf16, _ := unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewEncoder().String(list)
	for name, log := range map[string]string{
		"tar":                  tarred.String(),
		"tar.gz":               zipped(tarred.String()),
		"zip":                  archived.String(),
		"gzip twice":           zipped(zipped(list)),
		"xz":                   "\xfd7zXZ\x00\n" + list,
		"UTF-16 without a BOM": utf16,
	} {
		if got, err := read(log); got != nil || err == nil || !strings.Contains(err.Error(), "not text") {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}

	got, err := read(strings.Repeat("\x00", 100) + list)
	if len(got) != 3 || !slices.Equal(got[1:], []string{"|||/b", "|||/c"}) || err != nil {
		t.Errorf("a log that was truncated in place: got %q, %v", got, err)
	}
}

func TestTables(t *testing.T) {
	for log, isTable := range map[string]bool{
		"url,hits\n/a,1": true,
		"Top pages\n\nurl;title\n/a;Home\n/b;Help": true,
		"/a,Home\n/b,Help":                         true,
		"/a;200\n/b;404":                           true,
		"/a;\n/b;":                                 true,
		"https://a.example/|GET|3\n/b|GET|1":       true,
		strings.Repeat("/abcdefg,1\n", 10_000):     true,

		"/a,1":                   false,
		"/a,1\n/b":               false,
		"/a;x\n/b;jsessionid=1":  false,
		"/a/..;/b\n/c/..;/d":     false,
		"# a, b\n/a,1":           false,
		"url\n/a;x\n/b;y":        false,
		jsonLine + "\n/@1.5,2.5": false,
	} {
		got, err := read(log)
		rows := slices.DeleteFunc(got, func(line string) bool { return !strings.Contains(line, "|/") && !strings.Contains(line, "table") })
		if err != nil || len(rows) == 0 || slices.ContainsFunc(rows, func(line string) bool { return strings.Contains(line, "table") != isTable }) {
			t.Errorf("%.50q: got %q, %v", log, rows[:min(len(rows), 3)], err)
		}
	}
}

func escapedAsByNginx(text string) string {
	var escaped strings.Builder
	for _, b := range []byte(text) {
		if b < ' ' || b > '~' || b == '"' || b == '\\' {
			fmt.Fprintf(&escaped, `\x%02X`, b)
		} else {
			escaped.WriteByte(b)
		}
	}
	return escaped.String()
}

func FuzzRead(f *testing.F) {
	for _, example := range examples {
		f.Add(example[0])
	}
	for _, lines := range skipped {
		f.Add(strings.Join(lines, "\n"))
	}
	f.Add(zipped("/a\n"))
	f.Add(zstdOf("url,hits\n/a,1\n"))
	f.Fuzz(func(t *testing.T, text string) {
		_ = visitAll(strings.NewReader(text), func(_ int, e accesslog.Entry, err error) {
			_, _, _, _ = e.Header(), e.Status(), e.Time(), e.Proto()
			if (err == nil) == (e.Target == "") || e.ClientIP() == "" && e.RemoteIP() != "" {
				t.Errorf("got %+v, %v", e, err)
			}
		})

		// Whatever a client puts in a header, Caddy's lines give the same request.
		quoted, _ := json.Marshal(text[:min(len(text), 1000)])
		for _, line := range []string{jsonLine, consoleLine, journal + jsonLine, journal + consoleLine} {
			line = strings.Replace(line, `"method"`, `"headers":{"A":[`+string(quoted)+`]},"method"`, 1)
			if got, err := read(line); !slices.Equal(got, []string{caddyEntry}) || err != nil {
				t.Errorf("%s\ngot %q, %v", line, got, err)
			}
		}

		// Whatever its bytes, a target comes back from the line that nginx writes.
		got, err := read("\uFEFF\r\n" + common("GET /"+escapedAsByNginx(text[:min(len(text), 1000)])+" HTTP/1.1") + "\r\n")
		if want := "GET|||/" + text[:min(len(text), 1000)]; !slices.Equal(got, []string{want}) || err != nil {
			t.Errorf("got %q, %v, want %q", got, err, want)
		}
	})
}

func BenchmarkRead(b *testing.B) {
	for name, line := range map[string]string{
		"json": jsonLine, "console": consoleLine, "journald": journal + jsonLine, "common": common("GET /a HTTP/1.1"), "list": "/a?b",
	} {
		b.Run(name, func(b *testing.B) {
			log := strings.NewReader(strings.Repeat(line+"\n", b.N))
			b.ResetTimer()
			testbed.Must(b, visitAll(log, func(_ int, _ accesslog.Entry, err error) {
				if err != nil {
					b.Fatal(err)
				}
			}))
		})
	}
}
