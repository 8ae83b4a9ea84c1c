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
	// Asked means that an auth service or a plugin is asked about a URL that it would not see otherwise.
	// Its rules are not in the config, so it may say no.
	Asked Stop = "asked"
)

// A Passage is what becomes of a request in a site, up to the answer that its client ends with.
type Passage struct {
	Site    *offline.Site
	Request *offline.Request
	offline.Result
	outcome.Summary
	// First is what the directive did to the request itself, if it was redirected too.
	First outcome.Summary
}

// Follow sends a request, and once more if the directive redirects it.
func Follow(site *offline.Site, req *offline.Request) *Passage {
	p := &Passage{Site: site, Request: req, Result: site.Serve(req)}
	p.First = outcome.Sum(req.Target, p.Verdicts)
	p.Summary = p.First
	if p.Action == outcome.Redirected {
		next := *req
		next.Target = p.Canonical
		p.Result = site.Serve(&next)
		p.Summary = outcome.Sum(next.Target, p.Verdicts)
	}
	return p
}

// IsTurnedAway is false for a denial that an error route answers with success.
func (p *Passage) IsTurnedAway() bool {
	isDenied := p.Denial != nil && p.EndsInError()
	return isDenied || p.Action == outcome.Refused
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
	case slices.ContainsFunc(p.Logins, func(login *route.Step) bool { return !login.AsksService() && stock.lacksLogin(login) }):
		return Login
	case slices.ContainsFunc(p.Logins, stock.lacksLogin), p.Action == outcome.Widened && !p.onlyRepeatsPassword(stock):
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
