package check

// This file serves lists of expectations, with the search for leaks and back doors that serves the rules.

import (
	"regexp"
	"slices"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/source"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
)

func (in *Inquiry) requestFor(server *offline.Site, req offline.Request) (*site, request) {
	return in.byAddress[addressOf(server)], get(req.Target).by(survey.Client{Method: req.Method, Host: req.Host, Unmatched: req.Unmatched})
}

// KeepServed rules out the fixes that would stop a request.
func (in *Inquiry) KeepServed(server *offline.Site, req offline.Request) {
	s, q := in.requestFor(server, req)
	s.allowed = append(s.allowed, q)
}

// WayRound returns a leak or a back door by which a stranger gets, with no login, what a request is kept from. It is nil if there is none.
func (in *Inquiry) WayRound(server *offline.Site, req offline.Request) *Finding {
	s, q := in.requestFor(server, req)
	j := s.follow(q)
	// Where no rule stops it, it is as if the site ended in a denial.
	stop := step{survey.Trail{Step: &route.Step{Kind: route.Denies, Route: new(route.Route)}}, new(source.Statement), len(s.steps)}
	if i := slices.IndexFunc(s.rules(), func(r *rule) bool { return j.meets(r.step) }); i >= 0 {
		stop = s.rules()[i].step
	} else if s.isServed(j) { // the guard stops it as a spelling of another, and so all its own
		return nil
	}
	r := s.newRule(stop)
	only := survey.Hint(route.Regexp, "^"+regexp.QuoteMeta(reading.Decode(q.path()))+"$")
	r.addStopped(journey{request: q, conditions: []condition{wanting(only)}}, wanting(only))
	r.stopped = slices.DeleteFunc(r.stopped, func(p plain) bool { return s.keyOf(p.request) != s.keyOf(q) })
	for a, j := range r.arrivals(r.stopped) {
		// A path below it is another page, unless it is disguised as one that the site names.
		isOtherPage := a.isDisguise && a.Names == reading.DotSegment && !slices.ContainsFunc(j.entered, (*route.Route).HasPatterns)
		if len(j.logins) == 0 && !isOtherPage && s.confirms(j) {
			if d := r.describeLeak(a, j, Error); d != nil && !d.isLiteral {
				return &d.Finding
			}
		}
	}
	if d := findBackDoor(r); d != nil && d.Level == Error && s.follow(d.witness).logins == nil {
		return &d.Finding
	}
	return nil
}
