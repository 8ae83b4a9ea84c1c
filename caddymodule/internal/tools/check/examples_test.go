package check_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/check"
)

// testdata/checks.tsv explains its columns.
func TestTheWorkedExamplesOfCheck(t *testing.T) {
	for i, line := range strings.Split(testbed.ReadFile(t, "testdata/checks.tsv"), "\n") {
		if line == "" || line[0] == '#' {
			continue
		}
		t.Run(fmt.Sprint("line ", i+1), func(t *testing.T) {
			columns := strings.Split(line, "\t")
			site, flags, want, witness := columns[0], columns[1], columns[2], columns[3]
			site = strings.ReplaceAll(site, "USER_HASH", "USER_SECRET") // Lines would fill it in
			file := testbed.WriteFile(t, t.TempDir(), "Caddyfile", "a.test {\n"+testbed.Lines(site)+"\n}\n")
			findings := slices.DeleteFunc(checked(t, file, strings.Fields(flags)...).Findings, func(f check.Finding) bool { return f.Level == check.Note })
			if got := levelsAndKinds(findings); got != want || !fitsWitness(findings, witness) {
				t.Errorf("%s\ngot  %s, in %#v\nwant %s, with the witness %q", site, got, findings, want, witness)
			}
		})
	}
}

func levelsAndKinds(findings []check.Finding) string {
	if len(findings) == 0 {
		return "none"
	}
	var all []string
	for _, f := range findings {
		all = append(all, fmt.Sprintf("%s:%s", f.Level, f.Kind))
	}
	return strings.Join(all, " ")
}

func fitsWitness(findings []check.Finding, witness string) bool {
	if banned, isBan := strings.CutPrefix(witness, "!"); isBan {
		return !slices.ContainsFunc(findings, func(f check.Finding) bool { return strings.Contains(f.Target, banned) })
	}
	return witness == "" || slices.ContainsFunc(findings, func(f check.Finding) bool { return strings.HasPrefix(f.Target, witness) })
}
