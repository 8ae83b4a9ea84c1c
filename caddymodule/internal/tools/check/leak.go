package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
)

// A leak is a spelling of a plain request that got past its rule.
type leak struct {
	spelling
	plain   plain
	witness request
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
		if to := r.destination(p.request); to.end != nil && to.end.IsBackEnd() && r.matcher() != "" {
			for _, l := range r.respellings(p, spellings) {
				if r.reaches(l, to) && !yield(l) {
					return
				}
			}
		}
		for _, l := range r.respellings(p, escapes) {
			if result, ok := r.escapes(p.request, l.witness); ok && !result.End.FastCGI && r.isOwnPath(l) && !yield(l) {
				return
			}
		}
	}
}

// isOwnPath is false if the witness hides behind a prefix that is stripped, which opens all of that back end anyway.
func (r *rule) isOwnPath(l leak) bool {
	if l.names != reading.DotSegment {
		return true
	}
	_, allowed, _ := strings.Cut(l.witness.path()[strings.LastIndex(l.witness.path(), encodedClimb):], encodedClimb)
	_, ok := r.escapes(l.plain.request, l.witness.withPath("/"+allowed))
	return ok
}

func (r *rule) respellings(q plain, spellings []spelling) (all []leak) {
	for _, s := range spellings {
		for _, path := range s.of(q.path()) {
			if !s.names.Has(reading.Aliased) || r.takesForAlias(q.withPath(path), q.request) {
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
	return !slices.ContainsFunc(r.Clues(), func(c survey.Clue) bool { return c.IsAboutSlash || c.IsNegated && r.site.matches(c.Pattern, spelled) }) &&
		isAliasOf(spelled.path(), q.path())
}

// withoutChecks is the journey of a client that every check lets in.
func (r *rule) withoutChecks(q request, skips func(*route.Route) bool) journey {
	return r.site.follow(q, detour{skips, func(st *route.Step) bool { return st == r.Step || st.IsCheck() }})
}

// destination returns what the rule keeps q from. For a block that only denies, that is what follows the block.
func (r *rule) destination(q request) journey {
	j, block := r.withoutChecks(q, nil), r.block()
	if j.end != nil || block == nil || block.Does.Has(route.Serving) {
		return j
	}
	return r.withoutChecks(q, func(rt *route.Route) bool { return rt == block })
}

// block returns the innermost of the rule's routes that reads the URL, or nil.
func (r *rule) block() *route.Route {
	for _, rt := range slices.Backward(r.Routes) {
		if rt.Reads.Has(route.URL) {
			return rt
		}
	}
	return nil
}

// reaches reports whether the witness gets to the same back end as the plain request would, and still spells the same path there.
func (r *rule) reaches(l leak, to journey) bool {
	if to.end.FastCGI && !l.names.Has(phpSpellings) || r.site.follow(l.witness, detour{}).meets(r.step) {
		return false
	}
	result, ok := r.getsPast(l.witness)
	// If the rule's own matchers take the witness, it is not the spelling that gets it through.
	if !ok || !slices.Equal(result.End.Upstreams, to.end.Upstreams) || r.isMeantFor(l.witness) {
		return false
	}
	// An alias that an earlier route serves has been told apart.
	if l.names.Has(reading.Aliased) && slices.ContainsFunc(r.earlier, func(st step) bool { return st.Step == result.End }) {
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

func (r *rule) describe(l leak) Finding {
	f := r.site.finding(Note, Leak, r.at, r.matcher(), l.witness)
	takenFor := l.plain.target
	if l.names == reading.DotSegment {
		takenFor = "a path below " + l.plain.path()
	}
	f.Message = fmt.Sprintf("%s misses a URL that %s reads as %s", r.title(l.plain.clue), l.readers, takenFor)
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
	case isEnforced || l.names.Has(reading.Aliased) && !r.isWidened():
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

// isWidened reports whether the guard would make an alias pass the rule too. That takes
// patterns, not an expression, and the matchers beside them must match as it is.
func (r *rule) isWidened() (covers bool) {
	for _, rt := range r.Routes {
		if len(rt.Sets) > 0 && !slices.ContainsFunc(rt.Sets, func(set route.Set) bool {
			return len(set.Patterns) > 0 || !set.Reads.Has(route.Path)
		}) {
			return false
		}
		covers = covers || rt.NamesAliases()
	}
	return covers && r.Step.IsCheck()
}
