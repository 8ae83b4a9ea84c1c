package guard

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// noticeRewrite judges the URL if it has changed since the last slot. The request is about to ask rt.
func (q *record) noticeRewrite(r *http.Request, rt *route.Route) error {
	for _, w := range q.watches {
		if w.view.shows(r.URL) {
			continue
		}
		w.view.show(r.URL)
		if err := q.refuse(w, w.findDotSegment(&w.view, rt.Ahead())); err != nil {
			return err
		}
		from := route.Before(rt)
		if service := rt.ServiceJustAsked(); service != nil { // it has seen the new URL, with no slot between
			from = route.At(service)
		}
		if err := q.judgePatterns(r, w, from); err != nil {
			return err
		}
	}
	return nil
}

// foreseeRewrites judges those among steps, which no slot will see before a back end
// does, by applying them to a copy. It returns the request that comes out.
func (q *record) foreseeRewrites(r *http.Request, w *watch, steps []*route.Step) (forwarded *http.Request, refusal *outcome.Verdict) {
	rewrites := slices.ContainsFunc(steps, func(s *route.Step) bool { return s.Rewrite != nil && !s.AsksService() })
	if !rewrites {
		return r, nil
	}
	var ahead route.Reach
	for _, s := range steps {
		ahead |= s.Reach()
	}
	c := q.snapshot(r).copy()
	for _, s := range steps {
		if !c.apply(s) {
			continue
		}
		v := w.view.of(c.request.URL)
		refusal = cmp.Or(w.findDotSegment(v, ahead), q.compareAtPatterns(r, w, v))
		if refusal != nil {
			break
		}
	}
	return c.request, refusal
}

// findDotSegment refuses a path in which a rewrite has made one, as `rewrite /static/{re.1}` does of /pub../admin.
func (w *watch) findDotSegment(v *view, ahead route.Reach) *outcome.Verdict {
	// Files are only misled by a plain one.
	mayClimb := ahead.Has(route.Files) && reading.Climbs(v.path)
	if v.isPlain || !ahead.Has(route.BackEnd) && !mayClimb {
		return nil
	}
	path := v.own().escapedPath()
	if reading.Climbs(reading.ForMatchers(path, 0).Path) {
		return madeDotSegment(path)
	}
	for _, d := range w.directives {
		if _, err := d.dotFinder.Normalize(path); err != nil {
			verdict := outcome.Refusal(nil, "", err)
			verdict.Conflict = &outcome.Conflict{Other: path}
			return &verdict
		}
	}
	return nil
}

func madeDotSegment(path string) *outcome.Verdict {
	return new(outcome.By(normalize.RuleHiddenDotSegment, outcome.Refused, &outcome.Conflict{Other: path}))
}

// judgeEarlierRewrite is for a rewrite that ran before the directive.
func judgeEarlierRewrite(a *Decision, ahead route.Reach) *outcome.Verdict {
	sent := decodedPath(a.Before.Original)
	rewritten := decodedPath(a.Before.Current)
	// Resolving it would climb out of wherever the rewrite has put the path.
	if rewritten != sent && reading.Climbs(rewritten) {
		return madeDotSegment(a.Before.Current)
	}
	if !reading.Climbs(sent) || !ahead.Has(route.BackEnd) {
		return nil
	}
	// The rules behind it see the dots resolved as Caddy does, and FastCGI gets them resolved as we do.
	ours, _ := a.Canonical.Normalize(a.Before.Original)
	if cleaned(sent) == cleaned(decodedPath(ours.Target)) {
		return nil
	}
	return ambiguous(&outcome.Conflict{Matcher: "rewrite", Names: reading.Canonical, Matching: cleaned(sent), Other: ours.Target})
}

func decodedPath(spelled string) string {
	var u url.URL
	target.Set(&u, spelled)
	return u.Path
}
