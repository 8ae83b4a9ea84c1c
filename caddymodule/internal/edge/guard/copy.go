package guard

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"net/url"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/pattern"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
)

// A requestCopy has its own URL, headers, vars, placeholders and `handle` groups, and no body.
type requestCopy struct {
	from    *snapshot
	request *http.Request
	// seen is a view of its URL, or of an earlier one.
	seen        view
	uncaptured  []func()
	hasCaptured bool
	hidden      []placeholderFamily
}

// twinRecord tells the slots inside a check, such as those of forward_auth, not to judge a copy.
var twinRecord = &record{isTwin: true}

func (s *snapshot) copy() *requestCopy {
	return s.copyWith(*s.request.URL, nil)
}

// copyWith takes the copy's URL and, if not nil, its original one.
func (s *snapshot) copyWith(u url.URL, original *url.URL) *requestCopy {
	r := s.request.WithContext(context.WithValue(s.request.Context(), requestKey{}, twinRecord))
	r.Header = r.Header.Clone()
	r.Body = http.NoBody // that is for the real back end
	r.ContentLength = 0

	// PrepareRequest takes the URL that it finds for the original one.
	r.URL = new(*cmp.Or(original, s.original, &u))
	r.RequestURI = target.Of(r.URL)
	repl := caddy.NewReplacer()
	r = caddyhttp.PrepareRequest(r, repl, nil, s.server.config)
	*r.URL = u
	r.RequestURI = target.Of(r.URL)

	vars := varsOf(r)
	maps.Copy(vars, s.vars)
	vars[requestVar] = twinRecord

	c := &requestCopy{from: s, request: r, hidden: s.hidden, seen: view{table: s.server.table, spelling: asAlias}}
	repl.Map(c.placeholder)
	for _, rt := range s.way.Routes {
		for _, step := range rt.Steps {
			if step.MapsTo != nil {
				c.apply(step)
			}
		}
	}
	return c
}

// apply makes the change that a step makes to a request in memory, if any, and reports whether it rewrote.
func (c *requestCopy) apply(s *route.Step) (rewrote bool) {
	switch {
	case s.Kind == route.Sets:
		_ = s.Handler.ServeHTTP(newAnswer(), c.request, route.GoNoFurther) // these fail only if next does
	case s.Rewrite != nil && s.Kind != route.Authenticates:
		s.Rewrite.Rewrite(c.request, target.Replacer(c.request))
		return true
	}
	return false
}

func (c *requestCopy) view() *view {
	if !c.seen.shows(c.request.URL) {
		c.seen.show(c.request.URL)
	}
	return &c.seen
}

func (c *requestCopy) setURL(u url.URL) {
	next := target.Pair{Current: target.Of(&u), Original: target.Of(&u)}
	if _, _, original := target.Original(c.request); !target.Same(original, c.request.URL) {
		next.Original = target.Of(original)
	}
	target.Replace(c.request, next)
}

// fits is false if the copy's path alone keeps it out of rt.
func (c *requestCopy) fits(rt *route.Route) bool {
	v := c.view()
	return rt.Fits(v.bitsOf(v.own(), rt))
}

// enters returns what the matchers of rt say of the copy.
func (c *requestCopy) enters(rt *route.Route) (bool, error) {
	for i := range rt.Sets {
		if holds, err := c.holds(rt, &rt.Sets[i]); holds || err != nil {
			return holds, err
		}
	}
	return len(rt.Sets) == 0, nil
}

func (c *requestCopy) holds(rt *route.Route, set *route.Set) (bool, error) {
	v := c.view()
	answer := v.answerOfSet(rt, set, v.own())
	if answer == pattern.No {
		return false, nil
	}
	// Captures that have been set would hide later ones that wait.
	if answer == pattern.Maybe || rt.HasRegexps() && c.hasCaptured {
		if rt.HasRegexps() {
			c.capture()
		}
		return set.Matchers.MatchWithError(c.request)
	}
	holds, err := set.Fixed.MatchWithError(c.request)
	if holds && rt.HasRegexps() {
		c.captureLater(set)
	}
	return holds, err
}

// walkAhead takes the copy on from a place, and runs nothing.
func (c *requestCopy) walkAhead(from route.Place, passes func(*route.Step) bool) {
	walk := route.Walk{Way: c.from.way, Passes: passes}
	walk.Enters = func(rt *route.Route) bool {
		matches, _ := c.enters(rt)
		return matches
	}
	walk.From(from)
}
