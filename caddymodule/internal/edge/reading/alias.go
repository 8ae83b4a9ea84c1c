package reading

import (
	"cmp"
	"iter"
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

	// from is the index, in its list, of the one that it is made from.
	from uint8
	// nextRow is the first of aliasTable that may still apply to it. It is the choice'th path that the row before has made.
	nextRow, choice uint8
}

// Wrappers are the aliases that find one path inside another.
const Wrappers = FrontController | PageData

// HasWrapper reports whether a decoded path has one of those.
func HasWrapper(path string) bool {
	from := Alias{Path: path}
	return withoutFrontControllers(from, Habits{}) != made{} || pageOfData(from, Habits{}) != made{}
}

// IndexScript is what PHP runs for a directory.
const IndexScript = "index.php"

// made are the paths that one row makes of another. Those that it does not need are empty.
type made [maxFormatDots + 1]string

// aliasTable is in the order in which aliases combine. No row but the last minds letter case.
var aliasTable = []struct {
	name Names
	// notAfter are the steps whose result the row does not apply to, and onlyAfter those that it needs.
	notAfter, onlyAfter Names
	of                  func(Alias, Habits) made
}{
	{name: FrontController, of: withoutFrontControllers},
	{name: PathInfo, of: withoutPathInfo},
	{name: PageData, notAfter: Aliased, of: pageOfData},
	// A script that has lost its path info is a file, so it takes neither a slash nor a format.
	{name: TrailingSlash, notAfter: PathInfo, of: withSlashToggled},
	{name: FormatSuffix, notAfter: PathInfo | PageData, of: withoutFormatSuffix},
	// Rails serves /reports.json from the route that an operator knows as /reports/.
	{name: FormatSuffix, onlyAfter: FormatSuffix, of: withSlashToggled},
	{name: DirectoryIndex, notAfter: Aliased, of: withIndexScript},
	{name: LetterCase, of: func(a Alias, _ Habits) made { return made{strings.ToLower(a.Path)} }},
}

// Aliases returns those that back ends with the given habits have for a decoded
// path, which is free of dot segments and double slashes.
func Aliases(path string, habits Habits) []Alias {
	return AppendAliases([]Alias{{Path: path}}, habits)[1:]
}

// AppendAliases takes a list of one path or alias, and appends the aliases that further steps make of it.
func AppendAliases(all []Alias, habits Habits) []Alias {
	for i := all[0].nextRow; int(i) < len(aliasTable); i++ {
		row := &aliasTable[i]
		if habits.Lacks.Has(row.name) {
			continue
		}
		for from := range uint8(len(all)) { // the table cannot make 256
			if names := all[from].Names; names.Has(row.notAfter) || names&row.onlyAfter != row.onlyAfter {
				continue
			}
			paths := row.of(all[from], habits)
			for choice := uint8(0); int(choice) < len(paths) && paths[choice] != ""; choice++ {
				all = appendAlias(all, Alias{Path: paths[choice], Names: all[from].Names | row.name, from: from, nextRow: i + 1, choice: choice})
			}
		}
	}
	return all
}

func appendAlias(all []Alias, next Alias) []Alias {
	for i := range all {
		if all[i].Path == next.Path {
			return all
		}
	}
	from := &all[next.from]
	sentSlash := strings.HasSuffix(from.Path, "/") && !from.GainedSlash
	next.GainedSlash = strings.HasSuffix(next.Path, "/") && !sentSlash
	return append(all, next)
}

// Ancestors yields the indexes of those from which all[i] is made, the nearest first.
func Ancestors(all []Alias, i int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i != 0 {
			i = int(all[i].from)
			if !yield(i) {
				return
			}
		}
	}
}

// Respell returns what the steps to all[i] make of another spelling of all[0], or "" if they do not apply to that.
func Respell(all []Alias, i int, spelling string, habits Habits) string {
	if i == 0 {
		return spelling
	}
	from := all[all[i].from]
	from.Path = Respell(all, int(all[i].from), spelling, habits)
	if from.Path == "" || all[i].nextRow == 0 {
		return ""
	}
	return aliasTable[all[i].nextRow-1].of(from, habits)[all[i].choice]
}

func hasPrefixFold(text, prefix string) bool {
	return len(text) >= len(prefix) && strings.EqualFold(text[:len(prefix)], prefix)
}

