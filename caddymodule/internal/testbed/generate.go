package testbed

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// Placeholder stands for the directive in a generated site.
const Placeholder = "DIRECTIVE"

// ForgedUser is a value of the header Remote-User that only a client ever sets.
const ForgedUser = "root"

// Extras are what a generated site may have, beside rules that treat all addresses alike.
type Extras uint8

const (
	// Conditions are address lists, matchers that fail, sets of two path matchers, and error routes with rules and proxies of their own.
	Conditions Extras = 1 << iota
	// Answers are what only a running site can know: those of an auth service, and back ends that fail.
	Answers
	// Variety is files, try_files, FastCGI, plugins, and [Options]. It needs [Caddy.WriteGeneratedFiles] and [FastCGI].
	Variety
)

// A Generator makes random sites and requests over one small vocabulary, so that they often meet.
type Generator struct {
	*rand.Rand
	extras                Extras
	matchers, namedRoutes int
	// directives is how many the site may still get.
	directives int
	// second is the site's other upstream, which may be the first again.
	second string
	// mayComeLate means that the site may still get a Latecomer.
	mayComeLate bool
}

// NewGenerator returns a Generator whose output depends on seed alone.
func NewGenerator(seed uint64) *Generator {
	return &Generator{Rand: rand.New(rand.NewPCG(seed, 0))}
}

// With turns on extras, and returns g.
func (g *Generator) With(extras Extras) *Generator {
	g.extras = extras
	return g
}

// adds is true once in n times, if the extra is on.
func (g *Generator) adds(extra Extras, n int) bool {
	return g.extras&extra != 0 && g.IntN(n) == 0
}

func (g *Generator) pick(choices ...string) string {
	return choices[g.IntN(len(choices))]
}

func (g *Generator) word() string {
	return g.pick("a", "b", "api")
}

func (g *Generator) pattern() string {
	return g.pick("/"+g.word()+"/*", "/"+g.word()+"/*", "/"+g.word(), "/"+g.word()+"*", "*/"+g.word(), "/*/"+g.word(), "*.css")
}

// Site returns a Caddyfile in which Placeholder stands early, late, twice, or not at all.
func (g *Generator) Site() string {
	g.directives = g.IntN(3)
	g.namedRoutes = 0
	g.mayComeLate = false
	g.second = "other"
	if g.adds(Answers, 2) {
		g.second = "up"
	}
	var named strings.Builder
	for i := range g.IntN(3) {
		// Caddy would run only the first handler of a named route whose lines merge into one route.
		fmt.Fprintf(&named, "&(n%d) {\nroute {\n%s}\n}\n", i, g.block(1))
		g.namedRoutes++
	}
	g.mayComeLate = true
	site := g.block(2)
	if g.extras&Variety != 0 {
		site += "root DIR/www\n" + g.likelyRule()
	}
	if g.IntN(2) == 0 || g.adds(Answers, 2) || g.adds(Variety, 2) {
		site += Placeholder + "\n"
	}
	site += g.ending()
	// With a host, Caddy wraps the site in a subroute. Without, its routes are top-level ones.
	return named.String() + g.pick("", "http://a.test") + Site(site)
}

// ending is the site's error routes, and the proxy for whatever is left.
func (g *Generator) ending() string {
	errorRoutes := g.pick("", "", "", "handle_errors {\nrespond failed\n}\n")
	last := g.proxy("up")
	if g.adds(Conditions, 3) {
		errorRoutes = "handle_errors " + g.pick("", "", "502 ") + "{\n" + g.pick("", g.block(1), g.block(1)) + Echo(g.pick("up", g.second)) + "}\n"
		if g.adds(Answers, 2) {
			last = Crash("up")
		}
	}
	return errorRoutes + g.pick(last, last, "handle {\n"+last+"}\n")
}

func (g *Generator) proxy(upstream string) string {
	switch {
	case g.adds(Variety, 2):
		return g.server()
	case g.adds(Answers, 6):
		return Crash(upstream)
	case g.adds(Answers, 8):
		return strings.Replace(Echo(upstream), "}", "header_up Remote-User site\n}", 1)
	}
	return Echo(upstream)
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
		return g.nest(depth)
	}
	if g.adds(Variety, 5) {
		return g.withMatcher(g.passer())
	}
	if g.adds(Answers, 4) {
		return g.withMatcher(g.pick(ForwardAuth, forMatcher(ForwardAuth), forMatcher(ForwardAuth), "request_header @ -Remote-User"))
	}
	return g.withMatcher(g.pick(
		"respond @ 403", "respond @ 403", "respond @ 403", "error @ 403", "basic_auth @ {\nu "+Hash()+"\n}",
		"header @ Cosmetic yes", "request_header @ Role staff", "vars @ role staff", "redir @ /login",
		"uri @ path_regexp ^/ /"+g.word()+"/", "rewrite @ /"+g.word()+"{uri}", "method @ PUT",
		"map {path} {zone} {\n~^/"+g.word()+"/ closed\n}",
		forMatcher(g.proxy(g.second)),
	))
}

