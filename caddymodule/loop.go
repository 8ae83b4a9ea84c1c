package caddymodule

import (
	"net/http"
	"net/url"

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
	if err != nil || !target.StaysOn(l.host, to) {
		return "", false
	}
	spelling = target.Of(to)
	comesBack := spelling == l.asked || l.redirects
	return spelling, comesBack && spelling != l.forwarded
}

// serveWithoutLoop gives the back end the spelling that it insists on, if that is harmless, and else logs the loop.
func (h *Handler) serveWithoutLoop(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler, d *decision) error {
	if !isGet(d.method) || d.IsPreserved {
		return next.ServeHTTP(w, r)
	}
	l := loop{host: r.Host, asked: d.Before.Original, forwarded: d.After.Original, redirects: h.Mode == options.ModeRedirect}
	var err error
	if h.mayTryTwice(r, d) {
		err = h.tryTwice(w, r, next, l)
	} else {
		err = next.ServeHTTP(w, r)
	}
	h.logLoop(&l, w.Header(), d.Full)
	return err
}

// logLoop logs the first loop that no second try has ended.
func (h *Handler) logLoop(l *loop, header http.Header, n *normalize.Normalizer) {
	spelling, found := l.spellingIn(header)
	if !found || h.hasLoggedLoop.Load() {
		return
	}
	result, _ := n.Normalize(spelling)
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
