package source

import (
	"fmt"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/load"
)

// A Patch is lines for an operator to paste. The zero value stands for one that cannot be written.
type Patch struct {
	// Advice says where Text goes, and Edits do just that.
	Advice, Text string
	Edits        []load.Edit
}

func newPatch(advice, text string, edits ...load.Edit) Patch {
	if text == "" {
		return Patch{}
	}
	return Patch{advice, text, edits}
}

func (f *file) insertion(before int, text string) load.Edit {
	return load.Edit{File: f.name, First: before, Last: before - 1, Text: text}
}

func (s *Statement) replacement(text string) load.Edit {
	return load.Edit{File: s.file.name, First: s.Line, Last: s.line.LastLine, Text: text}
}

// insertionAbove writes into the text that holds both statements. If s was imported
// there, that is above the import, since others may import the same snippet.
func (s *Statement) insertionAbove(beside *Statement, text string) load.Edit {
	at := s.line.Place
	for i, imported := range s.line.Imports {
		if i >= len(beside.line.Imports) || imported != beside.line.Imports[i] {
			at = imported
			break
		}
	}
	return load.Edit{File: at.File, First: at.Line, Last: at.Line - 1, Text: text}
}

// Replace puts text in the place of the statement and its block.
func (s *Statement) Replace(text string) Patch {
	if s.IsJSON() {
		return Patch{}
	}
	if s.line.HasBlock {
		return newPatch(fmt.Sprintf("replace the block at %s with", s.Place), text, s.replacement(text))
	}
	return newPatch(fmt.Sprintf("replace %s with", s.Place), text, s.replacement(text))
}

// MoveAbove takes the statement away, and writes text above another of the same block.
func (s *Statement) MoveAbove(other *Statement, text string) Patch {
	advice := fmt.Sprintf("remove %s, and write above %s", s.Place, other.Place)
	return newPatch(advice, text, s.replacement(""), other.insertionAbove(s, text))
}

// Add writes text at the top of the block.
func (s *Statement) Add(text string) Patch {
	if len(s.Block) == 0 {
		return Patch{}
	}
	advice := fmt.Sprintf("add to the top of the block at %s", s.Place)
	if s.Parent == nil && !strings.HasPrefix(s.Name(), "&(") {
		advice = "add to the site"
	}
	return newPatch(advice, text, s.Block[0].insertionAbove(s, text))
}

// KeepBefore puts the statement and a later one of the same block into a `route`, which Caddy does not sort.
func (s *Statement) KeepBefore(other *Statement) Patch {
	if s.Text() == "" || other.Text() == "" {
		return Patch{}
	}
	text := block("route", s.Text(), other.Text())
	advice := fmt.Sprintf("remove %s, and replace %s with", s.Place, other.Place)
	return newPatch(advice, text, s.replacement(""), other.replacement(text))
}

// AddDirective gives a site normalize_url, for back ends on the platforms.
func (s *Statement) AddDirective(platforms []string) Patch {
	switch {
	case s.IsJSON():
		return s.addJSONDirective(platforms)
	case len(platforms) == 0:
		return s.Add("normalize_url")
	}
	return s.Add(block("normalize_url", "backend "+strings.Join(platforms, " ")))
}

// SetOption gives an option of a normalize_url new values.
func (s *Statement) SetOption(name string, values ...string) Patch {
	if s.IsJSON() {
		return s.setJSONOption(name, values[0])
	}
	text := joinWords(slices.Insert(values, 0, name))
	switch {
	case s.Option(name) != s:
		return s.Option(name).Replace(text)
	case len(s.Block) > 0:
		return s.Add(text)
	}
	return s.Replace(block(joinWords(s.Words), text))
}

// CopyInto writes the statement at the top of a block too.
func (s *Statement) CopyInto(block *Statement) Patch {
	return block.Add(s.Text())
}
