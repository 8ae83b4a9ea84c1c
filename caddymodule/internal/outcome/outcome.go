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

// An Outcome adds up the verdicts on one request.
type Outcome struct {
	Verdicts []Verdict
	sum      Verdict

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
	o.Verdicts = append(o.Verdicts, v)
	o.sum = Sum(o.Verdicts[0].Before, o.Verdicts)
	caddyhttp.SetVar(ctx, "normalize_url_canonical", o.sum.After)
	caddyhttp.SetVar(ctx, "normalize_url_rules", o.sum.Rules.String())
	return o
}

// IsRefused reports whether the request has been refused, and is now in an error route.
func (o *Outcome) IsRefused() bool {
	return o != nil && o.sum.Action == Refused
}

// MarshalLogObject writes no URL: operators redact the one in the log, and a
// second copy would leak what they removed.
func (o *Outcome) MarshalLogObject(enc zapcore.ObjectEncoder) error {
	enc.AddString("action", o.sum.Action.String())
	return enc.AddArray("rules", zapcore.ArrayMarshalerFunc(func(names zapcore.ArrayEncoder) error {
		for rule := range o.sum.Rules.All() {
			names.AppendString(rule.String())
		}
		return nil
	}))
}
