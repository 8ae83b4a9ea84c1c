package reading

import (
	"slices"
	"strings"
)

// An Alias is a decoded path from whose route some router serves another.
type Alias struct {
	Path string
	// Names are the steps that led here.
	Names Names
	// GainedSlash means that the path ends in a slash that the client did not send.
	GainedSlash bool
}

// aliasTable is in the order in which aliases combine.
var aliasTable = []struct {
	name Names
	// of returns "" if the path has no such alias.
	of func(Alias) string
}{
	{FrontController, withoutFrontController},
	{PathInfo, withoutPathInfo},
	{TrailingSlash, withSlashToggled},
	{FormatSuffix, withoutFormatSuffix},
	// Rails serves /reports.json from the route that an operator knows as /reports/.
	{FormatSuffix, func(a Alias) string {
		if !a.Names.Has(FormatSuffix) {
			return ""
		}
		return a.Path + "/"
	}},
}

// Aliases returns those of a decoded path that is free of dot segments and double
// slashes, but for the ones named in literal. For LetterCase, recase gives a
// path the letter case that a rule expects.
func Aliases(path string, literal Names, recase func(string) string) []Alias {
	all := append(make([]Alias, 0, 8), Alias{Path: path})
	expand := func(name Names, of func(Alias) string) {
		if literal.Has(name) {
			return
		}
		for _, from := range all {
			next := Alias{Path: of(from), Names: from.Names | name}
			next.GainedSlash = strings.HasSuffix(next.Path, "/") && (from.GainedSlash || !strings.HasSuffix(from.Path, "/"))
			if next.Path != "" && !slices.ContainsFunc(all, func(known Alias) bool { return known.Path == next.Path }) {
				all = append(all, next)
			}
		}
	}
	for _, row := range aliasTable {
		expand(row.name, row.of)
	}
	expand(LetterCase, func(a Alias) string { return recase(a.Path) })
	return all[1:]
}

// endOfScript returns the offset behind the first ".php" in path for which isEnd
// holds, in any letter case, or -1.
func endOfScript(path string, isEnd func(before, after string) bool) int {
	const suffix = ".php"
	for dot := 0; ; dot++ {
		i := strings.IndexByte(path[dot:], '.')
		if dot += i; i < 0 || dot+len(suffix) > len(path) {
			return -1
		}
		if end := dot + len(suffix); strings.EqualFold(path[dot:end], suffix) && isEnd(path[:dot], path[end:]) {
			return end
		}
	}
}

// PHP frameworks route by what follows their index.php, even without a slash.
func withoutFrontController(a Alias) string {
	const name = "/index"
	end := endOfScript(a.Path, func(before, after string) bool {
		return after != "" && strings.EqualFold(before[max(0, len(before)-len(name)):], name)
	})
	if end < 0 {
		return ""
	}
	return a.Path[:end-len("index.php")] + strings.TrimPrefix(a.Path[end:], "/")
}

func withoutPathInfo(a Alias) string {
	end := endOfScript(a.Path, func(_, after string) bool { return strings.HasPrefix(after, "/") })
	return a.Path[:max(0, end)]
}

// A script that has lost its path info is a file, so it takes neither a slash nor a format.
func withSlashToggled(a Alias) string {
	if a.Names.Has(PathInfo) {
		return ""
	}
	if bare, hadSlash := strings.CutSuffix(a.Path, "/"); hadSlash {
		return bare
	}
	return a.Path + "/"
}

// withoutFormatSuffix leaves app.config.js, v1.1 and .env alone, which are names.
func withoutFormatSuffix(a Alias) string {
	name, format, found := strings.Cut(a.Path[strings.LastIndexByte(a.Path, '/')+1:], ".")
	if !found || name == "" || strings.Contains(format, ".") || a.Names.Has(PathInfo) {
		return ""
	}
	if format != "" && isDigit(name[len(name)-1]) && isDigit(format[0]) {
		return ""
	}
	return a.Path[:len(a.Path)-len(".")-len(format)]
}

func isDigit(b byte) bool {
	return '0' <= b && b <= '9'
}
