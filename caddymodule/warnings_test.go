package caddymodule_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig/httpcaddyfile"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"github.com/tidwall/gjson"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
)

// warningsIn returns the handlers or options that each warning names, with its sites if showsSites.
func warningsIn(t *testing.T, c *testbed.Caddy, showsSites bool) string {
	t.Helper()
	fields := "[handlers,options]"
	if showsSites {
		fields = "[handlers,options,sites,more_sites]"
	}
	var warnings []string
	for _, line := range ownLogLines(t, c) {
		if gjson.Get(line, "level").Str != "warn" {
			t.Errorf("no warning: %s", line)
		}
		namesOrderLine := strings.Contains(gjson.Get(line, "msg").Str, "`order normalize_url first`")
		if namesOrderLine != gjson.Get(line, "handlers").Exists() {
			t.Errorf("the message does not fit its fields: %s", line)
		}
		warnings = append(warnings, strings.NewReplacer(`"`, "", "[", "", "]", "").Replace(gjson.Get(line, fields).Raw))
	}
	return strings.Join(warnings, "; ")
}

func withOwnLog(globalOptions, sites string) string {
	return "{\n" + ownLog + globalOptions + "\n}\n" + sites
}

// validate does what `caddy validate` does.
func validate(t *testing.T, c *testbed.Caddy, caddyfile string) error {
	t.Helper()
	c.Addr = testbed.FreeAddr(t)
	adapted, err := testbed.Adapt(c.Expand(caddyfile))
	testbed.Must(t, err)
	config := new(caddy.Config)
	testbed.Must(t, json.Unmarshal(adapted, config))
	// With a line in it, the log can be read whether or not a warning follows.
	testbed.Must(t, os.WriteFile(filepath.Join(c.Dir, "caddy.log"), []byte("{}\n"), 0o600))
	return caddy.Validate(config)
}

// expectWarnings both validates and runs a config. Stopping it must add nothing.
func expectWarnings(t *testing.T, caddyfile string, showsSites bool, want string) {
	t.Helper()
	c := testbed.New(t)
	testbed.Must(t, validate(t, c, caddyfile))
	if got := warningsIn(t, c, showsSites); got != want {
		t.Errorf("validating\n%s\ngot %q, want %q", caddyfile, got, want)
	}

	c = testbed.New(t)
	c.Load(caddyfile)
	running := warningsIn(t, c, showsSites)
	testbed.Must(t, caddy.Stop())
	if stopped := warningsIn(t, c, showsSites); running != want || stopped != want {
		t.Errorf("running\n%s\ngot %q, and once stopped %q; want %q", caddyfile, running, stopped, want)
	}
}

func block(head string, lines ...string) string {
	return head + " {\n" + strings.Join(lines, "\n") + "\n}\n"
}

func TestTheWarningAboutOrder(t *testing.T) {
	const (
		plugin      = testbed.Bystander
		pluginFirst = "order " + plugin + " first\n"
		weFirst     = "order normalize_url first\n"
		service     = "forward_auth UPSTREAM {\nuri /check\n}"
	)
	for _, test := range []struct{ order, site, want string }{
		{pluginFirst, "normalize_url\n" + plugin, plugin},
		{pluginFirst, "normalize_url\n" + plugin + " /admin/*", plugin},
		{pluginFirst, block("normalize_url", "guard off") + plugin, plugin},
		{weFirst + pluginFirst, "normalize_url\n" + plugin, plugin},
		{weFirst, block("handle", "normalize_url") + plugin, plugin},
		{weFirst, block("route", service, "normalize_url"), "forward_auth"},
		{weFirst, block("route", "normalize_url") + service + "\n" + plugin, plugin + ",forward_auth"},
		{weFirst, block("route", block("handle /a/*", plugin), "normalize_url"), plugin},
		{weFirst, block("normalize_url", "mode report") + block("handle", "normalize_url") + plugin, plugin},
		{weFirst, block("handle /a/*", "invoke normalized") + block("handle /b/*", plugin, "invoke normalized"), plugin},

		// The warning's own advice works.
		{pluginFirst + weFirst, "normalize_url\n" + plugin, ""},
		{"", "normalize_url\n" + service, ""},
		{pluginFirst, plugin, ""},
		{pluginFirst, block("normalize_url", "mode report") + plugin, ""},
		{weFirst, "normalize_url\n" + plugin + "\n" + block("handle", testbed.Directive("query.sort")), ""},
		{weFirst, block("handle /a/*", plugin) + block("handle", "normalize_url"), ""},
		{weFirst, block("route", block("route /a/*", plugin, "respond done"), "normalize_url"), ""},
		{weFirst, "@a host a.test\n@b host b.test\n" + plugin + " @a\n" + block("route @b", "normalize_url"), ""},
		{weFirst, block("route", block("basic_auth", "ann $2a$04$Zm8uZm8uZm8uZm8uZm8uZeAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"), "normalize_url"), ""},
	} {
		sites := block("&(normalized)", "normalize_url") + testbed.Site(test.site+proxy)
		expectWarnings(t, withOwnLog(test.order, sites), false, test.want)
	}
}

