package ci

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/check"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
)

// An answer is what a stranger gets for a target.
type answer struct {
	offline.Result
	request offline.Request
}

// maxAnswers bounds the combinations of answers from plugins' matchers: all those of six.
const maxAnswers = 64

// serve returns an answer for each way in which the matchers of plugins may decide.
func serve(site *offline.Site, request offline.Request) (answers []answer) {
	pending := [][]string{nil}
	for len(pending) > 0 && len(answers) < maxAnswers {
		unmatched := pending[0]
		pending = pending[1:]
		request.Unmatched = unmatched
		a := send(site, request)
		// A client follows the directive's own redirect.
		if sum := outcome.Sum(request.Target, a.Verdicts); sum.Action == outcome.Redirected {
			a.request.Target = sum.Canonical
			a = send(site, a.request)
		}
		answers = append(answers, a)
		// Each combination is reached once: only a matcher that was asked after the last false one is turned.
		start := 0
		if len(unmatched) > 0 {
			start = slices.Index(a.Asked, unmatched[len(unmatched)-1]) + 1
		}
		for _, name := range a.Asked[start:] {
			pending = append(pending, append(slices.Clip(unmatched), name))
		}
	}
	return answers
}

func send(site *offline.Site, request offline.Request) answer {
	request.Disk = check.DiskFor(request.Target)
	return answer{site.Serve(&request), request}
}

func (a answer) isTurnedAway() bool {
	return a.Status >= http.StatusBadRequest || a.Denial != nil || a.Logins != nil || a.refusal() != nil
}

func (a answer) refusal() *outcome.Verdict {
	sum := outcome.Sum(a.request.Target, a.Verdicts)
	if sum.Action != outcome.Refused {
		return nil
	}
	return sum.Cause
}

// restsOnService reports whether nothing but auth services stands in the stranger's way.
func (a answer) restsOnService() bool {
	hasOtherLogin := slices.ContainsFunc(a.Logins, func(login *route.Step) bool { return !login.AsksService() })
	withoutLogins := a
	withoutLogins.Logins = nil
	return a.Logins != nil && !hasOtherLogin && withoutLogins.isHandedOut()
}

func (a answer) isRedirect() bool {
	return a.Status >= http.StatusMultipleChoices && a.Status < http.StatusBadRequest
}

// isHandedOut reports whether the stranger gets content, and so fails a deny.
func (a answer) isHandedOut() bool {
	return !a.isTurnedAway() && !a.isRedirect() && a.End != nil
}

// isServed reports whether an allow is met. A redirect meets it too, unless it is only for some clients.
func (a answer) isServed() bool {
	if a.isTurnedAway() || a.End == nil {
		return false
	}
	picksClients := func(r *route.Route) bool { return r.Reads.Has(route.Request) && !r.AsksOnlyForHost() }
	return !a.isRedirect() || !slices.ContainsFunc(offline.RoutesAround(a.End), picksClients)
}

// fate goes on from the request as the subject of a sentence.
func (a answer) fate() string {
	switch {
	case a.refusal() != nil:
		return fmt.Sprintf("is refused (%s)", a.refusal().Rules)
	case a.Denial != nil:
		return fmt.Sprintf("gets %d from %s", a.DenialStatus, describe(a.Denial))
	case a.Logins != nil:
		return "needs the login of " + describe(a.Logins[0])
	case a.isRedirect():
		return "is redirected for a stranger"
	case a.Status >= http.StatusBadRequest:
		return fmt.Sprintf("gets %d", a.Status)
	case a.End == nil:
		return "matches nothing that serves"
	}
	return "reaches " + describe(a.End) + " unchecked"
}

func describe(step *route.Step) string {
	name := "`" + survey.Directive(step) + "`"
	if step.Route.Name != "" && !step.FastCGI {
		name += " for " + step.Route.Name
	}
	return name
}
