package load

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig/caddyfile"
	"github.com/caddyserver/caddy/v2/caddyconfig/httpcaddyfile"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/source"
)

// adapt returns Caddy's JSON for a draft.
func (l *loader) adapt(name string, d *draft) ([]byte, error) {
	config, failed := setUp(d, inFull)
	if failed != nil {
		if err := l.mend(d); err != nil {
			return nil, err
		}
		config, failed = setUp(d, inFull)
	}
	if failed != nil {
		return nil, failed.in(source.Place{File: name})
	}
	return json.Marshal(config)
}

// A failure is an error of Caddy's adapter.
type failure struct {
	// message has the true places, and reason is the same with none.
	message, reason string
	// at is the innermost line that it names, or nil.
	at *node
}

// in returns the failure as an error that names a place: its own, or else fallback.
func (f *failure) in(fallback source.Place) error {
	switch {
	case f.at != nil:
		return errors.New(f.message + importedBy(f.at.line))
	case fallback.Line == 0:
		return fmt.Errorf("%s: %s", fallback.File, f.message)
	}
	return fallback.Errorf("%s", f.message)
}

func importedBy(line *source.Statement) (chain string) {
	for _, place := range line.Imports {
		chain = ", imported at " + place.String() + chain
	}
	return chain
}

// A depth says whether the routes inside a directive are adapted with it.
type depth bool

const (
	inFull        depth = true
	withoutRoutes depth = false
)

// setUp runs Caddy's adapter.
func setUp(d *draft, routes depth) (config *caddy.Config, failed *failure) {
	w := writer{routes: routes}
	blocks := []caddyfile.ServerBlock{{Segments: w.segments(d.options)}}
	for _, n := range d.blocks {
		blocks = append(blocks, w.serverBlock(n))
	}
	registry.RLock()
	defer registry.RUnlock()
	// Some of its parsers index words that a faulty line lacks.
	defer func() {
		if cause := recover(); cause != nil {
			failed = w.failure(fmt.Sprint("Caddy's adapter cannot read this: ", cause))
		}
	}()
	config, _, err := httpcaddyfile.ServerType{}.Setup(blocks, d.values)
	if err != nil {
		return nil, w.failure(err.Error())
	}
	return config, nil
}

// A writer makes the tokens of a draft. Caddy tells lines apart by their numbers, and the true
// ones repeat where a snippet does. So each line gets a new number, which also leads back to it.
type writer struct {
	routes depth
	// nodes has the owner of each number, from firstNumber on.
	nodes []*node
}

// firstNumber is so large that no other number in a message can be taken for a line's.
const firstNumber = 1_000_000_000

func (w *writer) serverBlock(n *node) caddyfile.ServerBlock {
	if isNamedRoute(n.line) {
		n = &node{line: n.line, tokens: wordsAsTokens(namedRouteName.FindStringSubmatch(n.name())[1]), block: n.block}
		segment := w.appendNode(nil, n)
		return caddyfile.ServerBlock{Keys: segment[:1:1], Segments: []caddyfile.Segment{segment}, IsNamedRoute: true}
	}
	return caddyfile.ServerBlock{Keys: w.appendLine(nil, n, n.tokens), Segments: w.segments(n.block), HasBraces: true}
}

func (w *writer) segments(nodes []*node) (segments []caddyfile.Segment) {
	for _, n := range nodes {
		segments = append(segments, w.appendNode(nil, n))
	}
	return segments
}

func (w *writer) appendNode(tokens []caddyfile.Token, n *node) []caddyfile.Token {
	if len(n.block) == 0 || n.holdsRoutes && w.routes == withoutRoutes {
		return w.appendLine(tokens, n, n.tokens)
	}
	tokens = w.appendLine(tokens, n, n.tokens, wordsAsTokens("{")...)
	for _, inner := range n.block {
		tokens = w.appendNode(tokens, inner)
	}
	return w.appendLine(tokens, n, wordsAsTokens("}"))
}

func (w *writer) appendLine(tokens []caddyfile.Token, n *node, words []caddyfile.Token, more ...caddyfile.Token) []caddyfile.Token {
	start := len(tokens)
	tokens = append(append(tokens, words...), more...)
	number := firstNumber + len(w.nodes)
	w.nodes = append(w.nodes, n)
	for i := start; i < len(tokens); i++ {
		tokens[i].File = n.line.File
		tokens[i].Line = number
		for range tokens[i].NumLineBreaks() {
			w.nodes = append(w.nodes, n)
		}
	}
	return tokens
}

var (
	lineNumber = regexp.MustCompile(`:1\d{9}\b`)
	// goValue is a dump, a page long, that one of the adapter's errors holds.
	goValue = regexp.MustCompile(`: &?caddyhttp\.\w+\{.*\}`)
	// wrapping is what the adapter puts around a reason, once for each block that it stands in.
	wrapping = regexp.MustCompile(`parsing caddyfile tokens for '[^']*': |, at .*:1\d{9}\b|^.*:1\d{9}: `)
)

func (w *writer) failure(message string) *failure {
	message = goValue.ReplaceAllString(strings.ReplaceAll(message, absentPrefix, ""), "")
	f := &failure{reason: wrapping.ReplaceAllString(message, "")}
	f.message = lineNumber.ReplaceAllStringFunc(message, func(found string) string {
		number, _ := strconv.Atoi(found[1:])
		if number-firstNumber >= len(w.nodes) {
			return found
		}
		n := w.nodes[number-firstNumber]
		if f.at == nil {
			f.at = n
		}
		return ":" + strconv.Itoa(n.line.Line)
	})
	return f
}
