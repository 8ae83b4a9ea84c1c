package load

// Caddy's own parser reads imports from the disk and variables from the environment, fails
// on the first that is missing, and counts lines after it has put the values in. So we take
// only its lexer. TestCaddyfilesAdaptAsInCaddy holds the result equal to Caddy's.

import (
	"fmt"
	"strings"

	"github.com/caddyserver/caddy/v2/caddyconfig/caddyfile"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/source"
)

// nameOf returns the first word as written, or "".
func nameOf(line *source.Statement) string {
	if len(line.Tokens) == 0 {
		return ""
	}
	return line.Tokens[0].Text
}

func textsOf(tokens []caddyfile.Token) []string {
	var texts []string
	for _, token := range tokens {
		texts = append(texts, token.Text)
	}
	return texts
}

// parse returns the lines of a file in l.files, as written.
func (l *loader) parse(file string) ([]*source.Statement, error) {
	if lines, isParsed := l.parsed[file]; isParsed {
		return lines, nil
	}
	text := l.fillVariables(l.files[file])
	// The lexer fails on an empty text.
	tokens, err := caddyfile.Tokenize([]byte(text.filled+"\n"), file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	p := parser{file: source.NewFile(file, l.files[file]), tokens: tokens, text: text, filledLines: strings.Split(text.filled, "\n")}
	lines, err := p.lines(0)
	if err != nil {
		return nil, err
	}
	if len(p.tokens) > 0 {
		return nil, p.place().Errorf("this } closes no block; a { needs a space before it")
	}
	l.parsed[file] = lines
	return lines, nil
}

type parser struct {
	file *source.File
	// tokens are those yet to be read.
	tokens      []caddyfile.Token
	previous    caddyfile.Token
	text        filledText
	filledLines []string
}

const maxDepth = 100

// lines reads up to a closing brace, or the end.
func (p *parser) lines(depth int) (lines []*source.Statement, err error) {
	for len(p.tokens) > 0 && !p.isAt("}") {
		line := p.words()
		if p.isAt("{") && (line.Tokens == nil || p.isOnSameLine()) {
			if err := p.block(line, depth+1); err != nil {
				return nil, err
			}
		}
		lines = append(lines, line)
	}
	return lines, nil
}

func (p *parser) words() *source.Statement {
	line := &source.Statement{Place: p.place(), Origin: p.file}
	last := p.tokens[0].Line
	for len(p.tokens) > 0 && !p.isAt("{") && !p.isAt("}") {
		if line.Tokens != nil && !p.isOnSameLine() {
			break
		}
		line.Tokens = append(line.Tokens, p.next())
		last = p.previous.Line + p.previous.NumLineBreaks()
	}
	// The lexer gives the words behind a backslash the number of the line that they continue.
	for last < len(p.filledLines) && strings.HasSuffix(strings.TrimSuffix(p.filledLines[last-1], "\r"), `\`) {
		last++
	}
	line.LastOwnLine = p.text.trueLine(last)
	line.LastLine = line.LastOwnLine
	line.IsVerbatim = !p.text.hasVariables(line.Line, line.LastLine)
	return line
}

func (p *parser) block(line *source.Statement, depth int) (err error) {
	if depth > maxDepth {
		return line.Errorf("blocks are nested more than %d deep", maxDepth)
	}
	p.next()
	line.HasBlock = true
	line.IsCramped = p.isOnSameLine()
	line.Block, err = p.lines(depth)
	if err != nil {
		return err
	}
	if len(p.tokens) == 0 {
		return line.Errorf("this block has no closing }")
	}
	line.LastLine = p.place().Line
	p.next()
	return nil
}

func (p *parser) next() caddyfile.Token {
	p.previous = p.tokens[0]
	p.tokens = p.tokens[1:]
	return p.previous
}

func (p *parser) place() source.Place {
	return source.Place{File: p.tokens[0].File, Line: p.text.trueLine(p.tokens[0].Line)}
}

func (p *parser) isAt(brace string) bool {
	return len(p.tokens) > 0 && p.tokens[0].Text == brace && !p.tokens[0].Quoted()
}

func (p *parser) isOnSameLine() bool {
	return len(p.tokens) > 0 && p.tokens[0].Line <= p.previous.Line+p.previous.NumLineBreaks()
}
