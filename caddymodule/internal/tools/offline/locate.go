package offline

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig/httpcaddyfile"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"github.com/tidwall/gjson"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/load"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/source"
)

// StatementOf returns the directive that made a step or, in JSON, its route. It is not for a config with a prepended directive.
func (c *Config) StatementOf(step *route.Step) *source.Statement {
	l := c.locator()
	l.lock.Lock()
	defer l.lock.Unlock()
	if read := l.readers[step]; read != nil {
		read()
	}
	return cmp.Or(l.steps[step], l.nowhere)
}

// BlocksOf returns the blocks of a Caddyfile that make up a site or, in JSON, its first route. There is at least one.
func (c *Config) BlocksOf(site *Site) (blocks []*source.Statement) {
	l := c.locator()
	for _, r := range site.Routes {
		blocks = append(blocks, l.blocks[r])
	}
	switch {
	case blocks == nil:
		return []*source.Statement{l.blockOf(site.server, gjson.Result{})}
	case c.Source.IsJSON:
		return blocks[:1]
	}
	return slices.Compact(blocks)
}

// A locator reads the tables of a config side by side with its JSON, which has the same routes in the same order.
type locator struct {
	// A step's reader puts it into steps, with the rest of its site. One site of thousands then costs little.
	readers map[*route.Step]func()
	steps   map[*route.Step]*source.Statement
	lock    sync.Mutex
	// blocks are those of the top-level routes.
	blocks map[*route.Route]*source.Statement

	config  *load.Source
	file    *source.File
	nowhere *source.Statement
	// sites are the addresses of a Caddyfile by their hosts, and namedRoutes its other blocks by their first word.
	sites       map[string][]siteAddress
	namedRoutes map[string]*source.Statement
	// invokable has the JSON of the named routes that have not been read.
	invokable map[*route.List]gjson.Result
}

type siteAddress struct {
	httpcaddyfile.Address
	block *source.Statement
}

func (c *Config) newLocator() *locator {
	name := c.Source.Name
	l := &locator{
		readers: map[*route.Step]func(){}, steps: map[*route.Step]*source.Statement{}, blocks: map[*route.Route]*source.Statement{},
		config: c.Source, file: source.NewFile(name, c.Source.Files[name]), nowhere: &source.Statement{Place: source.Place{File: name}},
		sites: map[string][]siteAddress{}, namedRoutes: map[string]*source.Statement{}, invokable: map[*route.List]gjson.Result{},
	}
	app := gjson.Get(string(c.Source.JSON), "apps.http")
	httpPort := cmp.Or(app.Get("http_port").Raw, strconv.Itoa(caddyhttp.DefaultHTTPPort))
	httpsPort := cmp.Or(app.Get("https_port").Raw, strconv.Itoa(caddyhttp.DefaultHTTPSPort))
	for _, block := range c.Source.Blocks {
		l.namedRoutes[block.Name()] = block
		for _, key := range block.Words {
			address, _ := httpcaddyfile.ParseAddress(key) // the config has been loaded
			address = address.Normalize()
			if address.Scheme == "http" {
				address.Port = cmp.Or(address.Port, httpPort)
			}
			address.Port = cmp.Or(address.Port, httpsPort)
			l.sites[address.Host] = append(l.sites[address.Host], siteAddress{address, block})
		}
	}
	servers := app.Get("servers").Map()
	for _, s := range c.servers {
		named := servers[s.name].Get("named_routes").Map()
		for _, r := range s.table.All {
			if !r.IsTopLevel() && r.List.Callers[0].Invokes != "" {
				l.invokable[r.List] = named[r.List.Callers[0].Invokes]
			}
		}
		l.addTopLevel(s, s.table.Main, servers[s.name].Get("routes").Array(), c.Source.MakersIn)
		l.addTopLevel(s, s.table.Errors, servers[s.name].Get("errors.routes").Array(), c.Source.ErrorMakersIn)
	}
	return l
}

