package caddymodule_test

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed/cli"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// pages returns the text of every page of the manual, by its path.
func pages(t *testing.T) map[string]string {
	t.Helper()
	names, err := filepath.Glob(testbed.InRepo("docs/*.md"))
	testbed.Must(t, err)
	texts := map[string]string{}
	for _, name := range append(names, testbed.InRepo("README.md"), testbed.InRepo("CHANGELOG.md")) {
		texts[name] = testbed.ReadFile(t, name)
	}
	return texts
}

// An example row ends in a target and its result. It starts with an option, if
// that cell holds code with a space, or the name of a flag.
var exampleRow = regexp.MustCompile("(?m)^\\| (?:`([a-z0-9_]+ [^`]+|sort|drop_empty)`)?.*\\| `((?:/|http:)\\S*)` \\| `([^`]+)` \\|$")

var queryOptions = []string{"plus", "semicolon", "duplicates", "drop", "allow", "drop_empty", "sort"}

func TestTheExamplesInTheTables(t *testing.T) {
	reference, dir := testbed.ReadFile(t, "../docs/reference.md"), t.TempDir()
	rows := exampleRow.FindAllStringSubmatch(reference+testbed.ReadFile(t, "../README.md"), -1)
	for _, row := range rows {
		option := row[1]
		if name, _, _ := strings.Cut(option, " "); slices.Contains(queryOptions, name) {
			option = "query." + option
		}
		config := testbed.WriteFile(t, dir, "Caddyfile", ":80 {\n"+testbed.Directive(option)+"}")
		if got := cli.Explained("--config", config, row[2]); got != row[3] {
			t.Errorf("got %q for %s", got, row[0])
		}
	}
	if len(rows) < 45 {
		t.Errorf("found only %d examples", len(rows))
	}
	for rule := range normalize.AllRules.All() {
		if !regexp.MustCompile("`(400 )?" + rule.String() + "[` ]").MatchString(reference) {
			t.Errorf("the reference does not name %s", rule)
		}
	}
	for _, name := range reading.Optional.List() {
		if !strings.Contains(testbed.ReadFile(t, "../docs/guard.md"), "\n| `"+name+"` |") {
			t.Errorf("the guard's page has no row for %s", name)
		}
	}
}

var (
	fencedConfig = regexp.MustCompile("(?s)```(caddyfile|json)\n(.*?)```")
	startsSite   = regexp.MustCompile(`(?m)^(\(|&\(|\S*[.:]\S* \{$)`)
	// A Caddyfile's block needs lines of its own, so one in running text cannot be pasted.
	blockOnOneLine = regexp.MustCompile("`[^`\n]*\\w \\{ [^`\n]* \\}[^`\n]*`")
)

// loadsAsItIs fails for a config that needs a stand-in, or that Caddy's own adapter refuses.
func loadsAsItIs(file string) error {
	config, err := offline.Load(file)
	switch {
	case err != nil:
		return err
	case len(config.Source.StandIns) > 0:
		return errors.New(config.Source.StandIns[0].String())
	case !config.Source.IsJSON:
		_, err = testbed.Adapt(config.Source.Files[file])
	}
	return err
}

func TestEveryConfigInTheDocsLoads(t *testing.T) {
	dir, count := t.TempDir(), 0
	for page, text := range pages(t) {
		for _, block := range fencedConfig.FindAllStringSubmatch(text, -1) {
			config := block[2]
			switch {
			case block[1] == "json" && !strings.Contains(config, `"handler"`): // the output of a command
				continue
			case block[1] == "json":
				config = `{"apps": {"http": {"servers": {"s": {"routes": [{"handle": [` + config + `]}]}}}}}`
			case !startsSite.MatchString(config):
				config = ":8080 {\n" + config + "}\n"
			}
			if err := loadsAsItIs(testbed.WriteFile(t, dir, "config", config)); err != nil {
				t.Errorf("%s: %v\n%s", page, err, block[2])
			}
			count++
		}
		for _, config := range blockOnOneLine.FindAllString(text, -1) {
			t.Errorf("%s: %s does not load as written", page, config)
		}
	}
	if count < 10 {
		t.Errorf("found only %d configs", count)
	}
}

var shownCommand = regexp.MustCompile("(?m)^\\$ (?:caddy|go run ./examples/caddy) normalize-url ((?:explain|check) .*)\n((?:[^$`\n].*\n|\n)*)")

func TestTheOutputInTheDocsIsReal(t *testing.T) {
	texts, count := pages(t), 0
	t.Chdir(testbed.InRepo(""))
	for page, text := range texts {
		for _, shown := range shownCommand.FindAllStringSubmatch(text, -1) {
			args := strings.Fields(strings.ReplaceAll(shown[1], "'", ""))
			// A config that is not in the repository is the reader's own.
			if i := slices.Index(args, "--config"); i >= 0 {
				if _, err := os.Stat(args[i+1]); err != nil {
					continue
				}
			}
			if got, failure := cli.Run("", args...); got != shown[2] {
				t.Errorf("%s: %s gives\n%s", page, shown[1], cmp.Or(got, failure))
			}
			count++
		}
	}
	if count < 3 {
		t.Errorf("found only %d commands", count)
	}
}

var (
	link    = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`)
	heading = regexp.MustCompile(`(?m)^#+ (.*)$`)
)

func TestEveryLinkInTheDocsLeadsSomewhere(t *testing.T) {
	asAnchor := strings.NewReplacer(" ", "-", "`", "", ".", "", ",", "", "'", "")
	for page, text := range pages(t) {
		for _, found := range link.FindAllStringSubmatch(text, -1) {
			linked, err := os.ReadFile(filepath.Join(filepath.Dir(page), cmp.Or(found[1], filepath.Base(page))))
			if err != nil || found[2] != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(string(linked), -1), func(h []string) bool {
				return asAnchor.Replace(strings.ToLower(h[1])) == found[2]
			}) {
				t.Errorf("%s: %s leads nowhere", page, found[0])
			}
		}
	}
}
