package testbed

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// A Server is anything that speaks HTTP/1.1 on loopback.
type Server struct {
	Addr string
}

// Listen returns a listener on loopback that is closed when the test ends.
func Listen(t testing.TB) net.Listener {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

// FreeAddr returns a loopback address on which nothing listens.
func FreeAddr(t testing.TB) string {
	t.Helper()
	listener := Listen(t)
	Must(t, listener.Close())
	return listener.Addr().String()
}

// An Upstream answers with the target that it got, and with the one that
// forward_auth asks it about.
type Upstream struct {
	Server
	Requests atomic.Int64
}

// NewUpstream runs an Upstream until the test ends.
func NewUpstream(t testing.TB) *Upstream {
	t.Helper()
	u := new(Upstream)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		u.Requests.Add(1)
		w.Header().Set("Content-Type", "text/plain")
		w.Header()["X-Forwarded-Uri"] = r.Header["X-Forwarded-Uri"]
		_, _ = io.WriteString(w, r.RequestURI)
	}))
	t.Cleanup(server.Close)
	u.Addr = server.Listener.Addr().String()
	return u
}

// A Response has been read whole.
type Response struct {
	Status int
	Header http.Header
	Body   string
}

// Read reads and closes the body of a response.
func Read(response *http.Response, err error) (Response, error) {
	if err != nil {
		return Response{}, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	return Response{response.StatusCode, response.Header, string(body)}, err
}

// Rule returns the rule that Proxy-Status names.
func (r Response) Rule() string {
	_, details, _ := strings.Cut(r.Header.Get("Proxy-Status"), "details=")
	return strings.Trim(details, `"`)
}

// String is the body of a 200, and otherwise the status with the rule or Location.
func (r Response) String() string {
	if r.Status == http.StatusOK {
		return r.Body
	}
	return strings.TrimSpace(fmt.Sprint(r.Status, " ", cmp.Or(r.Rule(), r.Header.Get("Location"))))
}

// onTheWire returns the method and the bytes of a request as Send takes it.
func onTheWire(request, defaultHost string) (method, wire string) {
	lines := strings.Split(request, "\n")
	method, target := TargetOf(request)
	lines[0] = method + " " + target + " HTTP/1.1"
	if !slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(line, "Host:") }) {
		lines = append(lines, "Host: "+defaultHost)
	}
	return method, strings.Join(lines, "\r\n") + "\r\n\r\n"
}

// TargetOf returns the method and the target of a request as Send takes it.
func TargetOf(request string) (method, target string) {
	line, _, _ := strings.Cut(request, "\n")
	if method, target, found := strings.Cut(line, " "); found {
		return method, target
	}
	return http.MethodGet, line
}

// Send writes a request as it is given: a target or "METHOD target", then any
// header lines, each after a line feed.
func (s Server) Send(t testing.TB, request string) Response {
	t.Helper()
	method, wire := onTheWire(request, s.Addr)
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", s.Addr)
	Must(t, err)
	defer func() { _ = conn.Close() }()
	Must(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	_, err = io.WriteString(conn, wire)
	Must(t, err)
	for responses := bufio.NewReader(conn); ; {
		response, err := Read(http.ReadResponse(responses, &http.Request{Method: method}))
		Must(t, err)
		if response.Status != http.StatusEarlyHints {
			return response
		}
	}
}

// Expect sends each request, and compares the String of its response.
func (s Server) Expect(t testing.TB, wants map[string]string) {
	t.Helper()
	for request, want := range wants {
		if got := s.Send(t, request).String(); got != want {
			t.Errorf("%.100q got %.100q, want %.100q", request, got, want)
		}
	}
}

// Get sends target verbatim with a client of any HTTP version.
func Get(t testing.TB, transport http.RoundTripper, origin, target string) (Response, error) {
	t.Helper()
	return GetFrom(t, transport, origin, "", target)
}

// GetFrom is Get for the site of another host than the origin's.
func GetFrom(t testing.TB, transport http.RoundTripper, origin, host, target string) (Response, error) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, origin, nil)
	if err != nil {
		return Response{}, err
	}
	request.Host, request.URL.Opaque = cmp.Or(host, request.Host), target
	if strings.HasPrefix(target, "//") {
		request.URL.Opaque = "//" + request.URL.Host + target
	}
	return Read(transport.RoundTrip(request))
}
