package testbed

// The parts of a generated site that come with the extra Variety.

import "strings"

// FastCGI stands for the address of [NewPHP] in a generated site.
const FastCGI = "FASTCGI"

var generatedFiles = strings.Fields("/index.php /a/index.php /a/b /a/x /a.css /b /api/a /api/b/a /api.json")

// WriteGeneratedFiles fills Dir for the generated sites. Each file holds "file" and its path.
func (c *Caddy) WriteGeneratedFiles() {
	c.t.Helper()
	for _, name := range generatedFiles {
		c.WriteFile("www"+name, "file "+name)
	}
}

// Options are those of the directive for one site.
type Options struct {
	// Platform is the value of `backend`, and Pattern that of `guard`. Either may be empty.
	Platform, Pattern string
}

// Options returns none without Variety.
func (g *Generator) Options() (o Options) {
	if g.adds(Variety, 2) {
		o.Platform = g.pick("go", "node", "php", "python", "ruby")
	}
	if g.adds(Variety, 2) {
		o.Pattern = "/" + g.pick("a", g.word()) + g.pick("/*", "/*", "")
	}
	return o
}

// String returns them as [Directive] takes them.
func (o Options) String() string {
	var options []string
	if o.Platform != "" {
		options = append(options, "backend "+o.Platform)
	}
	if o.Pattern != "" {
		options = append(options, "guard "+o.Pattern)
	}
	return strings.Join(options, ", ")
}

// fileTarget returns a spelling of a file's path, or of the directory that has the script as its index.
func (g *Generator) fileTarget() string {
	name := strings.TrimSuffix(g.pick(generatedFiles...), g.pick("", "index.php"))
	return "/" + strings.ReplaceAll(name[1:], "/", g.pick("/", "//", "%2F")) + g.pick("", "", "/")
}

// likelyRule returns one that many requests meet, so that each kind of back end has rules before it.
// The last two have no pattern that the guard can see, and need `guard`.
func (g *Generator) likelyRule() string {
	return g.pick(
		"@likely path "+g.pattern()+"\nrespond @likely 403\n",
		"@likely path "+g.pattern()+"\nbasic_auth @likely {\nu "+Hash()+"\n}\n",
		"@likely expression path('/a/*')\nrespond @likely 403\n",
		ForwardAuth,
	)
}

// server returns a directive that answers in place of a proxy.
func (g *Generator) server() string {
	return g.pick("file_server ", "php_fastcgi "+FastCGI, Answerer+" ") + "\n"
}

// passer returns a directive that hands the request on.
func (g *Generator) passer() string {
	// A second Latecomer would run beside the first, and a journey is written with no lock.
	if g.mayComeLate && g.IntN(2) == 0 {
		g.mayComeLate = false
		return Latecomer + g.pick("", "", " @")
	}
	return g.pick(Relay, Relay+" @", "try_files {path} /index.php", "try_files {path} {path}.css", "file_server @ {\npass_thru\n}")
}
