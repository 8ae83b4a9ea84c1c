package check

import (
	"cmp"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
)

// A plain is a request with no odd spelling, and the pattern from which it was made.
type plain struct {
	request
	clue survey.Clue
	// to is where a stopped request would have gone without the rule. It has no end where
	// the rule takes all that the site does not let in, and so protects every back end.
	to journey
}

// isUnlisted reports whether a rule stops p because no route is for its path, and not for who sends it.
func (r *rule) isUnlisted(p plain) bool {
	if p.to.end == nil {
		return r.isFallback()
	}
	own, _ := apart(r.site.first[p.to.end], r.step)
	return r.isFallback() && !slices.Contains(p.to.met, p.to.end) && !slices.ContainsFunc(own, asksAboutClient)
}

var methods = []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete, http.MethodPatch}

// everyPath also finds what an expression like !path('/public/*') is about.
var everyPath = survey.Clue{Pattern: route.Pattern{Text: "*"}}

// ownClues returns the patterns of the paths that the rule is for.
func (r *rule) ownClues() []survey.Clue {
	for _, rt := range slices.Backward(r.Routes) {
		if clues := slices.DeleteFunc(r.site.cluesOf(rt), isNegated); len(clues) > 0 {
			if slices.ContainsFunc(clues, isGuess) {
				return append(clues, everyPath)
			}
			return clues
		}
	}
	// The rule has no pattern. It may get what earlier routes leave out, or read what they set.
	var clues []survey.Clue
	readsFields := slices.ContainsFunc(r.Routes, asksAboutClient)
	for _, st := range r.earlier() {
		own, _ := apart(st, r.step)
		for _, c := range r.site.cluesTo(step{Trail: survey.Trail{Routes: own}}) {
			isLeftOut := c.IsNegated && r.site.serving[st.Step]
			isMarked := readsFields && st.Step.Kind == route.Sets
			if isLeftOut || isMarked {
				clues = append(clues, c)
			}
		}
		if readsFields {
			clues = append(clues, survey.CluesOfMap(st.Step)...)
		}
	}
	return append(clues, everyPath)
}

func isGuess(c survey.Clue) bool {
	return c.Matcher == nil
}

func isNegated(c survey.Clue) bool {
	return c.IsNegated
}

// apart returns the routes to each of two steps that do not lead to both.
func apart(a, b step) (onlyA, onlyB []*route.Route) {
	i := 0
	for i < min(len(a.Routes), len(b.Routes)) && a.Routes[i] == b.Routes[i] {
		i++
	}
	return a.Routes[i:], b.Routes[i:]
}

// samplesOf adds a script and a file to the samples of a pattern, where the site treats those in their own ways.
func (s *site) samplesOf(p route.Pattern, word filler) (paths []string) {
	for _, sample := range word.samples(p) {
		paths = append(paths, sample)
		if path.Base(sample) != string(word) || strings.HasSuffix(sample, "/") || strings.Contains(sample, ".php/") {
			continue
		}
		if s.runsScripts {
			paths = append(paths, sample+".php")
		}
		if s.asksDisk {
			paths = append(paths, sample+".txt")
		}
	}
	return paths
}

// A sampler makes the plain requests of a rule.
type sampler struct {
	*rule
	methods, directories []string
	query                string
	// isMeant has the requests that were tried.
	isMeant map[request]bool
}

func (r *rule) makePlainRequests() {
	// A request for a made-up value, or against a made-up disk, would tell nothing.
	if slices.ContainsFunc(r.Routes, r.site.restsOnVariable) || r.dependsOnDisk() {
		return
	}
	s := sampler{rule: r, methods: methods[:1], directories: r.site.directoriesOf(r.step), isMeant: map[request]bool{}}
	for _, rt := range r.Routes {
		if query := survey.SampleQuery(rt); query != "" {
			s.query = "?" + query
		}
		if asksAboutClient(rt) {
			s.methods = methods
		}
	}
	var sampled, unsampled []survey.Clue
	for _, clue := range r.ownClues() {
		if s.addAll(clue) {
			sampled = append(sampled, clue)
		} else {
			unsampled = append(unsampled, clue)
		}
	}
	s.addOverlaps()
	// Where matchers must all match, the samples of one may do for the others. Not so for alternatives.
	for _, clue := range unsampled {
		isAlternative := func(other survey.Clue) bool {
			return len(clue.Alternatives) > 0 && len(other.Alternatives) > 0 && &clue.Alternatives[0] == &other.Alternatives[0]
		}
		if slices.ContainsFunc(sampled, isAlternative) {
			r.unsampled = cmp.Or(r.unsampled, clue.Text)
		}
	}
}

