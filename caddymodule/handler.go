// Package caddymodule adds to Caddy the handler http.handlers.normalize_url,
// its Caddyfile directive, and the command `caddy normalize-url`.
package caddymodule

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/guard"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/options"
)

func init() {
	caddy.RegisterModule(new(Handler))
}

// Handler gives every request one canonical path and query, and keeps any spelling
// of a URL from getting round a path rule. The zero value has every default.
type Handler struct {
	options.Options

	normalizers       normalizers
	preserve          caddyhttp.MatcherSets
	preserveReadsVars bool
	guard             guard.Directive
	warner            *warner
	hasLoggedLoop     atomic.Bool
}

// CaddyModule returns the Caddy module information.
func (*Handler) CaddyModule() caddy.ModuleInfo {
	return caddy.ModuleInfo{
		ID:  "http.handlers.normalize_url",
		New: func() caddy.Module { return new(Handler) },
	}
}

// Provision checks the options, prepares the handler, and gives it its place in the server's routes.
func (h *Handler) Provision(ctx caddy.Context) error {
	if errUnsupportedCaddy != nil {
		return errUnsupportedCaddy
	}
	if err := h.Validate(); err != nil {
		return err
	}
	policy, err := h.WholePolicy()
	if err != nil {
		return err
	}
	h.normalizers = newNormalizers(policy)
	if h.PreserveRaw != nil {
		sets, err := ctx.LoadModule(h, "PreserveRaw")
		if err == nil {
			err = h.preserve.FromInterface(sets)
		}
		if err != nil {
			return fmt.Errorf("preserve: %w", err)
		}
		h.preserveReadsVars = route.NewCondition(h.preserve).Reads.Has(route.Variables)
	}
	metrics, err := outcome.NewMetrics(ctx)
	if err != nil {
		return err
	}
	h.warner, err = joinWarner(ctx)
	if err != nil {
		return err
	}
	h.guard = guard.Directive{
		Handler: h, Off: h.Guard.Disabled, Habits: h.Habits(), Patterns: h.Guard.Patterns,
		Recorder: &outcome.Recorder{OnlyReports: h.Mode == options.ModeReport, Logger: ctx.Logger(), Metrics: metrics},
	}
	return h.guard.Attach(ctx)
}

// Cleanup implements caddy.CleanerUpper.
func (h *Handler) Cleanup() error {
	warnerErr := h.warner.leave()
	return errors.Join(warnerErr, h.guard.Detach())
}

var (
	_ caddy.CleanerUpper          = (*Handler)(nil)
	_ caddy.Provisioner           = (*Handler)(nil)
	_ caddyhttp.MiddlewareHandler = (*Handler)(nil)
)
