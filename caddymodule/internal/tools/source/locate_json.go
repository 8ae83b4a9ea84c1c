package source

import (
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
)

type jsonLocator struct {
	file     string
	lineEnds []int
	// servers are by their listen addresses.
	servers map[string]jsonServer
}

type jsonServer struct {
	routes      []gjson.Result
	namedRoutes map[string]gjson.Result
}

// NewJSONLocator reads a JSON config.
func NewJSONLocator(file string, content []byte) Locator {
	l := &jsonLocator{file: file, servers: map[string]jsonServer{}}
	for offset, b := range content {
		if b == '\n' {
			l.lineEnds = append(l.lineEnds, offset)
		}
	}
	for _, server := range gjson.GetBytes(content, "apps.http.servers").Map() {
		l.servers[fmt.Sprint(server.Get("listen").Array())] = jsonServer{server.Get("routes").Array(), server.Get("named_routes").Map()}
	}
	return l
}

// Locate gives each step the line on which its route starts.
func (l *jsonLocator) Locate(_ string, listen []string, trails []survey.Trail) (site *Statement, steps []*Statement) {
	server := l.servers[fmt.Sprint(listen)]
	site = &Statement{File: l.file}
	for _, t := range trails {
		if t.Routes[0].Index >= len(server.routes) { // two servers have the same address
			steps = append(steps, site)
			continue
		}
		found := server.routes[t.Routes[0].Index]
		if site.Line == 0 {
			site = l.at(found)
		}
		for _, r := range t.Routes[1:] {
			if caller := r.List.Callers[0]; caller.Invokes != "" {
				found = server.namedRoutes[caller.Invokes]
			} else {
				found = found.Get(fmt.Sprintf("handle.%d.routes.%d", caller.Index, r.Index))
			}
		}
		steps = append(steps, l.at(found))
	}
	return site, steps
}

func (l *jsonLocator) at(value gjson.Result) *Statement {
	linesBefore, _ := slices.BinarySearch(l.lineEnds, value.Index)
	return &Statement{File: l.file, Line: linesBefore + 1}
}
