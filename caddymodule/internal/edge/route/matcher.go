package route

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/fileserver"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/paste"
)

// A description is what the table knows of one matcher, or of several that must all match.
type description struct {
	name     string
	reads    Inputs
	captures []capture
	// pathMatchers are all, and required the patterns of those that must match.
	pathMatchers []PathMatcher
	required     [][]Pattern
	// fixed and isUndecided are as in a Set.
	fixed       caddyhttp.MatcherSet
	isUndecided bool
	query       queryUse
	// asksAddress is true of remote_ip and client_ip, and exemptsClients of those under `not`.
	asksAddress, exemptsClients bool
	isSteerable                 bool
}

func (known knownPatterns) describeSet(matchers caddyhttp.MatcherSet) (all description) {
	var names []string
	for one := range slices.Chunk(matchers, 1) {
		d := known.describeMatcher(one)
		all.add(d)
		isDeciding := len(d.pathMatchers) > 0 && d.pathMatchers[0].isDeciding
		if !d.reads.Has(URL|Disk) && d.captures == nil {
			all.fixed = append(all.fixed, one...)
		} else if !isDeciding {
			all.isUndecided = true
		}
		if d.reads.Has(URL) {
			names = append(names, d.name)
		}
	}
	slices.Sort(names) // Caddy keeps a set in no fixed order
	all.name = strings.Join(names, " and ")
	return all
}

func (d *description) add(other description) {
	d.reads |= other.reads
	d.captures = append(d.captures, other.captures...)
	d.pathMatchers = append(d.pathMatchers, other.pathMatchers...)
	d.required = append(d.required, other.required...)
	d.query.add(other.query)
	d.isSteerable = d.isSteerable || other.isSteerable
	d.asksAddress = d.asksAddress || other.asksAddress
	d.exemptsClients = d.exemptsClients || other.exemptsClients
}

// PatternsOf returns those of a path, path_regexp or url_pattern matcher, which it takes as a set of one.
func PatternsOf(one caddyhttp.MatcherSet) []Pattern {
	return slices.Concat(knownPatterns{}.describeMatcher(one).required...)
}

var callsFile = regexp.MustCompile(`\bfile\s*\(`)

// describeMatcher takes a set of one, since Caddy has no type for a matcher.
func (known knownPatterns) describeMatcher(one caddyhttp.MatcherSet) description {
	name := caddy.GetModuleName(one[0])
	switch m := one[0].(type) {
	case *caddyhttp.MatchNot:
		return known.describeNot(m)
	case *caddyhttp.MatchPath:
		return withArgs(name, Path, *m...).withPatterns(known.globs(*m)...)
	case *caddyhttp.MatchPathRE:
		return reads(name+" "+m.Pattern, Path).capturing(capture{m.Name, "{" + paste.Path + "}"}).withPatterns(known.regexp(m))
	case *caddyhttp.MatchURLPattern:
		return reads(name+" "+m.Pattern, Path|Query|Request).withPatterns(urlPattern(m))
	case *caddyhttp.MatchQuery:
		return describeQuery(name, *m)
	case *caddyhttp.MatchHost:
		return withArgs(name, Request, *m...).forSite()
	case *caddyhttp.MatchHeader:
		return withArgs(name, Request, pairs(*m, " ")...)
	case *caddyhttp.VarsMatcher:
		return withArgs(name, Variables, pairs(*m, " ")...)
	case *caddyhttp.MatchVarsRE:
		return describeVarsRegexp(name, *m)
	case *caddyhttp.MatchHeaderRE:
		return reads(name, Request).capturing(capturesOfHeaders(*m)...)
	case *caddyhttp.MatchRemoteIP, *caddyhttp.MatchClientIP:
		return description{name: name, reads: Request, asksAddress: true}
	case caddyhttp.MatchHost:
		return reads(name, Request).forSite()
	case *caddyhttp.MatchMethod, *caddyhttp.MatchProtocol, caddyhttp.MatchProtocol, *caddyhttp.MatchTLS:
		return reads(name, Request)
	case *fileserver.MatchFile:
		return reads(name, Disk|Variables)
	case *caddyhttp.MatchExpression:
		if callsFile.MatchString(m.Expr) {
			return withArgs(name, Anything|Disk, m.Expr).capturing(capturesOfExpression(m.Expr)...)
		}
		return withArgs(name, Anything, m.Expr).capturing(capturesOfExpression(m.Expr)...)
	}
	return reads(name, Anything)
}

func reads(name string, inputs Inputs) description {
	return description{name: name, reads: inputs, isSteerable: inputs.Has(Request | Query), query: queryUse{readsAll: inputs.Has(Query)}}
}

// withArgs is for a matcher whose arguments may hold placeholders.
func withArgs(name string, inputs Inputs, args ...string) description {
	text := strings.Join(args, " ")
	if strings.Contains(text, "{") {
		inputs |= Anything | readsOriginal(text)
	}
	return reads(strings.TrimSpace(name+" "+text), inputs)
}

func readsOriginal(text string) Inputs {
	if strings.Contains(text, "http.request.orig_uri") {
		return Original
	}
	return 0
}

// forSite is for a host, with which a client can only pick another site.
func (d description) forSite() description {
	d.isSteerable = false
	return d
}

func (d description) capturing(captures ...capture) description {
	d.captures = captures
	return d
}

func (d description) withPatterns(patterns ...Pattern) description {
	if len(patterns) > 0 {
		d.pathMatchers = []PathMatcher{{Patterns: patterns, isGlobs: patterns[0].Syntax == Glob, isDeciding: true}}
		d.required = [][]Pattern{patterns}
	}
	return d
}

func describeQuery(name string, m caddyhttp.MatchQuery) description {
	d := withArgs(name, Query, pairs(m, "=")...)
	// With no pair, the matcher asks for an empty query.
	d.query = queryUse{matchers: []caddyhttp.MatchQuery{m}, readsAll: d.reads.IsOpaque() || len(m) == 0}
	return d
}

// Its regexps may hold braces, which are no placeholders.
func describeVarsRegexp(name string, m caddyhttp.MatchVarsRE) description {
	keys := slices.Sorted(maps.Keys(m))
	d := withArgs(name, Variables, keys...).capturing(capturesOfVars(m)...)
	for _, key := range keys {
		d.name += " " + m[key].Pattern
	}
	return d
}

func (known knownPatterns) describeNot(not *caddyhttp.MatchNot) (all description) {
	var names []string
	for _, matchers := range not.MatcherSets {
		d := known.describeSet(matchers)
		all.add(d)
		if d.name != "" {
			names = append(names, "not "+d.name)
		}
	}
	all.name = strings.Join(names, " and ")
	all.required = nil
	all.asksAddress, all.exemptsClients = all.exemptsClients, all.asksAddress
	// Only `not path …` is sure to fail a request by its pattern alone.
	isPlain := len(not.MatcherSets) == 1 && len(not.MatcherSets[0]) == 1 && len(all.pathMatchers) == 1 && !all.pathMatchers[0].IsNegated
	for i := range all.pathMatchers {
		m := &all.pathMatchers[i]
		m.IsNegated = !m.IsNegated
		m.isDeciding = m.isDeciding && isPlain
	}
	return all
}

func pairs(fields map[string][]string, separator string) (all []string) {
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		all = append(all, name+separator+strings.Join(fields[name], ","))
	}
	return all
}
