package guard

import (
	"bytes"
	"cmp"
	"net/http"
	"slices"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
)

// maxBody is the size past which an answer loses its body. A login page is far smaller.
const maxBody = 1 << 20

// An answer is the response of a check, held until a directive further up can write it.
type answer struct {
	header    http.Header
	status    int
	body      bytes.Buffer
	isTooLong bool
	// err is set instead where the check leaves its page to the error routes, as basic_auth does.
	err error

	// aborts means that the check closes the connection.
	aborts bool

	// request is the twin that got the answer, and steps are those on its way that may have set headers.
	request *http.Request
	steps   []*route.Step
	// isWritten means that all but err has gone to the client.
	isWritten bool
}

func newAnswer() *answer {
	return &answer{header: http.Header{}}
}

func answerOfError(err error) *answer {
	return &answer{header: http.Header{}, err: err}
}

func forbidden() *answer {
	return &answer{header: http.Header{}, status: http.StatusForbidden}
}

func (a *answer) needsErrorPage() bool {
	return a.isWritten && a.err != nil
}

func (a *answer) Header() http.Header { return a.header }

func (a *answer) WriteHeader(status int) {
	if a.status < http.StatusOK {
		a.status = status
	}
}

// Write returns no error past maxBody, since a proxy would then close the client's connection.
func (a *answer) Write(data []byte) (int, error) {
	if a.isTooLong || a.body.Len()+len(data) > maxBody {
		a.isTooLong = true
		a.body = bytes.Buffer{}
		return len(data), nil
	}
	return a.body.Write(data)
}

// Flush is for a proxy, which takes a writer that cannot flush for a failure.
func (*answer) Flush() {}

// takeFrom runs a check, and reports whether that hands r on. The panic of
// abort is held too, since on a plugin's goroutine it would end the process.
func (a *answer) takeFrom(check caddyhttp.MiddlewareHandler, r *http.Request) (goesOn bool) {
	defer func() {
		cause := recover()
		a.aborts = isAbort(cause)
		if cause != nil && !a.aborts {
			panic(cause)
		}
	}()
	a.err = check.ServeHTTP(a, r, caddyhttp.HandlerFunc(func(http.ResponseWriter, *http.Request) error {
		goesOn = true
		return nil
	}))
	return goesOn
}

// writeTo gives the response the headers that it would have had by the twin's way, and returns err.
func (a *answer) writeTo(w http.ResponseWriter, start *response) error {
	a.isWritten = true
	if a.aborts {
		panic(http.ErrAbortHandler)
	}
	stepsRun := start.restore(w.Header())
	return a.writeThrough(w, slices.DeleteFunc(a.steps, func(s *route.Step) bool {
		return !s.SetsResponseHeaders || slices.Contains(stepsRun, s)
	}))
}

func (a *answer) writeThrough(w http.ResponseWriter, steps []*route.Step) error {
	if len(steps) > 0 {
		return steps[0].Handler.ServeHTTP(w, a.request, caddyhttp.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) error {
			return a.writeThrough(w, steps[1:])
		}))
	}
	for name, values := range a.header {
		w.Header()[name] = values
	}
	if a.err != nil {
		return a.err
	}
	if a.isTooLong {
		w.Header().Del("Content-Length")
		w.Header().Del("Content-Encoding")
	}
	w.WriteHeader(cmp.Or(a.status, http.StatusOK))
	_, _ = a.body.WriteTo(w) // only fails if the client has gone
	return nil
}
