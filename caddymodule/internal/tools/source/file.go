package source

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/load"
)

// A file is one of those that a config was read from.
type file struct {
	// name is the loader's, and shortName lacks the working directory.
	name, shortName string
	text            string
	// starts has the offset of each line, and then the length of the text.
	starts []int
}

// files are by the loader's names.
type files map[string]*file

func filesOf(source *load.Source) files {
	directory, _ := os.Getwd() // without it, names stay long
	all := files{}
	for name, text := range source.Files {
		f := &file{name: name, shortName: strings.TrimPrefix(name, directory+string(filepath.Separator)), text: text, starts: []int{0}}
		for line := range strings.Lines(text) {
			f.starts = append(f.starts, f.starts[len(f.starts)-1]+len(line))
		}
		all[name] = f
	}
	return all
}

// lines returns those from first to last, which count from 1, without their ends.
func (f *file) lines(first, last int) []string {
	text := f.text[f.starts[first-1]:f.starts[last]]
	return strings.Split(strings.TrimSuffix(strings.ReplaceAll(text, "\r\n", "\n"), "\n"), "\n")
}

func (f *file) lineAt(offset int) int {
	line, _ := slices.BinarySearch(f.starts, offset+1)
	return line
}

// splice returns the edit that puts text in the place of the bytes from start to end.
func (f *file) splice(start, end int, text string) load.Edit {
	first, last := f.lineAt(start), f.lineAt(end)
	changed := f.text[f.starts[first-1]:start] + text + f.text[end:f.starts[last]]
	return load.Edit{File: f.name, First: first, Last: last, Text: strings.TrimSuffix(changed, "\n")}
}

func (all files) statementOf(line *load.Line, parent *Statement) *Statement {
	f := all[line.File]
	s := &Statement{Place: Place{f.shortName, line.Line}, Words: line.Words, Parent: parent, file: f, line: line}
	if len(line.Block) > 0 {
		s.byName = map[string]*Statement{}
	}
	for _, innerLine := range line.Block {
		inner := all.statementOf(innerLine, s)
		s.Block = append(s.Block, inner)
		if s.byName[inner.Name()] == nil {
			s.byName[inner.Name()] = inner
		}
	}
	return s
}
