package guard

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/target"
)

// comparePaths polls the readings of a path, and Caddy's real answer.
func (r *replay) comparePaths(m caddyhttp.RequestMatcherWithError, name func() string, path string, matches func(reading) bool) (answer, error) {
	readings := r.at.readingsOf(path)
	if readings == nil {
		return maybe, &Conflict{Matcher: name()}
	}
	var p poll
	for _, rd := range readings {
		p.add(rd.shown, matches(rd))
	}
	if received := r.received(); received != nil {
		p.add(cmp.Or(target.Path(received), "/"), r.ask(m, received))
	}
	for _, other := range r.at.others {
		p.add(cmp.Or(target.Path(other), "/"), r.ask(m, other))
	}
	// Last, so that its captures are those that a rewrite finds.
	p.add(cmp.Or(r.at.target.Path, "/"), r.ask(m, r.at.target))
	return p.result(name)
}

func (r *replay) pathRegexp(m *caddyhttp.MatchPathRE) (answer, error) {
	name := func() string { return "path_regexp " + m.Pattern }
	return r.comparePaths(m, name, r.at.path, func(rd reading) bool {
		return m.MatchRegexp.Match(rd.decoded, r.replacer)
	})
}

func (r *replay) urlPattern(m *caddyhttp.MatchURLPattern) (answer, error) {
	name := func() string { return "url_pattern " + m.Pattern }
	return r.comparePaths(m, name, r.at.path, func(rd reading) bool {
		return r.ask(m, rd.asURL(r.at.target.RawQuery))
	})
}

func (r *replay) path(patterns caddyhttp.MatchPath) (answer, error) {
	var judged caddyhttp.MatchPath
	atLeast := no
	for _, pattern := range patterns {
		if strings.Contains(pattern, "{") {
			r.load(r.at, r.at.target)
			expanded, err := r.replacer.ReplaceOrErr(pattern, true, true)
			if err != nil { // a handler that is not replayed sets the placeholder
				atLeast = maybe
				continue
			}
			pattern = expanded
		}
		switch pattern = strings.ToLower(pattern); {
		case !choosesReading(pattern):
			judged = append(judged, pattern)
		case r.ask(caddyhttp.MatchPath{pattern}, cmp.Or(r.received(), r.at.target)):
			return yes, nil
		}
	}
	if len(judged) == 0 {
		return atLeast, nil
	}
	a, err := r.comparePatterns(judged)
	return max(a, atLeast), err
}

func choosesReading(pattern string) bool {
	return slices.ContainsFunc([]string{"%2f", "%5c", "%3b", "//", ";"}, func(shape string) bool {
		return strings.Contains(pattern, shape)
	})
}

func (r *replay) comparePatterns(patterns caddyhttp.MatchPath) (answer, error) {
	name := func() string { return "path " + strings.Join(patterns, " ") }
	anyHolds := func(s string) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool { return strings.Contains(pattern, s) })
	}
	if !anyHolds("%") {
		return r.comparePaths(patterns, name, r.at.path, func(rd reading) bool {
			return slices.ContainsFunc(patterns, func(pattern string) bool { return matchesPattern(pattern, rd.lower) })
		})
	}
	path := r.at.path
	if anyHolds("%*") { // the wildcard for a segment in which %2F is data
		path = withSlashesAsData(path)
	}
	return r.comparePaths(patterns, name, path, func(rd reading) bool { return r.ask(patterns, rd.asURL("")) })
}

// matchesPattern is the comparison at the end of Caddy's path matcher. The
// lowercasing and cleaning before it cost far more, and would be repeated for
// every reading at every route.
func matchesPattern(pattern, lowerPath string) bool {
	stars := strings.Count(pattern, "*")
	suffix, opens := strings.CutPrefix(pattern, "*")
	prefix, closes := strings.CutSuffix(pattern, "*")
	switch {
	case stars == 2 && opens && closes:
		return strings.Contains(lowerPath, prefix[1:])
	case stars == 1 && opens:
		return strings.HasSuffix(lowerPath, suffix)
	case stars == 1 && closes:
		return strings.HasPrefix(lowerPath, prefix)
	}
	matches, _ := path.Match(pattern, lowerPath)
	return matches
}
