package guard

// A twin is excused where its way says nothing about the door's back end. With a login in
// `handle /stats/*` before an upstream of its own, the main application's /stats needs none.

import (
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
)

func (w *twinWalk) excuse() {
	w.isExcused = true
	w.walk.Stop()
}

// missesItsNamer reports whether entering rt keeps the twin from the later route that named it.
func (w *twinWalk) missesItsNamer(rt *route.Route) bool {
	turn := &w.twin.turns[w.turnsTaken-1]
	if !turn.mustSkip() || rt == turn.namer {
		return false
	}
	// A block in between may take it for this client. If the namer is a rule, that block's checks stand for it.
	isTakenBetween := rt.IsInGroupOf(turn.at) && !turn.namer.HasCheck()
	return rt == turn.at || isTakenBetween
}

// steers reports whether the twin's answer at rt comes of something else than its path.
func (w *twinWalk) steers(rt *route.Route, matches bool) bool {
	isClientsChoice := rt.ClientMaySteer() && matches != w.q.way.Has(rt)
	// What a login would have granted may be the way to the door's upstream.
	mayNeedLogin := !matches && len(w.checks) > 0 && rt.Reads.Has(route.Request|route.Variables)
	if !isClientsChoice && !mayNeedLogin || !w.copy.fits(rt) {
		return false
	}
	return isClientsChoice || route.AnyStep(rt.Steps, w.door.backEnd.SharesUpstream)
}

// belongsElsewhere reports whether rt holds another upstream or files, and not the door's upstream.
// Its rules are then about another application's paths.
func (w *twinWalk) belongsElsewhere(rt *route.Route) bool {
	if !rt.Does.Has(route.BackEnd|route.Files) || !rt.KeepsRequests() {
		return false
	}
	return route.AnyStep(rt.Steps, w.servesElsewhere) && !route.AnyStep(rt.Steps, w.door.backEnd.SharesUpstream)
}

func (w *twinWalk) servesElsewhere(s *route.Step) bool {
	if w.twin.kind == formerPath || w.isSteered {
		return false
	}
	if s.Kind == route.ServesFiles {
		// An error route's back end gets what the files lack, and a plugin may serve the same ones.
		return !s.HandsOn && !w.door.isErrorRoute && w.door.backEnd.Kind == route.Proxies
	}
	isUpstream := s.Kind == route.Proxies && s.Upstreams != nil && !s.MayBeLogin
	return isUpstream && w.door.backEnd.Upstreams != nil && !s.SharesUpstream(w.door.backEnd)
}
