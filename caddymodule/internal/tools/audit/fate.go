package audit

import (
	"net/url"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// A fate is what a config does with a request, whatever the log says of its answer.
type fate struct {
	sum outcome.Summary
	// stop is how the directive newly stops it, and stoppedFor the matcher or the rule behind that.
	stop       Stop
	stoppedFor string
	suspects   []suspect
}

func (f *fate) rewrites(target string) bool {
	return f.sum.Canonical != "" && f.sum.Canonical != target
}

// A suspect is a path rule that would stop a request. If that was served, it may have got past the rule.
type suspect struct {
	how  Stop
	rule string
	// needs are the facts that could have kept the request from the rule.
	needs survey.Facts
	// login is nil for a denial.
	login *route.Step
	// needsNoGuard means that the rule takes the request as it is written.
	needsNoGuard bool
}

// A trial is a request's passage through one site.
type trial struct {
	*Passage
	site *offline.Site
	req  *offline.Request
}

func (x *examiner) fateOf(site *offline.Site, req *offline.Request) (*fate, error) {
	last, first := Follow(req, func(req *offline.Request) offline.Result { return x.judge.Serve(site, req) })
	f := new(fate)
	// Go's server turns some targets down by itself, in any site.
	if site.Normalizes {
		f.sum = first
	}
	if !last.mayBeNewlyStopped() {
		return f, nil
	}

	now := trial{last, site, req}
	stock := now
	if first.Action != outcome.Unchanged {
		sites, err := x.stock()
		if err != nil {
			return nil, err
		}
		stock = try(sites[site], req)
	}
	if now.Action == outcome.Refused {
		f.suspects = now.suspectsOfReadings(stock)
	} else {
		f.suspects = now.suspects(stock.Passage)
	}
	f.stop = now.NewStop(stock.Passage)
	if f.stop != "" {
		f.stoppedFor = now.reason(f.suspects)
	}
	return f, nil
}

func try(site *offline.Site, req *offline.Request) trial {
	last, _ := Follow(req, site.ServeDirectly)
	return trial{last, site, req}
}

func (t trial) reason(suspects []suspect) string {
	switch {
	case t.Cause != nil && t.Cause.Conflict != nil && t.Cause.Conflict.Matcher != "":
		return t.Cause.Conflict.Matcher
	case t.Cause == nil && len(suspects) > 0:
		return suspects[0].rule
	case t.Cause == nil:
		return t.Rules.String()
	}
	return t.Cause.Rules.String()
}

// suspects returns the path rules that the request meets. A login for the whole site is none.
func (t trial) suspects(stock *Passage) (suspects []suspect) {
	isWidened := t.Action == outcome.Widened
	add := func(s suspect, isGoal func(*route.Route) bool) {
		way := survey.WayTo(t.site.RoutesFor(t.req.Host), t.req.Target, isGoal)
		s.rule = way.Rule
		s.needs = way.Needs
		// The check of an alias may have no matcher of its own, as behind `vars` or a rewrite.
		if !s.needsNoGuard && t.Cause.Rules.Has(normalize.RuleAlias) {
			s.rule = t.Cause.Conflict.Matcher
		}
		if s.rule != "" {
			suspects = append(suspects, s)
		}
	}
	failsForAlias := isWidened && t.Cause.HasFailed
	// An error route may answer the request's own denial with 2xx, but no back end answers that of an alias.
	countsDenial := isWidened || t.IsTurnedAway()
	switch {
	case t.Denial != nil && countsDenial:
		add(suspect{how: Denied, needsNoGuard: !isWidened}, holds(t.Denial))
	case failsForAlias: // by a redirect for outsiders
		add(suspect{how: Denied}, func(r *route.Route) bool { return r.Name == t.Cause.Conflict.Matcher })
	}
	for _, login := range t.Logins {
		add(suspect{how: Login, login: login, needsNoGuard: !isWidened || !stock.lacksLogin(login)}, holds(login))
	}
	return suspects
}

func holds(step *route.Step) func(*route.Route) bool {
	return func(r *route.Route) bool { return r == step.Route }
}

// suspectsOfReadings returns the path rules that would stop a refused request, had it been
// spelled as some back end reads it. A search for `cd ../../` is refused too, but leads to no rule.
func (t trial) suspectsOfReadings(stock trial) (suspects []suspect) {
	if !t.Cause.Rules.Has(normalize.RuleAmbiguousRoute) && !t.Cause.Rules.Has(normalize.RuleHiddenDotSegment) {
		return nil
	}
	targets := readingsOf(t.req.Target)
	if c := t.Cause.Conflict; c != nil && c.Other != "" && c.Other != t.req.Target { // what a rewrite made of it
		targets = append(targets, readingsOf(c.Other)...)
	}
	for _, target := range targets {
		respelled := *t.req
		respelled.Target = target
		other := try(t.site, &respelled)
		if other.Action == outcome.Refused {
			other = try(stock.site, &respelled)
		}
		for _, s := range other.suspects(stock.Passage) {
			s.how = Refused
			s.needsNoGuard = false
			isNew := s.login == nil || stock.lacksLogin(s.login)
			if isNew && !slices.Contains(suspects, s) {
				suspects = append(suspects, s)
			}
		}
	}
	return suspects
}

// readingsOf spells each reading of a target so that Caddy's matchers take it as the back end does.
func readingsOf(target string) (targets []string) {
	path, query, _ := strings.Cut(target, "?")
	add := func(path, query string) {
		spelled := url.URL{Path: reading.ForMatchers(path, 0).Path, RawQuery: query}
		resolved, err := normalize.Target(spelled.RequestURI())
		if err == nil && !slices.Contains(targets, resolved) {
			targets = append(targets, resolved)
		}
	}
	for _, r := range reading.OfPath(path, 0).All {
		add(r.Text, query)
	}
	queries, _ := reading.OfQuery(query, 0)
	for _, r := range queries {
		add(path, r.Text)
	}
	return targets
}
