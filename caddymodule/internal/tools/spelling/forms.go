package spelling

import (
	"path"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/codec"
)

// A form is one kind of spelling.
type form struct {
	names   reading.Names
	readers []Reader
	ofPath  func(path string) []string
	ofQuery func(query string) string
}

const anyRouter = "a router"

var (
	express     = Reader{"Express", reading.Node}
	next        = Reader{"Next.js", reading.Node}
	svelteKit   = Reader{"SvelteKit", reading.Node}
	nuxt        = Reader{"Nuxt", reading.Node}
	reactRouter = Reader{"React Router", reading.Node}
	astro       = Reader{"Astro", reading.Node}
	fastify     = Reader{"Fastify", reading.Node}
	fiber       = Reader{"Fiber", reading.Go}
	gin         = Reader{"gin", reading.Go}
	aspNet      = Reader{"ASP.NET Core", reading.DotNet}
	flask       = Reader{"Flask", reading.Python}
	fastAPI     = Reader{"FastAPI", reading.Python}
	php         = Reader{"PHP", reading.PHP}
	symfony     = Reader{"Symfony", reading.PHP}
	wordPress   = Reader{"WordPress", reading.PHP}
	rails       = Reader{"Rails", reading.Ruby}
	sinatra     = Reader{"Sinatra", reading.Ruby}
	tomcat      = Reader{"Tomcat", reading.Java}
	spring      = Reader{"Spring", reading.Java}
)

func onEveryPlatform(name string) (readers []Reader) {
	for _, platform := range reading.Platforms {
		readers = append(readers, Reader{name, platform})
	}
	return readers
}

// forms start with those that are certain for a query or a script, and go on by how many back ends fall for them.
var forms = []form{
	// One raw ; makes Caddy's matcher ignore the whole query, while a back end reads the other pairs.
	{names: reading.Canonical, readers: onEveryPlatform("a back end"), ofQuery: func(q string) string { return q + "&a;b" }},
	{names: reading.PathInfo, readers: []Reader{php}, ofPath: appending("/a")},
	{names: reading.DirectoryIndex, readers: []Reader{php}, ofPath: withoutIndexScript},
	{names: reading.TrailingSlash, readers: []Reader{express, fiber, aspNet, rails, spring}, ofPath: withSlashToggled},
	{names: reading.LetterCase, readers: []Reader{express, fiber, aspNet}, ofPath: inCapitals},
	{names: reading.Canonical, readers: []Reader{flask, gin, aspNet, fastify, symfony, sinatra, tomcat}, ofPath: escapingLetters("%")},
	{names: reading.EncodedSlash, readers: []Reader{flask, gin, symfony, sinatra, spring}, ofPath: atInnerSlashes("%2F")},
	{names: reading.DoubleSlash, readers: []Reader{rails, spring}, ofPath: atSlashes("//")},
	{names: reading.PathParams, readers: []Reader{tomcat}, ofPath: atInnerSlashes(";x/")},
	{names: reading.PathParams, readers: []Reader{tomcat}, ofPath: appending(";x")},
	{names: reading.PathParams | reading.DoubleSlash, readers: []Reader{tomcat}, ofPath: atSlashes("/;/")},
	{names: reading.DotSegment, readers: []Reader{tomcat}, ofPath: atSlashes("/x/../")},
	{names: reading.FormatSuffix, readers: []Reader{rails, spring}, ofPath: withFormat},
	{names: reading.FrontController, readers: []Reader{symfony}, ofPath: atSlashes("/index.php/")},
	{names: reading.FrontController, readers: []Reader{symfony}, ofPath: prepending("/index.php", "")},
	{names: reading.FrontController, readers: []Reader{wordPress}, ofPath: prepending("/index.php/index.php", "/")},
	{names: reading.FrontController, readers: []Reader{wordPress}, ofPath: prepending("/wp-blog-header.php", "/")},
	{names: reading.PageData, readers: []Reader{next}, ofPath: asNextData},
	{names: reading.PageData, readers: []Reader{svelteKit}, ofPath: inDirectory("__data.json")},
	{names: reading.PageData, readers: []Reader{nuxt}, ofPath: inDirectory("_payload.json")},
	{names: reading.PageData, readers: []Reader{reactRouter}, ofPath: appending(".data")},
	{names: reading.Backslash, readers: []Reader{sinatra}, ofPath: atInnerSlashes("%5C")},
	{names: reading.LineFeed, readers: []Reader{fastAPI}, ofPath: appending("%0A")},
	{names: reading.DoubleEncoding, readers: []Reader{astro}, ofPath: escapingLetters("%25")},
	{names: reading.QueryNames, readers: []Reader{php}, ofQuery: func(q string) string { return "+" + q }},
	{names: reading.QueryNames, readers: []Reader{php}, ofQuery: dottedName},
	{names: reading.QuerySemicolon, readers: []Reader{{"a back end that splits at ;", reading.Ruby}}, ofQuery: func(q string) string { return "a;" + q }},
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

func withoutIndexScript(p string) []string {
	return []string{strings.TrimSuffix(p, reading.IndexScript)}
}

func withFormat(p string) []string {
	return []string{strings.TrimSuffix(p, "/") + ".json"}
}

func asNextData(p string) []string {
	return []string{"/_next/data/BUILD" + p + ".json"}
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
			isAtEdge := isLast || p[i-1] == '/'
			if codec.Unreserved.Contains(p[i]) && isAtEdge {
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
