package guard

import (
	"net/http"
	"slices"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// approach is for a request that goes on from a place. If it comes to a back end before
// it comes to another slot, this is the last chance to stop it.
func (q *record) approach(r *http.Request, from route.Place) error {
	mayReparse := q.reparsed == nil && isAtRisk(r, q.pastes)
	if !q.mindsDoors() && !mayReparse {
		return nil
	}
	steps := q.stepsToNextSlot(from)
	if mayReparse {
		q.reparsed = q.findReparsed(r, steps)
	}
	for _, w := range q.watches {
		if err := q.refuse(w, q.refusalOfReparsed(w)); err != nil {
			return err
		}
		if err := q.passSteps(r, w, steps); err != nil {
			return err
		}
	}
	return nil
}

// mindsDoors reports whether a watch has anything left to judge before the request is served.
func (q *record) mindsDoors() bool {
	hasTwins := slices.ContainsFunc(q.watches, func(w *watch) bool { return len(w.twins) > 0 })
	return len(q.watches) > 0 && (hasTwins || q.mayHideRewrite || q.isTunnel || q.reparsed != nil)
}

func (q *record) stepsToNextSlot(from route.Place) (steps []*route.Step) {
	q.walkToNextSlot(from, func(s *route.Step) bool {
		steps = append(steps, s)
		// The routes on an auth service's answer have slots, and a directive approaches for itself.
		return !s.Ends() && !s.AsksService() && s.Kind != route.Normalizes
	})
	return steps
}

// walkToNextSlot returns the way there. It asks no matcher: it stops at the first route that has a slot.
func (q *record) walkToNextSlot(from route.Place, passes func(*route.Step) bool) route.Way {
	walk := route.Walk{Way: q.way, Passes: passes}
	walk.Enters = func(rt *route.Route) bool {
		if !slices.Contains(q.server.unslotted, rt) {
			walk.Stop()
		}
		return true
	}
	walk.From(from)
	return walk.Way
}

func (q *record) passSteps(r *http.Request, w *watch, steps []*route.Step) error {
	if !slices.ContainsFunc(steps, (*route.Step).Serves) {
		return nil
	}
	forwarded, verdict := q.foreseeRewrites(r, w, steps)
	if err := q.refuse(w, verdict); err != nil {
		return err
	}
	for _, s := range steps {
		if !s.Serves() {
			continue
		}
		if q.isTunnel && takesTunnelForPath(s, forwarded) {
			return q.refuse(w, new(outcome.By(normalize.RuleOpaqueTarget, outcome.Refused, nil)))
		}
		for _, d := range q.doorsAt(r, w, s, forwarded.URL.Path) {
			if err := q.passDoor(r, w, &d); err != nil {
				return err
			}
		}
		q.withholdHeaders(r, w.lostHeaders, s)
	}
	return nil
}

// takesTunnelForPath reports whether s would serve CONNECT host:port as a page. No path rule has matched that.
func takesTunnelForPath(s *route.Step, forwarded *http.Request) bool {
	isStillTunnel := forwarded.Method == http.MethodConnect && forwarded.URL.Path == ""
	if s.Kind == route.Proxies && !s.MayBeLogin {
		return s.FastCGI || !isStillTunnel
	}
	return s.Kind == route.ServesFiles
}
