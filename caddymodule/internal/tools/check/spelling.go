package check

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
)

// A spelling is a way to write a plain path so that some back ends still take it for that path.
type spelling struct {
	names reading.Names
	// readers are back ends that were seen to, as the subject of a sentence.
	readers string
	of      func(plainPath string) []string
}

const (
	// phpSpellings are the only ones that mean something to a script behind FastCGI.
	phpSpellings = reading.FrontController | reading.PathInfo | reading.TrailingSlash
)

// spellings start with those that the most back ends fall for.
var spellings = []spelling{
	{reading.PathInfo, "PHP", func(p string) []string { return []string{p + "/a"} }},
	{reading.TrailingSlash, "Express", func(p string) []string { return []string{p + "/"} }},
	{reading.LetterCase, "Express", func(p string) []string { return []string{strings.ToUpper(p)} }},
	{reading.PathParams, "Tomcat", func(p string) []string { return append(atSlashes(p, ";x/"), p+";x") }},
	{reading.PathParams | reading.DoubleSlash, "Tomcat", func(p string) []string { return []string{"/;" + p} }},
	{reading.FrontController, "Symfony", func(p string) []string { return []string{"/index.php" + p} }},
	{reading.TrailingSlash, "Express", func(p string) []string { return []string{strings.TrimSuffix(p, "/")} }},
	{reading.FormatSuffix, "Rails", func(p string) []string { return []string{p + ".json"} }},
	{reading.Backslash, "Sinatra", func(p string) []string { return atSlashes(p, "%5C") }},
	{reading.LineFeed, "FastAPI", func(p string) []string { return []string{p + "%0A"} }},
	{reading.DoubleEncoding, "Astro", withLetterEscapedTwice},
}

// atSlashes returns p with each of its inner slashes replaced, one at a time.
func atSlashes(p, with string) (all []string) {
	for i := 1; i < len(p); i++ {
		if p[i] == '/' {
			all = append(all, p[:i]+with+p[i+1:])
		}
	}
	return all
}

func withLetterEscapedTwice(p string) (all []string) {
	for i := 1; i < len(p); i++ {
		if p[i-1] == '/' && p[i] != '%' {
			all = append(all, fmt.Sprintf("%s%%25%02X%s", p[:i], p[i], p[i+1:]))
		}
	}
	return all
}

// isAliasOf reports whether routers serve spelled from the same place as plainPath.
func isAliasOf(spelled, plainPath string) bool {
	return spelled != "" && slices.ContainsFunc(reading.Aliases(reading.Decode(spelled), reading.Habits{}), func(a reading.Alias) bool {
		return a.Path == reading.Decode(plainPath)
	})
}

const encodedClimb = "..%2F"

// escapesFrom returns the spellings that look to Caddy like a path that is let in, such as /public/a.
func escapesFrom(allowed string) []spelling {
	climb := func(up string) func(string) []string {
		return func(p string) []string {
			directory := allowed[:strings.LastIndexByte(allowed, '/')+1]
			shared := directory
			for !strings.HasPrefix(p, shared) {
				shared = shared[:strings.LastIndexByte(shared[:len(shared)-1], '/')+1]
			}
			if shared == directory {
				return nil
			}
			return []string{directory + strings.Repeat(up, strings.Count(directory[len(shared):], "/")) + p[len(shared):]}
		}
	}
	return []spelling{
		{reading.PathParams, "Tomcat", climb("..;/")},
		{reading.PathParams, "Tomcat", func(p string) []string {
			if suffix := path.Ext(allowed); suffix != "" {
				return []string{p + ";" + suffix}
			}
			return nil
		}},
		// Caddy decodes and resolves the dots for its matchers, and forwards them. This also gets out of an exact path.
		{reading.DotSegment, "Express", func(p string) []string {
			p = strings.TrimSuffix(p, "/")
			if p == "" {
				return nil
			}
			return []string{p + "/" + strings.Repeat(encodedClimb, strings.Count(p, "/")) + strings.TrimPrefix(allowed, "/")}
		}},
	}
}
