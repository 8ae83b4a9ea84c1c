package load

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig"
	"github.com/caddyserver/caddy/v2/caddyconfig/httpcaddyfile"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/source"
)

const phpServer = "php_server"

// A plugin is what we know of a directive that the binary may lack.
type plugin struct {
	// module is the name of its handler, by which the guard knows it, if that is not the directive's.
	module string
	// order is where it runs if the config does not say.
	order string
}

var plugins = map[string]plugin{
	"coraza_waf": {module: "waf", order: "first"},
	"crowdsec":   {order: "first"},
	"appsec":     {order: "first"},
	"rate_limit": {order: "before basic_auth"},
	"php":        {order: "before file_server"},
	phpServer:    {order: "before file_server"},
}

// otherOrder puts a plugin behind every rule. One that answers requests would else seem to get round them.
const otherOrder = "before reverse_proxy"

var pluginName = regexp.MustCompile(`^[A-Za-z][\w-]*$`)

// isPluginName is false for a site's address, which a misplaced brace makes look like a directive.
func isPluginName(word string) bool {
	return pluginName.MatchString(word) && word != "localhost"
}

// fillAbsent turns a directive that the binary lacks into its stand-in.
func (dr *drafter) fillAbsent(n *node) error {
	name := n.name()
	if !isPluginName(name) {
		return n.line.Errorf("unrecognized directive: %s; if it is a site's address, the site before it needs braces", name)
	}
	if meant := likelyMeant(name, caddysDirectives); meant != "" && !slices.Contains(dr.ordered, name) {
		return n.line.Errorf("unrecognized directive: %s; did you mean %s?", name, meant)
	}
	if HasModule("http.handlers." + name) {
		return n.line.Errorf("unrecognized directive: %s; that is the name of a module, which only JSON takes", name)
	}
	n.tokens[0].Text = dr.absentDirective(n.line, name)
	if name == phpServer {
		return dr.fillPHPServer(n)
	}
	return nil
}

// fillPHPServer gives FrankenPHP's php_server a block of the directives whose routes it shares.
func (dr *drafter) fillPHPServer(n *node) error {
	options, err := dr.options(n.line.Block, false)
	php := newNode(n.line, "php_fastcgi", "php")
	files := []*node{newNode(n.line, "file_server")}
	for _, option := range options {
		switch option.name() {
		case "root":
			option.tokens = slices.Insert(option.tokens, 1, wordsAsTokens("*")...)
			n.block = append(n.block, option)
		case "split", "index", "try_files":
			php.block = append(php.block, option)
		case "file_server": // its only value is off
			files = nil
		}
	}
	n.block = slices.Concat(n.block, []*node{php}, files)
	return err
}

// absentPrefix keeps the stand-ins apart from real directives, since Caddy has one registry for the process.
const absentPrefix = "stand-in:"

// absentDirective returns the directive that stands for a plugin's. Each has its own, for `order` to place.
func (dr *drafter) absentDirective(line *source.Statement, name string) string {
	dr.standInAt(line.Place, StandIn{Kind: Directive, Name: name})
	if !slices.Contains(dr.absent, name) {
		dr.absent = append(dr.absent, name)
		register(absentPrefix+name, parserOf(cmp.Or(plugins[name].module, name)))
	}
	return absentPrefix + name
}

// usualOrder returns the options that go before the config's own, which may move each directive again.
func (dr *drafter) usualOrder() (options []*node) {
	for _, name := range dr.absent {
		where := strings.Fields(cmp.Or(plugins[name].order, otherOrder))
		options = append(options, newNode(new(source.Statement), append([]string{"order", absentPrefix + name}, where...)...))
	}
	return options
}

func parserOf(module string) httpcaddyfile.UnmarshalFunc {
	return func(h httpcaddyfile.Helper) ([]httpcaddyfile.ConfigValue, error) {
		h.Next()
		set, err := h.ExtractMatcherSet()
		if err != nil {
			return nil, err
		}
		if module == phpServer {
			routes, err := httpcaddyfile.ParseSegmentAsSubroute(h)
			return h.NewRoute(set, routes), err
		}
		// Helper.NewRoute takes only a handler whose module is registered.
		r := caddyhttp.Route{HandlersRaw: []json.RawMessage{caddyconfig.JSON(map[string]string{"handler": module}, nil)}}
		if set != nil {
			r.MatcherSetsRaw = []caddy.ModuleMap{set}
		}
		return []httpcaddyfile.ConfigValue{{Class: "route", Value: r}}, nil
	}
}
