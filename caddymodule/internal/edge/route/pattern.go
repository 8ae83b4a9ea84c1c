package route

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
)

// A Syntax is the language of a Pattern.
type Syntax uint8

// The syntaxes, of the matchers path, path_regexp and url_pattern.
const (
	Glob Syntax = iota
	Regexp
	URLPattern
)

// A Pattern is one alternative of a matcher for the path.
type Pattern struct {
	Syntax  Syntax
	Text    string
	Matcher caddyhttp.RequestMatcherWithError
	// Spells are the readings whose sign the pattern holds itself, as /a%2Fb does.
	Spells reading.Names
	// IsAboutSlash means that the pattern picks paths by their last slash, as */ does.
	IsAboutSlash bool
	// IsSuffix means that it picks paths by their end alone, as *.css does.
	IsSuffix bool

	// One of words is in every path that matches. They are nil if there is no such list.
	words []string
	// mindsCase means that a path can fail for its letter case.
	mindsCase bool
	// hasCapitalClass means that it may need capitals that it does not spell, as [A-Z] does.
	hasCapitalClass bool
	// Lowercased is the matcher for a lowercased path, if the pattern spells capitals.
	Lowercased caddyhttp.RequestMatcherWithError
}

func globs(matcher caddyhttp.MatchPath) (patterns []Pattern) {
	for _, text := range matcher {
		p := Pattern{
			Syntax: Glob, Text: text, Matcher: caddyhttp.MatchPath{text}, Spells: reading.SpelledBy(text),
			IsAboutSlash: strings.HasSuffix(text, "*/"),
			IsSuffix:     strings.HasPrefix(text, "*") && !strings.ContainsAny(text[1:], "*/"),
		}
		if strings.Contains(text, "%*") { // the wildcard for a segment in which %2F is data
			p.Spells |= reading.EncodedSlash
		}
		if !strings.ContainsAny(text, `{%[\`) {
			p.words = longestWord(text, "*?")
		}
		patterns = append(patterns, p)
	}
	return patterns
}

func regexpPattern(matcher *caddyhttp.MatchPathRE) Pattern {
	text := matcher.Pattern
	p := Pattern{
		Syntax: Regexp, Text: text, Matcher: matcher, mindsCase: true,
		IsAboutSlash: strings.HasSuffix(text, "/$"),
		IsSuffix:     strings.HasSuffix(text, "$") && !strings.Contains(text, "/"),
	}
	if parsed, err := syntax.Parse(text, syntax.Perl); err == nil {
		p.words = requiredWords(parsed)
		if p.lowercase(parsed) {
			p.Lowercased = provisioned(&caddyhttp.MatchPathRE{MatchRegexp: caddyhttp.MatchRegexp{Pattern: parsed.String()}})
		}
	}
	return p
}

// lowercase changes the literals of re, notes what they spell, and reports whether any had a capital.
func (p *Pattern) lowercase(re *syntax.Regexp) (changed bool) {
	switch re.Op {
	case syntax.OpLiteral:
		text := string(re.Rune)
		p.Spells, re.Rune = p.Spells|reading.SpelledBy(text), []rune(strings.ToLower(text))
		changed = re.Flags&syntax.FoldCase == 0 && text != string(re.Rune)
	case syntax.OpCharClass:
		for capital := 'A'; capital <= 'Z'; capital++ {
			p.hasCapitalClass = p.hasCapitalClass || holds(re.Rune, capital) && !holds(re.Rune, unicode.ToLower(capital))
		}
	default:
	}
	for _, sub := range re.Sub {
		changed = p.lowercase(sub) || changed
	}
	return changed
}

// holds takes a class as the first and last rune of each of its ranges.
func holds(class []rune, r rune) bool {
	i, isBound := slices.BinarySearch(class, r)
	return isBound || i%2 == 1
}

// provisioned returns nil for a matcher that does not load.
func provisioned[M interface {
	caddy.Provisioner
	caddyhttp.RequestMatcherWithError
}](matcher M) caddyhttp.RequestMatcherWithError {
	if matcher.Provision(caddy.Context{}) != nil {
		return nil
	}
	return matcher
}

var urlPatternOrigin, urlPatternLiteral = regexp.MustCompile(`^[^/]*://[^/]*`), regexp.MustCompile(`[/;%][\w.;%-]*`)

func urlPattern(matcher *caddyhttp.MatchURLPattern) Pattern {
	p := Pattern{Syntax: URLPattern, Text: matcher.Pattern, Matcher: matcher, mindsCase: !matcher.IgnoreCase, hasCapitalClass: true}
	for _, literal := range urlPatternLiteral.FindAllString(urlPatternOrigin.ReplaceAllString(p.Text, ""), -1) {
		p.Spells |= reading.SpelledBy(literal)
		if p.mindsCase && p.Lowercased == nil && literal != strings.ToLower(literal) {
			p.Lowercased = provisioned(&caddyhttp.MatchURLPattern{Pattern: matcher.Pattern, BaseURL: matcher.BaseURL, IgnoreCase: true})
		}
	}
	return p
}

// requiredWords returns words of which every match holds one, or nil.
func requiredWords(re *syntax.Regexp) (words []string) {
	switch re.Op {
	case syntax.OpLiteral:
		if re.Flags&syntax.FoldCase != 0 {
			// Under (?i), s also matches ſ, which is no s in lower case.
			return longestWord(string(re.Rune), "s")
		}
		return longestWord(string(re.Rune), "")
	case syntax.OpCapture, syntax.OpPlus:
		return requiredWords(re.Sub[0])
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			words = Rarer(words, requiredWords(sub))
		}
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			alternatives := requiredWords(sub)
			if alternatives == nil {
				return nil
			}
			words = append(words, alternatives...)
		}
	default:
	}
	return words
}

// longestWord returns the longest run of ASCII in text that has no slash and none of
// breaks, in lower case. Merging slashes and resolving dots cannot make such a run.
func longestWord(text, breaks string) (words []string) {
	isBreak := func(r rune) bool { return r == '/' || r >= utf8.RuneSelf || strings.ContainsRune(breaks, r) }
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), isBreak) {
		words = Rarer(words, []string{word})
	}
	return words
}

