// Package outcome records, on a request, what normalize_url did to it. The vars,
// the access log, the metrics and the commands all read this one record.
package outcome

import (
	"context"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// An Action is what was done to a request. Where the directive runs twice, the
// greater stands.
type Action uint8

// The actions.
const (
	Unchanged Action = iota
	Reported
	Rewritten
	Redirected
	Refused
)

func (a Action) String() string {
	return [...]string{"unchanged", "reported", "rewritten", "redirected", "refused"}[a]
}

// A Verdict is the decision of one handler. In report mode, all but its Action
// say what would have been.
type Verdict struct {
	Action Action
	// Normalizer turned Before into After, or refused it.
	Normalizer    *normalize.Normalizer
	Before, After string
	// Rules are those that rewrote, or the one that refused.
	Rules   normalize.Rules
	Refusal error
}

// An Outcome adds up the verdicts on one request.
type Outcome struct {
	Verdicts []Verdict
	Action   Action
	Rules    normalize.Rules

	counted      bool
	countedRules normalize.Rules
}

// A placeholder cannot name a var with a dot, so this one stays private.
const outcomeVar = "normalize_url.outcome"

// Of returns the outcome of a request, or nil if it has only been left unchanged.
func Of(ctx context.Context) *Outcome {
	o, _ := caddyhttp.GetVar(ctx, outcomeVar).(*Outcome)
	return o
}

// Record adds v to the outcome of a request, its vars and its access log line.
func Record(ctx context.Context, v Verdict) *Outcome {
	o := Of(ctx)
	if o == nil {
		o = new(Outcome)
		caddyhttp.SetVar(ctx, outcomeVar, o)
		caddyhttp.SetVar(ctx, "normalize_url_original", v.Before)
		if fields, ok := ctx.Value(caddyhttp.ExtraLogFieldsCtxKey).(*caddyhttp.ExtraLogFields); ok {
			fields.Add(zap.Object("normalize_url", o))
		}
	}
	o.Verdicts, o.Action, o.Rules = append(o.Verdicts, v), max(o.Action, v.Action), o.Rules|v.Rules
	caddyhttp.SetVar(ctx, "normalize_url_canonical", v.After)
	caddyhttp.SetVar(ctx, "normalize_url_rules", o.Rules.String())
	return o
}

// MarshalLogObject writes no URL: operators redact the one in the log, and a
// second copy would leak what they removed.
func (o *Outcome) MarshalLogObject(enc zapcore.ObjectEncoder) error {
	enc.AddString("action", o.Action.String())
	return enc.AddArray("rules", zapcore.ArrayMarshalerFunc(func(names zapcore.ArrayEncoder) error {
		for rule := range o.Rules.All() {
			names.AppendString(rule.String())
		}
		return nil
	}))
}