// addOverlaps adds the paths that the rule shares with the site's openings, which may lead
// elsewhere than its samples do: /api/a.key for *.key, or /admin/up where a rewrite ends.
func (s *sampler) addOverlaps() {
	limit := len(s.stopped) + maxOpenings
	var models []plain
	// An overlap that leads to another back end is a model for more.
	for i := 0; i < len(s.stopped); i++ {
		p := s.stopped[i]
		if slices.ContainsFunc(models, p.isLike) {
			continue
		}
		models = append(models, p)
		for _, overlap := range s.overlapsOf(p) {
			if len(s.stopped) >= limit {
				return
			}
			if q := p.withPath(overlap); s.isNewlyStopped(q, p.clue) {
				s.add(q, p.clue)
			}
		}
	}
}

func (s *sampler) overlapsOf(p plain) (paths []string) {
	block := cmp.Or(s.block(), new(route.Route))
	isMovable := !isAnchored(p.clue.Pattern) && p.clue.Text != everyPath.Text
	before, after := changedPrefix(p.path(), p.to.path)
	openings := s.site.openings()
	for i := range openings {
		o := &openings[i]
		if !isMovable && !block.MayMatch(o.lowerPaths) {
			continue
		}
		shared := []string{o.plainSent}
		if len(o.rewrites) > 0 {
			shared = append(shared, before+strings.TrimPrefix(o.plainGot, after))
		}
		for _, each := range shared {
			paths = append(paths, each)
			if isMovable {
				paths = append(paths, path.Join(path.Dir(each), path.Base(p.path())))
			}
		}
	}
	return paths
}

func (s *sampler) isNewlyStopped(q request, clue survey.Clue) bool {
	if _, wasTried := s.isMeant[q]; wasTried {
		return false
	}
	// Where the rule has several patterns, a path belongs to one that matches it.
	isOfOtherPattern := len(clue.Alternatives) > 1 && !s.site.matches(clue.Pattern, q)
	return !isOfOtherPattern && s.site.follow(q).meets(s.step)
}

// addAll reports whether the rule is meant for any sample of the clue.
func (s *sampler) addAll(clue survey.Clue) (found bool) {
	for _, sample := range s.site.samplesOf(clue.Pattern, plainWord) {
		for _, host := range s.site.hostsOf(s.step) {
			for _, plugins := range s.site.pluginAnswers {
				q := get(host, sample+s.query)
				q.plugins = plugins
				found = s.addInDirectories(q, clue) || found
			}
		}
	}
	return found
}

func (s *sampler) addInDirectories(q request, clue survey.Clue) (found bool) {
	if s.add(q, clue) {
		return true
	}
	for _, directory := range s.directories {
		found = s.add(q.withPath(directory+q.path()), clue) || found
	}
	return found
}

// add takes the first method for which the rule is meant, and reports whether there is one.
func (s *sampler) add(q request, clue survey.Clue) bool {
	return slices.ContainsFunc(s.methods, func(method string) bool {
		q.method = method
		isMeant, wasTried := s.isMeant[q]
		if wasTried {
			return isMeant
		}
		isMeant = s.isMeantFor(q)
		s.isMeant[q] = isMeant
		if isMeant {
			s.sort(q, clue)
		}
		return isMeant
	})
}

func (s *sampler) sort(q request, clue survey.Clue) {
	stopped, found := s.stoppedForm(q)
	if !found {
		s.missed = append(s.missed, plain{request: q, clue: clue})
		s.addIfRedirected(q, clue)
		return
	}
	for _, to := range s.destinationsOf(stopped) {
		s.stopped = append(s.stopped, plain{stopped, clue, to})
		if to.end == nil {
			continue
		}
		// What looks like a file may be a route of the script's, as /report.csv is. Denials are mostly for files.
		if s.isLogin() && s.site.runsScripts && to.end.Kind == route.ServesFiles {
			absent := q
			absent.file = ""
			s.add(absent, clue)
		}
		// A directory's index has a second name, so it is tried too.
		directory, file := path.Split(q.path())
		for _, index := range survey.IndexNames(to.end) {
			if directory != "/" && path.Ext(index) == path.Ext(file) {
				s.add(q.withPath(directory+index), clue)
			}
		}
	}
}

