package caddymodule

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"go.uber.org/zap"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/options"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// A back end may redirect the canonical target to a spelling of its own, as some
// WordPress plugins do with lowercase hex. We would normalize that again, for ever.

// A loop tells the redirects that would bring a request back as it is.
type loop struct {
	host string
	// asked is the client's target, and forwarded what the back end got for it.
	asked, forwarded string
	// redirects means that the client is sent back to forwarded from any other spelling.
	redirects bool
}

// spellingIn returns the other target on the same host that a response sends the client to, if it may close the loop.
func (l *loop) spellingIn(header http.Header) (spelling string, found bool) {
	if len(header["Location"]) == 0 {
		return "", false
	}
	var base url.URL
	target.Set(&base, l.asked)
	to, err := base.Parse(header["Location"][0])
	if err != nil || to.Host != "" && !strings.EqualFold(to.Hostname(), (&url.URL{Host: l.host}).Hostname()) {
		return "", false
	}
	spelling = target.Of(to)
	return spelling, spelling != l.forwarded && (spelling == l.asked || l.redirects)
}

// serveWithoutLoop gives the back end the spelling that it insists on, if that is harmless.
func (h *Handler) serveWithoutLoop(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler, d *decision) error {
	if !isGet(d.method) || d.IsPreserved {
		return next.ServeHTTP(w, r)
	}
	l := loop{host: r.Host, asked: d.Before.Original, forwarded: d.After.Original, redirects: h.Mode == options.ModeRedirect}
	hasOtherSpellings := strings.ContainsAny(l.forwarded, "%~") && target.DiffersHarmlessly(l.asked, l.forwarded)
	if !hasOtherSpellings || r.ContentLength > 0 || isSecondTry(r) || r.Context().Value(caddyhttp.ErrorCtxKey) != nil {
		err := next.ServeHTTP(w, r)
		h.logLoop(&l, w.Header(), d.Full)
		return err
	}

	watcher := &redirectWatcher{ResponseWriterWrapper: caddyhttp.ResponseWriterWrapper{ResponseWriter: w}, loop: l}
	header := r.Header
	if h.guard.HeadersMayChange() {
		header = header.Clone()
	}
	if err := next.ServeHTTP(watcher, r); err != nil || watcher.insistsOn == "" {
		h.logLoop(&l, w.Header(), d.Full)
		return err
	}
	clear(w.Header())
	again := r.Clone(context.WithValue(r.Context(), secondTryKey{}, true))
	again.Method, again.Host, again.Header, again.RequestURI = d.method, l.host, header, watcher.insistsOn
	again.Body, again.ContentLength, again.TransferEncoding = http.NoBody, 0, nil // HTTP/3 leaves the length of a GET open
	target.Set(again.URL, watcher.insistsOn)
	// The second try has its own line in the access log. It starts at the top of the
	// server, since next would skip every `handle` group that the first has claimed.
	caddyhttp.SetVar(r.Context(), caddyhttp.LogSkipVar, true)
	r.Context().Value(caddyhttp.ServerCtxKey).(http.Handler).ServeHTTP(w, again)
	return nil
}

type secondTryKey struct{}

func isSecondTry(r *http.Request) bool {
	return r.Context().Value(secondTryKey{}) != nil
}

// logLoop logs the first loop that no second try can end.
func (h *Handler) logLoop(l *loop, header http.Header, n *normalize.Normalizer) {
	spelling, found := l.spellingIn(header)
	if !found || h.hasLoggedLoop.Load() {
		return
	}
	if result, _ := n.Normalize(spelling); result.Target == l.forwarded && h.hasLoggedLoop.CompareAndSwap(false, true) {
		h.guard.Recorder.Logger.Error(
			"redirect loop: the site redirects to a URL that normalize_url changes back; turn off the option named here, or preserve these requests",
			zap.Stringer("option", result.Rules))
	}
}

// A redirectWatcher passes a response on, but swallows a redirect to a harmless spelling that closes the loop.
type redirectWatcher struct {
	caddyhttp.ResponseWriterWrapper
	loop      loop
	insistsOn string
}

func (w *redirectWatcher) WriteHeader(status int) {
	if w.insistsOn == "" && status >= http.StatusMultipleChoices && status < http.StatusBadRequest {
		if spelling, found := w.loop.spellingIn(w.Header()); found && target.DiffersHarmlessly(spelling, w.loop.forwarded) {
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
