package caddymodule

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/guard"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
)

// mayTryTwice reports whether a request can start again from the top of the server. A handler
// before the directive would run twice: a login on headers it has removed, a template on its own output.
func mayTryTwice(r *http.Request, d *draft) bool {
	hasOtherSpellings := strings.ContainsAny(d.After.Original, "%~") && target.DiffersHarmlessly(d.Before.Original, d.After.Original)
	if !hasOtherSpellings || r.ContentLength > 0 || d.isSecondTry {
		return false
	}
	isErrorRoute := r.Context().Value(caddyhttp.ErrorCtxKey) != nil
	return !isErrorRoute && d.arrival.IsFirst()
}

// tryTwice serves the request and, if the answer closes the loop, serves it again in the back end's spelling.
func (l *loop) tryTwice(w http.ResponseWriter, r *http.Request) error {
	method := r.Method
	header := r.Header
	if l.handler.guard.HeadersMayChange() {
		header = header.Clone()
	}
	body := r.Body
	watcher := &redirectWatcher{ResponseWriterWrapper: caddyhttp.ResponseWriterWrapper{ResponseWriter: w}, loop: l}
	// A body of no stated length may have any. HTTP/3 states none for a GET.
	if r.ContentLength < 0 {
		watcher.body = &lentBody{source: body}
		r.Body = watcher.body
	}
	err := l.next.ServeHTTP(watcher, r)
	if err != nil || watcher.insistsOn == "" {
		return err
	}

	ctx := context.WithValue(guard.WithoutRecord(r.Context()), secondTryKey{}, true)
	again := r.Clone(ctx)
	again.Method = method
	again.Host = l.host
	again.Header = header.Clone()
	again.Body = body
	again.RequestURI = watcher.insistsOn
	target.Set(again.URL, watcher.insistsOn)
	clear(w.Header())
	// It starts at the top of the server, since next would skip every `handle` group that the first try has claimed.
	ctx.Value(caddyhttp.ServerCtxKey).(http.Handler).ServeHTTP(w, again)
	return nil
}

type secondTryKey struct{}

// noteSecondTry reports whether r is one, and keeps it out of the access log. The line of the
// first try gets its status. That one cannot be left out, since a proxy may still be reading its vars.
func noteSecondTry(r *http.Request) bool {
	if r.Context().Value(secondTryKey{}) == nil {
		return false
	}
	caddyhttp.SetVar(r.Context(), caddyhttp.LogSkipVar, true)
	return true
}

// A lentBody is the body of a first try, which can be taken back as long as no byte of it has gone.
// The proxy reads it on a goroutine of its own, even after the back end has answered.
type lentBody struct {
	source io.Reader
	state  atomic.Int32
}

// The states of a lentBody.
const (
	bodyWhole int32 = iota
	bodyInUse
	bodyTakenBack
)

func (b *lentBody) Read(p []byte) (int, error) {
	isFirstRead := b.state.CompareAndSwap(bodyWhole, bodyInUse)
	if b.state.Load() == bodyTakenBack {
		return 0, io.EOF
	}
	n, err := b.source.Read(p)
	isEmpty := isFirstRead && n == 0 && errors.Is(err, io.EOF)
	if isEmpty {
		b.state.Store(bodyWhole)
	}
	return n, err
}

// Close leaves the source to the server.
func (*lentBody) Close() error { return nil }

func (b *lentBody) takeBack() bool {
	return b == nil || b.state.CompareAndSwap(bodyWhole, bodyTakenBack)
}

// A redirectWatcher passes a response on, but swallows a redirect to a harmless spelling that closes the loop.
type redirectWatcher struct {
	caddyhttp.ResponseWriterWrapper
	loop *loop
	// body is nil for a request that has none.
	body      *lentBody
	insistsOn string
}

func (w *redirectWatcher) WriteHeader(status int) {
	isRedirect := status >= http.StatusMultipleChoices && status < http.StatusBadRequest
	if w.insistsOn == "" && isRedirect {
		spelling, found := w.loop.spellingIn(w.Header())
		if found && target.DiffersHarmlessly(spelling, w.loop.forwarded) && w.body.takeBack() {
			w.insistsOn = spelling
		}
	}
	if w.insistsOn == "" {
		w.ResponseWriter.WriteHeader(status)
	}
}

func (w *redirectWatcher) Write(data []byte) (int, error) {
	if w.insistsOn != "" {
		return len(data), nil
	}
	return w.ResponseWriter.Write(data)
}

func (w *redirectWatcher) ReadFrom(body io.Reader) (int64, error) {
	if w.insistsOn != "" {
		return io.Copy(io.Discard, body)
	}
	return w.ResponseWriterWrapper.ReadFrom(body)
}

// FlushError is what http.ResponseController calls.
func (w *redirectWatcher) FlushError() error {
	if w.insistsOn != "" {
		return nil
	}
	return http.NewResponseController(w.ResponseWriter).Flush()
}
