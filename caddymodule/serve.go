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
	isTunnel := r.Method == http.MethodConnect && r.URL.Path == "" && r.URL.Opaque == ""
	if isTunnel || h.hasNothingToDo(r) {
		return next.ServeHTTP(w, r)
	}
	q, err := h.guard.Meet(r)
	if err != nil {
		return err
	}
	if q.IsExempt() {
		return next.ServeHTTP(w, r)
	}
	return q.Serve(w, r, &h.guard, func() error { return h.serve(w, r, next, q) })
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

func (h *Handler) serve(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler, q *guard.Request) error {
	var d decision
	if err := h.decide(r, q, &d); err != nil {
		return err
	}
	if d.redirects {
		// http.Redirect would clean the path.
		w.Header().Set("Location", d.After.Original)
		w.WriteHeader(http.StatusPermanentRedirect)
		return nil
	}
	if err := q.Leave(r, &h.guard); err != nil {
		return err
	}
	wasRewritten := h.Mode != options.ModeReport && d.verdict.Action == outcome.Rewritten
	if wasRewritten || h.Mode == options.ModeRedirect {
		return h.serveWithoutLoop(w, r, next, &d)
	}
	return next.ServeHTTP(w, r)
}
