// Package caddymodule adds to Caddy the handler http.handlers.normalize_url,
// its Caddyfile directive, and the command `caddy normalize-url`.
package caddymodule

import (
	"errors"
	"fmt"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"go.uber.org/zap"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/codec/charset"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

func init() {
	caddy.RegisterModule(new(Handler))
}

// Handler gives every request one canonical path and query, and refuses those
// that Caddy and a back end could route differently.
type Handler struct {
	// What to do with a target that is not canonical: `rewrite` it (the
	// default), `redirect` to its canonical form, `reject` it, or only `report`
	// what would have been rewritten or refused.
	Mode Mode `json:"mode,omitempty"`

	normalize.Policy

	// The charset, such as `gbk`, in which to read a path or a query that is
	// not UTF-8. It goes on as UTF-8.
	CharsetName string `json:"charset,omitempty"`

	// Requests that go on byte for byte, such as signed ones. Refusals and
	// the guard still apply to them.
	PreserveRaw caddyhttp.RawMatcherSets `json:"preserve,omitempty" caddy:"namespace=http.matchers"`

	// The route guard, which is on by default.
	Guard Guard `json:"guard,omitzero"`

	normalizer *normalize.Normalizer
	preserve   caddyhttp.MatcherSets
	metrics    *outcome.Metrics
	logger     *zap.Logger
}

// A Mode says what becomes of a target that is not canonical.
type Mode string

// The modes. The empty one is ModeRewrite.
const (
	ModeRewrite  Mode = "rewrite"
	ModeRedirect Mode = "redirect"
	ModeReject   Mode = "reject"
	ModeReport   Mode = "report"
)

// Guard configures the route guard.
type Guard struct {
	// Turns the guard off.
	Disabled bool `json:"disabled,omitempty"`

	// Path patterns that are enforced where the guard cannot see them: in a
	// `forward_auth` service, a CEL expression or an error route.
	Patterns []string `json:"patterns,omitempty"`
}

// CaddyModule returns the Caddy module information.
func (*Handler) CaddyModule() caddy.ModuleInfo {
	return caddy.ModuleInfo{
		ID:  "http.handlers.normalize_url",
		New: func() caddy.Module { return new(Handler) },
	}
}

// Provision checks the options and prepares the handler.
func (h *Handler) Provision(ctx caddy.Context) error {
	policy, err := h.checkedPolicy()
	if err != nil {
		return err
	}
	if h.normalizer, err = normalize.New(policy); err != nil {
		return err
	}
	if h.PreserveRaw != nil {
		sets, err := ctx.LoadModule(h, "PreserveRaw")
		if err == nil {
			err = h.preserve.FromInterface(sets)
		}
		if err != nil {
			return fmt.Errorf("preserve: %w", err)
		}
	}
	h.logger = ctx.Logger()
	h.metrics, err = outcome.NewMetrics(ctx.GetMetricsRegistry())
	return err
}

// checkedPolicy returns the policy with its charset, or the first mistake in any option.
func (h *Handler) checkedPolicy() (normalize.Policy, error) {
	policy := h.Policy
	switch h.Mode {
	case "", ModeRewrite, ModeRedirect, ModeReject, ModeReport:
	default:
		return policy, fmt.Errorf("mode: unknown value %q; valid values are rewrite, redirect, reject, report", h.Mode)
	}
	if h.CharsetName != "" {
		var err error
		if policy.Charset, err = charset.Lookup(h.CharsetName); err != nil {
			return policy, err
		}
	}
	return policy, errors.Join(policy.Validate(), h.Guard.validate())
}

func (g Guard) validate() error {
	if g.Disabled && len(g.Patterns) > 0 {
		return errors.New("guard: it cannot be off and have patterns")
	}
	for _, pattern := range g.Patterns {
		if strings.IndexAny(pattern, "/*{") != 0 {
			return fmt.Errorf("guard: unknown value %q; valid values are off, or path patterns that start with / or *", pattern)
		}
	}
	return nil
}

var (
	_ caddy.Provisioner           = (*Handler)(nil)
	_ caddyhttp.MiddlewareHandler = (*Handler)(nil)
)
