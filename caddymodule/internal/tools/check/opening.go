package check

import (
	"slices"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/source"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
)

// An opening is a pattern that may let requests past a rule, and a directive that it applies to.
type opening struct {
	survey.Clue
	at *source.Statement
}

// maxOpenings keeps a site with hundreds of blocks from trying each against every other.
const maxOpenings = 16

// openings returns the patterns of the rule's exemptions, and of the nearest routes that proxy before it.
func (r *rule) openings() (openings []opening) {
	for _, c := range r.Clues() {
		if c.IsNegated || c.Matcher == nil {
			openings = append(openings, opening{c, r.at})
		}
	}
	for _, st := range slices.Backward(r.earlier) {
		if !st.Step.IsBackEnd() || len(openings) >= maxOpenings {
			continue
		}
		_, own := apart(r.step, st)
		for _, rt := range own {
			for _, c := range survey.CluesOf(rt) {
				if !c.IsNegated && !rt.Reads.Has(route.Disk) {
					openings = append(openings, opening{c, st.at})
				}
			}
		}
	}
	return openings
}

// escapes reports whether the witness gets to a back end that the rule keeps q from. Behind
// a prefix that is stripped, all of that back end is open on purpose.
func (r *rule) escapes(q, witness request) (offline.Result, bool) {
	result, ok := r.getsPast(witness)
	if !ok || !result.End.IsBackEnd() || !result.End.FastCGI && pathOf(result.Target) != witness.path() {
		return result, false
	}
	to := r.destination(q).end
	return result, to == nil || slices.Equal(to.Upstreams, result.End.Upstreams)
}
