package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/offline"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/route"
)

// A leak is a spelling of a plain request that got past its rule.
type leak struct {
	spelling
	plain, witness request
}

// findLeak returns the first error, or else the first note.
func (r *rule) findLeak() (first Finding, found bool) {
	for l := range r.leaks {
		f := r.describe(l)
		if f.Level == Error {
			return f, true
		}
		if !found {
			first, found = f, true
		}
	}
	return first, found
}

func (r *rule) leaks(yield func(leak) bool) {
	var escapes []spelling
	for _, allowed := range r.openings() {
		if paths := samples(allowed.Pattern); len(paths) > 0 {
			escapes = append(escapes, escapesFrom(paths[0])...)
		}
	}
	for _, p := range r.stopped {
		// A rule on every path can only be escaped from, and one that lists paths is best got round.
		if to := r.destination(p.request); to.end != nil && to.end.IsBackEnd() && r.matcher() != "" {
			for _, l := range r.respellings(p.request, spellings) {
				if r.reaches(l, to) && !yield(l) {
					return
				}
			}
		}
		for _, l := range r.respellings(p.request, escapes) {
			if result, ok := r.escapes(l.plain, l.witness); ok && !result.End.FastCGI && !yield(l) {
				return
			}
		}
	}
}

func (r *rule) respellings(q request, spellings []spelling) (all []leak) {
	for _, s := range spellings {
		for _, path := range s.of(q.path()) {
			if !s.names.Has(aliases) || r.takesForAlias(q.withPath(path), q) {
				all = append(all, leak{s, q, q.withPath(path)})
			}
		}
	}
	if path, query, hasQuery := strings.Cut(q.target, "?"); hasQuery {
		all = append(all, leak{spelling{names: reading.QuerySemicolon, readers: "a back end that splits at ;"}, q, request{q.method, q.host, path + "?a;" + query}})
	}
	return all
}

// takesForAlias is false where the operator has told the two paths apart.
func (r *rule) takesForAlias(spelled, q request) bool {
	for _, rt := range r.Routes {
		if rt.TellsApart(strings.ToLower(spelled.path())) {
			return false
		}
	}
	return !slices.ContainsFunc(r.Clues(), func(c route.Clue) bool { return c.IsAboutSlash || c.IsNegated && r.site.matches(c.Pattern, spelled) }) &&
		isAliasOf(spelled.path(), q.path(), strings.ToLower)
}

// withoutChecks is the journey of a client that every check lets in.
func (r *rule) withoutChecks(q request, skips func(*route.Route) bool) journey {
	return r.site.follow(q, detour{skips, func(st *route.Step) bool { return st == r.Step || st.IsCheck() }})
}

// destination returns what the rule keeps q from. For a block that only denies, that is what follows the block.
func (r *rule) destination(q request) journey {
	j := r.withoutChecks(q, nil)
	for _, own := range slices.Backward(r.Routes) {
		if j.end == nil && own.Reads.Has(route.URL) {
			return r.withoutChecks(q, func(rt *route.Route) bool { return rt == own })
		}
	}
	return j
}

// reaches reports whether the witness gets to the same back end as the plain request would, and still spells the same path there.
func (r *rule) reaches(l leak, to journey) bool {
	if to.end.FastCGI && !l.names.Has(phpSpellings) || r.site.follow(l.witness, detour{}).meets(r.step) {
		return false
	}
	result, ok := r.getsPast(l.witness)
	if !ok || !slices.Equal(result.End.Upstreams, to.end.Upstreams) {
		return false
	}
	got := reading.Decode(pathOf(result.Target))
	before, after := changedPrefix(l.plain.path(), to.path)
	rest, hasPrefix := strings.CutPrefix(l.witness.path(), before)
	return hasPrefix && got == reading.Decode(after+rest) || to.end.FastCGI && got == reading.Decode(to.path)
}

