package audit

import (
	"net/url"
	"regexp"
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
	// asksPlugin means that a plugin is asked more often than without the directive.
	asksPlugin bool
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

func (x *examiner) fateOf(site *offline.Site, req *offline.Request) (*fate, error) {
	now := Follow(site, req)
	f := new(fate)
	// Go's server turns some targets down by itself, in any site.
	if site.Normalizes {
		f.sum = now.First
	}
	if now.Cause == nil && !now.MeetsObstacle() {
		return f, nil
	}

	stock := now
	if now.First.Action != outcome.Unchanged {
		sites, err := x.stock()
		if err != nil {
			return nil, err
		}
		stock = Follow(sites[site], req)
	}
	if now.Action == outcome.Refused {
		f.suspects = now.suspectsOfReadings(stock)
	} else {
		f.suspects = now.suspects(stock)
	}
	f.stop = now.NewStop(stock)
	f.asksPlugin = now.Inspections > stock.Inspections
	if f.stop != "" {
		f.stoppedFor = now.reason(f.suspects)
	}
	return f, nil
}

func (p *Passage) reason(suspects []suspect) string {
	switch {
	case p.Cause != nil && p.Cause.Conflict != nil && p.Cause.Conflict.Matcher != "":
		return p.Cause.Conflict.Matcher
	case p.Cause == nil && len(suspects) > 0:
		return suspects[0].rule
	case p.Cause == nil:
		return p.Rules.String()
	}
	return p.Cause.Rules.String()
}

// suspects returns the path rules that the request meets. A login for the whole site is none.
func (p *Passage) suspects(stock *Passage) (suspects []suspect) {
	isWidened := p.Action == outcome.Widened
	add := func(s suspect, isGoal func(*route.Route) bool) {
		rule := survey.GroundsFor(p.Site.RoutesFor(p.Request.Host), p.Request.Target, isGoal)
		s.rule = rule.Rule
		s.needs = rule.Needs
		// The check of an alias may have no matcher of its own, as behind `vars` or a rewrite.
		if !s.needsNoGuard && p.Cause.Rules.Has(normalize.RuleAlias) {
			s.rule = p.Cause.Conflict.Matcher
		}
		if s.rule != "" {
			suspects = append(suspects, s)
		}
	}
	failsForAlias := isWidened && p.Cause.HasFailed
	// An error route may answer the request's own denial with 2xx, but no back end answers that of an alias.
	countsDenial := isWidened || p.IsTurnedAway()
	switch {
	case p.Denial != nil && countsDenial:
		add(suspect{how: Denied, needsNoGuard: !isWidened}, holds(p.Denial))
	case failsForAlias: // by a redirect for outsiders
		add(suspect{how: Denied}, func(r *route.Route) bool { return r.Name == p.Cause.Conflict.Matcher })
	}
	for _, login := range p.Logins {
		add(suspect{how: Login, login: login, needsNoGuard: !isWidened || !stock.lacksLogin(login)}, holds(login))
	}
	return suspects
}

func holds(step *route.Step) func(*route.Route) bool {
	return func(r *route.Route) bool { return r == step.Route }
}

// suspectsOfReadings returns the path rules that would stop a refused request, had it been
// spelled as some back end reads it. A search for `cd ../../` is refused too, but leads to no rule.
func (p *Passage) suspectsOfReadings(stock *Passage) (suspects []suspect) {
	for _, target := range p.misreadTargets() {
		respelled := *p.Request
		respelled.Target = target
		other := Follow(p.Site, &respelled)
		if other.Action == outcome.Refused {
			other = Follow(stock.Site, &respelled)
		}
		for _, s := range other.suspects(stock) {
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

// pastedDelimiter starts what a rewrite cuts off a path that it parses again.
var pastedDelimiter = regexp.MustCompile(`(?i)(%3F|%23).*`)

// misreadTargets returns those for which a refused request could have been taken.
func (p *Passage) misreadTargets() []string {
	target, c := p.Request.Target, p.Cause.Conflict
	switch rule := p.Cause.Rules.First(); {
	case rule == normalize.RuleReparsed:
		return readingsOf(pastedDelimiter.ReplaceAllString(target, ""))
	case rule != normalize.RuleAmbiguousRoute && rule != normalize.RuleHiddenDotSegment:
		return nil
	case c != nil && c.Other != "" && c.Other != target: // what a rewrite made of it
		return append(readingsOf(target), readingsOf(c.Other)...)
	}
	return readingsOf(target)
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
	add(path, query)
	for _, r := range reading.OfPath(path, 0).All {
		add(r.Text, query)
	}
	queries, _ := reading.OfQuery(query, 0)
	for _, r := range queries {
		add(path, r.Text)
	}
	return targets
}
