package load

import (
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig/caddyfile"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/source"
)

// MatcherName is the name of UnknownMatcher in a config.
const MatcherName = "normalize_url_stand_in"

// An UnknownMatcher stands for matchers whose answers cannot be worked out here. It lists
// their names: a plugin's, an @name that is not defined, or $NAME for an unset variable.
type UnknownMatcher []string

// An Oracle answers for such matchers. A request's context holds it under OracleKey.
type Oracle interface {
	Matches(name string) bool
}

// OracleKey is the context key of an Oracle.
type OracleKey struct{}

// Only a load registers it, so that no server lists or accepts it.
var registerMatcher = sync.OnceFunc(func() { caddy.RegisterModule(new(UnknownMatcher)) })

// CaddyModule gives a matcher the name of what it stands for, so that reports show that.
func (m *UnknownMatcher) CaddyModule() caddy.ModuleInfo {
	name := MatcherName
	if len(*m) > 0 {
		name = strings.Join(*m, " and ")
	}
	return caddy.ModuleInfo{ID: caddy.ModuleID("http.matchers." + name), New: func() caddy.Module { return new(UnknownMatcher) }}
}

// UnmarshalCaddyfile implements caddyfile.Unmarshaler.
func (m *UnknownMatcher) UnmarshalCaddyfile(d *caddyfile.Dispenser) error {
	for d.Next() {
		*m = append(*m, d.RemainingArgs()...)
	}
	return nil
}

// MatchWithError is true for a request that has no Oracle.
func (m *UnknownMatcher) MatchWithError(r *http.Request) (bool, error) {
	oracle, _ := r.Context().Value(OracleKey{}).(Oracle)
	return oracle == nil || !slices.ContainsFunc(*m, func(name string) bool { return !oracle.Matches(name) }), nil
}

// fillMatcher takes a line whose words from start on are a matcher, or whose block is a set of them.
func (dr *drafter) fillMatcher(n *node, start int) error {
	for start < len(n.tokens) && n.tokens[start].Text == "not" {
		start++
	}
	if start == len(n.tokens) {
		return dr.fillMatcherSet(n)
	}
	name, err := dr.unknownMatcherIn(n, start)
	if err != nil {
		return err
	}
	if name == "" {
		n.block, err = dr.options(n.line.Block, false)
		return err
	}
	n.tokens = append(n.tokens[:start], wordsAsTokens(MatcherName, name)...)
	return nil
}

func (dr *drafter) fillMatcherSet(set *node) error {
	for _, line := range set.line.Block {
		n := dr.head(line)
		if err := dr.fillMatcher(n, 0); err != nil {
			return err
		}
		set.block = append(set.block, n)
	}
	return nil
}

// unknownMatcherIn returns the name for an UnknownMatcher, or "" if Caddy can have the matcher as it is.
func (dr *drafter) unknownMatcherIn(n *node, start int) (string, error) {
	written := n.line.Tokens[start:]
	name := written[0].Text
	isExpression := written[0].Quoted() || name == "expression"
	// No guess is sure to fit into an expression, or to be a matcher's name.
	cannotGuess := isExpression || dr.isUnset(name)
	if unset := dr.unsetIn(textsOf(written)...); unset != nil && cannotGuess {
		return "$" + unset[0], nil
	}
	if isExpression || HasModule("http.matchers."+name) || !isPluginName(name) {
		return "", nil
	}
	if isDirective(name) {
		return "", n.line.Errorf("unrecognized matcher: %s; that is a directive, and no site's address starts with @", name)
	}
	if meant := likelyMeant(name, moduleNames("http.matchers")); meant != "" {
		return "", n.line.Errorf("unrecognized matcher: %s; did you mean %s?", name, meant)
	}
	dr.standInAt(n.line.Place, StandIn{Kind: Matcher, Name: name})
	return name, nil
}

// unseenMatcher defines an @name that a missing import may have defined.
func unseenMatcher(use *source.Statement, name string) *node {
	return newNode(use, name, MatcherName, name)
}
