package check

import (
	"net/url"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
)

// maxSamples bounds the alternatives of one regexp that are tried.
const maxSamples = 16

// samples returns plain paths, escaped, that the pattern is likely to match. The likeliest is first.
func samples(p route.Pattern) (paths []string) {
	var texts []string
	switch p.Syntax {
	case route.Glob:
		texts = globSamples(p.Text)
	case route.Regexp:
		texts = regexpSamples(p.Text)
	case route.URLPattern:
		texts = globSamples(urlPatternGroup.ReplaceAllString(urlPatternOrigin.ReplaceAllString(p.Text, ""), "*"))
	}
	for _, text := range texts {
		if !strings.HasPrefix(text, "/") {
			text = "/" + text
		}
		if path := (&url.URL{Path: text}).EscapedPath(); reading.Signs(path) == 0 && !reading.HasDots(text) {
			paths = appendNew(paths, path)
		}
	}
	return paths
}

var (
	urlPatternOrigin = regexp.MustCompile(`^[^/]*://[^/]*`)
	urlPatternGroup  = regexp.MustCompile(`:\w+(\([^)]*\))?[*+?]?|\([^)]*\)`)
	globClass        = regexp.MustCompile(`\[(\w)[^\]]*\]`)
	placeholder      = regexp.MustCompile(`\{[^}]*\}`)
)

func globSamples(glob string) (texts []string) {
	glob = globClass.ReplaceAllString(placeholder.ReplaceAllString(reading.Decode(glob), ""), "$1")
	if strings.HasPrefix(glob, "*/") {
		glob = glob[1:]
	}
	stem, isOpen := strings.CutSuffix(glob, "*")
	stem = strings.NewReplacer("*", "a", "?", "a", `\`, "").Replace(stem)
	// Only a script shows what is behind php_fastcgi, which takes all else to its index.
	switch {
	case !isOpen:
		return []string{stem}
	case stem == "" || strings.HasSuffix(stem, "/"):
		return []string{stem + "a", stem + "a.php", stem}
	case strings.HasSuffix(stem, "."):
		return []string{stem + "a"}
	}
	return []string{stem, stem + "/a", stem + "/a.php"}
}

func regexpSamples(expr string) (texts []string) {
	parsed, err := syntax.Parse(expr, syntax.Perl)
	if err != nil {
		return nil
	}
	for _, text := range expand(parsed.Simplify()) {
		if strings.HasPrefix(text, ".") {
			texts = append(texts, "a"+text)
		}
		if !strings.HasSuffix(expr, "$") && (strings.HasSuffix(text, "/") || strings.HasSuffix(text, ".")) {
			texts = append(texts, text+"a")
		}
		texts = append(texts, text)
	}
	return texts
}

// expand returns a text for each alternative of re.
func expand(re *syntax.Regexp) (texts []string) {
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
	case syntax.OpCapture, syntax.OpPlus, syntax.OpStar:
		return expand(re.Sub[0])
	case syntax.OpQuest:
		return append([]string{""}, expand(re.Sub[0])...)
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			texts = append(texts, expand(sub)...)
		}
		return texts
	case syntax.OpConcat:
		texts = []string{""}
		for _, sub := range re.Sub {
			texts = joined(texts, expand(sub))
		}
		return texts
	default:
		return []string{""}
	}
}

// joined uses each head and each tail at least once, rather than every pair.
func joined(heads, tails []string) (texts []string) {
	if len(heads) == 0 || len(tails) == 0 {
		return nil
	}
	for i := range min(max(len(heads), len(tails)), maxSamples) {
		texts = append(texts, heads[i%len(heads)]+tails[i%len(tails)])
	}
	return texts
}

// memberOf takes a class as pairs of its lowest and highest runes.
func memberOf(class []rune) []string {
	for _, r := range append([]rune("a1/"), class...) {
		for bounds := range slices.Chunk(class, 2) {
			if bounds[0] <= r && r <= bounds[1] && unicode.IsGraphic(r) {
				return []string{string(r)}
			}
		}
	}
	return nil
}

// directoryOf returns "/api" for patterns like /api/*, /api* and ^/api/, and else "".
func directoryOf(c survey.Clue) string {
	paths := samples(c.Pattern)
	isOpen := strings.HasSuffix(c.Text, "*") || c.Syntax != route.Glob
	if c.IsNegated || !isAnchored(c.Pattern) || !isOpen || len(paths) == 0 {
		return ""
	}
	return strings.TrimSuffix(strings.TrimSuffix(paths[0], "/a"), "/")
}

func isAnchored(p route.Pattern) bool {
	if p.Syntax == route.Regexp {
		return strings.HasPrefix(strings.TrimPrefix(p.Text, "(?i)"), "^/")
	}
	return !strings.HasPrefix(p.Text, "*")
}

// directoriesOf returns those under which a request may enter the routes. handle_path
// strips its own, so that the directories of nested routes may add up.
func directoriesOf(routes []*route.Route) (directories []string) {
	outer := ""
	for _, r := range routes {
		first := ""
		for _, c := range survey.CluesOf(r) {
			if directory := directoryOf(c); directory != "" {
				if directories = appendNew(appendNew(directories, directory), outer+directory); first == "" {
					first = directory
				}
			}
		}
		outer += first
	}
	return directories
}
