package reading

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"
)

// An Alias is a decoded path from whose route some router serves another.
type Alias struct {
	Path string
	// Names are the steps that led here.
	Names Names
	// GainedSlash means that the path ends in a slash that the client did not send.
	GainedSlash bool
	// From is the index, in the list of [Alias.WithOthers], of the one that it is made from.
	From int

	// nextRow is the first of aliasTable that may still apply to it.
	nextRow int
}

// Wrappers are the aliases that find one path inside another.
const Wrappers = FrontController | PageData

// HasWrapper reports whether a decoded path has one of those.
func HasWrapper(path string) bool {
	from := Alias{Path: path}
	return withoutFrontControllers(from, Habits{}) != nil || pageOfData(from, Habits{}) != nil
}

// IndexScript is what PHP runs for a directory.
const IndexScript = "index.php"

// aliasTable is in the order in which aliases combine.
var aliasTable = []struct {
	name Names
	// notAfter are the steps whose result the row does not apply to.
	notAfter Names
	of       func(Alias, Habits) []string
}{
	{name: FrontController, of: withoutFrontControllers},
	{name: PathInfo, of: withoutPathInfo},
	{name: PageData, notAfter: Aliased, of: pageOfData},
	// A script that has lost its path info is a file, so it takes neither a slash nor a format.
	{name: TrailingSlash, notAfter: PathInfo, of: withSlashToggled},
	{name: FormatSuffix, notAfter: PathInfo | PageData, of: withoutFormatSuffix},
	{name: FormatSuffix, of: withSlashForFormat},
	{name: DirectoryIndex, notAfter: Aliased, of: withIndexScript},
	{name: LetterCase, of: func(a Alias, _ Habits) []string { return []string{strings.ToLower(a.Path)} }},
}

// Aliases returns those that back ends with the given habits have for a decoded
// path, which is free of dot segments and double slashes.
func Aliases(path string, habits Habits) []Alias {
	return Alias{Path: path}.WithOthers(habits)[1:]
}

// WithOthers returns a itself, and then the aliases that further steps make of it.
func (a Alias) WithOthers(habits Habits) []Alias {
	a.From = 0
	all := append(make([]Alias, 0, 8), a)
	for i := a.nextRow; i < len(aliasTable); i++ {
		row := &aliasTable[i]
		if habits.Lacks.Has(row.name) {
			continue
		}
		for from := range len(all) {
			if all[from].Names.Has(row.notAfter) {
				continue
			}
			for _, path := range row.of(all[from], habits) {
				all = appendAlias(all, Alias{Path: path, Names: all[from].Names | row.name, From: from, nextRow: i + 1})
			}
		}
	}
	return all
}

func appendAlias(all []Alias, next Alias) []Alias {
	if next.Path == "" || slices.ContainsFunc(all, func(known Alias) bool { return known.Path == next.Path }) {
		return all
	}
	from := &all[next.From]
	sentSlash := strings.HasSuffix(from.Path, "/") && !from.GainedSlash
	next.GainedSlash = strings.HasSuffix(next.Path, "/") && !sentSlash
	return append(all, next)
}

func hasPrefixFold(text, prefix string) bool {
	return len(text) >= len(prefix) && strings.EqualFold(text[:len(prefix)], prefix)
}

func cutSuffixFold(text, suffix string) (before string, found bool) {
	start := len(text) - len(suffix)
	if start < 0 || !strings.EqualFold(text[start:], suffix) {
		return text, false
	}
	return text[:start], true
}

// firstSegment returns the offset of the first segment at which isStart holds for the rest of path, or -1.
func firstSegment(path string, isStart func(rest string) bool) int {
	for start := 0; ; {
		slash := strings.IndexByte(path[start:], '/')
		if slash < 0 {
			return -1
		}
		start += slash + 1
		if isStart(path[start:]) {
			return start
		}
	}
}

// frontControllers are the scripts that route by what follows them, even without a slash: an index, and
// those with which WordPress serves any page. Other scripts have paths of their own: GLPI's /apirest.php/Config/1 is not its /Config/1.
var frontControllers = []string{IndexScript, "wp-blog-header.php", "wp-activate.php", "wp-signup.php", "wp-trackback.php"}

func cutFrontController(segments string) (rest string, found bool) {
	for _, script := range frontControllers {
		if hasPrefixFold(segments, script) && len(segments) > len(script) {
			return strings.TrimPrefix(segments[len(script):], "/"), true
		}
	}
	return segments, false
}

// withoutFrontControllers also returns the path with the last of them, for a rule that spells one.
func withoutFrontControllers(a Alias, _ Habits) []string {
	start := firstSegment(a.Path, func(rest string) bool {
		_, found := cutFrontController(rest)
		return found
	})
	if start < 0 {
		return nil
	}
	directory := a.Path[:start]
	last := a.Path[start:]
	rest, _ := cutFrontController(last)
	for {
		next, found := cutFrontController(rest)
		if !found {
			return []string{directory + rest, directory + last}
		}
		last, rest = rest, next
	}
}

