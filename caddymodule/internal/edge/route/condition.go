package route

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/fileserver"
	maphandler "github.com/caddyserver/caddy/v2/modules/caddyhttp/map"
)

// Inputs is a set of things on which the answer of a matcher may depend.
type Inputs uint8

// The inputs.
const (
	Path Inputs = 1 << iota
	Query
	// Original is the URL from before any rewrite, as in {orig_uri}.
	Original
	// Request is the rest of the request: its method, host, headers and so on.
	Request
	// Variables are what vars, map and root define, and regexp captures.
	Variables
	// Disk is the file system.
	Disk

	// URL is the inputs that have readings.
	URL = Path | Query | Original
	// Anything is for placeholders, expressions and plugins, which we do not look into.
	Anything = Path | Query | Request | Variables
)

// Has reports whether the two sets share a member.
func (in Inputs) Has(other Inputs) bool {
	return in&other != 0
}

// A Condition is the matchers of a route. It holds if any of its sets does, or if it has none.
type Condition struct {
	Matchers caddyhttp.MatcherSets
	Sets     []Set
	// Reads is what the sets depend on. The URL counts only for those that do not ask the disk.
	Reads Inputs
	// Captures means that asking may set placeholders.
	Captures bool
	// Hosts are the only hosts for which the condition can hold, or nil.
	Hosts []string
	// Patterns are all that match the path, those under `not` too.
	Patterns []Pattern
	// Name shows the matchers that read the URL, as a Caddyfile would: "path /admin/*".
	Name string

	// A path that holds none of the words cannot match. They are nil if there is no such list.
	Words    []string
	bySuffix bool
}

// A Set is matchers that must all match.
type Set struct {
	Matchers caddyhttp.MatcherSet
	// Patterns has the alternatives of each path, path_regexp and url_pattern
	// matcher that is not under `not`. Others are all other matchers.
	Patterns [][]Pattern
	Others   caddyhttp.MatcherSet
	Reads    Inputs
}

// NewCondition describes provisioned matchers.
func NewCondition(matchers caddyhttp.MatcherSets) Condition {
	c := Condition{Matchers: matchers, bySuffix: len(matchers) > 0}
	var names []string
	allHaveWords, allHaveHosts := true, true
	for _, matcherSet := range matchers {
		set, name := c.describeSet(matcherSet)
		if set.Reads.Has(Disk) {
			// The disk decides here, not a back end. php_fastcgi hides `not path */` in such a set.
			set.Reads, set.Patterns = set.Reads&^URL, nil
		} else if name != "" {
			names = append(names, name)
		}
		words, hosts := set.words(), HostsIn(matcherSet)
		c.Sets, c.Reads, c.Words = append(c.Sets, set), c.Reads|set.Reads, append(c.Words, words...)
		for _, matcher := range hosts {
			c.Hosts = append(c.Hosts, *matcher.(*caddyhttp.MatchHost)...)
		}
		allHaveWords, allHaveHosts = allHaveWords && words != nil, allHaveHosts && hosts != nil
		c.bySuffix = c.bySuffix && slices.ContainsFunc(set.Patterns, areSuffixes)
	}
	if !allHaveWords {
		c.Words = nil
	}
	if !allHaveHosts {
		c.Hosts = nil
	}
	c.Name = strings.Join(names, " or ")
	return c
}

// ForPattern returns a route that has one `path` pattern, and is in no table.
func ForPattern(pattern string) *Route {
	return &Route{Condition: NewCondition(caddyhttp.MatcherSets{{provisioned(&caddyhttp.MatchPath{pattern})}})}
}

// HostsIn returns the host matchers of a set.
func HostsIn(set caddyhttp.MatcherSet) (hosts caddyhttp.MatcherSet) {
	for _, matcher := range set {
		if _, ok := matcher.(*caddyhttp.MatchHost); ok {
			hosts = append(hosts, matcher)
		}
	}
	return hosts
}

// HasPatterns reports whether some set matches paths by a pattern that is not under `not`.
func (c *Condition) HasPatterns() bool {
	return slices.ContainsFunc(c.Sets, func(set Set) bool { return len(set.Patterns) > 0 })
}

// MayMatch is false if the condition fails for a decoded, lowercased path, and
// for any path that is cut from it. It costs far less than the matchers.
func (c *Condition) MayMatch(lowerPath string) bool {
	for _, word := range c.Words {
		if strings.Contains(lowerPath, word) {
			return true
		}
	}
	return c.Words == nil
}

