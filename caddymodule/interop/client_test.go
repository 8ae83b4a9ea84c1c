//go:build interop

package interop

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
)

// An arrival says where a request ended up. It is zero if no route served it.
type arrival struct {
	route  route
	target string // as the back end got it
}

// Next.js and React Router have the name of the route in a page's data, which the page holds too.
var routeInData = regexp.MustCompile(`(?:"pageProps":\{"route":"|"route=)(\w+)"`)

// answerOf returns the name of the route that served a request, or else the status.
func answerOf(response testbed.Response) string {
	if match := routeInData.FindStringSubmatch(response.String()); match != nil {
		return match[1]
	}
	return response.String()
}

// expectAnswers sends each request, and compares the answerOf its response.
func expectAnswers(t *testing.T, c *testbed.Caddy, wants map[string]string) {
	t.Helper()
	for request, want := range wants {
		if got := answerOf(c.Send(t, request)); got != want {
			t.Errorf("%q got %.100q, want %q", request, got, want)
		}
	}
}

// sendAll sends each target verbatim, over a few connections that stay open.
func sendAll(t *testing.T, c *testbed.Caddy, targets []string) map[string]arrival {
	t.Helper()
	const connections = 4
	var (
		group    sync.WaitGroup
		mu       sync.Mutex
		failure  error
		arrivals = map[string]arrival{}
	)
	for share := range slices.Chunk(targets, len(targets)/connections+1) {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", c.Addr)
		testbed.Must(t, err)
		group.Go(func() {
			defer func() { _ = conn.Close() }()
			responses := bufio.NewReader(conn)
			for _, target := range share {
				got, err := send(conn, responses, target)
				mu.Lock()
				arrivals[target] = got
				failure = errors.Join(failure, err)
				mu.Unlock()
				if err != nil {
					return
				}
			}
		})
	}
	group.Wait()
	testbed.Must(t, failure)
	return arrivals
}

func send(conn net.Conn, responses *bufio.Reader, target string) (arrival, error) {
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	if _, err := fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: localhost\r\n\r\n", target); err != nil {
		return arrival{}, err
	}
	response, err := testbed.Read(http.ReadResponse(responses, nil))
	switch {
	case err != nil:
		return arrival{}, fmt.Errorf("%s: %w", target, err)
	case response.Status >= http.StatusInternalServerError: // a broken back end must not pass for a safe one
		return arrival{}, fmt.Errorf("%s: status %d: %.200s", target, response.Status, response.Body)
	case response.Status != http.StatusOK:
		return arrival{}, nil
	}
	got := arrival{route(answerOf(response)), response.Header.Get("X-Target")}
	if plainPath[got.route] == "" {
		return arrival{}, fmt.Errorf("%s: %.200q names no route", target, response.Body)
	}
	return got, nil
}
