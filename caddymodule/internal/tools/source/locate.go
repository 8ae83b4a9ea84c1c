package source

import (
	"cmp"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2/caddyconfig/httpcaddyfile"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
)

// A Locator finds where a config writes its steps, which Caddy does not record.
type Locator interface {
	// Locate takes all trails of a site. It returns the blocks that make up the
	// site, of which there is at least one, and a statement for each trail.
	Locate(site *offline.Site, trails []survey.Trail) (blocks, steps []*Statement)
	// AddOption returns the patch that makes a line the last of a Caddyfile's global options.
	AddOption(line string) Patch
}

// NewLocator returns one for the sites of a config.
func NewLocator(config *offline.Config) Locator {
	all := filesOf(config.Source)
	if config.Source.IsJSON {
		return newJSONLocator(all[config.Source.Name])
	}
	l := &caddyfileLocator{config: config, main: all[config.Source.Name], byHost: map[string][]siteBlock{}, namedRoutes: map[string]*scope{}}
	for _, line := range config.Source.Blocks {
		l.add(all.statementOf(line, nil))
	}
	return l
}

type caddyfileLocator struct {
	config      *offline.Config
	main        *file
	options     *Statement
	byHost      map[string][]siteBlock
	namedRoutes map[string]*scope
}

type siteBlock struct {
	*Statement
	port string
}

func (l *caddyfileLocator) add(block *Statement) {
	if len(block.Words) == 0 {
		l.options = block
		return
	}
	if name, isNamedRoute := strings.CutPrefix(block.Name(), "&("); isNamedRoute {
		l.namedRoutes[strings.TrimSuffix(name, ")")] = newScope(block)
		return
	}
	for _, key := range block.Words {
		address, _ := httpcaddyfile.ParseAddress(key) // the config has been loaded
		address = address.Normalize()
		if address.Scheme == "http" {
			address.Port = cmp.Or(address.Port, "80")
		}
		l.byHost[address.Host] = append(l.byHost[address.Host], siteBlock{block, cmp.Or(address.Port, "443")})
	}
}

func (l *caddyfileLocator) Locate(site *offline.Site, trails []survey.Trail) (blocks, steps []*Statement) {
	blocks = l.blocksOf(site)
	own := newScope(blocks...)
	if len(blocks) == 0 {
		blocks = []*Statement{{Place: Place{File: l.main.shortName}}}
	}
	for _, t := range trails {
		in, routes := l.scopeOf(t, own)
		steps = append(steps, cmp.Or(in.find(t.Step, l.directivesOf(t.Step), routes), blocks[0]))
	}
	return blocks, steps
}

// scopeOf returns the innermost named route of a trail, or else site, and the trail's routes in there.
func (l *caddyfileLocator) scopeOf(t survey.Trail, site *scope) (*scope, []*route.Route) {
	for i, r := range slices.Backward(t.Routes) {
		if r.IsTopLevel() {
			break
		}
		if named := l.namedRoutes[r.List.Callers[0].Invokes]; named != nil {
			return named, t.Routes[i:]
		}
	}
	return site, t.Routes
}

func (l *caddyfileLocator) directivesOf(step *route.Step) []string {
	if standIn := l.config.StandInFor(step); standIn != nil {
		return []string{standIn.Name}
	}
	return survey.Directives(step)
}

func (l *caddyfileLocator) blocksOf(site *offline.Site) []*Statement {
	host := ""
	if len(site.Hosts) > 0 {
		host = strings.ToLower(site.Hosts[0])
	}
	var onPort, others []*Statement
	for _, block := range l.byHost[host] {
		if slices.ContainsFunc(site.ListenAddresses(), func(address string) bool { return strings.HasSuffix(address, ":"+block.port) }) {
			onPort = append(onPort, block.Statement)
		} else {
			others = append(others, block.Statement)
		}
	}
	if onPort == nil { // http_port or https_port has moved it
		return slices.Compact(others)
	}
	return slices.Compact(onPort)
}

func (l *caddyfileLocator) AddOption(line string) Patch {
	if l.options == nil {
		return Patch{}
	}
	return newPatch("add as the last of the global options", line, l.options.file.insertion(l.options.line.LastLine, line))
}
