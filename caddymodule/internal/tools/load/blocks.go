package load

import (
	"regexp"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2/caddyconfig/caddyfile"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/source"
)

// fragmentAddress takes any host, over HTTPS, as most sites are reached.
const fragmentAddress = ":443"

var namedRouteName = regexp.MustCompile(`^&\((.*)\)$`)

func isNamedRoute(line *source.Statement) bool {
	return len(line.Tokens) == 1 && namedRouteName.MatchString(nameOf(line))
}

// isBareBlock is true of the global options, and of a site whose brace has a line of its own.
func isBareBlock(line *source.Statement) bool {
	return line.Tokens == nil
}

// groupIntoBlocks makes a block of each site, however its addresses and braces are written.
func (l *loader) groupIntoBlocks(lines []*source.Statement) (blocks []*source.Statement, err error) {
	hasSite := false
	for len(lines) > 0 {
		block := lines[0]
		switch {
		case isBareBlock(block), isNamedRoute(block):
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
		if !block.HasBlock { // it is the whole file
			block.Unseen = slices.Clip(l.gaps)
		}
		if err := adopt(block); err != nil {
			return nil, err
		}
		blocks = append(blocks, block)
	}
	return blocks, nil
}

// standsForBlocks reports whether the first line is an unset variable that is no site's address.
func (l *loader) standsForBlocks(lines []*source.Statement) bool {
	first := lines[0]
	if first.HasBlock || len(first.Tokens) > 1 || !l.isUnset(nameOf(first)) {
		return false
	}
	if len(lines) == 1 {
		return true
	}
	next := lines[1]
	opensBody := isBareBlock(next) && slices.ContainsFunc(next.Block, isRouteLine)
	return !opensBody && !isFragment(lines[1:])
}

func isRouteLine(line *source.Statement) bool {
	return strings.HasPrefix(nameOf(line), "@") || isDirective(nameOf(line))
}

// isFragment reports whether lines start with a directive, where Caddy wants an address.
func isFragment(lines []*source.Statement) bool {
	first := lines[0]
	if strings.HasPrefix(nameOf(first), "@") { // or else it is a template's @@HOST@@
		defines := first.HasBlock || len(first.Tokens) > 1
		return defines && slices.ContainsFunc(lines, func(line *source.Statement) bool { return isDirective(nameOf(line)) })
	}
	if isDirective(nameOf(first)) {
		return true
	}
	if !isPluginName(nameOf(first)) {
		return false
	}
	// A plugin's name could be a host's too, as php is in a Compose file.
	directivesFollow := slices.ContainsFunc(lines[1:], isRouteLine)
	if first.HasBlock {
		return directivesFollow || nameOf(first) == phpServer
	}
	if len(first.Tokens) > 1 && directivesFollow {
		return true
	}
	_, isKnown := plugins[nameOf(first)]
	return isKnown
}

func (l *loader) cutFragment(lines []*source.Statement) (site *source.Statement, rest []*source.Statement) {
	site = &source.Statement{Place: lines[0].Place, Origin: lines[0].Origin, LastLine: lines[len(lines)-1].LastLine, Tokens: wordsAsTokens(fragmentAddress)}
	l.standInAt(site.Place, StandIn{Kind: Site, Name: fragmentAddress})
	for _, line := range lines {
		if isNamedRoute(line) {
			rest = append(rest, line)
		} else {
			site.Block = append(site.Block, line)
		}
	}
	return site, rest
}

// cutSite takes the addresses at the start of lines, and their block. Without braces, that is all the rest.
func cutSite(lines []*source.Statement) (site *source.Statement, rest []*source.Statement, err error) {
	site, rest = lines[0], lines[1:]
	last := site
	addresses := slices.Clone(site.Tokens)
	for !last.HasBlock && len(rest) > 0 {
		if !isBareBlock(rest[0]) && !strings.HasSuffix(addresses[len(addresses)-1].Text, ",") {
			break
		}
		last, rest = rest[0], rest[1:]
		addresses = append(addresses, last.Tokens...)
		site.IsVerbatim = site.IsVerbatim && last.IsVerbatim
	}
	site.Block, site.HasBlock, site.LastLine = last.Block, last.HasBlock, last.LastLine
	if !site.HasBlock && len(rest) > 0 {
		site.Block, site.LastLine = rest, rest[len(rest)-1].LastLine
		rest = nil
	}
	site.Tokens = nil
	for _, address := range addresses {
		address.Text = strings.TrimSuffix(address.Text, ",")
		if strings.Contains(address.Text, ",") {
			return nil, nil, site.Errorf("the address %q holds a comma; put a space behind it", address.Text)
		}
		if address.Text != "" {
			site.Tokens = append(site.Tokens, address)
		}
	}
	return site, rest, nil
}

// adopt fills in Words and Parent, and finds the braces that Caddy would refuse.
func adopt(parent *source.Statement) error {
	parent.Words = textsOf(parent.Tokens)
	for _, line := range parent.Block {
		switch {
		case isBareBlock(line):
			return line.Errorf("a { must end the line that it belongs to")
		case line.IsCramped:
			return line.Errorf("nothing may follow a { on its line")
		}
		if err := adopt(line); err != nil {
			return err
		}
		parent.Adopt(line)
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