func withoutPathInfo(a Alias, _ Habits) []string {
	end := firstSegment(a.Path, func(rest string) bool {
		_, followsScript := cutSuffixFold(a.Path[:len(a.Path)-len(rest)], ".php/")
		return followsScript
	})
	if end < 0 {
		return nil
	}
	return []string{a.Path[:end-len("/")]}
}

// dataSuffixes are what SvelteKit, Qwik and React Router add to the path of a page, with what they take from it.
var dataSuffixes = []struct{ suffix, ofPage string }{
	{"/__data.json", ""}, {".html__data.json", ".html"}, {"/q-data.json", ""},
	{"/_root.data", "/"}, {"/_.data", "/"}, {".data", ""},
}

// pageOfData returns the page whose data a framework serves at a path.
func pageOfData(a Alias, _ Habits) []string {
	if page, found := pageOfNuxt(a.Path); found {
		return []string{cmp.Or(page, "/")}
	}
	for _, data := range dataSuffixes {
		if page, found := cutSuffixFold(a.Path, data.suffix); found {
			return []string{cmp.Or(page+data.ofPage, "/")}
		}
	}
	if base, page, found := cutDataDirectory(a.Path, "page-data/", "/page-data.json"); found { // Gatsby
		return []string{base + withoutIndex(page)}
	}
	base, inBuild, _ := cutDataDirectory(a.Path, "_next/data/", ".json")
	if _, page, found := strings.Cut(inBuild, "/"); found {
		return []string{base + withoutIndex(page)}
	}
	return nil
}

// pageOfNuxt takes any character for the dot of /_payload.json, as Nuxt's regexp does.
func pageOfNuxt(path string) (page string, found bool) {
	rest, isJSON := cutSuffixFold(path, "json")
	if !isJSON {
		return "", false
	}
	_, size := utf8.DecodeLastRuneInString(rest)
	return cutSuffixFold(rest[:len(rest)-size], "/_payload")
}

// cutDataDirectory returns what stands before a directory, and what between that and a suffix.
func cutDataDirectory(path, directory, suffix string) (base, inside string, found bool) {
	path, hasSuffix := cutSuffixFold(path, suffix)
	if !hasSuffix {
		return "", "", false
	}
	start := firstSegment(path, func(rest string) bool { return hasPrefixFold(rest, directory) })
	if start < 0 {
		return "", "", false
	}
	return path[:start], path[start+len(directory):], true
}

func withoutIndex(page string) string {
	if page == "index" { // the root page
		return ""
	}
	return page
}

func withSlashToggled(a Alias, _ Habits) []string {
	if bare, hadSlash := strings.CutSuffix(a.Path, "/"); hadSlash {
		return []string{bare}
	}
	return []string{a.Path + "/"}
}

// maxFormatDots bounds the work for a name that is full of dots. Rails cuts at the
// last one, and Spring behind the name of a route, which has few.
const maxFormatDots = 3

func withoutFormatSuffix(a Alias, habits Habits) (paths []string) {
	start := strings.LastIndexByte(a.Path, '/') + 1
	segment := a.Path[start:]
	if !habits.TakesAnyFormat && !endsInPlainFormat(segment) {
		return nil
	}
	last := strings.LastIndexByte(segment, '.')
	dots := 0
	for i := 1; i <= last; i++ {
		if segment[i] != '.' {
			continue
		}
		dots++
		if dots <= maxFormatDots || i == last {
			paths = append(paths, a.Path[:start+i])
		}
	}
	return paths
}

// Rails serves /reports.json from the route that an operator knows as /reports/.
func withSlashForFormat(a Alias, _ Habits) []string {
	if !a.Names.Has(FormatSuffix) {
		return nil
	}
	return []string{a.Path + "/"}
}

// endsInPlainFormat is false for app.config.js, v1.1 and .env, which are names.
func endsInPlainFormat(segment string) bool {
	name, format, found := strings.Cut(segment, ".")
	if !found || name == "" || strings.Contains(format, ".") {
		return false
	}
	isVersion := format != "" && isDigit(name[len(name)-1]) && isDigit(format[0])
	return !isVersion
}

func isDigit(b byte) bool {
	return '0' <= b && b <= '9'
}

// The root's index is the front controller, which serves every page.
func withIndexScript(a Alias, _ Habits) []string {
	isFile := strings.Contains(a.Path[strings.LastIndexByte(a.Path, '/')+1:], ".")
	if a.Path == "/" || isFile {
		return nil
	}
	return []string{strings.TrimSuffix(a.Path, "/") + "/" + IndexScript}
}
