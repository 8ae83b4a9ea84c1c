package caddymodule_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
)

func mountingSection(t *testing.T) string {
	t.Helper()
	_, section, _ := strings.Cut(testbed.ReadFile(t, "../docs/reference.md"), "## Mounting and redirecting")
	return section
}

func TestTheDocsMountAndRedirectWithNamesIntact(t *testing.T) {
	_, config, _ := strings.Cut(mountingSection(t), "```caddyfile")
	config, _, _ = strings.Cut(config, "```")
	c := testbed.New(t)
	c.Load(strings.NewReplacer("example.com", ":PORT", "localhost:9000", "UPSTREAM").Replace(config))
	// The first four are the files that the page names. The rest hold what Caddy's other ways change, or would leave the site with.
	for _, name := range []string{"a%23b", "a%3Fb", "%2541", "a%252Fb", "a%2Fb//c?ids=1;2", "a%3B%2C%3D%40%2B%26%3A%24(')", "%5Cother.example"} {
		c.Expect(t, wants{"/app/" + name: "/" + name, "/old/" + name: "308 /app/" + name})
	}
	c.Expect(t, wants{"DELETE /app/ann%2Elee": "/ann%2Elee"})
}

var respellingRow = regexp.MustCompile("(?m)^\\| `(.+?)` \\| `(.+?)` \\| `(.+?)` \\|")

func TestWhatTheDocsSayThatCaddyRespells(t *testing.T) {
	rows := respellingRow.FindAllStringSubmatch(mountingSection(t), -1)
	if len(rows) != 6 {
		t.Fatalf("found %d rows", len(rows))
	}
	// These stand in the table's last column.
	rows = append(rows,
		[]string{"", "rewrite * /x{uri}", "DELETE /ann%2Elee", "/x/ann.lee"},
		[]string{"", "handle_path /x/* {\nreverse_proxy UPSTREAM\n}", "/x/a%2Fb//c", "/a%2Fb/c"},
		[]string{"", "uri replace %C3%A9 e", "/%c3%a9", "/e"},
	)
	c := testbed.New(t)
	for _, row := range rows {
		directive, sent, want := row[1], row[2], row[3]
		c.Load(testbed.Site("normalize_url\n" + directive + "\nreverse_proxy UPSTREAM"))
		c.Expect(t, wants{sent: want})
	}
}
