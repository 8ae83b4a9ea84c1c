package outcome

import (
	"errors"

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

// Rewrite returns the verdict for a target that n has changed.
func Rewrite(n *normalize.Normalizer, before string, result normalize.Result) Verdict {
	return Verdict{Action: Rewritten, Normalizer: n, Before: before, After: result.Target, Rules: result.Rules}
}

// Refusal returns the verdict for err, which is or wraps a [*normalize.Refusal].
func Refusal(n *normalize.Normalizer, before string, err error) Verdict {
	v := Verdict{Action: Refused, Normalizer: n, Before: before, Refusal: err}
	v.Rules = v.Rules.With(v.RefusedBy())
	return v
}

// RefusedBy returns the rule of a verdict that has a Refusal.
func (v *Verdict) RefusedBy() normalize.Rule {
	refusal, _ := errors.AsType[*normalize.Refusal](v.Refusal)
	return refusal.Rule
}

// Sum adds up the verdicts on one target. The first refusal stands.
func Sum(target string, verdicts []Verdict) Verdict {
	sum := Verdict{Before: target, After: target}
	for _, v := range verdicts {
		sum.Action, sum.Rules = max(sum.Action, v.Action), sum.Rules|v.Rules
		if sum.Refusal == nil {
			sum.After, sum.Refusal = v.After, v.Refusal
		}
	}
	return sum
}
