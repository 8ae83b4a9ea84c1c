package audit

import (
	"bytes"
	"slices"

	"github.com/caddyserver/caddy/v2/caddyconfig"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline"
)

// A Stop is how a request is stopped. It is empty for one that is not.
type Stop string

// The stops.
const (
	// Refused is the directive's own 400.
	Refused Stop = "refused"
	// Denied is the answer of one of the site's rules, or an error in its routes.
	Denied Stop = "denied"
	// Login means that the request goes on only with valid credentials.
	Login Stop = "login"
	// Asked means that an auth service or a plugin is asked about another URL as well.
	// Its rules are not in the config, so it may say no.
	Asked Stop = "asked"
)

// A Passage is a request's way through a site, up to the answer that its client ends with.
type Passage struct {
	offline.Result
	outcome.Summary
}

// Follow sends a request with serve, and once more if the directive redirects it.
// It also returns what the directive did to the first.
func Follow(req *offline.Request, serve func(*offline.Request) offline.Result) (last *Passage, first outcome.Summary) {
	pass := func(req *offline.Request) *Passage {
		result := serve(req)
		return &Passage{result, outcome.Sum(req.Target, result.Verdicts)}
	}
	last = pass(req)
	first = last.Summary
	if first.Action == outcome.Redirected {
		next := *req
		next.Target = first.Canonical
		last = pass(&next)
	}
	return last, first
}

// IsTurnedAway is false for a denial that an error route answers with success.
func (p *Passage) IsTurnedAway() bool {
	isDenied := p.Denial != nil && p.EndsInError()
	return isDenied || p.Action == outcome.Refused
}

// mayBeNewlyStopped is false if NewStop is empty, whatever happens without the directive.
func (p *Passage) mayBeNewlyStopped() bool {
	return p.Cause != nil || p.MeetsObstacle()
}

// NewStop returns how the directive stops a request that goes the way of stock without it.
// A request that is turned away in any case, or only meets the same logins, is not newly stopped.
func (p *Passage) NewStop(stock *Passage) Stop {
	failsForAlias := p.Cause != nil && p.Cause.HasFailed
	isNewlyDenied := p.Denial != nil && stock.Denial == nil
	isNewError := p.EndsInError() && !stock.EndsInError()
	switch {
	case stock.IsTurnedAway():
		return ""
	case p.Action == outcome.Refused:
		return Refused
	case failsForAlias, isNewlyDenied, isNewError:
		return Denied
	case slices.ContainsFunc(p.Logins, stock.lacksLogin):
		return Login
	case p.Action == outcome.Widened && !p.onlyRepeatsPassword(stock):
		return Asked
	}
	return ""
}

// onlyRepeatsPassword reports whether widening asks for nothing but a password that the request needs anyway.
func (p *Passage) onlyRepeatsPassword(stock *Passage) bool {
	return len(p.Logins) > len(stock.Logins) && countJudges(p.Logins) == countJudges(stock.Logins)
}

func countJudges(logins []*route.Step) (count int) {
	for _, login := range logins {
		if login.JudgesURL() {
			count++
		}
	}
	return count
}

// lacksLogin compares logins by their config, since a snippet puts one login in many places.
func (p *Passage) lacksLogin(login *route.Step) bool {
	if slices.Contains(p.Logins, login) {
		return false
	}
	config := caddyconfig.JSON(login.RealHandler(), nil)
	return !slices.ContainsFunc(p.Logins, func(own *route.Step) bool {
		return bytes.Equal(caddyconfig.JSON(own.RealHandler(), nil), config)
	})
}