// changedPrefix returns what is left of two paths without the segments that both end in.
func changedPrefix(from, to string) (before, after string) {
	for {
		i := strings.LastIndexByte(from, '/')
		if i < 0 || !strings.HasSuffix(to, from[i:]) {
			return from, to
		}
		from, to = from[:i], strings.TrimSuffix(to, from[i:])
	}
}

// openings returns the patterns of the rule's exemptions, and of the routes that serve before it.
func (r *rule) openings() (openings []opening) {
	for _, c := range r.Clues() {
		if c.IsNegated || c.Matcher == nil {
			openings = append(openings, opening{c, r.at})
		}
	}
	for _, st := range r.earlier {
		for _, rt := range st.Routes {
			if !st.Step.IsBackEnd() || slices.Contains(r.Routes, rt) || rt.Reads.Has(route.Disk) {
				continue
			}
			for _, c := range rt.Clues() {
				if !c.IsNegated {
					openings = append(openings, opening{c, st.at})
				}
			}
		}
	}
	return openings
}

// An opening is a pattern that may let requests past a rule, and a directive that it applies to.
type opening struct {
	route.Clue
	at *route.Statement
}

// escapes reports whether the witness gets to a back end that the rule keeps q from. Behind
// a prefix that is stripped, all of that back end is open on purpose.
func (r *rule) escapes(q, witness request) (offline.Result, bool) {
	result, ok := r.getsPast(witness)
	if !ok || !result.End.IsBackEnd() || !result.End.FastCGI && pathOf(result.Target) != witness.path() {
		return result, false
	}
	to := r.withoutChecks(q, nil).end
	return result, to == nil && r.destination(q).end == nil || to == nil && r.isMeantFor(witness) || to != nil && slices.Equal(to.Upstreams, result.End.Upstreams)
}

func (r *rule) describe(l leak) Finding {
	f := r.site.finding(Note, Leak, r.at, r.matcher(), l.witness)
	f.Message = fmt.Sprintf("%s misses a URL that %s reads as %s", r.title(), l.readers, l.plain.target)
	var met []directive
	for _, st := range r.site.follow(l.witness, detour{}).met {
		if st.Kind == route.Normalizes {
			met = append(met, r.site.directives[st])
		}
	}
	waives := func(d directive) bool { return d.waived.Has(l.names) }
	isEnforced := slices.ContainsFunc(met, func(d directive) bool { return !d.onlyReports && !waives(d) })
	reporter := slices.IndexFunc(met, func(d directive) bool { return d.onlyReports && !waives(d) })
	switch {
	case isEnforced || l.names.Has(aliases) && !r.isWidened():
		f.Advice = "normalize_url leaves this spelling to you: list it in the rule, or deny with `respond` under a `path` matcher"
	case reporter >= 0:
		f.Level, f.Fix = Error, "mode rewrite"
		f.Advice = fmt.Sprintf("normalize_url only reports; to enforce, replace %s with", placeOf(met[reporter].at.Option("mode")))
		if r.at.IsJSON() {
			f.Fix = `"mode": "rewrite"`
		}
	case len(met) > 0:
		f.Advice = fmt.Sprintf("none, if your back end has no %s, as the normalize_url at %s says", l.names, placeOf(met[0].at))
	case r.at.IsJSON():
		f.Level, f.Advice, f.Fix = Error, "make this the first route of the site", `{"handle": [{"handler": "normalize_url"}]}`
	default:
		f.Level, f.Advice, f.Fix = Error, "add to the site", "normalize_url"
	}
	return f
}

// isWidened reports whether the guard would make aliases pass the rule too.
func (r *rule) isWidened() bool {
	return r.Step.IsCheck() && slices.ContainsFunc(r.Routes, func(rt *route.Route) bool { return rt.Reads.Has(route.URL) }) &&
		!slices.ContainsFunc(r.Routes, func(rt *route.Route) bool { return rt.Reads.Has(route.URL) && !rt.HasPatterns() }) &&
		slices.ContainsFunc(r.Routes, func(rt *route.Route) bool { return rt.CoversAliases })
}
