package testbed

import (
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// A Case is a row of normalize/testdata/cases.tsv.
type Case struct {
	Options, Target string
	// Want is the String of the response behind a proxy to an Upstream.
	Want string
}

// Cases returns the examples that the library's tests use too.
func Cases(t testing.TB) (cases []Case) {
	t.Helper()
	for line := range strings.Lines(ReadFile(t, InRepo("normalize/testdata/cases.tsv"))) {
		if fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t"); line[0] != '#' {
			c := Case{Options: strings.TrimPrefix(fields[0], "-"), Target: fields[1], Want: fields[2]}
			if c.Want == "400" {
				c.Want += " " + fields[3]
			}
			cases = append(cases, c)
		}
	}
	return cases
}

// InRepo returns the path of a file of this project.
func InRepo(name string) string {
	_, thisFile, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(thisFile), "../../..", name)
}

// Directive returns normalize_url with options that are written as in a Case.
func Directive(options string) string {
	var block, query string
	for option := range strings.SplitSeq(options, ", ") {
		if queryOption, ok := strings.CutPrefix(option, "query."); ok {
			query += queryOption + "\n"
		} else {
			block += option + "\n"
		}
	}
	if query != "" {
		block += "query {\n" + query + "}\n"
	}
	return "normalize_url {\n" + block + "}\n"
}

// Recipe returns a Caddyfile of examples/recipes, with its addresses, its root
// and its log moved to those of a test.
func Recipe(t testing.TB, name string) string {
	t.Helper()
	return strings.NewReplacer("8080", "PORT", "127.0.0.1:9000", "UPSTREAM", "/srv/", "DIR/", "access.log", "DIR/access.log").
		Replace(ReadFile(t, InRepo("examples/recipes/"+name+".Caddyfile")))
}
