package load

// Caddy's JSON does not say which line a handler comes from, and the adapter sorts and merges routes.
// So each directive is adapted once more, alone. Its handlers are those that equal what it makes then.

import (
	"regexp"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2/caddyconfig"
	"github.com/caddyserver/caddy/v2/caddyconfig/httpcaddyfile"
	"github.com/tidwall/gjson"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/source"
)

// Makers tells which directive of one block has made a handler.
type Makers struct {
	// waiting are those whose handlers have not been asked about. Caddy's sort keeps equal ones in their order.
	waiting map[string][]*node
	draft   *draft
	// isForErrors means that the directives are handle_errors, which is adapted alone without its statuses.
	isForErrors bool
}

// MakersIn takes a site or a named route of s.Blocks.
func (s *Source) MakersIn(block *source.Statement) *Makers {
	return s.draft.makersIn(block, false)
}

// ErrorMakersIn is MakersIn for a site's error routes.
func (s *Source) ErrorMakersIn(block *source.Statement) *Makers {
	return s.draft.makersIn(block, true)
}

const handleErrors = "handle_errors"

func (d *draft) makersIn(block *source.Statement, isForErrors bool) *Makers {
	if d == nil || d.byLine[block] == nil { // JSON has no directives
		return new(Makers)
	}
	directives := slices.DeleteFunc(slices.Clone(d.byLine[block].block), func(n *node) bool {
		return n.definesMatcher() || (n.name() == handleErrors) != isForErrors
	})
	if !block.KeepsOrder() {
		slices.SortStableFunc(directives, func(a, b *node) int { return a.rank() - b.rank() })
	}
	m := &Makers{waiting: map[string][]*node{}, draft: d, isForErrors: isForErrors}
	for i, routes := range d.adaptEach(directives) {
		for _, r := range routes.Array() {
			for _, handler := range r.Get("handle").Array() {
				key := m.keyOf(r.Get("match"), handler)
				m.waiting[key] = append(m.waiting[key], directives[i])
			}
		}
	}
	return m
}

// rank follows Caddy's sort, for the blocks that can make the same handler though their first lines differ.
func (n *node) rank() int {
	if n.name() == "route" || n.name() == handleErrors && len(n.tokens) == 1 {
		return 1
	}
	return 0
}

// groupName is counted up by the adapter, through the whole config.
var groupName = regexp.MustCompile(`"group":"group\d+",?`)

func (m *Makers) keyOf(matchers, handler gjson.Result) string {
	key := groupName.ReplaceAllString(handler.Raw, "")
	if m.isForErrors {
		return key
	}
	// The adapter sorts the fields of all but a top-level route's matchers.
	return key + string(caddyconfig.JSON(matchers.Value(), nil))
}

// Take returns the directive that made a handler behind some matchers, and the makers for the
// routes in that handler. If it is none of the block's, it returns nil and m.
func (m *Makers) Take(matchers, handler gjson.Result) (directive *source.Statement, inner *Makers) {
	if m.waiting == nil {
		return nil, m
	}
	key := m.keyOf(matchers, handler)
	if len(m.waiting[key]) == 0 {
		return nil, m
	}
	n := m.waiting[key][0]
	m.waiting[key] = m.waiting[key][1:]
	if !n.holdsRoutes {
		return n.line, new(Makers)
	}
	return n.line, m.draft.makersIn(n.line, false)
}

// aloneDirective adapts the lines in its block, and adds the JSON of their routes to the option of the same name.
const aloneDirective = absentPrefix + "(alone)"

func parseAlone(h httpcaddyfile.Helper) ([]httpcaddyfile.ConfigValue, error) {
	handler, _ := httpcaddyfile.ParseSegmentAsSubroute(h) // one that fails here, as tls does, makes no route
	results := h.Option(aloneDirective).(*[]gjson.Result)
	*results = append(*results, gjson.GetBytes(caddyconfig.JSON(handler, nil), "routes.0.handle.0.routes"))
	return nil, nil
}

// adaptEach returns the routes of each directive.
func (d *draft) adaptEach(directives []*node) (routes []gjson.Result) {
	register(aloneDirective, parseAlone)
	site := emptySite()
	for _, n := range directives {
		if n.name() == handleErrors {
			n = &node{line: n.line, tokens: wordsAsTokens("handle"), block: n.block}
		}
		// In a `route`, a directive needs no order.
		unsorted := newNode(n.line, "route")
		unsorted.block = append(d.definitionsFor(n), n)
		alone := newNode(n.line, aloneDirective)
		alone.block = []*node{unsorted}
		site.block = append(site.block, alone)
	}
	// The directives have been adapted by the time that the adapter misses a named route.
	_, _ = setUp(&draft{options: d.options, blocks: []*node{site}, values: map[string]any{aloneDirective: &routes}}, inFull)
	return routes
}

// definitionsFor returns the named matchers of the blocks around a directive that it, or a line in it, may use.
func (d *draft) definitionsFor(directive *node) (definitions []*node) {
	isAdded := map[string]bool{}
	for _, line := range directive.line.All() {
		for _, word := range line.Words {
			if !strings.HasPrefix(word, "@") || isAdded[word] {
				continue
			}
			isAdded[word] = true
			if outer := d.byLine[directive.line.Definition(word)]; outer != nil {
				definitions = append(definitions, outer)
			} else if line.Definition(word) == nil {
				definitions = append(definitions, unseenMatcher(line, word))
			}
		}
	}
	return definitions
}
