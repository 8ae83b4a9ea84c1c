package check

// This file guesses what the author of a `path` pattern had in mind.

import (
	"path"
	"regexp"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
)

var (
	// A lone . or * is no sign, since /.* and /logo.* are good globs. Nor are the brackets of /wiki/C_(language).
	regexpSyntax = regexp.MustCompile(`^\^|\$$|\||\(\.[*+]\)|\(\?|[.\])]\+|\)\?|\\[.dw]`)
	braceList    = regexp.MustCompile(`\{\w+(,\w+)+\}`)
	querySyntax  = regexp.MustCompile(`\?[\w.-]+=`)
	// listSyntax is a second pattern in the same word, or the quote or comma that was to set one apart.
	listSyntax = regexp.MustCompile(`[\s,][/*]|[',]$`)
	// globStar is a * that repeats nothing, in a pattern that mixes the two syntaxes.
	globStar    = regexp.MustCompile(`(^|[^.\])])\*(\.\b|\.\()?`)
	placeholder = regexp.MustCompile(`\{[^}]*\}`)
	stars       = regexp.MustCompile(`\*+`)
)

// nginxRegexpSign is the word that nginx has before a regexp.
const nginxRegexpSign = "~"

func isGlob(c *survey.Clue) bool {
	return c.Syntax == route.Glob && c.Matcher != nil
}

// isMistaken reports whether a pattern does not say what its author meant.
func isMistaken(c *survey.Clue) bool {
	if !isGlob(c) {
		return false
	}
	return querySyntax.MatchString(c.Text) || isRegexp(c.Text) || isMisshapen(c.Text) || hasFragment(c.Text)
}

func isRegexp(glob string) bool {
	return regexpSyntax.MatchString(placeholder.ReplaceAllString(glob, "")) || braceList.MatchString(glob)
}

func hasFragment(glob string) bool {
	return strings.Contains(glob, "/#")
}

// isMisshapen reports whether a glob cannot match a path, which starts with a slash, or is a list.
func isMisshapen(glob string) bool {
	return strings.IndexAny(glob, "/*{?[") != 0 || listSyntax.MatchString(glob)
}

// targetMeantBy returns one that the author of a pattern wanted it to match, and that meets more conditions. It may be "".
func targetMeantBy(c *survey.Clue, more ...condition) string {
	syntax, texts, query := c.Syntax, []string{c.Text}, ""
	switch {
	case !isMistaken(c):
	case querySyntax.MatchString(c.Text):
		texts[0], query, _ = strings.Cut(c.Text, "?")
		query = "?" + strings.ReplaceAll(query, "*", "a")
	case isRegexp(c.Text):
		syntax, texts[0] = route.Regexp, regexpFor(c.Text)
	case hasFragment(c.Text):
		texts[0], _, _ = strings.Cut(c.Text, "#")
	default:
		texts = globsIn(c.Text)
	}
	for _, text := range texts {
		if path, _ := pathFor(append(more, wanting(survey.Hint(syntax, text)))...); path != "" {
			return path + query
		}
	}
	return ""
}

// globsIn returns the good globs that a word stands for.
func globsIn(word string) (globs []string) {
	if !isMisshapen(word) {
		return []string{word}
	}
	for _, glob := range strings.FieldsFunc(word, func(r rune) bool { return strings.ContainsRune(" \t\n,'", r) }) {
		if isMisshapen(glob) {
			glob = "/" + strings.TrimPrefix(glob, "./")
		}
		globs = append(globs, glob)
	}
	return globs
}

// regexpFor returns a regexp for what the author of a glob had in mind. A * that starts its last segment goes to any depth.
func regexpFor(glob string) string {
	var expr string
	if regexpSyntax.MatchString(glob) {
		expr = globStar.ReplaceAllStringFunc(glob, strings.NewReplacer("*.", `.*\.`, "*", ".*").Replace)
	} else {
		directory, last := path.Split(stars.ReplaceAllString(glob, "*"))
		if strings.Count(glob, "*") == 1 && strings.HasPrefix(glob, "*") {
			directory, last = "", glob
		}
		star := ".*"
		if isForOneLevel(glob) && strings.HasPrefix(last, "*.") {
			star = "[^/]*"
		}
		expr = withWildcards(directory, "[^/]*") + withWildcards(last, star)
	}
	expr = braceList.ReplaceAllStringFunc(expr, strings.NewReplacer("{", "(", ",", "|", "}", ")").Replace)
	if strings.HasPrefix(expr, "/") {
		expr = "^" + expr
	}
	if open, isOpen := strings.CutSuffix(expr, ".*"); isOpen && !strings.HasSuffix(open, `\`) {
		expr = open
	} else if !strings.HasSuffix(expr, "$") {
		expr += "$"
	}
	return strings.TrimPrefix(expr, ".*")
}

func withWildcards(glob, star string) string {
	return strings.NewReplacer(`\*`, star, `\?`, "[^/]", `\[`, "[", `\]`, "]", `\{`, "{", `\}`, "}").Replace(regexp.QuoteMeta(glob))
}

// regexpForAll returns one for all patterns of a matcher, or "". Like them, it ignores letter case.
func regexpForAll(c *survey.Clue) string {
	var alternatives []string
	for _, p := range c.Of.Clues {
		if p.Text == nginxRegexpSign {
			continue
		}
		expr := regexpFor(p.Text)
		// PHP also runs a script for any path below it.
		if script, isScript := strings.CutSuffix(expr, `\.php$`); isScript && !c.Of.IsNegated {
			expr = script + `\.php(/|$)`
		}
		alternatives = append(alternatives, expr)
	}
	expr := "(?i)" + strings.Join(alternatives, "|")
	if _, err := regexp.Compile(expr); err != nil || strings.Contains(expr, "{http.") {
		return ""
	}
	return expr
}
