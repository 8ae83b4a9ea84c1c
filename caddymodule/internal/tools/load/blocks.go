package load

import (
	"regexp"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2/caddyconfig/caddyfile"
)

// fragmentAddress takes any host, over HTTPS, as most sites are reached.
const fragmentAddress = ":443"

var namedRouteName = regexp.MustCompile(`^&\((.*)\)$`)

func (line *Line) isNamedRoute() bool {
	return len(line.tokens) == 1 && namedRouteName.MatchString(line.name())
}

// isBareBlock is true of the global options, and of a site whose brace has a line of its own.
func (line *Line) isBareBlock() bool {
	return line.tokens == nil
}

// groupIntoBlocks makes a block of each site, however its addresses and braces are written.
func (l *loader) groupIntoBlocks(lines []*Line) (blocks []*Line, err error) {
	hasSite := false
	for len(lines) > 0 {
		block := lines[0]
		switch {
		case block.isBareBlock(), block.isNamedRoute():
			lines = lines[1:]
		case l.standsForBlocks(lines):
			l.leaveOut(block)
			lines = lines[1:]
			continue
		case !hasSite && isFragment(lines):
			block, lines = l.cutFragment(lines)
		default:
			block, lines, err = cutSite(lines)
			if err != nil {
				return nil, err
			}
			hasSite = true
		}
		if err := adopt(block); err != nil {
			return nil, err
		}
		blocks = append(blocks, block)
	}
	return blocks, nil
}

// standsForBlocks reports whether the first line is an unset variable that is no site's address.
func (l *loader) standsForBlocks(lines []*Line) bool {
	first := lines[0]
	if first.HasBlock || len(first.tokens) > 1 || !l.isUnset(first.name()) {
		return false
	}
	if len(lines) == 1 {
		return true
	}
	next := lines[1]
	opensBody := next.isBareBlock() && slices.ContainsFunc(next.Block, isRouteLine)
	return !opensBody && !isFragment(lines[1:])
}

func isRouteLine(line *Line) bool {
	return strings.HasPrefix(line.name(), "@") || isDirective(line.name())
}

// isFragment reports whether lines start with a directive, where Caddy wants an address.
func isFragment(lines []*Line) bool {
	first := lines[0]
	if isRouteLine(first) {
		return true
	}
	if !isPluginName(first.name()) {
		return false
	}
	// A plugin's name could be a host's too, as php is in a Compose file.
	directivesFollow := slices.ContainsFunc(lines[1:], isRouteLine)
	if first.HasBlock {
		return directivesFollow || first.name() == phpServer
	}
	if len(first.tokens) > 1 && directivesFollow {
		return true
	}
	_, isKnown := plugins[first.name()]
	return isKnown
}

func (l *loader) cutFragment(lines []*Line) (site *Line, rest []*Line) {
	site = &Line{Place: lines[0].Place, LastLine: lines[len(lines)-1].LastLine, tokens: wordsAsTokens(fragmentAddress)}
	l.standInAt(site, StandIn{Kind: Site, Name: fragmentAddress})
	for _, line := range lines {
		if line.isNamedRoute() {
			rest = append(rest, line)
		} else {
			site.Block = append(site.Block, line)
		}
	}
	return site, rest
}

// cutSite takes the addresses at the start of lines, and their block. Without braces, that is all the rest.
func cutSite(lines []*Line) (site *Line, rest []*Line, err error) {
	site, rest = lines[0], lines[1:]
	last := site
	addresses := slices.Clone(site.tokens)
	for !last.HasBlock && len(rest) > 0 {
		if !rest[0].isBareBlock() && !strings.HasSuffix(addresses[len(addresses)-1].Text, ",") {
			break
		}
		last, rest = rest[0], rest[1:]
		addresses = append(addresses, last.tokens...)
		site.IsVerbatim = site.IsVerbatim && last.IsVerbatim
	}
	site.Block, site.HasBlock, site.LastLine = last.Block, last.HasBlock, last.LastLine
	if !site.HasBlock && len(rest) > 0 {
		site.Block, site.LastLine = rest, rest[len(rest)-1].LastLine
		rest = nil
	}
	site.tokens = nil
	for _, address := range addresses {
		address.Text = strings.TrimSuffix(address.Text, ",")
		if strings.Contains(address.Text, ",") {
			return nil, nil, site.errorf("the address %q holds a comma; put a space behind it", address.Text)
		}
		if address.Text != "" {
			site.tokens = append(site.tokens, address)
		}
	}
	return site, rest, nil
}

// adopt fills in Words and Parent, and finds the braces that Caddy would refuse.
func adopt(parent *Line) error {
	parent.Words = textsOf(parent.tokens)
	for _, line := range parent.Block {
		switch {
		case line.isBareBlock():
			return line.errorf("a { must end the line that it belongs to")
		case line.isCramped:
			return line.errorf("nothing may follow a { on its line")
		}
		line.Parent = parent
		if err := adopt(line); err != nil {
			return err
		}
	}
	return nil
}

func wordsAsTokens(words ...string) []caddyfile.Token {
	tokens := make([]caddyfile.Token, len(words))
	for i, word := range words {
		tokens[i].Text = word
	}
	return tokens
}
