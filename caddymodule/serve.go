package caddymodule

import (
	"errors"
	"net/http"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"go.uber.org/zap"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/guard"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/target"
)

// ServeHTTP implements caddyhttp.MiddlewareHandler.
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) error {
	orig := originalOf(r)
	if orig.isAsSent(r) && h.normalizer.IsPlain(orig.wire) {
		return next.ServeHTTP(w, r)
	}
	return h.serveJudged(w, r, orig, next)
}

func (h *Handler) serveJudged(w http.ResponseWriter, r *http.Request, orig original, next caddyhttp.Handler) error {
	d, err := h.decide(r, orig)
	if err != nil {
		return err
	}
	if d.Action == outcome.Unchanged {
		return next.ServeHTTP(w, r)
	}
	if h.Mode == ModeReport {
		d.Action = outcome.Reported
	}
	h.logDebug(&d.Verdict)
	// Counted on the way out, when a second directive has had its say.
	defer h.metrics.Count(outcome.Record(r.Context(), d.Verdict))

	switch d.Action {
	case outcome.Refused:
		retarget(r, orig, "/", "/")
		w.Header().Set("Proxy-Status", `caddy; error=http_request_error; details="`+d.Rules.String()+`"`)
		if guard.ErrorRoutesMayProxy(r) {
			w.WriteHeader(http.StatusBadRequest)
			return nil
		}
		return caddyhttp.Error(http.StatusBadRequest, d.Refusal)
	case outcome.Redirected:
		// http.Redirect would clean the path.
		w.Header().Set("Location", d.After)
		w.WriteHeader(http.StatusPermanentRedirect)
		return nil
	case outcome.Rewritten:
		retarget(r, orig, d.current, d.original)
	case outcome.Unchanged, outcome.Reported:
	}
	return next.ServeHTTP(w, r)
}

func retarget(r *http.Request, orig original, current, original string) {
	target.Set(r.URL, current)
	r.RequestURI = current
	target.Set(orig.url, original)
	if repl, ok := r.Context().Value(caddy.ReplacerCtxKey).(*caddy.Replacer); ok {
		repl.Set("http.request.orig_uri", original)
	}
}

func (h *Handler) logDebug(v *outcome.Verdict) {
	entry := h.logger.Check(zap.DebugLevel, "normalized URL")
	if entry == nil {
		return
	}
	fields := []zap.Field{
		zap.Stringer("action", v.Action), zap.Stringer("rules", v.Rules),
		zap.String("before", v.Before), zap.String("after", v.After),
	}
	if conflict, ok := errors.AsType[*guard.Conflict](v.Refusal); ok {
		fields = append(fields, zap.String("matcher", conflict.Matcher))
	}
	entry.Write(fields...)
}
