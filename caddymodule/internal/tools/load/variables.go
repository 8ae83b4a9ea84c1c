package load

import (
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/source"
)

// variable is {$NAME} or {$NAME:default}.
var variable = regexp.MustCompile(`\{\$([^}]+)\}`)

// A filledText is a file with the values of its variables, which may add lines or take some away.
type filledText struct {
	filled string
	// trueLines has, for each line of filled, its number in the file.
	trueLines []int
	// variableLines are the lines of the file that hold a variable, in order.
	variableLines []int
}

// fillVariables does what Caddy does before it reads a file, but leaves an unset {$NAME} as it
// is. Caddy puts nothing in its place, which can drop a rule or turn it into another.
func (l *loader) fillVariables(text string) filledText {
	var filled strings.Builder
	t := filledText{trueLines: []int{1}}
	line, copied := 1, 0
	copyUpTo := func(end int) {
		filled.WriteString(text[copied:end])
		for range strings.Count(text[copied:end], "\n") {
			line++
			t.trueLines = append(t.trueLines, line)
		}
	}
	for _, span := range variable.FindAllStringIndex(text, -1) {
		copyUpTo(span[0])
		reference := text[span[0]:span[1]]
		value := l.valueOf(reference)
		filled.WriteString(value)
		t.trueLines = append(t.trueLines, slices.Repeat([]int{line}, strings.Count(value, "\n"))...)
		t.variableLines = append(t.variableLines, line)
		line += strings.Count(reference, "\n")
		copied = span[1]
	}
	copyUpTo(len(text))
	t.filled = filled.String()
	return t
}

func (l *loader) valueOf(reference string) string {
	name, fallback, hasFallback := strings.Cut(nameIn(reference), ":")
	if value, isSet := os.LookupEnv(name); isSet {
		return value
	}
	// What would not stay one word is no variable's name, but a piece of some script.
	if hasFallback || strings.ContainsAny(name, " \t\r\n\"`") {
		return fallback
	}
	if _, isKnown := l.unset[name]; !isKnown {
		l.unset[name] = len(l.unset)
	}
	return reference
}

func nameIn(reference string) string {
	return reference[len("{$") : len(reference)-len("}")]
}

func (t filledText) trueLine(filledLine int) int {
	return t.trueLines[min(filledLine, len(t.trueLines))-1]
}

func (t filledText) hasVariables(first, last int) bool {
	i, _ := slices.BinarySearch(t.variableLines, first)
	return i < len(t.variableLines) && t.variableLines[i] <= last
}

// A use is an unset variable within a word.
type use struct {
	name          string
	before, after string
}

// replaceUnset returns a word with what value gives for each unset variable in it.
func (l *loader) replaceUnset(word string, value func(use) string) string {
	if len(l.unset) == 0 {
		return word
	}
	var replaced strings.Builder
	copied := 0
	for _, span := range variable.FindAllStringIndex(word, -1) {
		name := nameIn(word[span[0]:span[1]])
		if _, isUnset := l.unset[name]; isUnset {
			replaced.WriteString(word[copied:span[0]])
			replaced.WriteString(value(use{name, replaced.String(), word[span[1]:]}))
			copied = span[1]
		}
	}
	return replaced.String() + word[copied:]
}

// unsetIn returns the names of the unset variables in some words.
func (l *loader) unsetIn(words ...string) (names []string) {
	for _, word := range words {
		l.replaceUnset(word, func(u use) string {
			names = append(names, u.name)
			return ""
		})
	}
	return names
}

// withoutUnset returns a word as Caddy would read it.
func (l *loader) withoutUnset(word string) string {
	return l.replaceUnset(word, func(use) string { return "" })
}

// isUnset reports whether a word is nothing but unset variables.
func (l *loader) isUnset(word string) bool {
	return word != "" && l.withoutUnset(word) == ""
}

// leaveOut notes that a line is not loaded, since an unset variable hides what it is.
func (l *loader) leaveOut(line *source.Statement) {
	for _, name := range l.unsetIn(textsOf(line.Tokens)...) {
		l.noteGap(line, StandIn{Kind: Variable, Name: name})
	}
}
