package source

import (
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
)

type jsonLocator struct {
	file *file
	// servers are by their listen addresses.
	servers map[string]jsonServer
	// nested has the routes of each subroute that has been read.
	nested map[*route.Step][]gjson.Result
}

type jsonServer struct {
	routes      []gjson.Result
	namedRoutes map[string]gjson.Result
}

func newJSONLocator(f *file) *jsonLocator {
	l := &jsonLocator{file: f, servers: map[string]jsonServer{}, nested: map[*route.Step][]gjson.Result{}}
	for _, server := range gjson.Get(f.text, "apps.http.servers").Map() {
		l.servers[fmt.Sprint(server.Get("listen").Array())] = jsonServer{server.Get("routes").Array(), server.Get("named_routes").Map()}
	}
	return l
}

// Locate gives each step its route, and the site its first.
func (l *jsonLocator) Locate(site *offline.Site, trails []survey.Trail) (blocks, steps []*Statement) {
	server := l.servers[fmt.Sprint(site.ListenAddresses())]
	first := &Statement{Place: Place{File: l.file.shortName}}
	if len(site.Routes) > 0 && site.Routes[0].Index < len(server.routes) {
		first = l.at(server.routes[site.Routes[0].Index], nil)
	}
	for _, t := range trails {
		found := first
		for _, r := range t.Routes {
			// Two servers may have the same address, and only one of them is known here.
			if object, ok := l.objectOf(r, found, server); ok {
				found = l.at(object, found)
			}
		}
		steps = append(steps, found)
	}
	return []*Statement{first}, steps
}

func (l *jsonLocator) objectOf(r *route.Route, outer *Statement, server jsonServer) (gjson.Result, bool) {
	siblings := server.routes
	if !r.IsTopLevel() {
		caller := r.List.Callers[0]
		if caller.Invokes != "" {
			object, ok := server.namedRoutes[caller.Invokes]
			return object, ok
		}
		if l.nested[caller] == nil {
			l.nested[caller] = outer.object.Get(fmt.Sprintf("handle.%d.routes", caller.Index)).Array()
		}
		siblings = l.nested[caller]
	}
	if r.Index >= len(siblings) {
		return gjson.Result{}, false
	}
	return siblings[r.Index], true
}

func (l *jsonLocator) at(object gjson.Result, parent *Statement) *Statement {
	return &Statement{Place: Place{l.file.shortName, l.file.lineAt(object.Index)}, Parent: parent, file: l.file, object: object}
}

func (*jsonLocator) AddOption(string) Patch {
	return Patch{}
}
