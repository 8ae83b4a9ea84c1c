package command_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed/cli"
)

// A shownRun is a command in a console block of the docs, with its output. In that, a line of … stands for any lines.
type shownRun struct {
	command, output string
}

var consoleLine = regexp.MustCompile("(?m)^\\$ (.*)\n((?:[^$`\n].*\n|\n)*)")

func runsShownIn(t *testing.T, page, prefix string) (runs []shownRun) {
	t.Helper()
	for _, found := range consoleLine.FindAllStringSubmatch(testbed.ReadFile(t, testbed.InRepo(page)), -1) {
		if strings.HasPrefix(found[1], prefix) {
			runs = append(runs, shownRun{strings.ReplaceAll(found[1], "'", ""), found[2]})
		}
	}
	if runs == nil {
		t.Fatalf("%s shows no run of %s", page, prefix)
	}
	return runs
}

func (r shownRun) expect(t *testing.T, output string) {
	t.Helper()
	pattern := strings.ReplaceAll(regexp.QuoteMeta(r.output), "…\n", "(.*\n)*")
	if !regexp.MustCompile("^" + pattern + "$").MatchString(output) {
		t.Errorf("%s gives\n%s", r.command, output)
	}
}

func TestTheCommandsOfTheRollout(t *testing.T) {
	const program = "caddy normalize-url "
	t.Chdir(testbed.InRepo("examples/rollout"))
	for _, shown := range runsShownIn(t, "docs/rollout.md", program) {
		got := cli.Transcribe("", strings.Fields(strings.TrimPrefix(shown.command, program))...)
		shown.expect(t, got.Stdout+got.Stderr)
	}
	gates := regexp.MustCompile("(?m)^"+program+"(.*)$").FindAllStringSubmatch(testbed.ReadFile(t, testbed.InRepo("docs/rollout.md")), -1)
	for _, gate := range gates {
		if stdout, failure := cli.Run("", strings.Fields(gate[1])...); failure != "" {
			t.Errorf("%s fails: %s\n%s", gate[0], failure, stdout)
		}
	}
	if len(gates) != 2 {
		t.Errorf("found %d gates", len(gates))
	}
}

func TestTheServersOfTheRollout(t *testing.T) {
	c := testbed.New(t)
	local := strings.NewReplacer("8080", "PORT", "127.0.0.1:9000", "UPSTREAM", "127.0.0.1:9001", "127.0.0.1:0", "127.0.0.1:9002", "UPSTREAM", "\tlog\n", testbed.AccessLog+"\n")
	read := func(name string) string { return testbed.ReadFile(t, testbed.InRepo("examples/rollout/"+name)) }

	c.Load(local.Replace(read("report.Caddyfile")))
	requests := gjson.Get(read("access.log"), "..#.request").Array()
	var reported strings.Builder
	for i, request := range requests {
		c.Send(t, request.Get("uri").Str+"\nHost: "+request.Get("host").Str)
		if line := gjson.Parse(c.LogLines("access.log", i+1)[i]); line.Get("normalize_url.would").Exists() {
			reported.WriteString(line.Get("[request.host,request.uri,normalize_url.would]").Raw + "\n")
		}
	}
	runsShownIn(t, "docs/rollout.md", "jq ")[0].expect(t, reported.String())

	c.Load(local.Replace(read("enforce.Caddyfile")))
	for _, shown := range runsShownIn(t, "docs/rollout.md", "curl ") {
		_, url, _ := strings.Cut(shown.command, "http://")
		host, path, _ := strings.Cut(url, "/")
		shown.expect(t, c.Send(t, "/"+path+"\nHost: "+host).Body)
	}
}
