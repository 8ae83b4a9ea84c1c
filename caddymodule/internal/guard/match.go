package guard

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/fileserver"
)

// An answer is whether a matcher matches. "And" is min, and "or" is max.
// With an error, which says why readings disagree, the answer is maybe.
type answer int8

const (
	no answer = iota - 1
	maybe
	yes
)

func answerOf(matches bool) answer {
	if matches {
		return yes
	}
	return no
}

// anySet ignores a disagreement in one set if another certainly matches.
func (r *replay) anySet(sets []caddyhttp.MatcherSet) (answer, error) {
	result := no
	var conflict error
	for _, set := range sets {
		a, err := r.set(set)
		if a == yes {
			return yes, nil
		}
		result, conflict = max(result, a), cmp.Or(conflict, err)
	}
	return result, conflict
}

// set ignores a disagreement at one matcher if another certainly fails.
func (r *replay) set(set caddyhttp.MatcherSet) (answer, error) {
	result, asksForFile := yes, false
	var conflict error
	for _, matcher := range set {
		a, err := maybe, error(nil)
		switch m := matcher.(type) {
		case *caddyhttp.MatchHost:
			a = answerOf(r.ask(m, r.at.target))
		case *caddyhttp.MatchMethod:
			a = answerOf(r.ask(m, r.at.target))
		case *caddyhttp.MatchNot:
			a, err = r.anySet(m.MatcherSets)
			a = -a
		case *caddyhttp.MatchPath:
			a, err = r.path(*m)
		case *caddyhttp.MatchPathRE:
			a, err = r.pathRegexp(m)
		case *caddyhttp.MatchURLPattern:
			a, err = r.urlPattern(m)
		case *caddyhttp.MatchQuery:
			if err = r.query(m); err == nil {
				a = r.askIfTrusted(m)
			}
		case *caddyhttp.MatchHeader, *caddyhttp.MatchHeaderRE, *caddyhttp.MatchProtocol, *caddyhttp.MatchTLS, *caddyhttp.MatchExpression,
			*caddyhttp.MatchRemoteIP, *caddyhttp.MatchClientIP, *caddyhttp.VarsMatcher, *caddyhttp.MatchVarsRE:
			a = r.askIfTrusted(m.(caddyhttp.RequestMatcherWithError))
		case *fileserver.MatchFile:
			asksForFile = true
		}
		if a == no {
			return no, nil
		}
		result, conflict = min(result, a), cmp.Or(conflict, err)
	}
	if asksForFile {
		// The disk decides here, not a back end. php_fastcgi hides `not path */` in such a set.
		return maybe, nil
	}
	return result, conflict
}

func (r *replay) askIfTrusted(m caddyhttp.RequestMatcherWithError) answer {
	if !r.trustsRequest {
		r.leftUnasked = true
		return maybe
	}
	if expression, ok := m.(*caddyhttp.MatchExpression); ok && !r.canEvaluate(expression) {
		return maybe
	}
	return answerOf(r.ask(m, cmp.Or(r.received(), r.at.target)))
}

var expressionInputs = regexp.MustCompile(`\{[a-zA-Z][\w.-]+\}|\bfile\s*\(`)

// canEvaluate is false for an expression that calls file(), or has a placeholder
// that only a handler which is not replayed would set.
func (r *replay) canEvaluate(m *caddyhttp.MatchExpression) bool {
	return !slices.ContainsFunc(expressionInputs.FindAllString(m.Expr, -1), func(input string) bool {
		_, known := r.replacer.Get(strings.Trim(input, "{}"))
		return !known
	})
}

// ask returns the real answer of a matcher. One that fails here ends the real request too.
func (r *replay) ask(m caddyhttp.RequestMatcherWithError, u *url.URL) bool {
	r.load(r.at, u)
	matches, _ := m.MatchWithError(r.scratch)
	return matches
}

// A poll collects the answers of readings at one matcher.
type poll struct {
	matching, other string
}

func (p *poll) add(reading string, matches bool) {
	if matches {
		p.matching = cmp.Or(p.matching, reading)
	} else {
		p.other = cmp.Or(p.other, reading)
	}
}

func (p *poll) result(matcher func() string) (answer, error) {
	if p.matching != "" && p.other != "" {
		return maybe, &Conflict{Matcher: matcher(), Matching: p.matching, Other: p.other}
	}
	return answerOf(p.matching != ""), nil
}
