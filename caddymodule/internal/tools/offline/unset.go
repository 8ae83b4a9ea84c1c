package offline

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2/caddyconfig/caddyfile"
)

// variable is {$NAME} or {$NAME:default}.
var variable = regexp.MustCompile(`\{\$([^:}]+)(:[^}]*)?\}`)

// An unsetSearch reads a Caddyfile and its imports for variables that have no value.
// Caddy puts nothing in their place, before it parses, which can drop a rule without a word.
type unsetSearch struct {
	files, snippets, names map[string]bool
	// importsByArgument means that some import names its file with an argument of another.
	importsByArgument bool
	found             []string
}

// checkVariables names the first use of each such variable. It leaves all other mistakes to the adapter.
func checkVariables(file string, content []byte) error {
	s := unsetSearch{files: map[string]bool{}, snippets: map[string]bool{}, names: map[string]bool{}}
	s.search(file, content)
	if s.importsByArgument {
		blocks, _ := caddyfile.Parse(file, content)
		for _, block := range blocks {
			for _, token := range slices.Concat(block.Segments...) {
				s.searchFile(token.File)
			}
		}
	}
	if s.found == nil {
		return nil
	}
	return errors.New(strings.Join(s.found, "\n") +
		"\ngive each the value that it has on the server, in the environment or with --envfile; for an empty one, write NAME=")
}

func (s *unsetSearch) searchFile(file string) {
	if !s.files[absolute(file)] {
		content, _ := os.ReadFile(file)
		s.search(file, content)
	}
}

func absolute(file string) string {
	path, _ := filepath.Abs(file)
	return path
}

func (s *unsetSearch) search(file string, content []byte) {
	s.files[absolute(file)] = true
	tokens, _ := caddyfile.Tokenize(content, file) // drops the comments
	for d := caddyfile.NewDispenser(tokens); d.Next(); {
		line := append([]caddyfile.Token{d.Token()}, d.RemainingArgsAsTokens()...)
		for _, token := range line {
			s.searchToken(token)
		}
		switch first := line[0].Text; {
		case strings.HasPrefix(first, "("):
			s.snippets[strings.Trim(first, "()")] = true
		case first == "import" && len(line) > 1:
			s.searchImport(file, variable.ReplaceAllStringFunc(line[1].Text, valueOf))
		}
	}
}

func (s *unsetSearch) searchToken(token caddyfile.Token) {
	for _, match := range variable.FindAllStringSubmatch(token.Text, -1) {
		name, hasDefault := match[1], match[2] != ""
		if _, isSet := os.LookupEnv(name); !isSet && !hasDefault && !s.names[name] {
			s.names[name] = true
			s.found = append(s.found, fmt.Sprintf("%s:%d: {$%s} is not set", token.File, token.Line, name))
		}
	}
}

func valueOf(reference string) string {
	match := variable.FindStringSubmatch(reference)
	if value, isSet := os.LookupEnv(match[1]); isSet {
		return value
	}
	return strings.TrimPrefix(match[2], ":")
}

func (s *unsetSearch) searchImport(from, pattern string) {
	if s.snippets[pattern] {
		return
	}
	s.importsByArgument = s.importsByArgument || strings.Contains(pattern, "{args")
	if !filepath.IsAbs(pattern) {
		pattern = filepath.Join(filepath.Dir(from), pattern)
	}
	files, _ := filepath.Glob(pattern)
	for _, file := range files {
		// As in a shell, * leaves out hidden files.
		if filepath.Base(pattern)[0] != '*' || filepath.Base(file)[0] != '.' {
			s.searchFile(file)
		}
	}
}