// A namesake is a plugin that has the module name of a real one, and hands every request on.
type namesake struct {
	name string
}

func (n namesake) CaddyModule() caddy.ModuleInfo {
	return caddy.ModuleInfo{ID: caddy.ModuleID("http.handlers." + n.name), New: func() caddy.Module { return &n }}
}

func (namesake) ServeHTTP(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) error {
	return next.ServeHTTP(w, r)
}

func TestTheWarningAboutPluginsThatWeKnow(t *testing.T) {
	// Other tests need a Caddy that lacks these plugins.
	if !isInOwnProcess() {
		runInOwnProcess(t)
		return
	}
	for directive, module := range map[string]string{"coraza_waf": "waf", "rate_limit": "rate_limit", "crowdsec": "crowdsec"} {
		plugin := namesake{module}
		caddy.RegisterModule(plugin)
		httpcaddyfile.RegisterHandlerDirective(directive, func(httpcaddyfile.Helper) (caddyhttp.MiddlewareHandler, error) { return plugin, nil })
	}
	const (
		clientsFirst = "order rate_limit first\norder crowdsec first\n"
		advice       = "order coraza_waf after normalize_url"
	)
	site := testbed.Site("normalize_url\ncoraza_waf\nrate_limit\ncrowdsec" + proxy)
	expectWarnings(t, withOwnLog(clientsFirst+advice, site), false, "")

	c := testbed.New(t)
	c.Load(withOwnLog(clientsFirst+"order coraza_waf first", site))
	if got := warningsIn(t, c, false); got != "waf" || !strings.Contains(ownLogLines(t, c)[0], advice) {
		t.Errorf("got %q", ownLogLines(t, c))
	}
}

func TestTheWarningAboutLoosening(t *testing.T) {
	for _, test := range []struct{ first, second, want string }{
		{"", "guard off", "guard off"},
		{"", "mode report", "mode report"},
		{"", "preserve /a/*", "preserve"},
		{"", "backend go", "backend"},
		{"", "literal path_params format_suffix", "literal path_params, literal format_suffix"},
		{"", "guard off\npreserve *", "guard off, preserve"},
		{"literal path_params", "literal path_params encoded_slash", "literal encoded_slash"},
		{"backend php node", "backend php", "backend"},
		{"backend ruby", "backend python", "backend"},
		{"guard off", "literal encoded_slash trailing_slash", "literal encoded_slash"},
		{"encoded_slash reject", "encoded_slash keep", "encoded_slash keep"},
		{"encoded_slash reject", "encoded_slash reject\nmode report", "mode report"},
		{"mode report", "mode report\nguard off", "guard off"},
		{block("query", "duplicates reject"), block("query", "duplicates keep"), "duplicates keep"},

		{"", "", ""},
		{"", "encoded_slash reject", ""},
		{"", "encoded_slash keep", ""},
		{"encoded_slash reject", "", ""},
		{"guard off", "guard off", ""},
		{"guard off", "", ""},
		{"guard off", "backend go", ""},
		{"backend go", "backend go php", ""},
		{"backend go", "literal format_suffix", ""},
		{"literal path_params", "", ""},
		{"preserve /a/*", "preserve /a/b/*", ""},
		{"mode report", "", ""},
		{"mode report", "guard off", ""},
		// These try stricter options out.
		{"", "mode report\nencoded_slash reject", ""},
		{"", "mode report\nguard /admin/*", ""},
		{"guard off", "mode report", ""},
		{"backend go", "mode report", ""},
	} {
		site := block("normalize_url", test.first) + block("handle /a/*", block("normalize_url", test.second))
		expectWarnings(t, withOwnLog("", testbed.Site(site+proxy)), false, test.want)
	}
}

