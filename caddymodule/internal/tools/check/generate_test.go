package check_test

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
)

// A ruleGenerator makes sites whose rules meet stripped prefixes, rewrites, scripts and indexes.
// Each rule signs its answer, so that a real Caddy shows which one has stopped a request.
type ruleGenerator struct {
	*rand.Rand
	names int
	// ends are the site's ways to serve a request.
	ends []string
}

// generatedFiles are on the disk of each site. Each holds its own name.
var generatedFiles = []string{"/index.php", "/adm/x.key", "/adm/x.php", "/adm/index.php", "/doc/index.html", "/doc/x.key", "/x.key", "/x.php"}

// generatedPaths are the plain paths of the sites, but for their prefixes.
var generatedPaths = append([]string{"/adm", "/adm/", "/adm/x", "/adm/doc/x", "/doc", "/doc/x", "/x"}, generatedFiles[1:]...)

var generatedPrefixes = []string{"", "/api", "/v1", "/api/v1"}

func newRuleGenerator(seed uint64) *ruleGenerator {
	g := &ruleGenerator{Rand: rand.New(rand.NewPCG(seed, 1))}
	proxy, other := strings.TrimSpace(testbed.Echo("up")), strings.TrimSpace(testbed.Echo("other"))
	g.ends = [][]string{{proxy}, {proxy, proxy, other}, {"file_server"}, {"file_server", proxy}, {"php_fastcgi FASTCGI\nfile_server"}}[g.IntN(5)]
	return g
}

func (g *ruleGenerator) pick(choices ...string) string {
	return choices[g.IntN(len(choices))]
}

func (g *ruleGenerator) site() string {
	lines := []string{"root DIR/site", g.pick("", "normalize_url", "normalize_url")}
	for range 1 + g.IntN(2) {
		lines = append(lines, g.rule())
	}
	for _, prefix := range []string{"/api", "/v1"} {
		if g.IntN(2) == 0 {
			lines = append(lines, g.entrance(prefix))
		}
	}
	end := g.pick(g.ends...)
	lines = append(lines, g.pick(end, end, "handle {\n"+end+"\n}", "handle {\n"+g.rule()+"\n"+end+"\n}"))
	return testbed.Site(strings.Join(lines, "\n"))
}

func (g *ruleGenerator) entrance(prefix string) string {
	body := g.pick("", "", g.rule()+"\n") + g.pick(g.ends...) + "\n}"
	return g.pick(
		"handle_path "+prefix+"/* {\n",
		"handle_path "+prefix+"* {\n",
		"handle "+prefix+"/* {\n",
		"handle "+prefix+"/adm/* {\nuri strip_prefix "+prefix+"\n",
		"handle_path "+prefix+"/* {\nrewrite * /adm{path}\n",
	) + body
}

func (g *ruleGenerator) rule() string {
	g.names++
	name := fmt.Sprint("rule", g.names)
	matcher := g.pick(
		"path /adm/*", "path /adm*", "path /adm /adm/*", "path /doc/index.html", "path /adm/index.php", "path /x.php", "path *.key",
		"path /api/adm/*", "path /adm/*.php", "path /adm/", "path x.key", "path_regexp ^/adm/", `path_regexp ^/(adm|doc)/.*\.key$`,
		"expression path('/doc/*')", "not path /doc/*",
	)
	return "@" + name + " " + matcher + "\n" + strings.ReplaceAll(g.pick(
		"respond @NAME NAME 403",
		"handle @NAME {\nrespond NAME 403\n}",
		"basic_auth @NAME bcrypt NAME {\nu "+testbed.Hash()+"\n}",
	), "NAME", name)
}

// generatedURLs returns all that the property test can make of a path. It shares nothing with the spellings of check.
func generatedURLs(path string) (urls []string) {
	directory := path[:strings.LastIndexByte(path, '/')+1]
	forms := []string{path, path + "/", strings.TrimSuffix(path, "/"), path + "/y", directory, strings.ToUpper(path), path + ";y", path + "%0A", path + ".json"}
	for _, slash := range []string{";y/", "/;/", "%2F", "%5C", "//", "/index.php/", "/y/..;/"} {
		forms = append(forms, strings.Replace(path, "/", slash, 1), directory[:len(directory)-1]+slash+path[len(directory):])
	}
	forms = append(forms, "/doc/..;"+path, strings.Replace(path, "a", "%2561", 1), path[1:])
	for _, prefix := range generatedPrefixes {
		for _, form := range forms {
			urls = append(urls, prefix+form, prefix+strings.TrimPrefix(form, "/adm"))
		}
	}
	return urls
}
