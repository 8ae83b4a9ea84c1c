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
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/source"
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
	Blocks []*source.Statement
	// StandIns has one for each thing that is lacking.
	StandIns []*StandIn
	// JSON is the config for Caddy. It may name handlers and matchers that this binary lacks.
	JSON []byte

	draft *draft
	hider func() *strings.Replacer
}

// File loads a Caddyfile or a JSON config.
func File(name string) (*Source, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return Read(shortName(name), file)
}

// shortName leaves out the working directory.
func shortName(file string) string {
	directory, _ := os.Getwd() // without it, names stay long
	return strings.TrimPrefix(file, directory+string(filepath.Separator))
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

// Edited loads the config again from memory, with edits that do not overlap. If keep
// is not nil, the sites of a Caddyfile for whose addresses it is false are left out.
func (s *Source) Edited(edits []source.Edit, keep func(addresses []string) bool) (*Source, error) {
	files, err := source.Apply(edits, s.Files)
	if err != nil {
		return nil, err
	}
	l := newLoader(files)
	l.keep = keep
	return l.load(s.Name)
}

// AddOption returns the patch that makes a line the last of a Caddyfile's global options.
func (s *Source) AddOption(line string) source.Patch {
	if len(s.Blocks) == 0 || !isBareBlock(s.Blocks[0]) {
		return source.Patch{}
	}
	return s.Blocks[0].AddOption(line)
}

// A loader holds the state of one load.
type loader struct {
	files      map[string]string
	keep       func(addresses []string) bool
	standIns   []*StandIn
	standInFor map[lack]*StandIn

	// parsed holds the lines of each file, and snippets those of each snippet, as written.
	parsed, snippets map[string][]*source.Statement
	byteCount        int
	// unset numbers the variables that have no value.
	unset map[string]int
	// gaps are the imports and variables that may have held lines which we cannot see.
	gaps []source.Gap
}

func newLoader(files map[string]string) *loader {
	return &loader{
		files: files, standInFor: map[lack]*StandIn{},
		parsed: map[string][]*source.Statement{}, snippets: map[string][]*source.Statement{}, unset: map[string]int{},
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
	s := &Source{Name: name, Files: l.files}
	s.hider = sync.OnceValue(func() *strings.Replacer { return hiderOf(s.Files) })
	s.IsJSON = filepath.Ext(name) == ".json" || startsAsJSON.MatchString(text) || json.Valid([]byte(text))
	var err error
	if s.IsJSON {
		s.JSON = []byte(text)
		err = l.checkJSON(name)
	} else {
		err = l.adaptCaddyfile(s)
	}
	if err != nil {
		return nil, errors.New(s.Hide(err.Error())) // it may quote the config
	}
	s.StandIns = l.sortedStandIns(name)
	return s, nil
}

func (l *loader) adaptCaddyfile(s *Source) error {
	written, err := l.parse(s.Name)
	if err != nil {
		return err
	}
	lines, err := l.expand(written, scope{}, 0)
	if err != nil {
		return err
	}
	s.Blocks, err = l.groupIntoBlocks(lines)
	if err != nil {
		return err
	}
	s.draft, err = l.draft(s.Blocks)
	if err != nil {
		return err
	}
	s.JSON, err = l.adapt(s.Name, s.draft)
	return err
}
