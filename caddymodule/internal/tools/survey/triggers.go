package survey

import (
	"regexp"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2/caddyconfig"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/fileserver"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/paste"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/pattern"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
)

// Triggers tell, without asking a matcher, for which paths some routes may check a request, fail it,
// or rewrite it in a way that the guard minds. Those for `respond /admin/* 403` are /admin/*.
type Triggers struct {
	// Patterns are those of which such a path, or an alias of it, matches one, unless Always.
	Patterns []*pattern.Automaton
	Always   bool
	// ReadsQuery means that a matcher may tell the readings of a query apart.
	ReadsQuery bool
	// MindsOddPaths means that a step may take an odd path's text for syntax.
	MindsOddPaths bool
	// Directives are those that any request may meet.
	Directives []*route.Step

	sieve *pattern.Sieve
	// words are those of which a path must hold one to match a pattern. An empty one is in every path.
	words []string
	// files are the names that try_files may put in the place of a path, and tails those that it may add to one.
	files, tails []string
}

// TriggersOf returns the triggers of routes and of all inside them.
func TriggersOf(routes []*route.Route) (t Triggers) {
	t.addRoutes(routes, nil)
	t.sieve = pattern.NewSieve([][]*pattern.Automaton{t.Patterns})
	t.Always = t.Always || slices.ContainsFunc(t.files, t.matchesFamilyOf)
	return t
}

// MayFire is false if the routes are idle for an escaped path that has no other readings, and for its aliases.
func (t *Triggers) MayFire(path string) bool {
	if t.Always || t.Patterns == nil {
		return t.Always
	}
	path = strings.ToLower(reading.Decode(path))
	if t.lacksWords(path) {
		return false
	}
	// try_files may also cut the path info from a script.
	if script, _, hasPathInfo := strings.Cut(path, ".php/"); hasPathInfo && t.matchesFamilyOf(script+".php") {
		return true
	}
	return t.matchesFamilyOf(path) || slices.ContainsFunc(t.tails, func(tail string) bool {
		return t.matchesFamilyOf(caddyhttp.CleanPath(path+tail, true))
	})
}

// fewWords is how many it takes less time to look for than to make a path's aliases.
const fewWords = 32

func (t *Triggers) lacksWords(lowerPath string) bool {
	if len(t.words) > fewWords {
		return false
	}
	// A word may span the path and what is added to it.
	text := lowerPath + "/" + reading.IndexScript
	for _, tail := range t.tails {
		text += " " + lowerPath + tail
	}
	text = reading.Words(text)
	return text != "" && !slices.ContainsFunc(t.words, func(word string) bool { return strings.Contains(text, word) })
}

// usualFamily is how many aliases fit on the stack. An audit asks about millions of paths.
const usualFamily = 16

func (t *Triggers) matchesFamilyOf(lowerPath string) bool {
	family := appendFamily(make([]string, 0, usualFamily), lowerPath)
	masks := slices.Grow(make([]uint64, 0, usualFamily), len(family))[:len(family)]
	t.sieve.Sift(family, masks)
	return slices.Max(masks) != 0
}

// appendFamily appends a decoded, clean path, and the aliases that it has on any back end.
func appendFamily(family []string, path string) []string {
	aliases := append(make([]reading.Alias, 0, usualFamily), reading.Alias{Path: path})
	for _, alias := range reading.AppendAliases(aliases, reading.Habits{TakesAnyFormat: true}) {
		family = append(family, alias.Path)
	}
	return family
}

// addRoutes takes the patterns of which a path must match one to get here, or nil.
func (t *Triggers) addRoutes(routes []*route.Route, around []route.Pattern) {
	for _, r := range routes {
		t.ReadsQuery = t.ReadsQuery || r.Reads.Has(route.Query|route.Original)
		if mayFail(r) {
			t.add(around)
		}
		if names := filesPickedBy(r); names != nil {
			t.addFiles(names)
			continue
		}
		needed := neededBy(r)
		if needed == nil {
			needed = around
		}
		for _, s := range r.Steps {
			t.addStep(s, needed)
		}
	}
}

func (t *Triggers) addStep(s *route.Step, needed []route.Pattern) {
	t.MindsOddPaths = t.MindsOddPaths || s.Pastes == paste.IfOdd
	switch {
	case s.IsCheck(), s.Pastes == paste.Always, s.Kind == route.Inspects, s.Route.RedirectsOutsiders(), s.Rewrite != nil:
		t.add(needed)
	case s.Kind == route.ServesFiles && s.Route.Entering.Has(route.BackEnd): // it may fail, and leave the request to an error route
		t.add(needed)
	case s.Invokes != "": // named routes may invoke each other in a circle
		t.add(needed)
	case s.Kind == route.Normalizes:
		t.Directives = append(t.Directives, s)
	case s.Kind == route.Nests:
		t.addRoutes(s.Inner.Routes, needed)
	default:
		for _, onResponse := range s.Branches {
			t.addRoutes(onResponse.Routes, needed)
		}
	}
}

func (t *Triggers) add(needed []route.Pattern) {
	t.Always = t.Always || needed == nil
	for _, p := range needed {
		t.Patterns = append(t.Patterns, automatonOf(p))
		t.words = append(t.words, p.Words...)
		if p.Words == nil {
			t.words = append(t.words, "")
		}
	}
}

// mayFail reports whether a matcher may return an error, which leads to the error routes.
func mayFail(r *route.Route) bool {
	return r.Reads.IsOpaque() || slices.ContainsFunc(slices.Collect(SetsOf(r).All()), func(m *Matcher) bool { return m.MayFail })
}

// unsafeInFileName is what a rewrite may take for syntax in the name of a file that was found.
// A name that starts with a dot loses it if the root is ".", and a tab may steer the redirect of a file server.
var unsafeInFileName = pattern.Regexp(`[?#{\t]|/\.`)

const pathPlaceholder = "{http.request.uri.path}"

var (
	plainFileName = regexp.MustCompile(`^(` + regexp.QuoteMeta(pathPlaceholder) + `(/|\.\w+)?)?(/?\w[\w.-]*)*$`)
	rewriteToFile = regexp.MustCompile(`^\{"uri":"\{http\.matchers\.file\.relative\}(\?\{http\.request\.uri\.query\})?"\}$`)
)

// filesPickedBy returns the names that a route tries, if it is a plain try_files, as inside php_fastcgi.
// That makes a plain path of a plain one, by cutting it or by adding a name.
func filesPickedBy(r *route.Route) []string {
	if len(r.Steps) != 1 || len(r.Matchers) != 1 || len(r.Matchers[0]) != 1 || r.Entering.Has(route.Directive) {
		return nil
	}
	file, isFile := r.Matchers[0][0].(*fileserver.MatchFile)
	if !isFile || slices.ContainsFunc(file.TryFiles, func(name string) bool { return !plainFileName.MatchString(name) }) {
		return nil
	}
	if r.Steps[0].Kind != route.Rewrites || !rewriteToFile.Match(caddyconfig.JSON(r.Steps[0].Rewrite, nil)) {
		return nil
	}
	return file.TryFiles
}

func (t *Triggers) addFiles(names []string) {
	t.Patterns = append(t.Patterns, unsafeInFileName)
	t.words = append(t.words, "?", "#", "{", "\t", "/.")
	for _, name := range names {
		if tail, followsPath := strings.CutPrefix(strings.ToLower(name), pathPlaceholder); !followsPath {
			t.files = append(t.files, "/"+strings.TrimPrefix(tail, "/"))
		} else if tail != "" && !slices.Contains(t.tails, tail) {
			t.tails = append(t.tails, tail)
		}
	}
}
