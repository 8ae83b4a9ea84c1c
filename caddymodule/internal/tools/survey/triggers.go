package survey

import (
	"regexp"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2/caddyconfig"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/fileserver"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
)

// Triggers tell, without asking a matcher, for which paths some routes may check a request, fail it,
// or rewrite it in a way that the guard minds. Those for `respond /admin/* 403` are the word "admin".
type Triggers struct {
	// Words are those of which such a path holds one, unless Always.
	Words  []string
	Always bool
	// ReadsQuery means that a matcher may tell the readings of a query apart.
	ReadsQuery bool
	// Directives are those that any request may meet.
	Directives []*route.Step

	// addedNames holds the names of files that the routes so far may have added to a path.
	addedNames string
	// extendsSegment means that one is like {path}.html, which can make any word.
	extendsSegment bool
}

// TriggersOf returns the triggers of routes and of all inside them.
func TriggersOf(routes []*route.Route) (t Triggers) {
	t.addRoutes(routes, nil)
	slices.Sort(t.Words)
	t.Words = slices.Compact(t.Words)
	return t
}

// WordsOf returns a text that holds every word of an escaped path, and of its aliases.
func WordsOf(path string) string {
	words := strings.ToLower(reading.Decode(path))
	if isFile := strings.Contains(words[strings.LastIndexByte(words, '/')+1:], "."); isFile {
		return words
	}
	return words + "/" + reading.IndexScript
}

// MayFire is false if the routes are idle for an escaped path that has no other readings, and for its aliases.
func (t *Triggers) MayFire(path string) bool {
	if t.Always || len(t.Words) == 0 {
		return t.Always
	}
	return holdsAny(WordsOf(path), t.Words)
}

func holdsAny(text string, words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}

// addRoutes takes the words of which a path must hold one to get here, or nil.
func (t *Triggers) addRoutes(routes []*route.Route, around []string) {
	for _, r := range routes {
		t.ReadsQuery = t.ReadsQuery || r.Reads.Has(route.Query|route.Original)
		if mayFail(r) {
			t.add(around)
		}
		if names := filesPickedBy(r); names != nil {
			t.addFiles(names)
			continue
		}
		for _, s := range r.Steps {
			t.addStep(s, route.Rarer(around, r.Words))
		}
	}
}

func (t *Triggers) addStep(s *route.Step, words []string) {
	switch {
	case s.IsCheck(), s.Kind == route.Inspects, s.Route.RedirectsOutsiders(), s.Rewrite != nil:
		t.add(words)
	case s.Kind == route.ServesFiles && s.Route.Entering.Has(route.BackEnd): // it may fail, and leave the request to an error route
		t.add(words)
	case s.Invokes != "": // named routes may invoke each other in a circle
		t.add(words)
	case s.Kind == route.Normalizes:
		t.Directives = append(t.Directives, s)
	case s.Kind == route.Nests:
		t.addRoutes(s.Inner.Routes, words)
	default:
		for _, onResponse := range s.Branches {
			t.addRoutes(onResponse.Routes, words)
		}
	}
}

func (t *Triggers) add(words []string) {
	t.Words = append(t.Words, words...)
	t.Always = t.Always || words == nil || t.extendsSegment || holdsAny(t.addedNames, words)
}

// mayFail reports whether a matcher may return an error, which leads to the error routes.
func mayFail(r *route.Route) (mayFail bool) {
	eachMatcher(r.Matchers, false, func(one caddyhttp.MatcherSet, _ bool) {
		switch m := one[0].(type) {
		case *caddyhttp.MatchExpression:
			mayFail = true
		case *fileserver.MatchFile:
			mayFail = mayFail || slices.ContainsFunc(m.TryFiles, func(name string) bool { return strings.HasPrefix(name, "=") })
		}
	})
	return mayFail || r.Reads&route.Anything == route.Anything
}

// unsafeInFileName is what a rewrite may take for syntax in the name of a file that was found.
// A name that starts with a dot loses it if the root is ".".
var unsafeInFileName = []string{"?", "#", "{", "/."}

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
	t.Words = append(t.Words, unsafeInFileName...)
	for _, name := range names {
		added, followsPath := strings.CutPrefix(name, pathPlaceholder)
		t.addedNames += "/" + WordsOf(added)
		if followsPath && added != "" && added[0] != '/' {
			t.extendsSegment = true
		}
	}
}
