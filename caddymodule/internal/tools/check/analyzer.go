package check

import (
	"net/http"
	"slices"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/source"
)

// An Analyzer looks for one kind of finding.
type Analyzer struct {
	Name Kind
	// Doc is one sentence that says what is wrong.
	Doc string

	find func(*site) []*draft
}

// Analyzers are all of them.
var Analyzers = []Analyzer{
	{DeadRule, "A path that a rule is written for is served, or rewritten, before the rule is asked.", eachRule(findDeadRule)},
	{NeverMatches, "A path pattern can match no request, since it lacks its slash, is a list in one word, or holds a fragment.", eachGlob(findNeverMatches)},
	{NotAGlob, "A path pattern holds a regexp, a list or a query, and Caddy takes it for plain text.", eachGlob(findNotAGlob)},
	{ShallowGlob, "The * of a rule's pattern stops at a slash, so subdirectories are open.", eachRule(findShallowGlob)},
	{BackDoor, "An ordinary URL takes a protected path to the same back end, past its rule.", eachRule(findBackDoor)},
	{Leak, "Another spelling of a URL gets round a rule, and a back end takes it for the protected path.", eachRule(findLeak)},
	{Unescaped, "A rewrite or a redirect pastes decoded text, so that an escaped ?, #, % or \\ becomes syntax.", findUnescaped},
	{TooNarrow, "A rule covers less than it seems to.", findTooNarrow},
	{SuffixAllowed, "An exemption goes by suffix, which a client can add to any path.", eachRule(findSuffixAllowed)},
	{RedirectLoop, "The option trailing_slash undoes a redirect.", findRedirectLoops},
	{PluginFirst, "A plugin that may check the URL runs before normalize_url.", findPluginFirst},
	{Unseen, "Path rules may live where they cannot be seen.", findUnseen},
	{NotTried, "A rule could not be tried.", findUntested},
}

// eachRule takes a function that returns at most one draft for a rule.
func eachRule(find func(*rule) *draft) func(*site) []*draft {
	return func(s *site) (drafts []*draft) {
		for _, r := range s.rules() {
			drafts = appendFound(drafts, find(r))
		}
		return drafts
	}
}

func appendFound(drafts []*draft, d *draft) []*draft {
	if d == nil {
		return drafts
	}
	return append(drafts, d)
}

// outranks reports whether a level is graver than that of a draft, which may be nil.
func outranks(level Level, d *draft) bool {
	return d == nil || slices.Index(Levels, level) < slices.Index(Levels, d.Level)
}

// graver returns the first of two drafts, either of which may be nil, unless the second outranks it.
func graver(first, second *draft) *draft {
	if second != nil && outranks(second.Level, first) {
		return second
	}
	return first
}

// A draft is a finding whose fixes have not been tried. Its Advice is for when none works.
type draft struct {
	Finding
	step step
	// rule is the one that the finding is about, if any. Or it is about all rules behind route.
	rule  *rule
	route *route.Route
	// mustBeStopped means that a fix is one only if it stops the witness.
	witness       request
	mustBeStopped bool
	// changesPaths means that a fix gives the rule other paths, in the place of those that it stops by mistake.
	changesPaths bool
	// widens means that a fix makes a pattern match more, and so moves the requests that go as the witness does.
	widens bool
	// isLiteral means that the operator has said that the back end lacks the spelling.
	isLiteral bool
	// patches are the fixes to try, the best first.
	patches []source.Patch
}

// newDraft returns one with all that its site and its place tell.
func (s *site) newDraft(level Level, kind Kind, st step, witness request) *draft {
	d := &draft{step: st, witness: witness}
	d.Finding = Finding{Level: level, Kind: kind, Site: s.name, Place: st.at.Place, Matcher: s.matcherOf(st), Lines: []Place{st.at.Place}}
	for _, line := range st.at.Conditions() {
		d.Lines = appendNew(d.Lines, line.Place)
	}
	d.Target, d.Address, d.Header = witness.target, witness.Address, witness.Header
	if witness.Method != http.MethodGet {
		d.Method = witness.Method
	}
	if witness.Host != s.hosts[0].Host {
		d.Host = witness.Host
	}
	return d
}

// newDraft returns one for a journey that gets past the rule, or for the zero journey.
func (r *rule) newDraft(level Level, kind Kind, j journey) *draft {
	d := r.site.newDraft(level, kind, r.step, j.request)
	d.rule = r
	if j.end != nil {
		d.Reaches, d.mustBeStopped = j.reaches(), true
	}
	return d
}

// offer adds those of the patches that could be written.
func (d *draft) offer(patches ...source.Patch) {
	for _, patch := range patches {
		isKnown := slices.ContainsFunc(d.patches, func(known source.Patch) bool { return slices.Equal(known.Edits, patch.Edits) })
		if patch.Text != "" && !isKnown {
			d.patches = append(d.patches, patch)
		}
	}
}

// openRules returns a function that reports whether a draft shows a way past a rule.
func openRules(drafts []*draft) func(*rule) bool {
	rules := map[*rule]bool{}
	routes := map[*route.Route]bool{}
	for _, d := range drafts {
		if d.Target != "" {
			rules[d.rule] = true
			routes[d.route] = true
		}
	}
	return func(r *rule) bool {
		return rules[r] || slices.ContainsFunc(r.Routes, func(rt *route.Route) bool { return routes[rt] })
	}
}
