// Package caddymodule adds to Caddy the handler http.handlers.normalize_url,
// its Caddyfile directive, and the command `caddy normalize-url`.
package caddymodule

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/guard"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/codec/charset"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

func init() {
	caddy.RegisterModule(new(Handler))
}

// Handler gives every request one canonical path and query, and keeps any spelling
// of a URL from getting round a path rule. The zero value has every default.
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

	// `keep` the harmless spelling of a signed request (the default), such as
	// lowercase hex digits, or `rewrite` it as any other.
	Signed Signed `json:"signed,omitempty"`

	// The route guard, which is on by default.
	Guard Guard `json:"guard,omitzero"`

	// The readings and aliases that the back end lacks, such as `path_params` or
	// `format_suffix`. The guard takes those spellings as written.
	LiteralNames []LiteralName `json:"literal,omitempty"`

	normalizers       normalizers
	preserve          caddyhttp.MatcherSets
	preserveReadsVars bool
	guard             guard.Directive
	hasLoggedLoop     atomic.Bool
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

// Signed says what becomes of the harmless spelling of a signed request.
type Signed string

// The values of Signed. The empty one is SignedKeep.
const (
	SignedKeep    Signed = "keep"
	SignedRewrite Signed = "rewrite"
)

// A LiteralName is the name of a reading or an alias. docs/guard.md lists them.
type LiteralName string

// Guard configures the route guard. The zero value is on.
type Guard struct {
	// Turns the guard off.
	Disabled bool `json:"disabled,omitempty"`

	// Path patterns that are enforced where the guard cannot see them: in a
	// `forward_auth` service, or in a plugin's own config.
	Patterns []string `json:"patterns,omitempty"`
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
	policy, literal, err := h.checkedOptions()
	if err != nil {
		return err
	}
	if h.normalizers, err = newNormalizers(policy); err != nil {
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
		h.preserveReadsVars = route.NewCondition(h.preserve).Reads.Has(route.Variables)
	}
	metrics, err := outcome.NewMetrics(ctx.GetMetricsRegistry())
	if err != nil {
		return err
	}
	h.guard = guard.Directive{
		Handler: h, Off: h.Guard.Disabled, Literal: literal, Patterns: h.Guard.Patterns,
		Recorder: &outcome.Recorder{OnlyReports: h.Mode == ModeReport, Logger: ctx.Logger(), Metrics: metrics},
	}
	return h.guard.Attach(ctx)
}

// Cleanup implements caddy.CleanerUpper.
func (h *Handler) Cleanup() error {
	return h.guard.Detach()
}

// checkedOptions returns the whole policy and the names of literal, or the first mistake in any option.
func (h *Handler) checkedOptions() (policy normalize.Policy, literal reading.Names, err error) {
	policy = h.Policy
	switch h.Mode {
	case "", ModeRewrite, ModeRedirect, ModeReject, ModeReport:
	default:
		return policy, 0, fmt.Errorf("mode: unknown value %q; valid values are rewrite, redirect, reject, report", h.Mode)
	}
	if h.Signed != "" && h.Signed != SignedKeep && h.Signed != SignedRewrite {
		return policy, 0, fmt.Errorf("signed: unknown value %q; valid values are keep, rewrite", h.Signed)
	}
	for _, text := range h.LiteralNames {
		name, err := reading.Parse(string(text))
		if err != nil {
			return policy, 0, fmt.Errorf("literal: %w", err)
		}
		literal |= name
	}
	if policy.Literal = guard.LiteralPolicy(literal); h.CharsetName != "" {
		if policy.Charset, err = charset.Lookup(h.CharsetName); err != nil {
			return policy, 0, err
		}
	}
	return policy, literal, errors.Join(policy.Validate(), h.Guard.validate(),
		checkPlaceholders("drop", policy.Query.Drop), checkPlaceholders("allow", policy.Query.Allow))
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
	_ caddy.CleanerUpper          = (*Handler)(nil)
	_ caddy.Provisioner           = (*Handler)(nil)
	_ caddyhttp.MiddlewareHandler = (*Handler)(nil)
)
