package caddymodule_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// An example row ends in a target and its result. It starts with an option, if
// that cell holds code with a space.
var exampleRow = regexp.MustCompile("(?m)^\\| (?:`([a-z0-9_]+ [^`]+)`)?.*\\| `((?:/|http:)\\S*)` \\| `([^`]+)` \\|$")

func TestTheExamplesInTheDocs(t *testing.T) {
	reference, dir := testbed.ReadFile(t, "../docs/reference.md"), t.TempDir()
	rows := exampleRow.FindAllStringSubmatch(reference+testbed.ReadFile(t, "../README.md"), -1)
	for _, row := range rows {
		option := strings.NewReplacer("query { ", "query.", " }", "").Replace(row[1])
		config := testbed.WriteFile(t, dir, "Caddyfile", ":80 {\n"+testbed.Directive(option)+"}")
		if got := explained("--config", config, row[2]); got != row[3] {
			t.Errorf("got %q for %s", got, row[0])
		}
	}
	if len(rows) < 40 {
		t.Errorf("found only %d examples", len(rows))
	}
	for rule := range normalize.AllRules.All() {
		if !regexp.MustCompile("`(400 )?" + rule.String() + "[` ]").MatchString(reference) {
			t.Errorf("the reference does not name %s", rule)
		}
	}
}
