package pattern

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

var (
	errNotPlain = errors.New("has a placeholder, an escape or a double slash")
	errErratic  = errors.New("has wildcards that Caddy matches by bytes, or without going back")
)

// globToRegexp returns a regexp that matches a lowercased path just if Caddy's matcher does.
func globToRegexp(glob string) (string, error) {
	// With these, Caddy fills in placeholders, compares the escaped path, or keeps double slashes.
	if strings.ContainsAny(glob, "{%") || strings.Contains(glob, "//") {
		return "", errNotPlain
	}
	glob = strings.ToLower(glob)
	// Stars that stand only at the ends match slashes too, and leave no other character special.
	text, isOpenAtStart := strings.CutPrefix(glob, "*")
	text, isOpenAtEnd := strings.CutSuffix(text, "*")
	switch {
	case strings.Contains(text, "*") || text == glob:
		return shellToRegexp(glob)
	case !isOpenAtStart:
		return "^" + regexp.QuoteMeta(text), nil
	case !isOpenAtEnd:
		return regexp.QuoteMeta(text) + "$", nil
	}
	return regexp.QuoteMeta(text), nil
}

var (
	// shellTerm finds stars, or what matches one character.
	shellTerm = regexp.MustCompile(`(?s)\*+|\[(?:\\.|[^\]])+\]|\\?.`)
	// classMember finds a character of a class, or the dash of a range.
	classMember = regexp.MustCompile(`(?s)\\?.`)
)

// shellToRegexp translates a pattern of [path.Match].
func shellToRegexp(glob string) (string, error) {
	if _, err := path.Match(glob, ""); err != nil {
		return "$.", nil //nolint:nilerr // Caddy drops the error, and so the pattern matches nothing.
	}
	terms := shellTerm.FindAllString(glob, -1)
	var expr strings.Builder
	for i, term := range terms {
		switch term[0] {
		case '*':
			if isErratic(terms[i+1:]) {
				return "", errErratic
			}
			expr.WriteString("[^/]*")
		case '?':
			expr.WriteString("[^/]")
		case '[':
			expr.WriteString(classToRegexp(term))
		default:
			expr.WriteString(regexp.QuoteMeta(strings.TrimPrefix(term, `\`)))
		}
	}
	return "^" + expr.String() + "$", nil
}

func classToRegexp(class string) string {
	list, isNegated := strings.CutPrefix(class[1:len(class)-1], "^")
	members := classMember.FindAllString(list, -1)
	char := func(member string) rune { return []rune(strings.TrimPrefix(member, `\`))[0] }
	// A range that runs backwards is empty, and a regexp's class needs a member: this one has no character.
	ranges := `\P{Any}`
	for i := 0; i < len(members); i++ {
		low := char(members[i])
		if i+1 < len(members) && members[i+1] == "-" {
			i += 2
		}
		if high := char(members[i]); low <= high {
			ranges += fmt.Sprintf(`\x{%x}-\x{%x}`, low, high)
		}
	}
	if isNegated {
		return "[^" + ranges + "]"
	}
	return "[" + ranges + "]"
}

// isErratic reports whether [path.Match] may differ from a regexp on the terms that follow a star.
func isErratic(terms []string) bool {
	isWildcardFor := func(term, char string) bool {
		matches, _ := path.Match(term, char)
		return matches && (term[0] == '?' || term[0] == '[')
	}
	// It keeps the first place where the terms up to the next star fit, though a class might take a slash at a later one.
	nextStar := slices.IndexFunc(terms, func(term string) bool { return term[0] == '*' })
	if slices.ContainsFunc(terms[:max(nextStar, 0)], func(term string) bool { return isWildcardFor(term, "/") }) {
		return true
	}
	// A star may stop inside a character, and each byte that is left then counts as one. That changes
	// nothing for a single wildcard that would have taken the whole character.
	const strayByte = "\x80"
	if len(terms) == 0 || !isWildcardFor(terms[0], strayByte) {
		return false
	}
	isChoosy := strings.ContainsFunc(terms[0], func(r rune) bool { return r > unicode.MaxASCII })
	return isChoosy || len(terms) > 1 && isWildcardFor(terms[1], strayByte)
}
