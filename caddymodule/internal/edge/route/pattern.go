package route

import (
	"cmp"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/pattern"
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
	// IsNarrowed means that it is a suffix, and that another matcher of its set asks for more of the path.
	IsNarrowed bool
	// Each path that matches holds one of Words, in some letter case. They are nil if there is no such list.
	Words []string

	automaton *pattern.Automaton
	// capitals gives the letter case of a pattern that minds it, and is no regexp.
	capitals *pattern.Automaton
}

// Match says whether the pattern matches a path, which is cleaned as Caddy's matchers do it.
func (p *Pattern) Match(cleanPath string) pattern.Answer {
	// A matcher may list many suffixes, and each would read a long path to its end.
	if tail := utf8.UTFMax * len(p.Text); p.IsSuffix && p.Syntax == Glob && len(cleanPath) > tail && p.capitals == nil {
		cleanPath = cleanPath[len(cleanPath)-tail:]
	}
	answer := p.automaton.Match(cleanPath)
	if answer == pattern.Yes && p.capitals != nil {
		return p.capitals.Match(cleanPath)
	}
	return answer
}

// Recase returns a lowercased path with the capitals that the pattern spells, if it has a place for them.
// For ^/api/(Admin|Audit)/ it makes /api/Admin/x of /api/admin/x, which a router that ignores case serves alike.
func (p *Pattern) Recase(lowerPath string) (path string, found bool) {
	path, answer := cmp.Or(p.capitals, p.automaton).Recase(lowerPath)
	return path, answer == pattern.Yes
}

// knownPatterns are those that have been parsed. Thousands of sites may import the same, and then share an automaton.
type knownPatterns map[patternKey]Pattern

type patternKey struct {
	syntax Syntax
	text   string
}

func (known knownPatterns) get(key patternKey, parse func(text string) Pattern) Pattern {
	p, isKnown := known[key]
	if !isKnown {
		p = parse(key.text)
		known[key] = p
	}
	return p
}

func (known knownPatterns) globs(matcher caddyhttp.MatchPath) (patterns []Pattern) {
	for _, text := range matcher {
		patterns = append(patterns, known.get(patternKey{Glob, text}, globPattern))
	}
	return patterns
}

// regexp keeps the route's own matcher, whose name is that of its captures.
func (known knownPatterns) regexp(matcher *caddyhttp.MatchPathRE) Pattern {
	p := known.get(patternKey{Regexp, matcher.Pattern}, regexpPattern)
	p.Matcher = matcher
	return p
}

func globPattern(text string) Pattern {
	p := Pattern{
		Syntax:       Glob,
		Text:         text,
		Matcher:      caddyhttp.MatchPath{text},
		Spells:       reading.SpelledBy(text),
		IsAboutSlash: strings.HasSuffix(text, "*/"),
		IsSuffix:     strings.HasPrefix(text, "*") && !strings.ContainsAny(text[1:], "*/"),
		automaton:    pattern.Glob(text),
		Words:        wordsOfGlob(text),
	}
	if strings.Contains(text, "%*") { // the wildcard for a segment in which %2F is data
		p.Spells |= reading.EncodedSlash
	}
	return p
}

func regexpPattern(text string) Pattern {
	p := Pattern{
		Syntax:       Regexp,
		Text:         text,
		automaton:    pattern.Regexp(text),
		IsAboutSlash: strings.HasSuffix(text, "/$"),
		IsSuffix:     strings.HasSuffix(text, "$") && !strings.Contains(text, "/"),
	}
	parsed, err := syntax.Parse(text, syntax.Perl)
	if err != nil {
		return p
	}
	p.Words = wordsOfRegexp(parsed)
	eachLiteral(parsed, func(literal *syntax.Regexp) { p.Spells |= reading.SpelledBy(string(literal.Rune)) })
	return p
}

func eachLiteral(re *syntax.Regexp, visit func(*syntax.Regexp)) {
	for _, sub := range re.Sub {
		eachLiteral(sub, visit)
	}
	if re.Op == syntax.OpLiteral {
		visit(re)
	}
}

var (
	urlPatternOrigin  = regexp.MustCompile(`^[^/]*://[^/]*`)
	urlPatternLiteral = regexp.MustCompile(`[/;%][\w.;%-]*`)
)

func urlPattern(matcher *caddyhttp.MatchURLPattern) Pattern {
	p := Pattern{Syntax: URLPattern, Text: matcher.Pattern, Matcher: matcher, automaton: pattern.Unknown}
	literals := urlPatternLiteral.FindAllString(urlPatternOrigin.ReplaceAllString(p.Text, ""), -1)
	for _, literal := range literals {
		p.Spells |= reading.SpelledBy(literal)
	}
	if !matcher.IgnoreCase {
		p.capitals = pattern.Regexp(inOrder(literals))
	}
	return p
}

// inOrder returns a regexp for the paths that hold the escaped texts, with anything between them.
func inOrder(texts []string) string {
	var quoted []string
	for _, text := range texts {
		quoted = append(quoted, regexp.QuoteMeta(strings.ToValidUTF8(reading.Decode(text), "\uFFFD")))
	}
	return "(?s)^" + strings.Join(quoted, ".*?")
}

var globWildcard = regexp.MustCompile(`%?\*|\?|\[[^\]]*\]|\{[^}]*\}|\\|//+`)

// ForPatterns returns a route for each `path` pattern, which is in no table. Its Matchers are Caddy's, and its
// Sieve ignores letter case as they do. Its pattern minds that, since the program that enforces the pattern may.
func ForPatterns(globs []string) (routes []*Route) {
	for _, glob := range globs {
		routes = append(routes, forPattern(glob))
	}
	for batch := range slices.Chunk(routes, sieveBits) {
		newSifter().addRoutes(batch)
		batch[0].Sieve.NamesAliases = true
	}
	return routes
}

func forPattern(glob string) *Route {
	literals := inOrder(globWildcard.Split(glob, -1)) + "$"
	ignoringCase := &caddyhttp.MatchPath{glob}
	mindingCase := &caddyhttp.MatchPathRE{MatchRegexp: caddyhttp.MatchRegexp{Pattern: literals}}
	// Neither can fail: a glob is only lowercased, and the regexp is all quoted.
	_ = ignoringCase.Provision(caddy.Context{})
	_ = mindingCase.Provision(caddy.Context{})

	r := &Route{Condition: NewCondition(caddyhttp.MatcherSets{{ignoringCase}})}
	r.Name = "path " + glob
	p := r.Patterns[0]
	p.Matcher = caddyhttp.MatcherSet{ignoringCase, mindingCase}
	p.capitals = pattern.Regexp(literals)
	r.PathMatchers[0].Patterns = []Pattern{p}
	return r
}

func areSuffixes(alternatives []Pattern) bool {
	return !slices.ContainsFunc(alternatives, func(p Pattern) bool { return !p.IsSuffix })
}
