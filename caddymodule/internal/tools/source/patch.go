package source

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A Patch is lines for an operator to paste. The zero value stands for one that cannot be written.
type Patch struct {
	// Advice says where Text goes, and Edits do just that.
	Advice, Text string
	Edits        []Edit
}

func newPatch(advice, text string, edits ...Edit) Patch {
	if text == "" {
		return Patch{}
	}
	return Patch{advice, text, edits}
}

func (s *Statement) replacement(text string) Edit {
	return Edit{s.File, s.Line, s.LastLine, s.indented(text)}
}

// insertionAbove writes into the text that holds both statements. If s was imported
// there, that is above the import, since others may import the same snippet.
func (s *Statement) insertionAbove(beside *Statement, text string) Edit {
	at := s.Place
	for i, imported := range s.Imports {
		if i >= len(beside.Imports) || imported != beside.Imports[i] {
			at = imported
			break
		}
	}
	return insertion(at, s.indented(text))
}

// Replace puts text in the place of the statement and its block.
func (s *Statement) Replace(text string) Patch {
	if s.IsJSON() {
		return Patch{}
	}
	if s.HasBlock {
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

// AddOption makes a line the last of the global options, whose block s is.
func (s *Statement) AddOption(line string) Patch {
	return newPatch("add as the last of the global options", line, insertion(Place{s.File, s.LastLine}, line))
}

// CopyForPath writes above a directive a copy that is for one path. Its Advice is whole without its Text.
func (s *Statement) CopyForPath(path string) Patch {
	if s.IsJSON() {
		return s.copyRouteForPath(path)
	}
	if s.Parent == nil || s.MatcherName() != "" { // that may ask for more than a path
		return Patch{}
	}
	rest := strings.TrimPrefix(cmp.Or(s.Text(), s.filledText()), s.Name())
	if old := s.matcherToken(); old != "" {
		_, rest, _ = strings.Cut(rest, old)
	}
	text := s.Name() + " " + path + rest
	edit := s.insertionAbove(s.Parent, text)
	advice := fmt.Sprintf("add `%s` above %s", blockOrComment.ReplaceAllString(text, ""), Place{edit.File, edit.First})
	if s.HasBlock {
		advice += ", with the block of " + s.String()
	}
	return newPatch(advice, text, edit)
}

var blockOrComment = regexp.MustCompile(`(?s)\s+(\{\s|#).*`)