func (c *Condition) describeSet(matchers caddyhttp.MatcherSet) (set Set, name string) {
	set.Matchers = matchers
	var names []string
	for i := range matchers {
		m := c.describe(matchers[i : i+1])
		if set.Reads |= m.reads; m.reads.Has(URL) {
			names = append(names, m.name)
		}
		if c.Patterns = append(c.Patterns, m.patterns...); m.patterns != nil {
			set.Patterns = append(set.Patterns, m.patterns)
		} else {
			set.Others = append(set.Others, matchers[i])
		}
	}
	slices.Sort(names) // Caddy keeps a set in no fixed order
	return set, strings.Join(names, " and ")
}

type matcher struct {
	name     string
	reads    Inputs
	patterns []Pattern
}

var callsFile = regexp.MustCompile(`\bfile\s*\(`)

// describe takes a set of one, since Caddy has no type for a matcher.
func (c *Condition) describe(one caddyhttp.MatcherSet) matcher {
	name := caddy.GetModuleName(one[0])
	withArgs := func(reads Inputs, args ...string) matcher {
		text := strings.Join(args, " ")
		if strings.Contains(text, "{") {
			reads |= Anything | readsOriginal(text)
		}
		return matcher{name: strings.TrimSpace(name + " " + text), reads: reads}
	}
	switch m := one[0].(type) {
	case *caddyhttp.MatchPath:
		described := withArgs(Path, *m...)
		described.patterns = globs(*m)
		return described
	case *caddyhttp.MatchPathRE:
		c.Captures = true
		return matcher{name + " " + m.Pattern, Path, []Pattern{regexpPattern(m)}}
	case *caddyhttp.MatchURLPattern:
		c.Captures = true
		return matcher{name + " " + m.Pattern, Path | Query | Request, []Pattern{urlPattern(m)}}
	case *caddyhttp.MatchQuery:
		return withArgs(Query, pairs(*m, "=")...)
	case *caddyhttp.MatchHost:
		return withArgs(Request, *m...)
	case *caddyhttp.MatchHeader:
		return withArgs(Request, pairs(*m, " ")...)
	case *caddyhttp.VarsMatcher:
		return withArgs(Variables, pairs(*m, " ")...)
	case *caddyhttp.MatchVarsRE:
		c.Captures = true
		described := withArgs(Variables, slices.Sorted(maps.Keys(*m))...)
		for _, key := range slices.Sorted(maps.Keys(*m)) {
			described.name += " " + (*m)[key].Pattern
		}
		return described
	case *caddyhttp.MatchHeaderRE:
		c.Captures = true
		return withArgs(Request)
	case *caddyhttp.MatchMethod, *caddyhttp.MatchProtocol, caddyhttp.MatchProtocol, caddyhttp.MatchHost,
		*caddyhttp.MatchTLS, *caddyhttp.MatchRemoteIP, *caddyhttp.MatchClientIP:
		return withArgs(Request)
	case *fileserver.MatchFile:
		c.Captures = true
		return withArgs(Disk | Variables)
	case *caddyhttp.MatchNot:
		return c.describeNot(m)
	case *caddyhttp.MatchExpression:
		c.Captures = true
		if callsFile.MatchString(m.Expr) {
			return withArgs(Anything|Disk, m.Expr)
		}
		return withArgs(Anything, m.Expr)
	}
	c.Captures = true
	return matcher{name: name, reads: Anything}
}

func (c *Condition) describeNot(not *caddyhttp.MatchNot) (described matcher) {
	var names []string
	for _, matchers := range not.MatcherSets {
		set, name := c.describeSet(matchers)
		if described.reads |= set.Reads; name != "" {
			names = append(names, "not "+name)
		}
	}
	described.name = strings.Join(names, " and ")
	return described
}

func pairs(fields map[string][]string, separator string) (all []string) {
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		all = append(all, name+separator+strings.Join(fields[name], ","))
	}
	return all
}

func readsOriginal(text string) Inputs {
	if strings.Contains(text, "http.request.orig_uri") {
		return Original
	}
	return 0
}

func mapReadsOriginal(handler caddyhttp.MiddlewareHandler) bool {
	m, ok := handler.(*maphandler.Handler)
	return ok && readsOriginal(m.Source) != 0
}

// A map is evaluated when its placeholder is, so any placeholder may read what a map does.
func (c *Condition) readsThroughMaps(mapsReadOriginal bool) Inputs {
	if mapsReadOriginal && c.Reads&Anything == Anything {
		return Original
	}
	return 0
}

// AsksOnlyForHost reports whether the condition has no matchers but those for the host.
func (c *Condition) AsksOnlyForHost() bool {
	return !slices.ContainsFunc(c.Sets, func(set Set) bool { return len(HostsIn(set.Matchers)) != len(set.Matchers) })
}

// PatternsOf returns those of a path, path_regexp or url_pattern matcher, which it takes as a set of one.
func PatternsOf(one caddyhttp.MatcherSet) []Pattern {
	return new(Condition).describe(one).patterns
}
