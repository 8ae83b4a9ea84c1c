package route

import (
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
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

// IsOpaque reports whether the inputs are those of a placeholder, an expression or a plugin.
func (in Inputs) IsOpaque() bool {
	return in&Anything == Anything
}

// A Condition is the matchers of a route. It holds if any of its sets does, or if it has none.
type Condition struct {
	Matchers caddyhttp.MatcherSets
	Sets     []Set
	// Reads is what the sets depend on. The URL counts only for those that do not ask the disk.
	Reads Inputs
	// Hosts are the only hosts for which the condition can hold, or nil.
	Hosts []string
	// Patterns are all that match the path, those under `not` too.
	Patterns []Pattern
	// PathMatchers has the same patterns by matcher, but for those beside a `file` matcher.
	PathMatchers []PathMatcher
	// Spells are the readings whose sign some pattern holds itself.
	Spells reading.Names
	// Name shows the matchers that read the URL, as a Caddyfile would: "path /admin/*".
	Name string

	// Sieve is that of the PathMatchers, if there are any, and Bits are theirs in it.
	Sieve *Sieve
	Bits  uint64
	// NeedsPattern means that the condition fails for a path that matches none of them.
	NeedsPattern bool

	query          queryUse
	captures       []capture
	bySuffix       bool
	exemptsClients bool
	isSteerable    bool
}

// A Set is matchers that must all match.
type Set struct {
	Matchers caddyhttp.MatcherSet
	// Patterns has the alternatives of each path, path_regexp and url_pattern matcher that is not under `not`.
	Patterns [][]Pattern
	Reads    Inputs
	// Deciding are the indexes of the PathMatchers that must match, or must not if they are negated.
	Deciding []int
	// Fixed are the matchers that read neither the URL nor the disk, and set nothing.
	Fixed caddyhttp.MatcherSet
	// IsDecided means that the set has no matchers but those two kinds.
	IsDecided bool
}

// A PathMatcher is one path, path_regexp or url_pattern matcher. It matches if any of its patterns does.
type PathMatcher struct {
	Patterns []Pattern
	// IsNegated means that it stands under `not`.
	IsNegated bool
	// Sieve and Bit are set in a Table.
	Sieve *Sieve
	Bit   uint64

	// words are those of all its patterns, or nil if one has none.
	words   []string
	isGlobs bool
	// isDeciding is as in a Set.
	isDeciding bool
}

// NewCondition describes provisioned matchers.
func NewCondition(matchers caddyhttp.MatcherSets) Condition {
	return knownPatterns{}.newCondition(matchers)
}

func (known knownPatterns) newCondition(matchers caddyhttp.MatcherSets) Condition {
	c := Condition{Matchers: matchers, bySuffix: len(matchers) > 0}
	var names []string
	for _, matcherSet := range matchers {
		described := known.describeSet(matcherSet)
		c.addSet(matcherSet, described)
		if described.name != "" && !described.reads.Has(Disk) {
			names = append(names, described.name)
		}
	}
	c.Name = strings.Join(names, " or ")
	c.Hosts = hostsOf(c.Sets)
	for _, p := range c.Patterns {
		c.Spells |= p.Spells
	}
	return c
}

func (c *Condition) addSet(matchers caddyhttp.MatcherSet, described description) {
	set := Set{Matchers: matchers, Patterns: described.required, Reads: described.reads, Fixed: described.fixed}
	markNarrowed(set.Patterns)
	for _, m := range described.pathMatchers {
		c.Patterns = append(c.Patterns, m.Patterns...)
	}
	if set.Reads.Has(Disk) {
		// The disk decides here, not a back end. php_fastcgi hides `not path */` in such a set.
		set.Reads &^= URL
		set.Patterns = nil
	} else {
		set.IsDecided = !described.isUndecided
		for _, m := range described.pathMatchers {
			m.findWords()
			if m.isDeciding {
				set.Deciding = append(set.Deciding, len(c.PathMatchers))
			}
			c.PathMatchers = append(c.PathMatchers, m)
		}
	}
	c.Sets = append(c.Sets, set)
	c.Reads |= set.Reads
	c.captures = append(c.captures, described.captures...)
	c.bySuffix = c.bySuffix && slices.ContainsFunc(set.Patterns, areSuffixes)
	c.exemptsClients = c.exemptsClients || described.exemptsClients
	c.isSteerable = c.isSteerable || described.isSteerable
	c.query.add(described.query)
}

func markNarrowed(matchers [][]Pattern) {
	if !slices.ContainsFunc(matchers, func(alternatives []Pattern) bool { return !areSuffixes(alternatives) }) {
		return
	}
	for _, alternatives := range matchers {
		for i := 0; i < len(alternatives) && areSuffixes(alternatives); i++ {
			alternatives[i].IsNarrowed = true
		}
	}
}

// hostsOf returns nil if one of the sets is for any host.
func hostsOf(sets []Set) (hosts []string) {
	for _, set := range sets {
		matchers := HostsIn(set.Matchers)
		if matchers == nil {
			return nil
		}
		for _, matcher := range matchers {
			hosts = append(hosts, *matcher.(*caddyhttp.MatchHost)...)
		}
	}
	return hosts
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

// AsksOnlyForHost reports whether the condition has no matchers but those for the host.
func (c *Condition) AsksOnlyForHost() bool {
	return !slices.ContainsFunc(c.Sets, func(set Set) bool { return len(HostsIn(set.Matchers)) != len(set.Matchers) })
}

// HasPatterns reports whether some set matches paths by a pattern that is not under `not`.
func (c *Condition) HasPatterns() bool {
	return slices.ContainsFunc(c.Sets, func(set Set) bool { return len(set.Patterns) > 0 })
}

// ClientMaySteer reports whether a client can change the answer for one path, by a header, the method or the query.
func (c *Condition) ClientMaySteer() bool {
	return c.isSteerable
}

// HasRegexps reports whether asking may set the placeholders of a regexp's groups.
func (c *Condition) HasRegexps() bool {
	return c.captures != nil
}

// Captures reports whether asking may set placeholders.
func (c *Condition) Captures() bool {
	return c.HasRegexps() || c.Reads.Has(Disk) || c.Reads.IsOpaque()
}
