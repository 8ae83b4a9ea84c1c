package caddymodule

import (
	"net/http"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/options"
)

// ServeHTTP implements caddyhttp.MiddlewareHandler.
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) error {
	q, err := h.guard.Meet(r)
	if err != nil {
		return err
	}
	isTunnel := r.Method == http.MethodConnect && r.URL.Path == "" && r.URL.Opaque == ""
	if isTunnel || q.IsExempt() {
		return next.ServeHTTP(w, r)
	}
	return q.Serve(w, r, &h.guard, func() error {
		var d decision
		switch err := h.decide(r, q, &d); {
		case err != nil:
			return err
		case d.redirects:
			// http.Redirect would clean the path.
			w.Header().Set("Location", d.After.Original)
			w.WriteHeader(http.StatusPermanentRedirect)
			return nil
		case h.Mode == options.ModeRedirect || h.Mode != options.ModeReport && d.verdict.Action == outcome.Rewritten:
			return h.serveWithoutLoop(w, r, next, &d)
		}
		return next.ServeHTTP(w, r)
	})
}