func (s *sampler) addIfRedirected(q request, clue survey.Clue) {
	end := s.site.follow(q).end
	if end == nil || end.Kind != route.Redirects {
		return
	}
	unchecked := detour{ignores: func(st *route.Step) bool { return st == end || st.IsCheck() }}
	if to := s.site.followWith(q, unchecked); to.meets(s.step) && s.site.isServed(to) {
		s.redirected = append(s.redirected, plain{q, clue, to})
	}
}

// isMeantFor reports whether q would get to the rule if no other route took it. Its author
// may have thought of the path as sent, or as rewrites like that of handle_path leave it.
func (r *rule) isMeantFor(q request) bool {
	skips := func(rt *route.Route) bool {
		return !slices.Contains(r.Routes, rt) && slices.ContainsFunc(rt.Steps, func(st *route.Step) bool {
			rewritesSome := st.Kind == route.Rewrites && len(rt.Sets) > 0
			return st.Kind == route.Nests || rewritesSome
		})
	}
	asSent := func(st *route.Step) bool { return st.Kind != route.Sets }
	asRewritten := func(st *route.Step) bool { return st.Kind != route.Sets && st.Kind != route.Rewrites }
	return r.site.follow(q).meets(r.step) ||
		r.site.followWith(q, detour{skips, asSent}).meets(r.step) ||
		r.site.followWith(q, detour{skips, asRewritten}).meets(r.step)
}

// stoppedForm returns q if it gets to the rule. Behind a rewrite that adds a prefix, it is the rest of q that does.
func (r *rule) stoppedForm(q request) (request, bool) {
	for rest := q; ; {
		if r.site.follow(rest).meets(r.step) {
			return rest, rest == q || !r.isMeantForAsIs(rest)
		}
		_, shorter, found := strings.Cut(rest.path()[1:], "/")
		if !found {
			return q, false
		}
		rest = rest.withPath("/" + shorter)
	}
}

// isMeantForAsIs reports whether the rule's matchers take q with no rewrite.
func (r *rule) isMeantForAsIs(q request) bool {
	onlyToRule := detour{
		skips:   func(rt *route.Route) bool { return !slices.Contains(r.Routes, rt) },
		ignores: func(*route.Step) bool { return true },
	}
	return r.site.followWith(q, onlyToRule).meets(r.step)
}

// destinationsOf returns what the rule keeps q from, which is at least one journey.
func (r *rule) destinationsOf(q request) []journey {
	unchecked := detour{ignores: func(st *route.Step) bool { return st == r.Step || st.Kind == route.Denies }}
	j, block := r.site.followWith(q, unchecked), r.block()
	switch {
	case block == nil:
		return []journey{j}
	case block.Does.Has(route.Serving) && j.end == nil:
		return r.othersServedBy(block, j)
	case slices.Contains(r.site.first[j.end].Routes, block), block.Does.Has(route.Serving), block.Source.Group == "":
		return []journey{j}
	}
	// A `handle` that only checks also keeps q from the blocks that it shuts out.
	unchecked.skips = func(rt *route.Route) bool { return rt == block }
	past := r.site.followWith(q, unchecked)
	if r.isLogin() && j.end != nil && j.end != past.end {
		return []journey{past, j}
	}
	return []journey{past}
}

// othersServedBy takes a journey that nothing has answered, to where its block serves other paths or other clients.
func (r *rule) othersServedBy(block *route.Route, unanswered journey) (all []journey) {
	for _, st := range r.site.inside[block] {
		j := unanswered
		j.end = st.Step
		if r.site.serving[st.Step] && !slices.ContainsFunc(all, j.goesWhere) {
			all = append(all, j)
		}
	}
	if all == nil {
		return []journey{unanswered}
	}
	return all
}
