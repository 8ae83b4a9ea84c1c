package normalize

import "strings"

// A Normalizer applies one [Policy]. It is immutable and safe for concurrent
// use. The zero value, like a nil pointer, acts as [Default].
type Normalizer struct {
	path, query pipeline
	preserving  *Normalizer
	// precheck is set in a preserving normalizer. What it refuses is refused,
	// and what it rewrites is thrown away.
	precheck *Normalizer
}

// A Result is a canonical target. The zero value comes with a refusal.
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
	if Default.scanProvesCanonical(target) {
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
	return &Normalizer{path: pathPipeline(p), query: queryPipeline(p), preserving: buildPreserving(p)}
}

func (n *Normalizer) orDefault() *Normalizer {
	if n == nil || n.path.scanner == nil {
		return Default
	}
	return n
}

// Normalize returns the canonical form of a request target. The error, if any,
// is a [*Refusal]. The target *, CONNECT's host:port, and the scheme and
// authority of a whole URL are left as they are.
func (n *Normalizer) Normalize(target string) (Result, error) {
	n = n.orDefault()
	if n.scanProvesCanonical(target) {
		return Result{Target: target}, nil
	}
	return n.edit(target, nil)
}

// scanProvesCanonical is [needsNoPass] for a whole target. It is true for nearly
// all real ones, and false proves nothing.
func (n *Normalizer) scanProvesCanonical(target string) bool {
	if !hasOneLeadingSlash(target) {
		return false
	}
	// Most targets have no query, so look for one only where the path's scan stops.
	state, unread := advance(n.path.scanner, stateText, target)
	if unread == "" && n.path.trailingSlash == "" {
		return isAccepting(state)
	}
	return n.restIsCanonical(target, state, unread)
}

// restIsCanonical goes on from where the scan of the path has stopped.
func (n *Normalizer) restIsCanonical(target string, state uint64, unread string) bool {
	mark := 0
	for mark < len(unread) && unread[mark] != '?' {
		if state = n.path.scanner.step(state, unread[mark]); state&stateMask == stateFailed {
			return false
		}
		mark++
	}
	path, query := target[:len(target)-len(unread)+mark], unread[mark:]
	return isAccepting(state) && (query == "" || accepts(n.query.scanner, query) && !hasTooManyPairs(query)) &&
		(n.path.trailingSlash == "" || !needsTrailingSlashPass(n.path.trailingSlash, path))
}

// edit runs the passes on the path and the query, and records them in t unless
// that is nil.
func (n *Normalizer) edit(target string, t *trace) (Result, error) {
	origin := ""
	if !strings.HasPrefix(target, "/") {
		if target == "*" || isAuthority(target) {
			return Result{Target: target}, nil
		}
		origin = target[:originLen(target)]
	}
	if n.precheck != nil {
		if _, err := n.precheck.Normalize(target); err != nil {
			return Result{}, err
		}
	}
	path, query := splitQuery(target[len(origin):])
	switch {
	case path != "" && path[0] != '/':
		return Result{}, &Refusal{RuleOpaqueTarget}
	case hasTooManyPairs(query):
		return Result{}, &Refusal{RuleTooManyParams}
	}

	e := newEditor(origin, t)
	defer e.release()
	if err := e.appendCanonical(&n.path, path, query); err != nil {
		return Result{}, err
	}
	if query != "" {
		if err := e.appendCanonical(&n.query, query, ""); err != nil {
			return Result{}, err
		}
	}
	if e.rules == 0 {
		return Result{Target: target}, nil
	}
	return Result{Target: string(e.finished), Rules: e.rules}, nil
}
