package testbed

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// Placeholder stands for the directive in a generated site.
const Placeholder = "DIRECTIVE"

// A Generator makes random sites and requests over one small vocabulary, so that they often meet.
type Generator struct {
	*rand.Rand
	matchers, namedRoutes int
	// directives is how many the site may still get.
	directives int
}

// NewGenerator returns a Generator whose output depends on seed alone.
func NewGenerator(seed uint64) *Generator {
	return &Generator{Rand: rand.New(rand.NewPCG(seed, 0))}
}

func (g *Generator) pick(choices ...string) string {
	return choices[g.IntN(len(choices))]
}

func (g *Generator) word() string {
	return g.pick("a", "b", "api")
}

// Site returns a Caddyfile in which Placeholder stands early, late, twice, or not at all.
func (g *Generator) Site() string {
	g.directives, g.namedRoutes = g.IntN(3), 0
	var named strings.Builder
	for i := range g.IntN(3) {
		// Caddy would run only the first handler of a named route whose lines merge into one route.
		fmt.Fprintf(&named, "&(n%d) {\nroute {\n%s}\n}\n", i, g.block(1))
		g.namedRoutes++
	}
	site := g.block(2)
	if g.IntN(2) == 0 {
		site += Placeholder + "\n"
	}
	site += g.pick("", "", "", "handle_errors {\nrespond failed\n}\n") + g.pick(Echo("up"), Echo("up"), "handle {\n"+Echo("up")+"}\n")
	// With a host, Caddy wraps the site in a subroute. Without, its routes are top-level ones.
	return named.String() + g.pick("", "http://a.test") + Site(site)
}

func (g *Generator) block(depth int) string {
	var block strings.Builder
	for range 1 + g.IntN(4) {
		block.WriteString(g.directive(depth) + "\n")
	}
	return block.String()
}

func (g *Generator) directive(depth int) string {
	if g.directives > 0 && g.IntN(6) == 0 {
		g.directives--
		return Placeholder
	}
	if g.namedRoutes > 0 && g.IntN(8) == 0 {
		return fmt.Sprintf("invoke n%d", g.IntN(g.namedRoutes))
	}
	if depth > 0 && g.IntN(3) == 0 {
		body := " {\n" + g.block(depth-1) + g.pick("", Echo("up"), Echo("other")) + "}"
		if g.IntN(4) == 0 {
			return "handle_path /" + g.word() + "/*" + body
		}
		return g.withMatcher(g.pick("handle", "route")+g.pick("", " @", " @")) + body
	}
	return g.withMatcher(g.pick(
		"respond @ 403", "respond @ 403", "respond @ 403", "error @ 403", "basic_auth @ {\nu "+Hash()+"\n}",
		"header @ Cosmetic yes", "request_header @ Role staff", "vars @ role staff", "redir @ /login",
		"uri @ path_regexp ^/ /"+g.word()+"/", "rewrite @ /"+g.word()+"{uri}", "method @ PUT",
		"map {path} {zone} {\n~^/"+g.word()+"/ closed\n}",
		strings.Replace(Echo("other"), " ", " @ ", 1),
	))
}

// withMatcher defines a matcher for the @ in line, if it has one.
func (g *Generator) withMatcher(line string) string {
	if !strings.Contains(line, "@") {
		return line
	}
	g.matchers++
	name := fmt.Sprint("@m", g.matchers)
	pattern := func() string {
		return g.pick("/"+g.word()+"/*", "/"+g.word()+"/*", "/"+g.word(), "/"+g.word()+"*", "*/"+g.word(), "/*/"+g.word(), "*.css")
	}
	onURL := g.pick(
		"path "+pattern(), "path "+pattern(), "path "+pattern()+" "+pattern(), "not path "+pattern(),
		"path_regexp ^/"+g.word()+"/", "path_regexp /"+g.word()+"$", "expression path('"+pattern()+"')",
		"vars_regexp {path} ^/"+g.word()+"/", "vars {zone} closed", "query debug=1", "",
	)
	onRest := g.pick("", "", "", "header Role staff", "not header Role staff", "vars role staff", "method GET")
	if onURL+onRest == "" {
		onRest = "header Role staff"
	}
	return name + " {\n" + onURL + "\n" + onRest + "\n}\n" + strings.Replace(line, "@", name, 1)
}

// Request returns one as Send takes it, with a plain, an aliased or an oddly spelled target.
func (g *Generator) Request() string {
	target := g.pick("/", "/", "/", "/", "/", "/index.php/", "/;/", "/x/../", "/x//../")
	for i := range 1 + g.IntN(3) {
		if i > 0 {
			target += g.pick("/", "/", "/", "/", "//", "%2F", "%5C", ";x/", "%3Bx/", ";x%2F", "%252F", "/./")
		}
		target += g.pick(g.word(), g.word(), g.word(), g.word(), "x", "A", "%61", "%2561")
	}
	target += g.pick("", "", "", "", "/", ".json", ".css", ";x", ";.css", "%0A") + g.pick("", "", "", "", "?debug=1", "?x;debug=1")
	return g.pick("", "", "POST ") + target + "\nHost: a.test" + g.pick("", "", "\nRole: staff") + g.pick("", "\n"+Login)
}
