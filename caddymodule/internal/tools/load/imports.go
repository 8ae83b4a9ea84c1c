package load

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig/caddyfile"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/source"
)

// A scope is the import that lines are being read for. The main file has the zero scope.
type scope struct {
	imports []source.Place
	// origin names the snippet or the file.
	origin string
	args   []string
	// argumentBytes is their length in all.
	argumentBytes int
	// block is that of the import line, as written, and outer the scope in which it stands.
	block []*source.Statement
	outer *scope
}

func (s scope) isInside(origin string) bool {
	for at := &s; at != nil; at = at.outer {
		if at.origin == origin {
			return true
		}
	}
	return false
}

// maxBytes ends snippets that each import the next twice, or double their arguments, which would fill any memory.
const (
	maxBytes = 100 << 20
	// These are about what a word takes beside its text, if it is made or only copied, and what a line takes for each of its Imports.
	newWordBytes, copiedWordBytes, importBytes = 256, 16, 64
	// copiesOfArgument are those that filling one in makes.
	copiesOfArgument = 4
)

// expand returns copies of lines, with what they import in its place.
func (l *loader) expand(written []*source.Statement, in scope, depth int) (lines []*source.Statement, err error) {
	for _, line := range written {
		l.byteCount += in.bytesOf(line)
		switch {
		case l.byteCount > maxBytes:
			return nil, line.Errorf("with its imports and their arguments, the config takes more than %d MiB", maxBytes>>20)
		case depth > maxDepth || len(in.imports) > maxDepth:
			return nil, line.Errorf("blocks or imports are nested more than %d deep", maxDepth)
		}
		expanded, err := l.expandLine(line, in, depth)
		if err != nil {
			return nil, err
		}
		lines = append(lines, expanded...)
	}
	return lines, nil
}

var (
	snippetName      = regexp.MustCompile(`^\((.*)\)$`)
	blockPlaceholder = regexp.MustCompile(`^\{block(?:s\.(.*))?\}$`)
)

func (l *loader) expandLine(written *source.Statement, in scope, depth int) ([]*source.Statement, error) {
	if depth == 0 && len(written.Tokens) == 1 && written.HasBlock && snippetName.MatchString(nameOf(written)) {
		return nil, l.defineSnippet(written)
	}
	line := new(*written)
	line.Imports = in.imports
	var placed []*source.Statement
	if in.outer != nil && slices.ContainsFunc(written.Tokens, hasBraces) {
		line.Tokens, placed = in.fill(written.Tokens)
		line.IsVerbatim = line.IsVerbatim && slices.Equal(textsOf(line.Tokens), textsOf(written.Tokens))
	}
	var lines []*source.Statement
	var err error
	switch {
	case nameOf(line) == "import":
		lines, err = l.expandImport(line, in, depth)
	case line.Tokens != nil || line.HasBlock:
		known := len(l.gaps)
		line.Block, err = l.expand(written.Block, in, depth+1)
		line.Unseen = slices.Clip(l.gaps[known:])
		lines = []*source.Statement{line}
	}
	if err != nil || placed == nil {
		return lines, err
	}
	placed, err = l.expand(placed, *in.outer, depth)
	return append(lines, placed...), err
}

func (l *loader) defineSnippet(line *source.Statement) error {
	name := snippetName.FindStringSubmatch(nameOf(line))[1]
	if _, isDefined := l.snippets[name]; isDefined {
		return line.Errorf("the snippet %s is defined twice", name)
	}
	l.snippets[name] = line.Block
	return nil
}

func hasBraces(word caddyfile.Token) bool {
	return strings.ContainsAny(word.Text, "{}")
}

// bytesOf bounds the memory that a line takes once it is filled in.
func (s scope) bytesOf(line *source.Statement) (bytes int) {
	bytes = (1 + len(s.imports)) * importBytes
	for _, word := range line.Tokens {
		bytes += len(word.Text) + copiedWordBytes
		if argumentRange.MatchString(word.Text) {
			bytes += len(s.args) * newWordBytes
		}
		bytes += strings.Count(word.Text, "{args") * s.argumentBytes * copiesOfArgument
	}
	return bytes
}

// fill puts the import's arguments into a line. It takes out {block} and {blocks.NAME}, and returns their lines.
func (s scope) fill(written []caddyfile.Token) (tokens []caddyfile.Token, placed []*source.Statement) {
	for _, token := range written {
		if match := blockPlaceholder.FindStringSubmatch(token.Text); match != nil {
			placed = append(placed, s.blockNamed(match[1])...)
			continue
		}
		for _, text := range s.wordsFor(token.Text) {
			token.Text = text
			tokens = append(tokens, token)
		}
	}
	return tokens, placed
}

