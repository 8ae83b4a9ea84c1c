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
	bySite := map[string]outputs{}
	for _, r := range slices.Concat(table.Main.Routes, table.Errors.Routes) {
		site := fmt.Sprint(r.Hosts)
		if bySite[site] == nil {
			bySite[site] = outputs{}
		}
		route.AnyStep(r.Steps, func(step *route.Step) bool {
			bySite[site].add(step)
			return false
		})
	}
	for _, site := range slices.Sorted(maps.Keys(bySite)) {
		for _, name := range slices.Sorted(maps.Keys(bySite[site])) {
			if cycle := bySite[site].cycleFrom(name, nil, map[*output]bool{}); cycle != nil {
				return fmt.Errorf("the map to {%s} reads its own output: {%s}", name, strings.Join(cycle, "} reads {"))
			}
		}
	}
	return nil
}

// An output is a placeholder that one map defines.
type output struct {
	name string
	// reads are the placeholders that working it out may ask for.
	reads []string
	// conditions are the routes that a request for the site must enter to meet the map.
	conditions []*route.Route
}

// outputs are those of a site, by their names.
type outputs map[string][]*output

var placeholder = regexp.MustCompile(`\{([^{}]+)\}`)

func (all outputs) add(step *route.Step) {
	m, isMap := step.Handler.(*maphandler.Handler)
	if !isMap {
		return
	}
	conditions := slices.DeleteFunc(RoutesAround(step), func(r *route.Route) bool {
		isSite := r.IsTopLevel() && r.Source.Terminal
		isOpen := len(r.Sets) == 0 && r.Source.Group == ""
		return isSite || isOpen
	})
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
		o := &output{name: name, conditions: conditions}
		for _, match := range placeholder.FindAllStringSubmatch(strings.Join(texts, " "), -1) {
			o.reads = append(o.reads, match[1])
		}
		all[name] = append(all[name], o)
	}
}

// goesWith reports whether a request that meets one of two maps is sure to meet the other. In two handle blocks, it is not.
func (o *output) goesWith(other *output) bool {
	fewer, more := o.conditions, other.conditions
	if len(fewer) > len(more) {
		fewer, more = more, fewer
	}
	return slices.Equal(fewer, more[len(more)-len(fewer):])
}

// cycleFrom returns the names on a way from the first of open, through name, back to that first.
func (all outputs) cycleFrom(name string, open []*output, isSeen map[*output]bool) []string {
	if len(open) > 0 && name == open[0].name {
		return []string{name}
	}
	for _, o := range all[name] {
		if isSeen[o] || slices.ContainsFunc(open, func(earlier *output) bool { return !earlier.goesWith(o) }) {
			continue
		}
		isSeen[o] = true
		for _, next := range o.reads {
			if rest := all.cycleFrom(next, append(open, o), isSeen); rest != nil {
				return append([]string{name}, rest...)
			}
		}
	}
	return nil
}