func cutSuffixFold(text, suffix string) (before string, found bool) {
	start := len(text) - len(suffix)
	// The last byte rules out most, and saves the call.
	if start < 0 || text[len(text)-1]|0x20 != suffix[len(suffix)-1]|0x20 || !strings.EqualFold(text[start:], suffix) {
		return text, false
	}
	return text[:start], true
}

// endsOf yields the offset behind each place where text holds a word, in any letter case. The word's first byte is no letter.
func endsOf(word, text string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for start := 0; ; start++ {
			skipped := strings.IndexByte(text[start:], word[0])
			if skipped < 0 {
				return
			}
			start += skipped
			if hasPrefixFold(text[start:], word) && !yield(start+len(word)) {
				return
			}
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

// firstFrontController returns the offset of the first segment that starts with one, and has more behind it, or -1.
func firstFrontController(path string) int {
	for end := range endsOf(".php", path) {
		for _, script := range frontControllers {
			if before, found := cutSuffixFold(path[:end], script); found && strings.HasSuffix(before, "/") && end < len(path) {
				return len(before)
			}
		}
	}
	return -1
}

// withoutFrontControllers also returns the path with the last of them, for a rule that spells one.
func withoutFrontControllers(a Alias, _ Habits) made {
	start := firstFrontController(a.Path)
	if start < 0 {
		return made{}
	}
	directory := a.Path[:start]
	last := a.Path[start:]
	rest, _ := cutFrontController(last)
	for {
		next, found := cutFrontController(rest)
		if !found {
			return made{directory + rest, directory + last}
		}
		last, rest = rest, next
	}
}

func withoutPathInfo(a Alias, _ Habits) made {
	for end := range endsOf(".php/", a.Path) {
		return made{a.Path[:end-len("/")]}
	}
	return made{}
}

// dataSuffixes are what SvelteKit, Qwik and React Router add to the path of a page, with what they take from it.
var dataSuffixes = []struct{ suffix, ofPage string }{
	{"/__data.json", ""}, {".html__data.json", ".html"}, {"/q-data.json", ""},
	{"/_root.data", "/"}, {"/_.data", "/"}, {".data", ""},
}

// pageOfData returns the page whose data a framework serves at a path.
func pageOfData(a Alias, _ Habits) made {
	if page, found := pageOfNuxt(a.Path); found {
		return made{cmp.Or(page, "/")}
	}
	for _, data := range dataSuffixes {
		if page, found := cutSuffixFold(a.Path, data.suffix); found {
			return made{cmp.Or(page+data.ofPage, "/")}
		}
	}
	if base, page, found := cutDataDirectory(a.Path, "/page-data/", "/page-data.json"); found { // Gatsby
		return made{base + withoutIndex(page)}
	}
	base, inBuild, _ := cutDataDirectory(a.Path, "/_next/data/", ".json")
	if _, page, found := strings.Cut(inBuild, "/"); found {
		return made{base + withoutIndex(page)}
	}
	return made{}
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
	for end := range endsOf(directory, path) {
		return path[:end-len(directory)+len("/")], path[end:], true
	}
	return "", "", false
}

func withoutIndex(page string) string {
	if page == "index" { // the root page
		return ""
	}
	return page
}

func withSlashToggled(a Alias, _ Habits) made {
	if bare, hadSlash := strings.CutSuffix(a.Path, "/"); hadSlash {
		return made{bare}
	}
	return made{a.Path + "/"}
}

// maxFormatDots bounds the work for a name that is full of dots. Rails cuts at the
// last one, and Spring behind the name of a route, which has few.
const maxFormatDots = 3

func withoutFormatSuffix(a Alias, habits Habits) (paths made) {
	start := strings.LastIndexByte(a.Path, '/') + 1
	segment := a.Path[start:]
	if !habits.TakesAnyFormat && !endsInPlainFormat(segment) {
		return made{}
	}
	last := strings.LastIndexByte(segment, '.')
	dots := 0
	for i := 1; i <= last; i++ {
		if segment[i] != '.' {
			continue
		}
		if dots < maxFormatDots || i == last {
			paths[dots] = a.Path[:start+i]
			dots++
		}
	}
	return paths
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
func withIndexScript(a Alias, _ Habits) made {
	isFile := strings.Contains(a.Path[strings.LastIndexByte(a.Path, '/')+1:], ".")
	if a.Path == "/" || isFile {
		return made{}
	}
	return made{strings.TrimSuffix(a.Path, "/") + "/" + IndexScript}
}