// Rarer returns the list that fewer paths should hold a word of.
func Rarer(a, b []string) []string {
	shortest := func(words []string) int {
		if words == nil {
			return 0
		}
		return len(slices.MinFunc(words, func(x, y string) int { return len(x) - len(y) }))
	}
	if shortest(b) > shortest(a) {
		return b
	}
	return a
}

func (s *Set) words() (best []string) {
	for _, alternatives := range s.Patterns {
		if slices.ContainsFunc(alternatives, func(p Pattern) bool { return p.words == nil }) {
			continue
		}
		var words []string
		for _, p := range alternatives {
			words = append(words, p.words...)
		}
		best = Rarer(best, words)
	}
	return best
}

func areSuffixes(alternatives []Pattern) bool {
	return !slices.ContainsFunc(alternatives, func(p Pattern) bool { return !p.IsSuffix })
}

// MindsCase reports whether a path can fail the patterns for its letter case.
func (c *Condition) MindsCase() bool {
	return slices.ContainsFunc(c.Patterns, func(p Pattern) bool { return p.mindsCase })
}

// SpellsCapitals reports whether some pattern has a Lowercased matcher.
func (c *Condition) SpellsCapitals() bool {
	return slices.ContainsFunc(c.Patterns, func(p Pattern) bool { return p.Lowercased != nil })
}

// NeedsCapitals reports whether a path that matches may fail once it is lowercased.
func (c *Condition) NeedsCapitals() bool {
	return slices.ContainsFunc(c.Patterns, func(p Pattern) bool { return p.hasCapitalClass }) ||
		slices.ContainsFunc(c.Sets, func(set Set) bool { return len(set.Others) > 0 })
}

// Spells returns the readings whose sign some pattern holds itself.
func (c *Condition) Spells() (names reading.Names) {
	for i := range c.Patterns {
		names |= c.Patterns[i].Spells
	}
	return names
}
