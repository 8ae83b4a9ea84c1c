package audit

// The config says that a rule stops a request, and the log says that it was served. Either
// it got past, or the replay lacks something that the server had, such as a header or a
// valid login. A false alarm costs more than a miss, so this file looks for the latter.

import (
	"net/http"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// A stopping is how a path rule would now stop a request.
type stopping struct {
	how        Stop
	matcher    string
	isDoubtful bool
}

// gotPast replaces the Result of a redirect with that of the request which follows it.
func (p *Replay) gotPast() (stopping, bool) {
	r := &p.Result
	if len(r.Verdicts)+len(r.Logins) == 0 && r.Denial == nil || p.Entry.Status()/100 != http.StatusOK/100 {
		return stopping{}, false
	}
	// The server was enforcing: the request passed the checks, or an error route chose the status.
	if then := p.Entry.Action(); then == outcome.Widened.String() || then == outcome.Refused.String() {
		return stopping{}, false
	}
	sum := outcome.Sum(p.Request.Target, r.Verdicts)
	if sum.Action == outcome.Redirected {
		next := p.Request
		next.Target = sum.Canonical
		*r = p.Site.ServeDirectly(&next)
		sum = outcome.Sum(next.Target, r.Verdicts)
	}
	switch sum.Action {
	case outcome.Refused:
		return p.whenRefused(sum.Cause)
	case outcome.Widened:
		return p.whenWidened()
	default:
		return p.whenStoppedAsWritten()
	}
}

func (p *Replay) whenRefused(cause *outcome.Verdict) (stopping, bool) {
	stop := stopping{how: Refused}
	if cause.Conflict != nil && cause.Conflict.Matcher != "" {
		stop.matcher = cause.Conflict.Matcher
		way := p.wayTo(func(r *route.Route) bool { return r.Name == stop.matcher })
		stop.isDoubtful = p.lacks(way.Needs) || way.Login != nil && p.showsCredentialsFor(way.Login)
	}
	return stop, cause.Rules.Has(normalize.RuleAmbiguousRoute) || cause.Rules.Has(normalize.RuleHiddenDotSegment)
}

func (p *Replay) whenWidened() (stop stopping, isStopped bool) {
	if p.Result.Denial != nil {
		way := p.wayToStep(p.Result.Denial)
		return stopping{Denied, way.Rule, p.lacks(way.Needs)}, way.Rule != ""
	}
	for _, login := range p.Result.Logins {
		// The login did not see the request then, so any credentials that it had may be valid.
		if way := p.wayToStep(login); way.Rule != "" && (!isStopped || stop.isDoubtful) {
			stop, isStopped = stopping{Login, way.Rule, p.lacks(way.Needs|survey.Headers) || p.showsCredentialsFor(login)}, true
		}
	}
	return stop, isStopped
}

// whenStoppedAsWritten is for a rule that needs no guard to stop the request, and so must be new or
// mended. All the traffic that a rule rightly lets in can look like this, so a doubt ends the matter.
func (p *Replay) whenStoppedAsWritten() (stopping, bool) {
	r := &p.Result
	isSure := func(way survey.Way) bool {
		return way.Rule != "" && way.Needs&survey.Surroundings == 0 && !p.lacks(way.Needs)
	}
	// An error route may answer a denial with 2xx.
	if r.Denial != nil && r.Status >= http.StatusBadRequest {
		way := p.wayToStep(r.Denial)
		return stopping{how: Denied, matcher: way.Rule}, isSure(way)
	}
	for _, login := range r.Logins {
		if login.AsksForPassword() && !p.lacks(survey.Headers) && !p.showsCredentialsFor(login) {
			if way := p.wayToStep(login); isSure(way) {
				return stopping{how: Login, matcher: way.Rule}, true
			}
		}
	}
	return stopping{}, false
}

// showsCredentialsFor also goes by the user, since a log filter may have deleted the header.
func (p *Replay) showsCredentialsFor(login *route.Step) bool {
	return p.Request.Header["Authorization"] != nil || !login.AsksForPassword() && p.hasCredentials() || p.Entry.User() != ""
}

func (p *Replay) hasCredentials() bool {
	return slices.ContainsFunc(survey.CredentialHeaders, func(name string) bool { return p.Request.Header[name] != nil })
}

// lacks reports whether the log leaves one of the facts open.
func (p *Replay) lacks(facts survey.Facts) bool {
	req, unknown := &p.Request, survey.Granted
	if req.Header == nil {
		unknown |= survey.Headers
	}
	if req.Header == nil || p.hasCredentials() {
		unknown |= survey.Credentials
	}
	if req.RemoteIP == "" || req.Header == nil && req.ClientIP == req.RemoteIP && p.Site.IsProxy(req.RemoteIP) {
		unknown |= survey.Address
	}
	return facts&unknown != 0
}

func (p *Replay) wayToStep(step *route.Step) survey.Way {
	return p.wayTo(func(r *route.Route) bool { return r == step.Route })
}

func (p *Replay) wayTo(isGoal func(*route.Route) bool) survey.Way {
	path, _, _ := strings.Cut(p.Request.Target, "?")
	lowerPath := strings.ToLower(reading.Decode(path))
	if reading.MakesWords(lowerPath) {
		lowerPath = ""
	}
	return survey.WayTo(p.Site.RoutesFor(p.Request.Host), lowerPath, isGoal)
}
