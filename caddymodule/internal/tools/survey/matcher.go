// Package survey answers the questions about a route table that only the commands ask.
package survey

import (
	"cmp"
	"iter"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/fileserver"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/load"
)

// A Subject is what a matcher asks about.
type Subject uint8

// The subjects, in the order in which the matchers of a set are listed.
const (
	Path Subject = iota
	Negation
	Disk
	Host
	Query
	Method
	Protocol
	Header
	Peer
	Variable
	Expression
	Plugin
)

// Sets are the matchers of a route. They match if all matchers of one set do, or if there is no set.
type Sets [][]*Matcher

// A Matcher describes one of Caddy's.
type Matcher struct {
	// Real is the matcher as a set of one, since Caddy has no type for a matcher.
	Real    caddyhttp.MatcherSet
	Subject Subject
	// Not are the sets of a Negation. IsNegated means that the matcher stands in those of an odd number.
	Not       Sets
	IsNegated bool
	// Clues are the patterns of a Path matcher.
	Clues []*Clue
	// Hints are Path matchers whose answers tell that of another matcher, unless that IsOpaque. Caddy does not have them.
	Hints    []*Matcher
	IsOpaque bool
	// Fields are the headers, the vars or the placeholders that it reads by name.
	Fields []string
	// Samples are clients for whom the answer may be another than for a plain one.
	Samples []Client
	// MayFail means that it may return an error, which leads to the error routes.
	MayFail bool

	// readsAnything means that more of a request may matter than its Fields and its placeholders say.
	readsAnything bool
	index         *Index
}

// SetsOf describes the matchers of a route.
func SetsOf(r *route.Route) Sets {
	return describeSets(r.Matchers, false)
}

// All yields every matcher but the negations themselves.
func (sets Sets) All() iter.Seq[*Matcher] {
	var all []*Matcher
	for _, m := range slices.Concat(sets...) {
		if m.Subject == Negation {
			all = slices.AppendSeq(all, m.Not.All())
		} else {
			all = append(all, m)
		}
	}
	return slices.Values(all)
}

// Name is that of the matcher's module.
func (m *Matcher) Name() string {
	return caddy.GetModuleName(m.Real[0])
}

func describeSets(provisioned caddyhttp.MatcherSets, isNegated bool) (sets Sets) {
	for _, realSet := range provisioned {
		var set []*Matcher
		for one := range slices.Chunk(realSet, 1) {
			m := &Matcher{Real: one, IsNegated: isNegated}
			m.describe()
			set = append(set, m)
		}
		// Caddy keeps a set in no fixed order.
		slices.SortFunc(set, func(a, b *Matcher) int {
			return cmp.Or(cmp.Compare(a.Subject, b.Subject), strings.Compare(a.Name(), b.Name()))
		})
		sets = append(sets, set)
	}
	return sets
}

// describe is the only code of the commands that tells Caddy's matchers apart.
func (m *Matcher) describe() {
	switch typed := m.Real[0].(type) {
	case *caddyhttp.MatchPath, *caddyhttp.MatchPathRE:
		m.setClues(route.PatternsOf(m.Real))
	case *caddyhttp.MatchURLPattern:
		m.Subject, m.IsOpaque = Query, true
		m.hint(route.Glob, urlPatternGroup.ReplaceAllString(urlPatternOrigin.ReplaceAllString(typed.Pattern, ""), "*"))
	case *caddyhttp.MatchNot:
		m.Subject, m.Not = Negation, describeSets(typed.MatcherSets, !m.IsNegated)
	case *fileserver.MatchFile:
		m.Subject = Disk
		m.MayFail = slices.ContainsFunc(typed.TryFiles, func(name string) bool { return strings.HasPrefix(name, "=") })
		m.hint(route.Regexp, FileName)
	case *caddyhttp.MatchHost:
		m.Subject, m.Samples = Host, samplesOf(*typed, func(host string) Client { return Client{Host: SampleHost(host)} })
	case caddyhttp.MatchHost:
		m.Subject = Host
	case *caddyhttp.MatchQuery:
		m.Subject, m.Samples = Query, []Client{{Query: filledIn(*typed)}}
	case *caddyhttp.MatchMethod:
		m.Subject, m.Fields = Method, *typed
		m.Samples = samplesOf(append(slices.Clip(*typed), http.MethodPost), clientWith)
	case *caddyhttp.MatchProtocol, caddyhttp.MatchProtocol, *caddyhttp.MatchTLS:
		m.Subject, m.Fields = Protocol, []string{"Content-Type"}
		m.Samples = []Client{{Header: http.Header{"Content-Type": {"application/grpc"}}}}
	case *caddyhttp.MatchHeader:
		m.setHeaders(filledIn(*typed))
	case *caddyhttp.MatchHeaderRE:
		m.setHeaders(matching(*typed))
	case *caddyhttp.MatchRemoteIP:
		m.Subject, m.Samples = Peer, samplesOf(typed.Ranges, clientIn)
	case *caddyhttp.MatchClientIP:
		m.Subject, m.Samples = Peer, samplesOf(typed.Ranges, clientIn)
	case *caddyhttp.VarsMatcher:
		for _, key := range slices.Sorted(maps.Keys(*typed)) {
			m.addVariable(key, "^("+strings.Join(samplesOf((*typed)[key], regexp.QuoteMeta), "|")+")$")
		}
	case *caddyhttp.MatchVarsRE:
		for _, key := range slices.Sorted(maps.Keys(*typed)) {
			m.addVariable(key, (*typed)[key].Pattern)
		}
	case *caddyhttp.MatchExpression:
		m.setExpression(typed.Expr)
	case *load.UnknownMatcher:
		m.Subject, m.Samples, m.readsAnything = Plugin, []Client{{Unmatched: *typed}}, true
	default:
		m.Subject, m.MayFail, m.readsAnything = Plugin, true, true
	}
}

