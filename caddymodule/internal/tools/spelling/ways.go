package spelling

import (
	"path"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/codec"
)

// A way is one kind of spelling.
type way struct {
	names   reading.Names
	readers []Reader
	write   func(plain string) []string
}

const anyRouter = "a router"

var (
	express   = Reader{"Express", reading.Node}
	next      = Reader{"Next.js", reading.Node}
	svelteKit = Reader{"SvelteKit", reading.Node}
	nuxt      = Reader{"Nuxt", reading.Node}
	astro     = Reader{"Astro", reading.Node}
	fastify   = Reader{"Fastify", reading.Node}
	fiber     = Reader{"Fiber", reading.Go}
	gin       = Reader{"gin", reading.Go}
	aspNet    = Reader{"ASP.NET Core", reading.DotNet}
	flask     = Reader{"Flask", reading.Python}
	fastAPI   = Reader{"FastAPI", reading.Python}
	php       = Reader{"PHP", reading.PHP}
	symfony   = Reader{"Symfony", reading.PHP}
	wordPress = Reader{"WordPress", reading.PHP}
	rails     = Reader{"Rails", reading.Ruby}
	sinatra   = Reader{"Sinatra", reading.Ruby}
	tomcat    = Reader{"Tomcat", reading.Java}
	spring    = Reader{"Spring", reading.Java}
)

func onEveryPlatform(name string) (readers []Reader) {
	for _, platform := range reading.Platforms {
		readers = append(readers, Reader{name, platform})
	}
	return readers
}

// pathWays start with those that are certain for a script, and go on by how many back ends fall for them.
var pathWays = []way{
	{reading.PathInfo, []Reader{php}, appending("/a")},
	{reading.DirectoryIndex, []Reader{php}, func(p string) []string { return []string{strings.TrimSuffix(p, reading.IndexScript)} }},
	{reading.TrailingSlash, []Reader{express, fiber, aspNet, rails, spring}, withSlashToggled},
	{reading.LetterCase, []Reader{express, fiber, aspNet}, inCapitals},
	{reading.Canonical, []Reader{flask, gin, aspNet, fastify, symfony, sinatra, tomcat}, escapingLetters("%")},
	{reading.EncodedSlash, []Reader{flask, gin, symfony, sinatra, spring}, atInnerSlashes("%2F")},
	{reading.DoubleSlash, []Reader{rails, spring}, atSlashes("//")},
	{reading.PathParams, []Reader{tomcat}, atInnerSlashes(";x/")},
	{reading.PathParams, []Reader{tomcat}, appending(";x")},
	{reading.PathParams | reading.DoubleSlash, []Reader{tomcat}, atSlashes("/;/")},
	{reading.DotSegment, []Reader{tomcat}, atSlashes("/x/../")},
	{reading.FormatSuffix, []Reader{rails, spring}, func(p string) []string { return []string{strings.TrimSuffix(p, "/") + ".json"} }},
	{reading.FrontController, []Reader{symfony}, atSlashes("/index.php/")},
	{reading.FrontController, []Reader{symfony}, prepending("/index.php", "")},
	{reading.FrontController, []Reader{wordPress}, prepending("/index.php/index.php", "/")},
	{reading.FrontController, []Reader{wordPress}, prepending("/wp-blog-header.php", "/")},
	{reading.PageData, []Reader{next}, func(p string) []string { return []string{"/_next/data/BUILD" + p + ".json"} }},
	{reading.PageData, []Reader{svelteKit}, inDirectory("__data.json")},
	{reading.PageData, []Reader{nuxt}, inDirectory("_payload.json")},
	{reading.Backslash, []Reader{sinatra}, atInnerSlashes("%5C")},
	{reading.LineFeed, []Reader{fastAPI}, appending("%0A")},
	{reading.DoubleEncoding, []Reader{astro}, escapingLetters("%25")},
}

var queryWays = []way{
	// One raw ; makes Caddy's matcher ignore the whole query, while a back end reads the other pairs.
	{reading.Canonical, onEveryPlatform("a back end"), appending("&a;b")},
	{reading.QueryNames, []Reader{php}, prepending("+", "")},
	{reading.QueryNames, []Reader{php}, func(q string) []string { return []string{dottedName(q)} }},
	{reading.QuerySemicolon, []Reader{{"a back end that splits at ;", reading.Ruby}}, prepending("a;", "")},
}

func appending(end string) func(string) []string {
	return func(plain string) []string { return []string{plain + end} }
}

// prepending puts start before the text, and slash in the place of the text's own first one.
func prepending(start, slash string) func(string) []string {
	return func(plain string) []string { return []string{start + slash + strings.TrimPrefix(plain, "/")} }
}

func inDirectory(file string) func(string) []string {
	return func(p string) []string { return []string{path.Join(p, file)} }
}

func withSlashToggled(p string) []string {
	if bare, hadSlash := strings.CutSuffix(p, "/"); hadSlash {
		return []string{bare}
	}
	return []string{p + "/"}
}

// inCapitals starts at each segment in turn, since a route around the rule may mind the case of the first ones.
func inCapitals(p string) (all []string) {
	for i := range len(p) {
		if p[i] == '/' {
			all = append(all, p[:i]+strings.ToUpper(p[i:]))
		}
	}
	return all
}

// atSlashes replaces each slash, one at a time.
func atSlashes(with string) func(string) []string {
	return func(p string) (all []string) {
		for i := range len(p) {
			if p[i] == '/' {
				all = append(all, p[:i]+with+p[i+1:])
			}
		}
		return all
	}
}

func atInnerSlashes(with string) func(string) []string {
	return func(p string) []string {
		all := atSlashes(with)(p)
		return all[min(1, len(all)):]
	}
}

// escapingLetters escapes the first byte of each segment, and the last of the path, one at a time.
func escapingLetters(percent string) func(string) []string {
	return func(p string) (all []string) {
		for i := 1; i < len(p); i++ {
			isLast := i == len(p)-1 && p[max(i-2, 0)] != '%'
			startsSegment := p[i-1] == '/'
			if codec.Unreserved.Contains(p[i]) && (startsSegment || isLast) {
				all = append(all, p[:i]+percent+codec.Escape(p[i])[len("%"):]+p[i+1:])
			}
		}
		return all
	}
}

func dottedName(query string) string {
	name, _, _ := strings.Cut(query, "=")
	return strings.Replace(name, "_", ".", 1) + query[len(name):]
}