func (g *Generator) nest(depth int) string {
	body := " {\n" + g.block(depth-1) + g.pick("", g.proxy("up"), g.proxy(g.second)) + "}"
	if g.IntN(4) == 0 {
		return "handle_path /" + g.word() + "/*" + body
	}
	return g.withMatcher(g.pick("handle", "route")+g.pick("", " @", " @")) + body
}

func forMatcher(directive string) string {
	return strings.Replace(directive, " ", " @ ", 1)
}

// withMatcher defines a matcher for the @ in line, if it has one.
func (g *Generator) withMatcher(line string) string {
	if !strings.Contains(line, "@") {
		return line
	}
	g.matchers++
	name := fmt.Sprint("@m", g.matchers)
	return name + " {\n" + g.matcherSet() + "\n}\n" + strings.Replace(line, "@", name, 1)
}

func (g *Generator) matcherSet() string {
	if g.adds(Conditions, 10) {
		return g.failingSet()
	}
	onURL := g.pick(
		"path "+g.pattern(), "path "+g.pattern(), "path "+g.pattern()+" "+g.pattern(), "not path "+g.pattern(),
		"path_regexp ^/"+g.word()+"/", "path_regexp /"+g.word()+"$", "expression path('"+g.pattern()+"')",
		"vars_regexp {path} ^/"+g.word()+"/", "vars {zone} closed", "query debug=1", "",
	)
	onRest := g.pick("", "", "", "header Role staff", "not header Role staff", "vars role staff", "method GET")
	if g.adds(Conditions, 5) {
		onRest = g.pick("not remote_ip", "not client_ip", "remote_ip") + " 10.0.0.0/8"
	}
	if g.adds(Conditions, 6) {
		onURL = g.pick(
			"not path "+g.pattern()+" "+g.pattern(),
			"path "+g.pattern()+"\nnot path "+g.pattern(),
			"path /"+g.word()+"/*\npath_regexp /"+g.word()+"$",
		)
	}
	if onURL+onRest == "" {
		onRest = "header Role staff"
	}
	return onURL + "\n" + onRest
}

// failingSet returns matchers that fail if the header Age is no number. Caddy asks those of a set in another
// order at each load, up to the first that says no. So the expression says no wherever the path matcher does.
func (g *Generator) failingSet() string {
	const isMinor = "{http.request.header.Age} != '' && int({http.request.header.Age}) < 18"
	if g.IntN(4) == 0 {
		return "expression `" + isMinor + "`"
	}
	pattern := g.pattern()
	return "path " + pattern + "\nexpression `path('" + pattern + "') && " + isMinor + "`"
}

// Request returns one as Send takes it, with a plain, an aliased or an oddly spelled target.
func (g *Generator) Request() string {
	var target string
	switch {
	case g.adds(Variety, 6):
		target = g.fileTarget()
	case g.adds(Conditions|Answers, 2):
		target = g.ordinaryTarget()
	default:
		target = g.anyTarget()
	}
	request := g.pick("", "", "POST ") + target + "\nHost: a.test" + g.pick("", "", "\nRole: staff") + g.pick("", "\n"+Login)
	if g.adds(Conditions, 2) {
		request += "\nAge: " + g.pick("9", "unknown")
	}
	if g.extras&Answers != 0 {
		const forged = "\nRemote-User: " + ForgedUser
		request += g.pick("", "\nCookie: user=ann", "\nCookie: user=bob") + g.pick("", forged, forged)
	}
	return request
}

// Trip returns a request from inside or from outside the address lists.
func (g *Generator) Trip() Trip {
	return Trip{Request: g.Request(), Client: g.pick("10.0.0.1", "192.0.2.1")}
}

func (g *Generator) anyTarget() string {
	target := g.pick("/", "/", "/", "/", "/", "/index.php/", "/;/", "/x/../", "/x//../")
	for i := range 1 + g.IntN(3) {
		if i > 0 {
			target += g.pick("/", "/", "/", "/", "//", "%2F", "%5C", ";x/", "%3Bx/", ";x%2F", "%252F", "/./")
		}
		target += g.pick(g.word(), g.word(), g.word(), g.word(), "x", "A", "%61", "%2561")
	}
	return target + g.pick("", "", "", "", "/", ".json", ".css", ";x", ";.css", "%0A") + g.pick("", "", "", "", "?debug=1", "?x;debug=1")
}

// ordinaryTarget has aliases, but no readings.
func (g *Generator) ordinaryTarget() string {
	page := "/" + g.pick(g.word(), g.word(), "A") + g.pick("", "/"+g.word(), "/x")
	return g.pick(
		page, page+"/", page+".json", page+".css", "/index.php"+page, "/index.php/index.php"+page+"/",
		"/"+g.word()+"/index.php"+page, "/_next/data/B1"+page+".json", page+"/__data.json",
	)
}