func (m *Matcher) setHeaders(sample http.Header) {
	m.Subject, m.Fields, m.Samples = Header, slices.Collect(maps.Keys(sample)), []Client{{Header: sample}}
}

// addVariable takes the key of a var or a placeholder, and a regexp for the values that match.
func (m *Matcher) addVariable(key, expr string) {
	m.Subject, m.Fields = Variable, append(m.Fields, key)
	m.IsOpaque = m.IsOpaque || key != pathPlaceholder && mentionsURL(key)
	if holdsPath(key) {
		m.hint(route.Regexp, expr)
	}
}

var (
	urlPatternOrigin = regexp.MustCompile(`^[^/]*://[^/]*`)
	urlPatternGroup  = regexp.MustCompile(`:\w+(\([^)]*\))?[*+?]?|\([^)]*\)`)

	placeholder = regexp.MustCompile(`\{[\w.-]+\}`)
	mentionsURL = regexp.MustCompile(`uri|regexp\.|\b(path|query|file|url_pattern)\s*\(|\breq\b`).MatchString
	methodName  = regexp.MustCompile(`\b(HEAD|PUT|PATCH|DELETE|OPTIONS)\b`)
	quoted      = regexp.MustCompile(`(r?)(?:'([^']*)'|"([^"]*)")`)
	// pathTest is a part of an expression that compares the path with texts.
	pathTest = regexp.MustCompile(`(?:\b(path|path_regexp)\(|\{http\.request\.uri\.path\}\s*(?:\.(startsWith|endsWith|contains|matches)\(|[!=]=))` +
		`\s*((?:` + quoted.String() + `[,\s]*)+)`)
	// anchorsOf are what makes a regexp of the text in such a test. The empty name is that of ==.
	anchorsOf = map[string][2]string{"": {"^", "$"}, "startsWith": {"^", ""}, "endsWith": {"", "$"}}
)

func (m *Matcher) setExpression(expr string) {
	m.Subject, m.MayFail, m.Fields = Expression, true, placeholder.FindAllString(expr, -1)
	m.IsOpaque = mentionsURL(pathTest.ReplaceAllString(expr, "")) || strings.Contains(expr, "header")
	m.readsAnything = !isPlainExpression(expr)
	m.Samples = samplesOf(append(methodName.FindAllString(expr, -1), http.MethodPost), clientWith)
	for _, test := range pathTest.FindAllStringSubmatch(expr, -1) {
		for _, argument := range quoted.FindAllStringSubmatch(test[3], -1) {
			text := argument[2] + argument[3]
			if isRaw := argument[1] != ""; !isRaw {
				text = strings.ReplaceAll(text, `\\`, `\`)
			}
			switch name := test[1] + test[2]; name {
			case "path":
				m.hint(route.Glob, strings.ToLower(text))
			case "path_regexp", "matches":
				m.hint(route.Regexp, text)
			default:
				m.hint(route.Regexp, anchorsOf[name][0]+regexp.QuoteMeta(text)+anchorsOf[name][1])
			}
		}
	}
}

func (m *Matcher) hint(syntax route.Syntax, text string) {
	m.Hints = append(m.Hints, Hint(syntax, text))
}

// Reads reports whether the matcher asks for the var, the request header or the placeholder of that name.
func (m *Matcher) Reads(name string) bool {
	return slices.ContainsFunc(m.Fields, func(field string) bool {
		field = strings.TrimPrefix(strings.TrimPrefix(strings.Trim(field, "{}"), "http.vars."), "http.request.header.")
		return strings.EqualFold(field, name)
	})
}
