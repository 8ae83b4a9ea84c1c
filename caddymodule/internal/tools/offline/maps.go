package offline

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2"
	maphandler "github.com/caddyserver/caddy/v2/modules/caddyhttp/map"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
)

// checkMaps refuses a map that reads its own output. Caddy loads one, and a request then overflows its stack.
func checkMaps(table *route.Table) error {
	// Sites may use the same names. A site's error routes have its hosts, and share its placeholders.
	bySite := map[string]readsOf{}
	for _, r := range slices.Concat(table.Main.Routes, table.Errors.Routes) {
		site := fmt.Sprint(r.Hosts)
		if bySite[site] == nil {
			bySite[site] = readsOf{}
		}
		route.AnyStep(r.Steps, func(step *route.Step) bool {
			if m, isMap := step.Handler.(*maphandler.Handler); isMap {
				bySite[site].add(m)
			}
			return false
		})
	}
	for _, site := range slices.Sorted(maps.Keys(bySite)) {
		reads := bySite[site]
		for _, name := range slices.Sorted(maps.Keys(reads)) {
			if cycle := reads.cutCycle(name, nil); cycle != nil {
				return fmt.Errorf("the map to {%s} reads its own output: {%s}", cycle[0], strings.Join(cycle, "} reads {"))
			}
		}
	}
	return nil
}

// readsOf has, for each placeholder that a map defines, those that working it out may ask for.
type readsOf map[string][]string

var placeholder = regexp.MustCompile(`\{([^{}]+)\}`)

func (reads readsOf) add(m *maphandler.Handler) {
	for i, name := range m.Destinations {
		texts := []string{m.Source}
		if i < len(m.Defaults) {
			texts = append(texts, m.Defaults[i])
		}
		for _, mapping := range m.Mappings {
			// In the output for a regexp, ${name} is a group of that.
			if mapping.InputRegexp == "" {
				texts = append(texts, caddy.ToString(mapping.Outputs[i]))
			}
		}
		for _, match := range placeholder.FindAllStringSubmatch(strings.Join(texts, " "), -1) {
			reads[name] = append(reads[name], match[1])
		}
	}
}

// cutCycle returns a cycle that name leads to. It forgets each name that leads to none, and so visits it once.
func (reads readsOf) cutCycle(name string, open []string) []string {
	if i := slices.Index(open, name); i >= 0 {
		return append(open[i:], name)
	}
	for _, next := range reads[name] {
		if cycle := reads.cutCycle(next, append(open, name)); cycle != nil {
			return cycle
		}
	}
	delete(reads, name)
	return nil
}
