package check

import (
	"cmp"
	"net/url"
	"path"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
)

const (
	// maxSamples bounds the alternatives of one regexp that are tried.
	maxSamples = 64
	// maxPairs is how many may be tried in every combination.
	maxPairs = 8
)

// A filler is the word that takes the place of a wildcard.
type filler string

// plainWord makes paths that are easy to read.
const plainWord filler = "a"

// samples returns plain paths, escaped, that the pattern is likely to match. The likeliest is first.
func (f filler) samples(p route.Pattern) (paths []string) {
	var texts []string
	switch p.Syntax {
	case route.Glob:
		texts = f.globSamples(p.Text)
	case route.Regexp:
		texts = f.regexpSamples(p.Text)
	case route.URLPattern:
		texts = f.globSamples(urlPatternGroup.ReplaceAllString(urlPatternOrigin.ReplaceAllString(p.Text, ""), "*"))
	}
	for _, text := range texts {
		escaped := (&url.URL{Path: "/" + strings.TrimPrefix(text, "/")}).EscapedPath()
		isNameless := path.Base(escaped) == ".php"
		if reading.Signs(escaped) == 0 && !reading.HasDots(escaped) && !isNameless {
			paths = appendNew(paths, escaped)
		}
	}
	return paths
}

var (
	urlPatternOrigin = regexp.MustCompile(`^[^/]*://[^/]*`)
	urlPatternGroup  = regexp.MustCompile(`:\w+(\([^)]*\))?[*+?]?|\([^)]*\)`)
	globClass        = regexp.MustCompile(`\[(\w)[^\]]*\]`)
	placeholder      = regexp.MustCompile(`\{[^}]*\}`)
	stars            = regexp.MustCompile(`\*+`)
)

func (f filler) globSamples(glob string) []string {
	glob = globClass.ReplaceAllString(placeholder.ReplaceAllString(reading.Decode(glob), ""), "$1")
	glob = stars.ReplaceAllString(glob, "*")
	if strings.HasPrefix(glob, "*/") {
		glob = glob[1:]
	}
	word := string(f)
	stem, isOpen := strings.CutSuffix(glob, "*")
	stem = strings.ReplaceAll(strings.ReplaceAll(strings.ReplaceAll(stem, "*", word), "?", "a"), `\`, "")
	switch {
	case !isOpen:
		return []string{stem}
	case stem == "" || strings.HasSuffix(stem, "/"):
		return []string{stem + word, stem}
	case strings.HasSuffix(stem, "."):
		return []string{stem + word}
	}
	return []string{stem, stem + "/" + word}
}

func (f filler) regexpSamples(expr string) (texts []string) {
	parsed, err := syntax.Parse(expr, syntax.Perl)
	if err != nil {
		return nil
	}
	word := string(f)
	for _, text := range f.expand(parsed.Simplify()) {
		text, isAtEnd := strings.CutSuffix(text, endOfText)
		text = strings.ReplaceAll(text, endOfText, "")
		if strings.HasPrefix(text, ".") {
			texts = append(texts, word+text)
		}
		switch {
		case isAtEnd:
			texts = append(texts, text)
		case strings.HasSuffix(text, "/") || strings.HasSuffix(text, "."):
			texts = append(texts, text+word, text)
		case strings.Contains(path.Base(text), "."):
			texts = append(texts, text)
		default:
			texts = append(texts, text, text+"/"+word)
		}
	}
	return texts
}

// endOfText stands for $ in what expand returns.
const endOfText = "\x00"

// expand returns a text for each alternative of re.
func (f filler) expand(re *syntax.Regexp) (texts []string) {
	switch re.Op {
	case syntax.OpLiteral:
		if re.Flags&syntax.FoldCase != 0 {
			return []string{strings.ToLower(string(re.Rune))}
		}
		return []string{string(re.Rune)}
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return []string{"a"}
	case syntax.OpCharClass:
		return memberOf(re.Rune)
	case syntax.OpEndText, syntax.OpEndLine:
		return []string{endOfText}
	case syntax.OpCapture:
		return f.expand(re.Sub[0])
	case syntax.OpPlus, syntax.OpStar:
		texts = f.expand(re.Sub[0])
		if slices.Equal(texts, []string{"a"}) {
			return []string{string(f)}
		}
		return texts
	case syntax.OpQuest:
		return append([]string{""}, f.expand(re.Sub[0])...)
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			texts = append(texts, f.expand(sub)...)
		}
		return texts
	case syntax.OpConcat:
		texts = []string{""}
		for _, sub := range re.Sub {
			texts = joined(texts, f.expand(sub))
		}
		return texts
	default:
		return []string{""}
	}
}

// joined gives every pair of a head and a tail while those are few, and else uses each at least once.
func joined(heads, tails []string) (texts []string) {
	if len(heads)*len(tails) <= maxPairs {
		for _, head := range heads {
			for _, tail := range tails {
				texts = append(texts, head+tail)
			}
		}
		return texts
	}
	for i := range min(max(len(heads), len(tails)), maxSamples) {
		texts = append(texts, heads[i%len(heads)]+tails[i%len(tails)])
	}
	return texts
}

// memberOf takes a class as pairs of its lowest and highest runes. Go's
// parser also makes one of short alternatives, so a small class gives all its members.
func memberOf(class []rune) []string {
	var members []string
	for bounds := range slices.Chunk(class, 2) {
		for r := bounds[0]; r <= bounds[1] && len(members) <= maxPairs; r++ {
			members = append(members, string(r))
		}
	}
	if len(members) <= maxPairs && !slices.ContainsFunc(members, isOdd) {
		return members
	}
	for _, r := range append([]rune("a1/"), class...) {
		for bounds := range slices.Chunk(class, 2) {
			if bounds[0] <= r && r <= bounds[1] && unicode.IsGraphic(r) {
				return []string{string(r)}
			}
		}
	}
	return nil
}

func isOdd(member string) bool {
	return strings.Trim(member, "abcdefghijklmnopqrstuvwxyz0123456789") != ""
}

// directoryOf returns "/api" for patterns like /api/*, /api* and ^/api/, and else "".
func directoryOf(c survey.Clue) string {
	isOpen := strings.HasSuffix(c.Text, "*") || c.Syntax != route.Glob
	if c.IsNegated || !isAnchored(c.Pattern) || !isOpen {
		return ""
	}
	paths := plainWord.samples(c.Pattern)
	if len(paths) == 0 {
		return ""
	}
	return strings.TrimSuffix(strings.TrimSuffix(paths[0], "/"+string(plainWord)), "/")
}

func isAnchored(p route.Pattern) bool {
	if p.Syntax == route.Regexp {
		return strings.HasPrefix(strings.TrimPrefix(p.Text, "(?i)"), "^/")
	}
	return !strings.HasPrefix(p.Text, "*")
}

// directoriesOf returns those under which a request may enter routes that have the given
// clues. handle_path strips its own, so that the directories of nested routes may add up.
func directoriesOf(cluesByRoute [][]survey.Clue) (directories []string) {
	outer := ""
	for _, clues := range cluesByRoute {
		first := ""
		for _, c := range clues {
			if directory := directoryOf(c); directory != "" {
				directories = appendNew(appendNew(directories, directory), outer+directory)
				first = cmp.Or(first, directory)
			}
		}
		outer += first
	}
	return directories
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
