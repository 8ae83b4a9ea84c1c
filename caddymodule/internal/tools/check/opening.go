package check

import (
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
)

// An opening is a way by which a stranger's request gets to a back end or to files.
type opening struct {
	journey
	// clue is the pattern that lets it in, and step one that has the pattern on its way.
	clue survey.Clue
	step step
	// plainSent and plainGot are the paths of the request and the journey, with a plain word for the marker.
	plainSent, plainGot string
	// lowerPaths holds both, for ruling routes out.
	lowerPaths string
	leadsTo    []backEnd
}

// marker is a word that no config has, so that it can be found again behind any rewrite.
const marker filler = "qzq"

// findOpenings sends a marked request through each pattern that leads to a back end, to files or to a rewrite.
func (s *site) findOpenings() (openings []opening) {
	seen := map[request]bool{}
	for _, st := range s.steps {
		if !s.serving[st.Step] && st.Step.Kind != route.Rewrites {
			continue
		}
		clues := slices.DeleteFunc(s.cluesTo(st), isNegated)
		slices.Reverse(clues)
		for _, clue := range slices.Concat(clues, cluesOfRewrite(st.Step), []survey.Clue{everyPath}) {
			openings = append(openings, s.openingsThrough(st, clue, seen)...)
		}
	}
	return openings
}

// cluesOfRewrite returns patterns for the paths that a step changes, though its matchers may take all.
func cluesOfRewrite(st *route.Step) (clues []survey.Clue) {
	if st.Rewrite == nil {
		return nil
	}
	add := func(syntax route.Syntax, start, text, end string) {
		if text != "" {
			clues = append(clues, survey.Clue{Pattern: route.Pattern{Syntax: syntax, Text: start + text + end}})
		}
	}
	add(route.Glob, "/", strings.Trim(st.Rewrite.StripPathPrefix, "/"), "/*")
	add(route.Glob, "/*", st.Rewrite.StripPathSuffix, "")
	for _, substring := range st.Rewrite.URISubstring {
		add(route.Glob, "/", strings.Trim(substring.Find, "/"), "/*")
	}
	for _, replacement := range st.Rewrite.PathRegexp {
		add(route.Regexp, "", replacement.Find, "")
	}
	return clues
}

// openingsThrough leaves out the requests that are in seen, and adds to those.
func (s *site) openingsThrough(st step, clue survey.Clue, seen map[request]bool) (openings []opening) {
	for _, q := range s.markedRequests(st, clue) {
		if seen[q] {
			continue
		}
		j := s.follow(q)
		// A request that another route takes belongs to that one.
		isOwn := clue.IsNegated || j.meets(st)
		if s.isServed(j) && isOwn {
			seen[q] = true
			o := opening{journey: j, clue: clue, step: st, plainSent: unmarked(q.path()), plainGot: unmarked(j.path), leadsTo: j.backEnds()}
			o.lowerPaths = strings.ToLower(reading.Decode(o.plainSent + o.plainGot))
			openings = append(openings, o)
		}
	}
	return openings
}

func (s *site) markedRequests(st step, clue survey.Clue) (requests []request) {
	// try_files may add an extension to the path.
	extensions := []string{""}
	if st.Step.Route.Reads.Has(route.Disk) {
		extensions = append(extensions, ".html", ".php")
	}
	var paths []string
	for _, directory := range slices.Insert(s.directoriesOf(st), 0, "") {
		for _, sample := range s.samplesOf(clue.Pattern, marker) {
			// A directory says no more than a path in it.
			if !strings.HasSuffix(sample, "/") || !strings.HasSuffix(clue.Text, "*") {
				paths = append(paths, directory+sample)
			}
		}
	}
	for _, path := range paths {
		for _, host := range s.hostsOf(st) {
			for _, plugins := range s.pluginAnswers {
				for _, extension := range extensions {
					q := get(host, path)
					q.file += extension
					q.plugins = plugins
					requests = append(requests, q)
				}
			}
		}
	}
	return requests
}

// maxOpenings keeps a site with hundreds of blocks from trying each against every other.
const maxOpenings = 16

// openingsPast returns the wanted ones by which requests like p get past the rule: its own exemptions, and then other routes.
func (r *rule) openingsPast(p plain, isWanted func(*opening) bool) (openings []*opening) {
	for _, list := range [][]opening{r.exemptions(), r.site.openings()} {
		for i := range list {
			o := &list[i]
			if isWanted(o) && o.request.host == p.host && o.request.plugins == p.plugins && !o.meets(r.step) {
				openings = append(openings, o)
			}
			if len(openings) == maxOpenings {
				return openings
			}
		}
	}
	return openings
}

// findExemptions takes any text of an expression for one, since that may stand under a !.
func (r *rule) findExemptions() (openings []opening) {
	for _, clue := range r.site.cluesTo(r.step) {
		if clue.IsNegated || clue.Matcher == nil {
			clue.IsNegated = true
			openings = append(openings, r.site.openingsThrough(r.step, clue, map[request]bool{})...)
		}
	}
	return openings
}

// endsWhere reports whether a journey that is served ends at a back end which p is kept from.
func (s *site) endsWhere(j journey, p plain) bool {
	if p.to.end == nil {
		return true
	}
	return s.serving[p.to.end] && j.goesWhere(p.to)
}

// unmarked returns a path that is easy to read.
func unmarked(path string) string {
	return strings.ReplaceAll(path, string(marker), string(plainWord))
}
