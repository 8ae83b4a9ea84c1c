// Package outcome records, on a request, what normalize_url did to it. The vars,
// the access log, the metrics and the commands all read this one record.
//
// Take /%61dmin;x/y, on a site that denies /admin/*. The directive records a
// [Verdict] that it rewrote the target to /admin;x/y, and the guard a second, that
// it refused it. [Sum] makes one [Summary] of the two: refused, by ambiguous_route.
// The vars and the access log show that, a sampled line names the rule, and
// [Outcome.Count] counts the request when it ends.
package outcome

import (
	"context"
	"sync"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// An Outcome holds the verdicts on one request. A nil one is that of an unchanged request.
// Only the access log may read it while a verdict is being recorded.
type Outcome struct {
	Verdicts []Verdict
	Summary

	mu           sync.Mutex
	hostLabel    string
	first        [1]Verdict // most requests have no more
	isCounted    bool
	countedRules normalize.Rules
}

// Start returns an outcome with no verdicts, which the request's line in the access log will show once it has some.
func Start(ctx context.Context) *Outcome {
	o := new(Outcome)
	o.Verdicts = o.first[:0]
	if ctx.Value(caddyhttp.ServerCtxKey).(*caddyhttp.Server).Logs != nil {
		ctx.Value(caddyhttp.ExtraLogFieldsCtxKey).(*caddyhttp.ExtraLogFields).Add(zap.Inline(zapcore.ObjectMarshalerFunc(o.addToLine)))
	}
	return o
}

func (o *Outcome) addToLine(enc zapcore.ObjectEncoder) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.Verdicts) == 0 {
		return nil
	}
	return enc.AddObject("normalize_url", o)
}

// Vars yields the names and values of the request's vars. o must have a verdict.
func (o *Outcome) Vars(yield func(name, value string) bool) {
	_ = yield("normalize_url_original", o.Verdicts[0].Before) &&
		yield("normalize_url_canonical", o.Canonical) &&
		yield("normalize_url_rules", o.Rules.String())
}

// IsRefused reports whether the request has been refused.
func (o *Outcome) IsRefused() bool {
	return o != nil && o.Action == Refused
}

// A Recorder records the verdicts of one directive.
type Recorder struct {
	// OnlyReports is mode report.
	OnlyReports bool
	Logger      *zap.Logger
	Metrics     *Metrics

	refusals refusalSampler
}

// Record adds v to the outcome of a request.
func (rec *Recorder) Record(ctx context.Context, o *Outcome, v Verdict) {
	v.by = rec
	v.IsReported = rec.OnlyReports
	rec.logDebug(&v)
	if len(o.Verdicts) == 0 {
		o.hostLabel = rec.Metrics.hosts.of(ctx)
	}
	wasRefused := o.IsRefused()
	o.add(v)
	if o.IsRefused() && !wasRefused {
		rec.logRefusal(ctx, o.Cause)
	}
}

func (o *Outcome) add(v Verdict) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.Verdicts = append(o.Verdicts, v)
	o.Summary = Sum(o.Verdicts[0].Before, o.Verdicts)
}

func (rec *Recorder) logDebug(v *Verdict) {
	entry := rec.Logger.Check(zap.DebugLevel, "normalized URL")
	if entry == nil {
		return
	}
	sum := Sum(v.Before, []Verdict{*v})
	entry.Write(zap.Inline(&sum), zap.Stringer("rules", v.Rules), zap.String("before", v.Before), zap.String("after", sum.Canonical))
}

// MarshalLogObject writes no URL: operators redact the one in the log, and a
// second copy would leak what they removed.
func (o *Outcome) MarshalLogObject(enc zapcore.ObjectEncoder) error {
	_ = o.Summary.MarshalLogObject(enc)
	return enc.AddArray("rules", zapcore.ArrayMarshalerFunc(func(names zapcore.ArrayEncoder) error {
		for rule := range o.Rules.All() {
			names.AppendString(rule.String())
		}
		return nil
	}))
}

// MarshalLogObject writes the fields that the access log and the debug log share.
func (s *Summary) MarshalLogObject(enc zapcore.ObjectEncoder) error {
	enc.AddString("action", s.Action.String())
	if s.Would != Unchanged {
		enc.AddString("would", s.Would.String())
	}
	if s.WasAsked {
		enc.AddBool("would_stop", s.WouldStop)
	}
	if s.Cause == nil {
		return nil
	}
	return s.Cause.Conflict.MarshalLogObject(enc)
}

// MarshalLogObject writes neither target, and nothing if c is nil.
func (c *Conflict) MarshalLogObject(enc zapcore.ObjectEncoder) error {
	if c != nil && c.Matcher != "" {
		enc.AddString("matcher", c.Matcher)
		enc.AddString("reading", c.Names.String())
	}
	return nil
}
