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
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/options"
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
	Mode options.Mode `json:"mode,omitempty"`

	// The options for the spelling of a path and a query, such as
	// `encoded_slash`. In JSON they stand beside the others.
	normalize.Policy

	// The charset, such as `gbk`, in which to read a path or a query that is
	// not UTF-8. It goes on as UTF-8.
	CharsetName string `json:"charset,omitempty"`

	// Requests that go on byte for byte, such as signed ones. Refusals and
	// the guard still apply to them.
	PreserveRaw caddyhttp.RawMatcherSets `json:"preserve,omitempty" caddy:"namespace=http.matchers"`

	// `keep` the harmless spelling of a signed request (the default), such as
	// lowercase hex digits, or `rewrite` it as any other.
	Signed options.Signed `json:"signed,omitempty"`

	// The route guard, which is on by default.
	Guard Guard `json:"guard,omitzero"`

	// The platforms of the site's back ends: `go`, `dotnet`, `node`, `python`,
	// `php`, `ruby` or `java`. Rules then cover the aliases of just those.
	Backend []reading.Platform `json:"backend,omitempty"`

	// The readings and aliases that the back end lacks, such as `path_params` or
	// `format_suffix`. The guard takes those spellings as written.
	LiteralNames []options.LiteralName `json:"literal,omitempty"`

	normalizers       normalizers
	preserve          caddyhttp.MatcherSets
	preserveReadsVars bool
	guard             guard.Directive
	warner            *warner
	hasLoggedLoop     atomic.Bool
}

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

// Options returns a copy of the exported fields, for `caddy normalize-url`.
func (h *Handler) Options() *options.Options {
	return &options.Options{
		Mode: h.Mode, Policy: h.Policy, CharsetName: h.CharsetName, PreserveRaw: h.PreserveRaw,
		Signed: h.Signed, Guard: options.Guard(h.Guard), Backend: h.Backend, LiteralNames: h.LiteralNames,
	}
}

// Validate returns the mistakes in the options. It reads no placeholder's value.
func (h *Handler) Validate() error {
	return h.Options().Validate()
}

// Provision checks the options, prepares the handler, and gives it its place in the server's routes.
func (h *Handler) Provision(ctx caddy.Context) error {
	if errUnsupportedCaddy != nil {
		return errUnsupportedCaddy
	}
	if err := h.Validate(); err != nil {
		return err
	}
	policy, err := h.Options().WholePolicy()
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
		Handler: h, Off: h.Guard.Disabled, Habits: h.Options().Habits(), Patterns: h.Guard.Patterns,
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