func TestOnlyADirectiveThatCannotBeAvoidedIsNotLoosened(t *testing.T) {
	loose := func(matcher string) string { return block("normalize_url "+matcher, "guard off") }
	const both = "@both {\npath /a/*\nmethod GET\n}\n"
	warned := []string{
		"normalize_url\n" + loose(""),
		"normalize_url\n" + loose("/a/*"),
		"normalize_url /a/*\n" + loose("/a/b/*"),
		"normalize_url /a/*\n" + block("handle /a/*", loose("")),
		"normalize_url /a/*\n" + block("handle /a/b", block("route", loose(""))),
		both + "normalize_url @both\n" + block("handle @both", loose("")),
		both + "normalize_url /a/*\n" + block("handle @both", loose("")),
		block("route", block("route", "normalize_url"), loose("/a/*")),
		"invoke normalized\n" + block("route /a/*", loose("")),
		"normalize_url\ninvoke /a/* loosened\ninvoke /b/* loosened",
	}
	notWarned := []string{
		"normalize_url /a/*\n" + loose("/b/*"),
		"normalize_url /a/b/*\n" + loose("/a/*"),
		"normalize_url /a/*\n" + loose(""),
		"@other not path /a/*\nnormalize_url @other\n" + loose("/a/*"),
		both + "normalize_url @both\n" + block("handle /a/*", loose("")),
		block("handle /a/*", loose("")) + block("handle", "normalize_url"),
		block("handle /a/*") + block("handle", "normalize_url") + block("route", loose("")),
		block("route", loose(""), "reverse_proxy /a/* UPSTREAM", "normalize_url"),
	}
	named := block("&(normalized)", "normalize_url") + block("&(loosened)", loose(""))
	for _, site := range slices.Concat(warned, notWarned) {
		want := ""
		if slices.Contains(warned, site) {
			want = "guard off"
		}
		expectWarnings(t, withOwnLog("", named+testbed.Site(site+proxy)), false, want)
	}
}

func TestAWarningIsGivenOnceForManySites(t *testing.T) {
	config := block("(common)", testbed.Bystander, "normalize_url", block("normalize_url /a/*", "guard off"))
	var shown []string
	for i := 10; i < 23; i++ {
		host := fmt.Sprintf("s%d.test", i)
		config += block("http://"+host+":PORT", "import common")
		shown = append(shown, host)
	}
	config += block("http://plain.test:PORT", block("normalize_url", "guard off"))
	sites := strings.Join(shown[:10], ",") + ",3"
	expectWarnings(t, withOwnLog("order "+testbed.Bystander+" first", config), true, testbed.Bystander+","+sites+"; guard off,"+sites)
}

func TestWarningsAboutAJSONConfig(t *testing.T) {
	c := testbed.New(t)
	c.LoadJSON(`{"logging": {"logs": {"default": {"writer": {"output": "file", "filename": "DIR/caddy.log"}}}},
		"apps": {"http": {"servers": {"s": {"listen": ["127.0.0.1:PORT"], "automatic_https": {"disable": true}, "routes": [
			{"handle": [{"handler": "bystander"}, {"handler": "normalize_url"}]},
			{"match": [{"host": ["a.test"]}], "handle": [{"handler": "normalize_url", "literal": ["path_params"]}]}
		]}}}}}`)
	if got, want := warningsIn(t, c, true), "bystander,"+c.Addr+"; literal path_params,a.test"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAConfigThatFailsToLoadGetsNoWarning(t *testing.T) {
	c := testbed.New(t)
	site := "normalize_url\n" + block("normalize_url", "guard off") + "@bad path_regexp (\n" + block("handle", "respond @bad 403")
	if err := validate(t, c, withOwnLog("", testbed.Site(site))); err == nil {
		t.Fatal("the config loaded")
	}
	if got := warningsIn(t, c, false); got != "" {
		t.Errorf("got %q", got)
	}
}
