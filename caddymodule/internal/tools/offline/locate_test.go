package offline_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/caddyserver/caddy/v2/caddyconfig"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline"
)

// denialsOf returns those of all sites, error routes too, in a fixed order.
func denialsOf(config *offline.Config) (denials []*route.Step) {
	for _, site := range config.Sites {
		for _, step := range route.Within(slices.Concat(site.Routes, offline.ErrorRoutesOf(site))) {
			if step != nil && step.Kind == route.Denies {
				denials = append(denials, step)
			}
		}
	}
	return denials
}

var denialStatus = regexp.MustCompile(`\b40[34]\b`)

// expectOwnLines changes the status in the line that each denial is said to have. Then that denial must change.
func expectOwnLines(t *testing.T, caddyfile string) (count int) {
	t.Helper()
	config := loadLines(t, caddyfile)
	for i, step := range denialsOf(config) {
		line := config.StatementOf(step)
		if !line.HasBlock && !denialStatus.MatchString(line.Text()) { // abort, or respond in an error route
			continue
		}
		edited, err := config.With(offline.Changes{Edits: line.Replace(denialStatus.ReplaceAllString(line.Text(), "418")).Edits})
		testbed.Must(t, err)
		if line.HasBlock || !strings.Contains(string(caddyconfig.JSON(denialsOf(edited)[i].RealHandler(), nil)), "418") {
			t.Fatalf("denial %d is not from line %d of\n%s", i, line.Line, testbed.Lines(caddyfile))
		}
		count++
	}
	return count
}

func TestEachStepHasItsOwnLine(t *testing.T) {
	for _, caddyfile := range []string{
		":80 { handle { respond /admin/* moved 200 } | handle /admin/* { respond 403 } }",
		":80 { respond 403 | respond /a 403 | respond /a 403 | respond /a/b 403 | @m path /a | respond @m 403 }",
		":80 { route /a { respond 403 } | handle /a { respond 404 } | handle_path /a* { respond 403 } | handle /a { respond 403 } }",
		":80 { @m path /a | handle /x { @n path /a | respond @n 403 } | handle /y { respond @m 403 } | respond @m 403 }",
		":80 { handle_errors { respond 403 } | handle { respond 403 } | handle_errors 404 { error /a 404 } }",
		"{ | order respond first | http_port 81 } | http://a.test { respond 403 } | a.test { respond 403 } | a.test:82 { respond 403 }",
		"a.test { respond 403 } | a.test/a* { respond 403 } | *.test, B.test { respond 403 } | :443 { respond 403 }",
		"a.test { respond 403 } | a.test { bind 127.0.0.2 | respond 403 } | a.test { bind 127.0.0.3 | respond 403 }",
		"(s) { respond /a 403 } | &(n) { respond /a 403 } | &(o) { respond 403 } | a.test { invoke n | invoke o | import s } | b.test { respond /a 403 }",
		"import absent | :80 { tls internal | log | respond @unseen 403 | plugin /a | respond {$NU_UNSET} 403 | php_server | respond /{path} 403 }",
	} {
		if expectOwnLines(t, caddyfile) == 0 {
			t.Errorf("%s has no denial", caddyfile)
		}
	}
}

func TestEachStepOfAGeneratedSiteHasItsOwnLine(t *testing.T) {
	count := 0
	for seed := range *testbed.SiteCount {
		site := testbed.NewGenerator(seed).With(testbed.Conditions).Site()
		count += expectOwnLines(t, strings.NewReplacer("PORT", "80", testbed.Placeholder, "normalize_url").Replace(site))
	}
	if count < 100 {
		t.Errorf("only %d denials", count)
	}
}

func TestASiteListsWhatItLacks(t *testing.T) {
	for caddyfile, want := range map[string]string{
		"import sites/* | a.test { import absent | handle { import rules/* } } | b.test { header A {$NU_UNSET} }": "[3 the import `absent` 5 the import `rules/*`] []",
		"(s) { import absent } | a.test { import s | invoke n } | b.test { {$NU_UNSET} }":                         "[2 the import `absent` 6 the import `&(n)`] [9 {$NU_UNSET}]",
		"a.test | import absent | respond ok":                                                                     "[2 the import `absent`]",
	} {
		config := loadLines(t, caddyfile)
		var got []string
		for _, site := range config.Sites {
			var gaps []string
			for _, gap := range config.BlocksOf(site)[0].Unseen {
				gaps = append(gaps, fmt.Sprint(gap.Line, " ", gap.Name))
			}
			got = append(got, fmt.Sprint(gaps))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %v, want %s", caddyfile, got, want)
		}
	}
}
