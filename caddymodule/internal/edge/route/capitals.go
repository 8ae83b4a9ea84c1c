package route

import (
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"
)

// capitals give a path the letter case that a pattern spells. For ^/api/(Admin|Audit)/,
// they make /api/Admin/x of /api/admin/x, which a router that ignores case serves alike.
type capitals struct {
	// finder is the pattern in lower case, with a group around each literal that had a capital.
	finder *regexp.Regexp
	// literals are the texts of those groups, by their names.
	literals map[string]string
}

func capitalsIn(expr string) *capitals {
	parsed, err := syntax.Parse(expr, syntax.Perl)
	if err != nil {
		return nil
	}
	return capitalsOf(parsed)
}

// capitalsOf changes re, and returns nil if that spells no capital.
func capitalsOf(re *syntax.Regexp) *capitals {
	literals := map[string]string{}
	eachLiteral(re, func(literal *syntax.Regexp) {
		text := string(literal.Rune)
		lower := strings.ToLower(text)
		if literal.Flags&syntax.FoldCase != 0 || text == lower {
			return
		}
		name := "capitals_" + strconv.Itoa(len(literals))
		literals[name] = text
		*literal = syntax.Regexp{Op: syntax.OpCapture, Name: name, Sub: []*syntax.Regexp{{Op: syntax.OpLiteral, Rune: []rune(lower)}}}
	})
	if len(literals) == 0 {
		return nil
	}
	finder, err := regexp.Compile(re.String())
	if err != nil { // the groups have made it too deep
		return nil
	}
	return &capitals{finder: finder, literals: literals}
}

// Recase returns a lowercased path with the capitals that the pattern spells, if it has a place for them.
func (p *Pattern) Recase(lowerPath string) (path string, found bool) {
	if p.capitals == nil {
		return "", false
	}
	bounds := p.capitals.finder.FindStringSubmatchIndex(lowerPath)
	if bounds == nil {
		return "", false
	}
	var recased strings.Builder
	done := 0
	for i, name := range p.capitals.finder.SubexpNames() {
		literal, isOurs := p.capitals.literals[name]
		start := bounds[2*i]
		if isOurs && start >= done {
			recased.WriteString(lowerPath[done:start] + literal)
			done = bounds[2*i+1]
		}
	}
	return recased.String() + lowerPath[done:], true
}
