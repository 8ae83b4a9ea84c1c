package testbed

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
)

// A Trip is a request as Send takes it, and the address that it comes from. A POST has a body.
type Trip struct {
	Request, Client string
	// Detours need [WithProbes].
	Detours Detours
	// PassesAnswerers makes each Answerer hand the request on. With [WithProbes], file_server then finds no file.
	PassesAnswerers bool
}

// Detours give a request other paths on its way. Each is an escaped path, by the index of the mark that sets it.
type Detours map[int]string

// A Journey is what became of a request on a site whose peers are in memory.
type Journey struct {
	// Response is the one that a Latecomer got from the routes behind it, if IsLate.
	Response
	IsLate bool

	Deliveries []Delivery
	// Questions counts those to the service of [ForwardAuth].
	Questions int
	// Marks are in the order of time. Without [WithProbes], there are only those of deliveries.
	Marks []Mark

	Trip Trip
	// root is the site's, while a Probe hides it from file_server.
	root string
}

// A Delivery is a request as a back end got it.
type Delivery struct {
	Upstream, Method, Host, Target, Body string
	Header                               http.Header
}

// A Mark is a probe that the request has passed, a delivery, or an error.
type Mark struct {
	// Probe is nil for the last two. Path is the escaped one that the request had there.
	Probe *Probe
	Path  string
	// Failure is the status of an error.
	Failure int
}

// IsDelivery reports whether a back end got the request here.
func (m Mark) IsDelivery() bool {
	return m.Probe == nil && m.Failure == 0
}

// IsBefore reports whether the request came to a handler here.
func (m Mark) IsBefore(handler string) bool {
	return m.Probe != nil && m.Probe.Next == handler
}

type journeyKey struct{}

// No context reaches a FastCGI responder. It finds the journey by the client's port, which is each journey's own.
var (
	journeysByPort sync.Map
	journeyCount   atomic.Uint32
)

func newClientPort() uint16 {
	const firstPort = 1024
	return uint16(firstPort + journeyCount.Add(1)%(1<<16-firstPort))
}

// Follow is Serve with a record of the way.
func Follow(t testing.TB, server http.Handler, trip Trip) *Journey {
	t.Helper()
	j := &Journey{Trip: trip}
	r := NewRequest(t, trip.Request)
	port := newClientPort()
	r.RemoteAddr = netip.AddrPortFrom(netip.MustParseAddr(trip.Client), port).String()
	journeysByPort.Store(port, j)
	defer journeysByPort.Delete(port)
	if r.Method == http.MethodPost {
		r.Body = io.NopCloser(strings.NewReader("content"))
		r.ContentLength = -1
	}
	w := httptest.NewRecorder()
	ctx, cancel := context.WithCancel(context.WithValue(r.Context(), journeyKey{}, j))
	server.ServeHTTP(w, r.WithContext(ctx))
	j.Response = Response{w.Code, w.Header(), w.Body.String()}
	cancel()
	AwaitRefreshes()
	return j
}

// noteRefresh takes what the routes behind a Latecomer have answered. No error route runs there.
func noteRefresh(r *http.Request, w *httptest.ResponseRecorder, err error) {
	j := journeyOf(r)
	if j == nil {
		return
	}
	j.IsLate = true
	j.Response = Response{w.Code, w.Header(), w.Body.String()}
	if err != nil {
		j.Status = caddyhttp.Error(http.StatusInternalServerError, err).StatusCode
	}
}

func journeyOf(r *http.Request) *Journey {
	j, _ := r.Context().Value(journeyKey{}).(*Journey)
	return j
}

func (j *Journey) deliver(r *http.Request) {
	var body strings.Builder
	if r.Body != nil {
		_, _ = io.Copy(&body, r.Body) // an error shows as a short body
	}
	j.Deliveries = append(j.Deliveries, Delivery{r.URL.Host, r.Method, r.Host, r.URL.RequestURI(), body.String(), r.Header.Clone()})
	j.Marks = append(j.Marks, Mark{})
}

// StopAfter returns the status with which the site turned the request away behind a mark, whatever
// the error routes then made of that. It is 0 if a back end got the request first, or a page answered it.
func (j *Journey) StopAfter(mark int) int {
	for _, m := range j.Marks[mark:] {
		if m.Probe == nil {
			return m.Failure
		}
	}
	if j.Status == http.StatusOK {
		return 0
	}
	return j.Status
}

// ServerAfter returns what has served the request behind a mark, as [Probe.Servers] names it, or "".
func (j *Journey) ServerAfter(mark int) string {
	if j.StopAfter(mark) != 0 {
		return ""
	}
	if next := j.DeliveriesBefore(mark); next < len(j.Deliveries) {
		return j.Deliveries[next].Upstream
	}
	if strings.HasPrefix(j.Body, "file ") {
		return "files"
	}
	return ""
}

// RoutesEntered returns those from a mark on, up to the next delivery or error.
func (j *Journey) RoutesEntered(mark int) (routes []*Probe) {
	marks := j.Marks[mark:]
	for i := 0; i+1 < len(marks) && marks[i+1].Probe != nil; i++ {
		if marks[i].IsBefore("") && marks[i+1].Probe.IsFirst {
			routes = append(routes, marks[i].Probe)
		}
	}
	return routes
}

// DeliveriesBefore counts those before a mark.
func (j *Journey) DeliveriesBefore(mark int) (count int) {
	for _, m := range j.Marks[:mark] {
		if m.IsDelivery() {
			count++
		}
	}
	return count
}
