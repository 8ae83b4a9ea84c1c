package advice

import (
	"fmt"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2/caddyconfig"
	"github.com/tidwall/gjson"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/load"
)

// routesInJSON copies each route that proxies to the request's upstream and has no matcher, with the path as its matcher.
func (b *bench) routesInJSON(path string) (routes []newRoute) {
	source := b.judge.Config.Source
	text := source.Files[source.Name]
	isUpstream := func(dial gjson.Result) bool { return slices.Contains(b.stock.End.Upstreams, dial.Str) }
	var search func(value gjson.Result)
	search = func(value gjson.Result) {
		dials := value.Get("handle.#.upstreams.#.dial|@flatten").Array()
		if value.IsObject() && !value.Get("match").Exists() && slices.ContainsFunc(dials, isUpstream) {
			routes = append(routes, copyInJSON(source.Name, text, value, path))
		}
		for _, inner := range value.ForEach {
			if inner.Type == gjson.JSON {
				search(inner)
			}
		}
	}
	search(gjson.Get(text, "apps"))
	return routes[:min(len(routes), maxEditTries)]
}

func copyInJSON(file, text string, route gjson.Result, path string) newRoute {
	place := load.Place{File: file, Line: 1 + strings.Count(text[:route.Index], "\n")}
	before := text[strings.LastIndexByte(text[:route.Index], '\n')+1 : route.Index]
	after, _, _ := strings.Cut(text[route.Index:], "\n")
	matcher := fmt.Sprintf(`"match": [{"path": [%s]}]`, caddyconfig.JSON(path, nil))
	copied := fmt.Sprintf(`{%s, "handle": %s}`, matcher, route.Get("handle|@ugly").Raw)
	if group := route.Get("group"); group.Exists() {
		copied = `{"group": ` + group.Raw + ", " + copied[len("{"):]
	}
	return newRoute{
		edit: load.Edit{File: file, First: place.Line, Last: place.Line, Text: before + copied + ", " + after},
		how:  fmt.Sprintf("before the route at %s that proxies it, put a copy with `%s`", place, matcher),
	}
}