func (l *locator) addTopLevel(s *server, list *route.List, objects []gjson.Result, makersIn func(*source.Statement) *load.Makers) {
	byBlock := map[*source.Statement][]*route.Route{}
	for i, r := range list.Routes[:min(len(list.Routes), len(objects))] {
		l.blocks[r] = l.blockOf(s, objects[i])
		byBlock[l.blocks[r]] = append(byBlock[l.blocks[r]], r)
	}
	for block, routes := range byBlock {
		read := sync.OnceFunc(func() {
			makers := makersIn(block)
			for _, r := range routes {
				l.readRoute(r, objects[r.Index], block, makers)
			}
		})
		for _, step := range route.Within(routes) {
			if step != nil {
				l.readers[step] = read
			}
		}
	}
}

// blockOf returns the site of a Caddyfile that a top-level route belongs to or, in JSON, the route itself.
func (l *locator) blockOf(s *server, object gjson.Result) *source.Statement {
	if l.config.IsJSON {
		return l.file.Route(object, nil)
	}
	var matcher gjson.Result
	if object.Get("terminal").Bool() { // or else the route is a directive of the server's only site
		matcher = object.Get("match.0")
	}
	candidates := l.sites[strings.ToLower(matcher.Get("host.0").Str)]
	// Caddy refuses two sites for a host that agree in all of these.
	for _, fits := range []func(siteAddress) bool{
		func(a siteAddress) bool { return s.listenerOn(portOf(":"+a.Port, "")) >= 0 },
		func(a siteAddress) bool { return a.Path == matcher.Get("path.0").Str },
		func(a siteAddress) bool { return slices.ContainsFunc(s.addresses, a.bindsTo) },
		func(a siteAddress) bool { return a.block.Option("bind") == a.block },
	} {
		if fitting := slices.DeleteFunc(slices.Clone(candidates), func(a siteAddress) bool { return !fits(a) }); len(fitting) > 0 {
			candidates = fitting
		}
	}
	if candidates == nil {
		return l.nowhere
	}
	return candidates[0].block
}

func (a siteAddress) bindsTo(listener caddy.NetworkAddress) bool {
	return slices.ContainsFunc(a.block.Option("bind").Words[1:], func(word string) bool {
		bound, _ := caddy.ParseNetworkAddress(word)
		return bound.Host == listener.Host
	})
}

// readRoute takes the statement around a route and, in a Caddyfile, the directives that may have made its steps.
func (l *locator) readRoute(r *route.Route, object gjson.Result, around *source.Statement, makers *load.Makers) {
	if l.config.IsJSON && !r.IsTopLevel() {
		around = l.file.Route(object, around)
	}
	matchers, handlers := object.Get("match"), object.Get("handle").Array()
	for i, step := range r.Steps[:min(len(r.Steps), len(handlers))] {
		statement, inner := makers.Take(matchers, handlers[i])
		statement = cmp.Or(statement, around)
		l.steps[step] = statement
		if step.Invokes != "" {
			l.readNamedRoute(step)
			continue
		}
		objects := slices.Concat(handlers[i].Get("routes").Array(), handlers[i].Get("errors.routes").Array())
		for _, response := range handlers[i].Get("handle_response").Array() {
			objects = append(objects, response.Get("routes").Array()...)
		}
		nested := routesIn(step)
		for j, r := range nested[:min(len(nested), len(objects))] {
			l.readRoute(r, objects[j], statement, inner)
		}
	}
}

func (l *locator) readNamedRoute(invoke *route.Step) {
	object, isUnread := l.invokable[invoke.Inner]
	if !isUnread {
		return
	}
	delete(l.invokable, invoke.Inner)
	block := l.namedRoutes["&("+invoke.Invokes+")"]
	l.readRoute(invoke.Inner.Routes[0], object, block, l.config.MakersIn(block))
}

// routesIn returns those that a step runs itself: its own, its error routes, and those for a response.
func routesIn(step *route.Step) (routes []*route.Route) {
	for _, list := range append([]*route.List{step.Inner}, step.Branches...) {
		if list != nil {
			routes = append(routes, list.Routes...)
		}
	}
	return routes
}
