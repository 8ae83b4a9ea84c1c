package source

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A Place is a line of a file.
type Place struct {
	File string `json:"file"`
	Line int    `json:"line"`
}

func (p Place) String() string {
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Errorf returns an error that starts with the place.
func (p Place) Errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %w", p, fmt.Errorf(format, args...))
}

// A File is one of those that a config was read from.
type File struct {
	name, text string
	// starts has the offset of each line, and then the length of the text.
	starts []int
}

// NewFile takes the name that its places have.
func NewFile(name, text string) *File {
	f := &File{name: name, text: text, starts: []int{0}}
	for line := range strings.Lines(text) {
		f.starts = append(f.starts, f.starts[len(f.starts)-1]+len(line))
	}
	return f
}

// PlaceAt returns the line that holds a byte.
func (f *File) PlaceAt(offset int) Place {
	line, _ := slices.BinarySearch(f.starts, max(offset, 0)+1)
	return Place{f.name, line}
}

// lines returns those from first to last, which count from 1, without their ends.
func (f *File) lines(first, last int) []string {
	text := f.text[f.starts[first-1]:f.starts[last]]
	return strings.Split(strings.TrimSuffix(strings.ReplaceAll(text, "\r\n", "\n"), "\n"), "\n")
}

// An Edit replaces the lines First to Last of a file. With a Last of First-1, it inserts before First.
type Edit struct {
	File        string
	First, Last int
	Text        string
}

func insertion(above Place, text string) Edit {
	return Edit{above.File, above.Line, above.Line - 1, text}
}

// splice returns the edit that puts text in the place of the bytes from start to end.
func (f *File) splice(start, end int, text string) Edit {
	first, last := f.PlaceAt(start).Line, f.PlaceAt(end).Line
	changed := f.text[f.starts[first-1]:start] + text + f.text[end:f.starts[last]]
	return Edit{f.name, first, last, strings.TrimSuffix(changed, "\n")}
}

// Apply returns a copy of the texts of some files, with edits that do not overlap.
func Apply(edits []Edit, files map[string]string) (map[string]string, error) {
	edited := map[string][]string{}
	lastFirst := func(a, b Edit) int { return cmp.Or(b.First-a.First, b.Last-a.Last) }
	for _, edit := range slices.SortedStableFunc(slices.Values(edits), lastFirst) {
		text, isKnown := files[edit.File]
		lines := edited[edit.File]
		if lines == nil {
			lines = strings.Split(text, "\n")
		}
		if !isKnown || edit.First < 1 || edit.Last < edit.First-1 || edit.Last > len(lines) {
			return nil, fmt.Errorf("%s has no lines %d to %d", edit.File, edit.First, edit.Last)
		}
		edited[edit.File] = slices.Replace(lines, edit.First-1, edit.Last, edit.Text)
	}
	files = maps.Clone(files)
	for name, lines := range edited {
		files[name] = strings.Join(lines, "\n")
	}
	return files, nil
}
