// Package load turns a config as people have it into Caddy's JSON, on a machine
// that may lack its variables, its imports and its plugins.
//
// Whatever is lacking gets a stand-in. This Caddyfile
//
//	import /etc/caddy/common
//	rate_limit { … }
//	reverse_proxy app:{$PORT}
//
// is read into lines (syntax.go), with its variables (variables.go) and imports
// (imports.go). They have no address, so they become the body of a site (blocks.go).
// Caddy then gets a draft of them (draft.go), in which a handler that does nothing
// stands for rate_limit (plugins.go) and {$PORT} is a number (guess.go). If Caddy's
// adapter refuses the draft, the options at fault are left out (mend.go).
package load

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Stdin is the name of a config that is read from standard input.
const Stdin = "<stdin>"

// A Source is a config as it was read. It never changes.
type Source struct {
	Name string
	// Files holds the text of the config and of each import, by the name that a Place has.
	Files  map[string]string
	IsJSON bool
	// Blocks are the global options, which have no words, the named routes and the
	// sites of a Caddyfile, with its snippets and imports in their places.
	Blocks []*Line
	// StandIns has one for each thing that is lacking.
	StandIns []*StandIn
	// JSON is the config for Caddy. It may name handlers and matchers that this binary lacks.
	JSON []byte
}

// A Place is a line of a file.
type Place struct {
	File string
	Line int
}

func (p Place) String() string {
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

func (p Place) errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %w", p, fmt.Errorf(format, args...))
}

// File loads a Caddyfile or a JSON config.
func File(name string) (*Source, error) {
	text, err := readFile(name)
	if err != nil {
		return nil, err
	}
	return newLoader(map[string]string{name: text}).load(name)
}

// Read loads the config that r holds. Its imports are relative to the directory of name.
func Read(name string, r io.Reader) (*Source, error) {
	text, err := readText(name, r)
	if err != nil {
		return nil, err
	}
	return newLoader(map[string]string{name: text}).load(name)
}

// Text is Read for a config in memory.
func Text(name string, content []byte) (*Source, error) {
	return Read(name, bytes.NewReader(content))
}

const maxFileSize = 64 << 20

func readFile(name string) (string, error) {
	file, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	return readText(name, file)
}

func readText(name string, r io.Reader) (string, error) {
	content, err := io.ReadAll(io.LimitReader(r, maxFileSize+1))
	switch {
	case err != nil:
		return "", err
	case len(content) > maxFileSize:
		return "", fmt.Errorf("%s: the file is larger than %d MiB", name, maxFileSize>>20)
	case bytes.IndexByte(content, 0) >= 0:
		return "", fmt.Errorf("%s: the file is not UTF-8 text, which Caddy needs", name)
	}
	return strings.TrimPrefix(string(content), "\uFEFF"), nil
}

// An Edit replaces the lines First to Last of a file. With a Last of First-1, it inserts before First.
type Edit struct {
	File        string
	First, Last int
	Text        string
}

// Edited loads the config again from memory, with edits that do not overlap. If keep
// is not nil, the sites of a Caddyfile for whose addresses it is false are left out.
func (s *Source) Edited(edits []Edit, keep func(addresses []string) bool) (*Source, error) {
	files := maps.Clone(s.Files)
	lastFirst := func(a, b Edit) int { return cmp.Or(b.First-a.First, b.Last-a.Last) }
	for _, edit := range slices.SortedStableFunc(slices.Values(edits), lastFirst) {
		text, isKnown := files[edit.File]
		lines := strings.Split(text, "\n")
		if !isKnown || edit.First < 1 || edit.Last < edit.First-1 || edit.Last > len(lines) {
			return nil, fmt.Errorf("%s has no lines %d to %d", edit.File, edit.First, edit.Last)
		}
		files[edit.File] = strings.Join(slices.Replace(lines, edit.First-1, edit.Last, edit.Text), "\n")
	}
	l := newLoader(files)
	l.keep = keep
	return l.load(s.Name)
}

// A loader holds the state of one load.
type loader struct {
	files      map[string]string
	keep       func(addresses []string) bool
	standIns   []*StandIn
	standInFor map[lack]*StandIn

	// parsed holds the lines of each file, and snippets those of each snippet, as written.
	parsed, snippets map[string][]*Line
	lineCount        int
	// unset numbers the variables that have no value.
	unset map[string]int
	// hasGaps means that an import or a variable may have held lines which we cannot see.
	hasGaps bool
}

func newLoader(files map[string]string) *loader {
	return &loader{
		files: files, standInFor: map[lack]*StandIn{},
		parsed: map[string][]*Line{}, snippets: map[string][]*Line{}, unset: map[string]int{},
	}
}

// A Caddyfile may start with a brace too, but no global option is in quotes.
var startsAsJSON = regexp.MustCompile(`^\s*\{\s*"`)

func (l *loader) load(name string) (*Source, error) {
	if _, err := QuietContext(); err != nil {
		return nil, err
	}
	registerMatcher()
	text := l.files[name]
	if strings.TrimSpace(text) == "" {
		return nil, fmt.Errorf("%s: the file is empty", name)
	}
	source := &Source{Name: name, Files: l.files}
	source.IsJSON = filepath.Ext(name) == ".json" || startsAsJSON.MatchString(text) || json.Valid([]byte(text))
	var err error
	if source.IsJSON {
		source.JSON = []byte(text)
		err = l.checkJSON(name)
	} else {
		source.Blocks, source.JSON, err = l.adaptCaddyfile(name)
	}
	if err != nil {
		return nil, err
	}
	source.StandIns = l.sortedStandIns(name)
	return source, nil
}

func (l *loader) adaptCaddyfile(name string) (blocks []*Line, adapted []byte, err error) {
	written, err := l.parse(name)
	if err != nil {
		return nil, nil, err
	}
	lines, err := l.expand(written, scope{}, 0)
	if err != nil {
		return nil, nil, err
	}
	blocks, err = l.groupIntoBlocks(lines)
	if err != nil {
		return nil, nil, err
	}
	d, err := l.draft(blocks)
	if err != nil {
		return nil, nil, err
	}
	adapted, err = l.adapt(name, d)
	return blocks, adapted, err
}