func (s scope) blockNamed(name string) []*source.Statement {
	if name == "" {
		return s.block
	}
	for _, line := range slices.Backward(s.block) {
		if nameOf(line) != name {
			continue
		}
		if len(line.Tokens) == 1 {
			return line.Block
		}
		rest := &source.Statement{Place: line.Place, Origin: line.Origin, LastOwnLine: line.Line, LastLine: line.Line, Tokens: line.Tokens[1:]}
		return append([]*source.Statement{rest}, line.Block...)
	}
	return nil
}

var (
	argumentRange = regexp.MustCompile(`^\{args\[(\d*):(\d*)\]\}$`)
	argumentIndex = regexp.MustCompile(`^args(?:\.(\d+)|\[(\d+)\])$`)
)

func (s scope) wordsFor(word string) []string {
	if match := argumentRange.FindStringSubmatch(word); match != nil {
		start, end := numberOr(match[1], 0), numberOr(match[2], len(s.args))
		if start <= end && end <= len(s.args) {
			return s.args[start:end]
		}
	}
	replacer := caddy.NewEmptyReplacer()
	replacer.Map(func(key string) (any, bool) {
		match := argumentIndex.FindStringSubmatch(key)
		if match == nil {
			return nil, false
		}
		if i := numberOr(match[1]+match[2], len(s.args)); i < len(s.args) {
			return s.args[i], true
		}
		return nil, false
	})
	return []string{replacer.ReplaceKnown(word, "")}
}

func numberOr(digits string, fallback int) int {
	if n, err := strconv.Atoi(digits); err == nil {
		return n
	}
	return fallback
}

func (l *loader) expandImport(line *source.Statement, in scope, depth int) (lines []*source.Statement, err error) {
	words := textsOf(line.Tokens)
	if len(words) < 2 || words[1] == "" {
		return nil, line.Errorf("import needs a file or a snippet")
	}
	origins, err := l.find(line, words[1])
	if err != nil {
		return nil, line.Errorf("import %s: %w", words[1], err)
	}
	for _, found := range origins {
		if in.isInside(found.name) {
			return nil, line.Errorf("%s imports itself", found.name)
		}
		inner := scope{
			imports: append(slices.Clip(in.imports), line.Place), origin: found.name,
			args: words[2:], argumentBytes: len(strings.Join(words[2:], "")), block: line.Block, outer: &in,
		}
		imported, err := l.expand(found.lines, inner, depth)
		if err != nil {
			return nil, err
		}
		lines = append(lines, imported...)
	}
	return lines, nil
}

// An origin is a snippet or a file.
type origin struct {
	name  string
	lines []*source.Statement
}

func (l *loader) find(line *source.Statement, pattern string) (origins []origin, err error) {
	if lines, isSnippet := l.snippets[pattern]; isSnippet {
		return []origin{{"(" + pattern + ")", lines}}, nil
	}
	if l.unsetIn(pattern) != nil {
		l.leaveOut(line)
		return nil, nil
	}
	files, err := filesMatching(pattern, filepath.Dir(line.File))
	if err != nil {
		return nil, err
	}
	if files == nil {
		l.noteGap(line, StandIn{Kind: Import, Name: pattern})
	}
	for _, file := range files {
		lines, err := l.parseImported(file)
		if err != nil {
			return nil, err
		}
		origins = append(origins, origin{file, lines})
	}
	return origins, nil
}

func filesMatching(pattern, dir string) ([]string, error) {
	if !filepath.IsAbs(pattern) {
		pattern = filepath.Join(dir, pattern)
	}
	matches, err := filepath.Glob(pattern)
	var files []string
	for _, file := range matches {
		// As in a shell, * leaves out hidden files.
		isHidden := strings.HasPrefix(filepath.Base(pattern), "*") && strings.HasPrefix(filepath.Base(file), ".")
		if !isHidden {
			files = append(files, shortName(file))
		}
	}
	return files, err
}

func (l *loader) parseImported(name string) ([]*source.Statement, error) {
	if _, isRead := l.files[name]; isRead {
		return l.parse(name)
	}
	if info, err := os.Stat(name); err == nil && info.Mode()&fs.ModeNamedPipe != 0 {
		return nil, errors.New("it is a pipe, which may never end")
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	l.files[name], err = readText(name, file)
	if err != nil {
		return nil, err
	}
	return l.parse(name)
}
