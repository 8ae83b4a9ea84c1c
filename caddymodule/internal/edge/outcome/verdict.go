package outcome

import (
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// An Action is what was done to a request. Of several, the greatest stands.
type Action uint8

// The actions.
const (
	Unchanged Action = iota
	Reported
	Rewritten
	Widened
	Redirected
	Refused
)

func (a Action) String() string {
	return [...]string{"unchanged", "reported", "rewritten", "widened", "redirected", "refused"}[a]
}

// A Verdict is one decision of a directive or its guard.
type Verdict struct {
	// Action is what was done or, if IsReported, what would have been.
	Action     Action
	IsReported bool
	// Rules are those that rewrote, or the one that refused or widened.
	Rules normalize.Rules

	// Normalizer turned Before into After, or refused it. It is nil for any other decision.
	Normalizer    *normalize.Normalizer
	Before, After string
	// Conflict is set for a decision of the guard.
	Conflict *Conflict
	// HasFailed means that a check for which the request was widened has stopped it or, if IsReported, would have.
	HasFailed bool
	// WasAsked means that mode report has asked an auth service. Without one, it runs no check and none fails.
	WasAsked bool

	by *Recorder
}

// AuthService is the Matcher of a Conflict about a reading that is put to an auth service.
const AuthService = "forward_auth"

// A Conflict is why the guard refused or widened a request.
type Conflict struct {
	// Matcher is as in a Caddyfile: "path /admin/*". It is empty if a rewrite
	// made a dot segment, and Other is then what the rewrite made.
	Matcher string
	// Step is the rewrite or the redirect that would reparse the path. Matcher then shows it, and Other is what it would make.
	Step *route.Step
	// Names are the readings and aliases that lead to the other answer.
	Names reading.Names
	// AsWritten means that the reading keeps what Names stand for as data.
	AsWritten bool
	// Enters means that the matcher accepts the request itself, and not the reading.
	Enters bool
	// Matching is a target that the matcher accepts, and Other one that it does
	// not. Both are empty if there are too many readings to compare.
	Matching, Other string
}

// Rewrite returns the verdict for a target that n has changed.
func Rewrite(n *normalize.Normalizer, before string, result normalize.Result) Verdict {
	return Verdict{Action: Rewritten, Normalizer: n, Before: before, After: result.Target, Rules: result.Rules}
}

// Refusal returns the verdict for a target that n has refused with err.
func Refusal(n *normalize.Normalizer, before string, err error) Verdict {
	rule := err.(*normalize.Refusal).Rule //nolint:errorlint // a normalizer returns no other error, and wraps none
	return Verdict{Action: Refused, Normalizer: n, Before: before, Rules: normalize.Rules(0).With(rule)}
}

// By returns the verdict of an action that one rule calls for.
func By(rule normalize.Rule, action Action, conflict *Conflict) Verdict {
	return Verdict{Action: action, Rules: normalize.Rules(0).With(rule), Conflict: conflict}
}

// A Summary adds up the verdicts on one request.
type Summary struct {
	// Action is what was done, and Would is what directives that only report would have done.
	Action, Would Action
	// WasAsked is as in a Verdict. WouldStop means that the request would then have been stopped.
	WasAsked, WouldStop bool
	Rules               normalize.Rules
	// Canonical is the target after all rewrites, reported ones too, and empty after
	// a refusal. Forwarded leaves out all that is only reported.
	Canonical, Forwarded string
	// Cause is the first refusal, or else the widening whose check failed, or else the first.
	// A real one comes before a reported one.
	Cause *Verdict
}

// Sum adds up the verdicts on a request for target.
func Sum(target string, verdicts []Verdict) Summary {
	sum := Summary{Canonical: target, Forwarded: target}
	for i := range verdicts {
		sum.add(&verdicts[i])
	}
	refuses := sum.Cause != nil && sum.Cause.Action == Refused
	for i := range verdicts {
		// What a directive did before it refused no longer matters.
		if v := &verdicts[i]; !refuses || v.by != sum.Cause.by || v.Action == Refused {
			sum.Rules |= v.Rules
		}
	}
	if refuses {
		sum.Canonical = ""
	}
	if sum.Action == Refused {
		sum.Forwarded = ""
	}
	return sum
}

// add takes in all of v but its rules, which count only if they still matter at the end.
func (s *Summary) add(v *Verdict) {
	if v.IsReported {
		s.Action = max(s.Action, Reported)
		s.Would = max(s.Would, v.Action)
		s.WasAsked = s.WasAsked || v.WasAsked
		s.WouldStop = s.WasAsked && (s.WouldStop || v.HasFailed || s.Would == Refused)
	} else {
		s.Action = max(s.Action, v.Action)
	}
	if v.Action == Rewritten {
		s.Canonical = v.After
		if !v.IsReported {
			s.Forwarded = v.After
		}
	}
	if v.gravity() > s.Cause.gravity() {
		s.Cause = v
	}
}

// gravity ranks the verdicts that could be the Cause of a Summary.
func (v *Verdict) gravity() int {
	switch {
	case v == nil:
		return 0
	case v.Action == Refused && !v.IsReported:
		return 5
	case v.HasFailed && !v.IsReported:
		return 4
	case v.Action == Refused:
		return 3
	case v.Action == Widened && !v.IsReported:
		return 2
	case v.Action == Widened:
		return 1
	}
	return 0
}
