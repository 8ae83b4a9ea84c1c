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

// Options are those of one directive, for the commands, which cannot import its package.
// They have the JSON of caddymodule.Handler, whose comments say what each means.
type Options struct {
	Mode Mode `json:"mode,omitempty"`
	normalize.Policy
	CharsetName  string                   `json:"charset,omitempty"`
	PreserveRaw  caddyhttp.RawMatcherSets `json:"preserve,omitempty" caddy:"namespace=http.matchers"`
	Signed       Signed                   `json:"signed,omitempty"`
	Guard        Guard                    `json:"guard,omitzero"`
	Backend      []reading.Platform       `json:"backend,omitempty"`
	LiteralNames []LiteralName            `json:"literal,omitempty"`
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

// Guard is caddymodule.Guard.
type Guard struct {
	Disabled bool     `json:"disabled,omitempty"`
	Patterns []string `json:"patterns,omitempty"`
}

// Of returns a copy of the options of a normalize_url handler.
func Of(directive caddyhttp.MiddlewareHandler) *Options {
	return directive.(interface{ Options() *Options }).Options()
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
