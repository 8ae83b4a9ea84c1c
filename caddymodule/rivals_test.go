package caddymodule_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
)

// rivals are two servers of one Caddy, whose sites differ in their first line.
type rivals struct {
	ours, theirs http.Handler
}

// startRivals takes what stands outside the sites, the site, and what stands in the place of normalize_url.
func startRivals(t testing.TB, outside, site, theirs string) rivals {
	t.Helper()
	c := testbed.New(t)
	_, otherPort, _ := strings.Cut(testbed.FreeAddr(t), ":")
	c.Load(namedServers(otherPort) + outside +
		"http://a.test" + testbed.Site("normalize_url\n"+site) + "http://a.test:" + otherPort + " {\n" + theirs + "\n" + site + "\n}\n")
	servers := testbed.Servers(t)
	return rivals{servers["ours"], servers["theirs"]}
}

func namedServers(theirPort string) string {
	return "{\nservers :PORT {\nname ours\n}\nservers :" + theirPort + " {\nname theirs\n}\n}\n"
}

// A sink is a connection that costs nothing.
type sink struct {
	header http.Header
	status int
}

func (s *sink) Header() http.Header            { return s.header }
func (s *sink) WriteHeader(status int)         { s.status = status }
func (*sink) Write(data []byte) (int, error)   { return len(data), nil }
func (*sink) Flush()                           {}
func (*sink) SetReadDeadline(time.Time) error  { return nil }
func (*sink) SetWriteDeadline(time.Time) error { return nil }

const browserHeaders = "\nUser-Agent: Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 Chrome/140.0.0.0 Safari/537.36" +
	"\nAccept: text/html,*/*;q=0.8\nAccept-Encoding: gzip, br\nAccept-Language: en"

// A batch is requests that are ready to be served once.
type batch []*http.Request

func newBatch(t testing.TB, targets []string) (requests batch) {
	t.Helper()
	for _, target := range targets {
		requests = append(requests, testbed.NewRequest(t, target+browserHeaders))
	}
	return requests
}

// serve returns the time that the batch took, and the status of its last response.
func (requests batch) serve(server http.Handler) (time.Duration, int) {
	w := &sink{header: http.Header{}}
	start := time.Now()
	for _, r := range requests {
		clear(w.header)
		server.ServeHTTP(w, r)
	}
	return time.Since(start), w.status
}

// race gives both their targets in short turns, so that they meet the same noise, and
// reports and returns the median of our time over theirs. A single pause would spoil a mean.
func (r rivals) race(b *testing.B, ourTargets, theirTargets []string) float64 {
	b.Helper()
	const turn = 10
	var ratios, times []float64
	for next := 0; b.Loop(); next += turn {
		take := func(targets []string) batch {
			taken := make([]string, turn)
			for i := range taken {
				taken[i] = targets[(next+i)%len(targets)]
			}
			return newBatch(b, taken)
		}
		var ours, theirs time.Duration
		for half := range 2 {
			if (half+next/turn)%2 == 0 {
				ours, _ = take(ourTargets).serve(r.ours)
			} else {
				theirs, _ = take(theirTargets).serve(r.theirs)
			}
		}
		ratios, times = append(ratios, float64(ours)/float64(theirs)), append(times, float64(theirs)/turn/1e3)
	}
	b.ReportMetric(median(ratios), "x-stock")
	b.ReportMetric(median(times), "stock-µs")
	b.ReportMetric(0, "ns/op")
	return median(ratios)
}

func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}

// repeated returns count copies of lines, in which # is the number of the copy.
func repeated(count int, lines string) string {
	var all strings.Builder
	for i := range count {
		all.WriteString(strings.ReplaceAll(testbed.Lines(lines), "#", fmt.Sprint(i)) + "\n")
	}
	return all.String()
}

var twentyRules = twentyDenials + testbed.Echo("up")

// twentyDenials are deny rules of the kinds that people write.
var twentyDenials = func() string {
	var site strings.Builder
	for i, matcher := range []string{
		"path /admin/*", "path /internal/*", "path /.git/*", "path /vendor/*", "path /debug*", "path /actuator*",
		"path /metrics", "path /xmlrpc.php", "path /server-status", "path /.env", "path /wp-config.php",
		"path *.bak", "path *.sql", "path *.log", "path /users/*/secrets", "path /uploads/*.php", "path */.svn/*",
		"path_regexp ^/api/v[0-9]+/private/", `path_regexp \.(ini|swp)$`, "{\npath /status/*\nnot client_ip 10.0.0.0/8\n}",
	} {
		fmt.Fprintf(&site, "@m%d %s\nrespond @m%[1]d 403\n", i, matcher)
	}
	return site.String()
}()
