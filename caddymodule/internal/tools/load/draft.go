package load

import (
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2/caddyconfig/caddyfile"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/source"
)

// A draft is a Caddyfile as Caddy's adapter gets it, with stand-ins for what was lacking.
type draft struct {
	options []*node
	// blocks are the named routes and the sites.
	blocks []*node
	// byLine has the node that each line of the config has become.
	byLine map[*source.Statement]*node
	// values are for the adapter's directives, beside the global options.
	values map[string]any
}

// A node is a line of a draft.
type node struct {
	// line is the one that it was made for.
	line   *source.Statement
	tokens []caddyfile.Token
	block  []*node
	// holdsRoutes means that the block is directives, and not options.
	holdsRoutes bool
	// isBlanked means that Caddy has refused the guesses for its variables.
	isBlanked bool
}

func newNode(line *source.Statement, words ...string) *node {
	return &node{line: line, tokens: wordsAsTokens(words...)}
}

func (n *node) name() string {
	return n.tokens[0].Text
}

func (n *node) definesMatcher() bool {
	return strings.HasPrefix(n.name(), "@")
}

// A drafter makes the draft of one Caddyfile.
type drafter struct {
	*loader
	byLine map[*source.Statement]*node
	// ordered are the names in `order` options, and absent the directives that have a stand-in.
	ordered, absent []string
	namedRoutes     map[string]bool
	// matchers are those that the current site or named route defines, and uses the lines that name one.
	matchers map[string]bool
	uses     []*source.Statement
}

func (l *loader) draft(blocks []*source.Statement) (*draft, error) {
	dr := &drafter{loader: l, byLine: map[*source.Statement]*node{}, namedRoutes: map[string]bool{}}
	for _, block := range blocks {
		if isNamedRoute(block) {
			dr.namedRoutes[nameOf(block)] = true
		}
	}
	d := &draft{byLine: dr.byLine}
	for i, block := range blocks {
		if isBareBlock(block) {
			if i > 0 {
				return nil, block.Errorf("a block with no address holds the global options, and must come first")
			}
			d.options = dr.globalOptions(block)
			continue
		}
		n := dr.head(block)
		if l.keep != nil && !isNamedRoute(block) && !l.keep(block.Words) {
			continue
		}
		if err := dr.fillBlock(n); err != nil {
			return nil, err
		}
		d.blocks = append(d.blocks, n)
	}
	d.options = append(dr.usualOrder(), d.options...)
	return d, nil
}

// head returns the node for a line's own words.
func (dr *drafter) head(line *source.Statement) *node {
	dr.fillUnset(line)
	n := &node{line: line}
	dr.byLine[line] = n
	for i, token := range line.Tokens {
		// A variable that is left out leaves no empty word.
		if line.Words[i] != "" || token.Text == "" || token.Quoted() {
			token.Text = line.Words[i]
			n.tokens = append(n.tokens, token)
		}
	}
	return n
}

func (dr *drafter) globalOptions(block *source.Statement) []*node {
	nodes, _ := dr.options(block.Block, false) // only routes can fail
	for _, n := range nodes {
		if n.name() != "order" {
			continue
		}
		// order NAME before|after OTHER
		for i := 1; i < len(n.tokens); i += 2 {
			name := n.tokens[i].Text
			dr.ordered = append(dr.ordered, name)
			if !isDirective(name) && isPluginName(name) {
				n.tokens[i].Text = dr.absentDirective(n.line, name)
			}
		}
	}
	return nodes
}

func (dr *drafter) fillBlock(n *node) (err error) {
	dr.matchers = map[string]bool{}
	dr.uses = nil
	n.holdsRoutes = true
	n.block, err = dr.routes(n.line.Block)
	if err != nil || dr.gaps == nil {
		return err
	}
	for _, line := range dr.uses {
		if name := line.Words[1]; !dr.matchers[name] {
			dr.matchers[name] = true
			dr.standInAt(line.Place, StandIn{Kind: Matcher, Name: name})
			n.block = append(n.block, unseenMatcher(line, name))
		}
	}
	return nil
}

func (dr *drafter) routes(lines []*source.Statement) (nodes []*node, err error) {
	for _, line := range lines {
		if dr.isUnset(nameOf(line)) {
			dr.leaveOut(line)
			continue
		}
		n := dr.head(line)
		switch {
		case n.definesMatcher():
			dr.matchers[n.name()] = true
			err = dr.fillMatcher(n, 1)
		case dr.invokesUnseen(n):
			dr.noteGap(line, StandIn{Kind: Import, Name: "&(" + line.Words[len(line.Words)-1] + ")"})
			continue
		default:
			err = dr.fillDirective(n)
		}
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, n)
	}
	return nodes, nil
}

func (dr *drafter) invokesUnseen(n *node) bool {
	return dr.gaps != nil && n.name() == "invoke" && len(n.tokens) > 1 && !dr.namedRoutes["&("+n.tokens[len(n.tokens)-1].Text+")"]
}

var routeBlocks = []string{"handle", "handle_path", "handle_errors", "route"}

func (dr *drafter) fillDirective(n *node) (err error) {
	if words := n.line.Words; len(words) > 1 && strings.HasPrefix(words[1], "@") {
		dr.uses = append(dr.uses, n.line)
	}
	switch {
	case slices.Contains(routeBlocks, n.name()):
		n.holdsRoutes = true
		n.block, err = dr.routes(n.line.Block)
	case isDirective(n.name()):
		n.block, err = dr.options(n.line.Block, true)
	default:
		err = dr.fillAbsent(n)
	}
	return err
}

// options is for the block of a directive or of a global option. A directive's may hold routes for a response.
func (dr *drafter) options(lines []*source.Statement, mayHoldRoutes bool) (nodes []*node, err error) {
	for _, line := range lines {
		// With more words, it may be a user's name or a header's.
		if len(line.Tokens) == 1 && dr.isUnset(nameOf(line)) {
			dr.leaveOut(line)
			continue
		}
		n := dr.head(line)
		n.holdsRoutes = mayHoldRoutes && n.name() == "handle_response"
		if n.holdsRoutes {
			n.block, err = dr.routes(line.Block)
		} else {
			n.block, err = dr.options(line.Block, false)
		}
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, n)
	}
	return nodes, nil
}

// isRouteBlock reports whether the lines in a block are directives.
func isRouteBlock(line *source.Statement) bool {
	return line.Parent == nil || slices.Contains(routeBlocks, line.Name())
}
