package outcome

import (
	"context"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// A directive logs a burst of refusals by one rule, and then one in each interval.
// That shows an operator every try by hand, and keeps a scanner from filling the disk.
const (
	refusalBurst    = 10
	refusalInterval = 10 * time.Second
)

// A refusalSampler picks the refusals to log. It keeps the rules apart, so that a
// flood of one does not hide another. The zero value is ready for use.
type refusalSampler struct {
	mu     sync.Mutex
	byRule map[normalize.Rule]*ruleSample
}

type ruleSample struct {
	limiter *rate.Limiter
	skipped int
}

// take reports whether to log a refusal, and how many were left out since the last that was.
func (s *refusalSampler) take(rule normalize.Rule) (skipped int, isTaken bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byRule == nil {
		s.byRule = map[normalize.Rule]*ruleSample{}
	}
	sample := s.byRule[rule]
	if sample == nil {
		sample = &ruleSample{limiter: rate.NewLimiter(rate.Every(refusalInterval), refusalBurst)}
		s.byRule[rule] = sample
	}
	if !sample.limiter.Allow() {
		sample.skipped++
		return 0, false
	}
	skipped = sample.skipped
	sample.skipped = 0
	return skipped, true
}

// logRefusal leaves a trace of a refusal on a site that has no access log. It
// writes neither the URL nor the client's address, which operators redact there.
func (rec *Recorder) logRefusal(ctx context.Context, v *Verdict) {
	if !rec.Logger.Core().Enabled(zap.InfoLevel) {
		return
	}
	rule := v.Rules.First()
	skipped, isTaken := rec.refusals.take(rule)
	if !isTaken {
		return
	}
	rec.Logger.Info("refused a request",
		zap.String("host", hostOf(ctx)),
		zap.Stringer("rule", rule),
		zap.String("reason", rule.Finding()),
		zap.Inline(v.Conflict),
		zap.Int("skipped", skipped),
	)
}
