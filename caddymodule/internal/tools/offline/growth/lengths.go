package growth

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	maphandler "github.com/caddyserver/caddy/v2/modules/caddyhttp/map"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
)

const (
	// A path of assumedLength may be doubled nine times. maxLength is what Go's server takes of a whole request's head.
	assumedLength = 1 << 10
	maxLength     = 1 << 20
)

// The parts of a request have the names of their placeholders.
const (
	uri      = "http.request.uri"
	path     = uri + ".path"
	query    = uri + ".query"
	header   = "http.request.header."
	variable = "http.vars."
	captures = "http.regexp"
)

// lengths bound the parts of a request in one block. What the block leaves alone is in outer.
type lengths struct {
	outer *lengths
	of    map[string]int
	// maps are the steps that define each placeholder.
	maps map[string]*route.Step
	// replacement is the last text that was put in the place of another.
	replacement string
}

func newLengths(outer *lengths) *lengths {
	return &lengths{outer: outer, of: map[string]int{}, maps: map[string]*route.Step{}}
}

func (l *lengths) get(part string) int {
	if length, isOwn := l.of[part]; isOwn || l.outer == nil {
		return length
	}
	return l.outer.get(part)
}

func (l *lengths) mapOf(name string) *route.Step {
	if l.maps[name] != nil || l.outer == nil {
		return l.maps[name]
	}
	return l.outer.mapOf(name)
}

func (l *lengths) mappedNames() (names []string) {
	for ; l != nil; l = l.outer {
		names = slices.AppendSeq(names, maps.Keys(l.maps))
	}
	slices.Sort(names)
	return names
}

func (l *lengths) noteCaptures(r *route.Route) {
	for _, matcher := range slices.Concat(r.Matchers...) {
		switch m := matcher.(type) {
		case *caddyhttp.MatchPathRE:
			l.of[captures] = l.get(path)
		case *caddyhttp.MatchVarsRE:
			for name := range *m {
				l.of[captures] = max(l.get(variable+name), l.measure().text(name))
			}
		case *caddyhttp.MatchHeaderRE:
			for name := range *m {
				l.of[captures] = l.get(header + strings.ToLower(name))
			}
		}
	}
}

// after returns the lengths of the parts that a step writes.
func (l *lengths) after(step *route.Step) map[string]int {
	if step.Kind != route.Sets && step.Kind != route.Rewrites {
		return nil
	}
	m := l.measure()
	for _, name := range step.MapsTo {
		l.maps[name] = step
	}
	if vars, ok := step.Handler.(*caddyhttp.VarsMiddleware); ok {
		for name, value := range *vars {
			m.written[variable+name] = m.text(caddy.ToString(value))
		}
	}
	if step.RequestHeaders != nil {
		m.changeHeaders(step.RequestHeaders)
	}
	if step.Rewrite != nil {
		m.rewrite(step.Rewrite)
	}
	return m.written
}

// A measure works out lengths at one point of the routes. None exceeds maxLength by more than one.
type measure struct {
	*lengths
	written map[string]int
	// outputs are those of the maps that are done, and open those that are being worked out.
	outputs map[string]int
	open    []string
	// circle is set once a map has read its own output.
	circle []string
}

func (l *lengths) measure() *measure {
	return &measure{lengths: l, written: map[string]int{}, outputs: map[string]int{}}
}

var (
	placeholder = regexp.MustCompile(`\{([^{}]+)\}`)
	// piece is a placeholder for some of a part, such as {file} or {re.1}.
	piece = regexp.MustCompile(`^(http\.request\.uri\.(?:path|query)|http\.regexp)[._]`)
)

func (m *measure) text(text string) int {
	length := len(text)
	// Different pieces of a part are taken not to overlap.
	uses, mostUses := map[string]int{}, map[string]int{}
	for _, found := range placeholder.FindAllStringSubmatch(text, -1) {
		name := found[1]
		if whole := piece.FindStringSubmatch(name); whole != nil {
			uses[name]++
			mostUses[whole[1]] = max(mostUses[whole[1]], uses[name])
		} else {
			length += m.placeholder(name)
		}
	}
	for part, count := range mostUses {
		length += count * m.get(part)
	}
	return min(length, maxLength+1)
}

func (m *measure) placeholder(name string) int {
	switch {
	case name == uri:
		return m.get(path) + m.get(query)
	case name == uri+".prefixed_query":
		return m.get(query)
	case strings.HasPrefix(name, header):
		return m.get(strings.ToLower(name))
	case m.mapOf(name) == nil:
		return m.get(name)
	}
	if i := slices.Index(m.open, name); i >= 0 {
		m.circle = append(slices.Clone(m.open[i:]), name)
		return 0
	}
	if _, isDone := m.outputs[name]; !isDone {
		m.open = append(m.open, name)
		m.outputs[name] = m.output(m.mapOf(name).Handler.(*maphandler.Handler), name)
		m.open = m.open[:len(m.open)-1]
	}
	return m.outputs[name]
}

// output counts the map's input too, since that is worked out anew each time.
func (m *measure) output(h *maphandler.Handler, name string) int {
	i := slices.Index(h.Destinations, name)
	input := m.text(h.Source)
	longest := input
	if i < len(h.Defaults) {
		longest = max(longest, m.text(h.Defaults[i]))
	}
	for _, mapping := range h.Mappings {
		output := caddy.ToString(mapping.Outputs[i])
		if mapping.InputRegexp == "" {
			longest = max(longest, m.text(output))
		} else {
			longest = max(longest, input*repeatsOfGroup(output))
		}
	}
	return min(longest, maxLength+1)
}
