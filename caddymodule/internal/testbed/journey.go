package testbed

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// A Trip is a request as Send takes it, and the address that it comes from. A POST has a body.
type Trip struct {
	Request, Client string
	// Detours need [WithProbes].
	Detours Detours
}

// Detours give a request other paths on its way. Each is an escaped path, by the index of the mark that sets it.
type Detours map[int]string

// A Journey is what became of a request on a site whose peers are in memory.
type Journey struct {
	Response
	Deliveries []Delivery
	// Questions counts those to the service of [ForwardAuth].
	Questions int
	// Marks are in the order of time. Without [WithProbes], there are only those of deliveries.
	Marks []Mark

	detours Detours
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

type journeyKey struct{}

// Follow is Serve with a record of the way.
func Follow(t testing.TB, server http.Handler, trip Trip) *Journey {
	t.Helper()
	j := &Journey{detours: trip.Detours}
	r := NewRequest(t, trip.Request)
	r.RemoteAddr = net.JoinHostPort(trip.Client, "1")
	if r.Method == http.MethodPost {
		r.Body = io.NopCloser(strings.NewReader("content"))
		r.ContentLength = -1
	}
	w := httptest.NewRecorder()
	server.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), journeyKey{}, j)))
	j.Response = Response{w.Code, w.Header(), w.Body.String()}
	return j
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

// DeliveriesBefore counts those before a mark.
func (j *Journey) DeliveriesBefore(mark int) (count int) {
	for _, m := range j.Marks[:mark] {
		if m.IsDelivery() {
			count++
		}
	}
	return count
}
