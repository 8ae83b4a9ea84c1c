package accesslog

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

var (
	errFileName    = errors.New("line starts with a file name (after grep, use grep -h)")
	errMoreColumns = errors.New("line holds more than a target: keep one column, and write a space as %20")
	errUnprintable = errors.New("target holds a control character, an invisible one or a byte that is not UTF-8: write it as %XX")
	errTable       = errors.New("file is a table, such as CSV: keep only the column of targets")
)

// What grep puts before a line of /var/log/access.log.1 or /tmp/urls.txt.
var fileName = regexp.MustCompile(`^/[^?:]*[._](log|txt|list|csv|tsv|json)\b[^/?:]*:`)

// parseListed reads a target or a URL, which a comment may follow.
func parseListed(line string) (Entry, error) {
	target, rest := line, ""
	if i := strings.IndexAny(line, " \t"); i >= 0 {
		target, rest = line[:i], strings.TrimLeft(line[i:], " \t")
	}
	switch {
	case strings.Contains(target, ":") && fileName.MatchString(target):
		return Entry{}, errFileName
	case rest != "" && rest[0] != '#':
		return Entry{}, errMoreColumns
	case !utf8.ValidString(target) || strings.ContainsFunc(target, func(r rune) bool { return !unicode.IsPrint(r) }):
		return Entry{}, errUnprintable
	}
	e := FromTarget(target)
	if target[0] != '/' && target != "*" && e.Host == "" {
		return Entry{}, errUnknownFormat
	}
	return e, nil
}

// isTable reports whether the first lines of a file are those of a CSV or the
// like. One line can't tell, since "/a,200" is a good target too.
func isTable(lines []string) bool {
	first := slices.IndexFunc(lines, startsAsTarget)
	if first < 0 {
		return false
	}
	rows := slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return !startsAsTarget(line) })
	for _, delimiter := range []string{",", ";", "|"} {
		hasHeader := slices.ContainsFunc(lines[:first], func(line string) bool { return isHeader(line, delimiter) })
		isRow := func(line string) bool {
			cells := strings.Split(line, delimiter)[1:]
			// A list to try rules with may well have a ";" in every target, so that alone is no proof.
			areCells := hasHeader || delimiter == "," || slices.ContainsFunc(cells, isNumberOrEmpty)
			return len(cells) > 0 && areCells
		}
		hasSeveralLines := hasHeader || len(rows) > 1
		if hasSeveralLines && !slices.ContainsFunc(rows, func(line string) bool { return !isRow(line) }) {
			return true
		}
	}
	return false
}

func isHeader(line, delimiter string) bool {
	_, err := parse(line, false)
	return errors.Is(err, errUnknownFormat) && strings.Contains(line, delimiter)
}

func isNumberOrEmpty(cell string) bool {
	return strings.Trim(cell, `0123456789.," `) == ""
}
