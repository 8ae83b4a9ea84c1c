package ci_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/caddyserver/caddy/v2/caddyconfig"
	"github.com/tidwall/gjson"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/check"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/ci"
)

func TestSARIF(t *testing.T) {
	t.Chdir(t.TempDir())
	testbed.WriteFile(t, ".", ".git", "")
	testbed.WriteFile(t, ".", "shared rules/b", "respond /b 403 # normalize-url: accept leak\nrespond /c 403")
	testbed.WriteFile(t, ".", "deploy/list", "\nallow /a")
	t.Chdir("deploy")
	testbed.Must(t, os.Symlink("../shared rules", "linked"))
	absolute, err := os.Getwd()
	testbed.Must(t, err)
	got := checkHere(t, `a.test { respond /a 403 | import linked/b | reverse_proxy app:80 }`, "--sarif --expect "+absolute+"/list")
	log := gjson.Parse(got.Stdout)
	if !got.HasFailed || log.Get("version").Str != "2.1.0" {
		t.Fatalf("got %+v", got)
	}
	var results []string
	for _, r := range log.Get("runs.0.results").Array() {
		at := r.Get("locations.0.physicalLocation")
		results = append(results, fmt.Sprint(at.Get("artifactLocation.uri"), " ", at.Get("region.startLine"), " ", r.Get("level"), " ", r.Get("ruleId")))
		rule := log.Get(`runs.0.tool.driver.rules.#(id=="` + r.Get("ruleId").Str + `")`)
		if rule.Get("[shortDescription.text,fullDescription.text,help.text].#").Int() != 3 || !strings.Contains(r.Get("message.text").Str, "Request: /") {
			t.Errorf("%s has no rule or no witness", r.Raw)
		}
	}
	slices.Sort(results)
	want := []string{"deploy/Caddyfile 2 error leak", "deploy/list 2 error unexpected", "shared%20rules/b 2 error leak"}
	if !slices.Equal(results, want) {
		t.Errorf("got %q, want %q", results, want)
	}
	if clean := checkHere(t, "a.test { respond 200 }", "--sarif"); gjson.Get(clean.Stdout, "runs.0.results").Raw != "[]" {
		t.Errorf("with no findings, got %+v", clean)
	}
}

func TestSARIFDoublesBraces(t *testing.T) {
	log := ci.SARIF(&check.Report{Findings: []check.Finding{{Message: "^/a{1}[b](c)"}}})
	if got := gjson.GetBytes(caddyconfig.JSON(log, nil), "runs.0.results.0.message.text").Str; got != `^/a{{1}}[b\](c)` {
		t.Error(got)
	}
}
