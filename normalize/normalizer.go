package normalize

import (
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/codec"
)

// A Normalizer applies one [Policy]. It is immutable and safe for concurrent use.
type Normalizer struct {
	path, query part
	preserving  *Normalizer
	// gate, in a preserving normalizer, decides what is refused.
	gate *Normalizer
}

// A part is the work to do on the path or on the query.
type part struct {
	// plain accepts only text on which no pass would act.
	plain *scanner
	// trailingSlash is checked apart, since a scanner cannot see the end coming.
	trailingSlash TrailingSlash
	passes        []pass
}

// needsNoPass reports whether a scan proves that text, a whole path or query,
// is canonical.
func needsNoPass[S string | []byte](p *part, text S) bool {
	return len(text) > 0 && (text[0] == '?' || hasOneLeadingSlash(text)) &&
		accepts(p.plain, text) && !needsTrailingSlashPass(p.trailingSlash, text)
}

// A pass edits the text in an editor, or refuses it.
type pass func(*editor) error

type passList []pass

func (l *passList) addIf(wanted bool, p pass) {
	if wanted {
		*l = append(*l, p)
	}
}

// A Result is a canonical target.
type Result struct {
	Target string
	// Rules are those that changed the input. It is empty if none did.
	Rules Rules
}

// Default applies the default policy.
var Default = build(&Policy{})

// Target returns the canonical form of target under the default policy.
// The error, if any, is a [*Refusal].
func Target(target string) (string, error) {
	if Default.isPlain(target) {
		return target, nil
	}
	result, err := Default.edit(target, nil)
	return result.Target, err
}

// New validates policy and returns its normalizer.
func New(policy Policy) (*Normalizer, error) {
	if err := policy.Validate(); err != nil {
		return nil, err
	}
	return build(&policy), nil
}

func build(p *Policy) *Normalizer {
	return &Normalizer{path: pathPart(p), query: queryPart(p), preserving: buildPreserving(p)}
}

// Normalize returns the canonical form of a request target. The error, if any,
// is a [*Refusal]. The target *, CONNECT's host:port, and the scheme and
// authority of a whole URL are left as they are.
func (n *Normalizer) Normalize(target string) (Result, error) {
	if n.isPlain(target) {
		return Result{Target: target}, nil
	}
	return n.edit(target, nil)
}

// isPlain reports whether one scan proves that target is canonical, as it does
// for nearly all real targets. False proves nothing.
func (n *Normalizer) isPlain(target string) bool {
	if !hasOneLeadingSlash(target) {
		return false
	}
	// Most targets have no query, so look for one only where the path's scan stops.
	state, rest := advance(n.path.plain, stateText, target)
	if rest != "" {
		endOfPath, query := splitQuery(rest)
		state, rest = advance(n.path.plain, state, endOfPath)
		if rest != "" || !accepts(n.query.plain, query) || hasTooManyPairs(query) {
			return false
		}
		target = target[:len(target)-len(query)]
	}
	return isAccepting(state) && (n.path.trailingSlash == "" || !needsTrailingSlashPass(n.path.trailingSlash, target))
}

// edit runs the passes on those parts of target that are not plain.
func (n *Normalizer) edit(target string, t *trace) (Result, error) {
	if target == "*" || isAuthority(target) {
		return Result{Target: target}, nil
	}
	if n.gate != nil {
		if _, err := n.gate.Normalize(target); err != nil {
			return Result{}, err
		}
	}
	origin := target[:originLen(target)]
	path, query := splitQuery(target[len(origin):])
	switch {
	case path != "" && !isRooted(path):
		return Result{}, &Refusal{RuleOpaqueTarget}
	case hasTooManyPairs(query):
		return Result{}, &Refusal{RuleTooManyParams}
	}

	e := newEditor(origin, t)
	defer e.release()
	if err := e.run(&n.path, path, query); err != nil {
		return Result{}, err
	}
	if query != "" {
		if err := e.run(&n.query, query, ""); err != nil {
			return Result{}, err
		}
	}
	if e.rules == 0 {
		return Result{Target: target}, nil
	}
	return Result{Target: string(e.done), Rules: e.rules}, nil
}

// splitQuery leaves the ? with the query, so that a lone one is not lost.
func splitQuery(target string) (path, query string) {
	if i := strings.IndexByte(target, '?'); i >= 0 {
		return target[:i], target[i:]
	}
	return target, ""
}

func hasOneLeadingSlash[S string | []byte](path S) bool {
	return len(path) > 0 && path[0] == '/' && (len(path) == 1 || path[1] != '/')
}

func isRooted(path string) bool {
	return path != "" && path[0] == '/'
}

var (
	schemeBytes    = codec.Alphanumeric.With("+-.")
	hostPortBytes  = codec.Host.Literal().With(":[]%")
	authorityBytes = hostPortBytes.With("@")
	digits         = codec.NewSet("0123456789")
)

// originLen returns the length of the scheme://authority at the start of target, or 0.
func originLen(target string) int {
	scheme := prefixLen(target, &schemeBytes)
	rest, found := strings.CutPrefix(target[scheme:], "://")
	if scheme == 0 || !found {
		return 0
	}
	return len(target) - len(rest) + prefixLen(rest, &authorityBytes)
}

// isAuthority reports whether target is the host:port of a CONNECT.
func isAuthority(target string) bool {
	if prefixLen(target, &hostPortBytes) < len(target) {
		return false
	}
	colon := strings.LastIndexByte(target, ':')
	port := target[colon+1:]
	return colon > 0 && port != "" && prefixLen(port, &digits) == len(port)
}

func prefixLen(s string, set *codec.Set) int {
	i := 0
	for i < len(s) && set.Contains(s[i]) {
		i++
	}
	return i
}
