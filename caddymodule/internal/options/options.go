// Package options holds the options of normalize_url as one type, with their validation.
package options

import (
	"errors"
	"fmt"
	"strings"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// Options are those of one directive. The zero value has every default.
type Options struct {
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

	// The platforms of the site's back ends: `go`, `dotnet`, `node`, `python`,
	// `php`, `ruby` or `java`. Rules then cover the aliases of just those.
	Backend []reading.Platform `json:"backend,omitempty"`

	// The readings and aliases that the back end lacks, such as `path_params` or
	// `format_suffix`. The guard takes those spellings as written.
	LiteralNames []LiteralName `json:"literal,omitempty"`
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

// Of returns the options of a normalize_url handler, and nil for any other handler.
func Of(handler caddyhttp.MiddlewareHandler) *Options {
	if directive, ok := handler.(interface{ embedded() *Options }); ok {
		return directive.embedded()
	}
	return nil
}

func (o *Options) embedded() *Options {
	return o
}

// Validate returns the mistakes in the options. It reads no placeholder's value.
func (o *Options) Validate() error {
	switch o.Mode {
	case "", ModeRewrite, ModeRedirect, ModeReject, ModeReport:
	default:
		return fmt.Errorf("mode: unknown value %q; valid values are rewrite, redirect, reject, report", o.Mode)
	}
	switch o.Signed {
	case "", SignedKeep, SignedRewrite:
	default:
		return fmt.Errorf("signed: unknown value %q; valid values are keep, rewrite", o.Signed)
	}
	for _, name := range o.LiteralNames {
		if _, err := reading.Parse(string(name)); err != nil {
			return fmt.Errorf("literal: %w", err)
		}
	}
	for _, platform := range o.Backend {
		if err := platform.Validate(); err != nil {
			return fmt.Errorf("backend: %w", err)
		}
	}
	return errors.Join(o.validatePolicy(), o.Guard.validate())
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

// Habits returns what valid options say of the back end.
func (o *Options) Habits() reading.Habits {
	habits := reading.HabitsOf(o.Backend...)
	for _, text := range o.LiteralNames {
		name, _ := reading.Parse(string(text))
		habits.Lacks |= name
	}
	return habits
}
