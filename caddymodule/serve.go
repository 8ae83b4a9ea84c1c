package caddymodule

import (
	"net/http"
	"strings"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/guard"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/options"
)

// ServeHTTP implements caddyhttp.MiddlewareHandler.
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) error {
	if h.hasNothingToDo(r) {
		return next.ServeHTTP(w, r)
	}
	return h.guard.Serve(w, r, next, func(arrival guard.Arrival) (guard.Decision, error) {
		d := draft{arrival: arrival}
		err := h.decide(r, &d)
		d.Next = h.nextFor(r, &d, next)
		return d.Decision, err
	})
}

// hasNothingToDo is true of a canonical request to a site that has no rule about the URL.
func (h *Handler) hasNothingToDo(r *http.Request) bool {
	// Mode redirect watches every answer for a loop.
	if h.Mode == options.ModeRedirect || !h.guard.IsIdleFor(r) || !strings.HasPrefix(r.RequestURI, "/") {
		return false
	}
	result, err := h.normalizers.full.Normalize(r.RequestURI)
	return err == nil && result.Rules == 0
}

// nextFor returns what serves the request, unless the guard stops it.
func (h *Handler) nextFor(r *http.Request, d *draft, next caddyhttp.Handler) caddyhttp.Handler {
	if d.SendsBack == outcome.Redirected {
		return redirect(d.After.Original)
	}
	wasRewritten := h.Mode != options.ModeReport && d.Verdict.Action == outcome.Rewritten
	mayLoop := wasRewritten || h.Mode == options.ModeRedirect
	if !mayLoop || !isGet(d.method) || d.Keeps == guard.KeepsAll {
		return next
	}
	return &loop{
		handler: h, next: next, mayTryTwice: mayTryTwice(r, d),
		host: r.Host, asked: d.Before.Original, forwarded: d.After.Original,
	}
}

// A redirect answers with a 308 to its target. http.Redirect would clean the path.
type redirect string

func (to redirect) ServeHTTP(w http.ResponseWriter, _ *http.Request) error {
	w.Header().Set("Location", string(to))
	w.WriteHeader(http.StatusPermanentRedirect)
	return nil
}
