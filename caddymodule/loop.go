package caddymodule

import (
	"net/http"
	"net/url"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"go.uber.org/zap"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/options"
)

// A back end may redirect the canonical target to a spelling of its own, as some
// WordPress plugins do with lowercase hex. We would normalize that again, for ever.

// A loop serves a request, and looks out for the redirects that would bring it back as it is.
type loop struct {
	handler     *Handler
	next        caddyhttp.Handler
	mayTryTwice bool
	host        string
	// asked is the client's target, and forwarded what the back end got for it.
	asked, forwarded string
}

// spellingIn returns the other target on the same host that a response sends the client to, if it may close the loop.
func (l *loop) spellingIn(header http.Header) (spelling string, found bool) {
	if len(header["Location"]) == 0 {
		return "", false
	}
	var base url.URL
	target.Set(&base, l.asked)
	to, err := base.Parse(header["Location"][0])
	if err != nil || !target.StaysOn(l.host, to) {
		return "", false
	}
	spelling = target.Of(to)
	// Mode redirect sends the client back to forwarded from any other spelling.
	comesBack := spelling == l.asked || l.handler.Mode == options.ModeRedirect
	return spelling, comesBack && spelling != l.forwarded
}

// ServeHTTP gives the back end the spelling that it insists on, if that is harmless, and else logs the loop.
func (l *loop) ServeHTTP(w http.ResponseWriter, r *http.Request) (err error) {
	if l.mayTryTwice {
		err = l.tryTwice(w, r)
	} else {
		err = l.next.ServeHTTP(w, r)
	}
	l.log(w.Header())
	return err
}

// log logs the first loop that no second try has ended.
func (l *loop) log(header http.Header) {
	h := l.handler
	spelling, found := l.spellingIn(header)
	if !found || h.hasLoggedLoop.Load() {
		return
	}
	result, _ := h.normalizers.full.Normalize(spelling)
	if result.Target != l.forwarded || !h.hasLoggedLoop.CompareAndSwap(false, true) {
		return
	}
	advice := "turn off the option named here, or preserve these requests"
	if target.DiffersHarmlessly(spelling, l.forwarded) {
		advice = "let normalize_url run before every other handler, or preserve these requests"
	}
	h.guard.Recorder.Logger.Error("redirect loop: the site redirects to a URL that normalize_url changes back; "+advice,
		zap.Stringer("option", result.Rules))
}
