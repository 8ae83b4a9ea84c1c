package guard

import "github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"

// A dissent is a reading that gets another answer from a route's matchers than the real request.
// The zero value is the worst case.
type dissent struct {
	// onlyKeepsData means that the reading only takes %2F or // for data, and no dot segment is involved.
	onlyKeepsData bool
	// isServedAnyway means that a later route would have served the reading unprotected.
	isServedAnyway bool
}

// isHarmless is the verdict on a dissent at r, which the real request enters or skips.
func isHarmless(r *route.Route, enters bool, d dissent) bool {
	if !enters {
		return !r.Skipping.Has(route.BackEnd) || r.IsCosmetic() || r.ServesFilesBySuffix()
	}
	if !r.Entering.Has(route.BackEnd) || r.OnlyProtects() || r.IsCosmetic() {
		return true
	}
	return d.onlyKeepsData && d.isServedAnyway
}
