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

// AppendNormalize is [Normalizer.Normalize] for a caller that has a buffer. It
// appends the canonical target to dst, and returns the rules that changed it.
// With a refusal, it returns dst at its old length.
//
// If dst has room for the result it allocates nothing, unless it refuses the
// target or has to convert a charset.
func (n *Normalizer) AppendNormalize(dst []byte, target string) ([]byte, Rules, error) {
	n = n.orDefault()
	if n.scanProvesCanonical(target) {
		return append(dst, target...), 0, nil
	}
	e := newEditor(nil)
	defer e.release()
	if err := n.editIn(e, target); err != nil {
		return dst, 0, err
	}
	return append(dst, e.finished...), e.rules, nil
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
		state = n.path.scanner.step(state, unread[mark])
		if state&stateMask == stateFailed {
			return false
		}
		mark++
	}
	query := unread[mark:]
	path := target[:len(target)-len(query)]
	if !isAccepting(state) || needsTrailingSlashPass(n.path.trailingSlash, path) {
		return false
	}
	if query == "" {
		return true
	}
	return accepts(n.query.scanner, query) && !hasTooManyPairs(query)
}

// edit runs the passes, and records them in t unless that is nil.
func (n *Normalizer) edit(target string, t *trace) (Result, error) {
	e := newEditor(t)
	defer e.release()
	if err := n.editIn(e, target); err != nil {
		return Result{}, err
	}
	if e.rules == 0 {
		return Result{Target: target}, nil
	}
	return Result{Target: string(e.finished), Rules: e.rules}, nil
}

// editIn leaves the canonical form of target in e.finished, and the rules that
// led to it in e.rules.
func (n *Normalizer) editIn(e *editor, target string) error {
	// An explanation needs the passes, which mark each edit.
	if e.trace == nil && e.fixOnlyHexCase(&n.path, target) {
		return nil
	}
	origin := ""
	if !strings.HasPrefix(target, "/") {
		if target == "*" || isAuthority(target) {
			e.start(target)
			return nil
		}
		origin = target[:originLen(target)]
	}
	if n.precheck != nil {
		if err := n.precheck.refusal(target); err != nil {
			return err
		}
	}
	path, query := splitQuery(target[len(origin):])
	switch {
	case path != "" && path[0] != '/':
		return &Refusal{RuleOpaqueTarget}
	case hasTooManyPairs(query):
		return &Refusal{RuleTooManyParams}
	}

	e.start(origin)
	if err := e.appendCanonical(&n.path, path, query); err != nil {
		return err
	}
	if query == "" {
		return nil
	}
	return e.appendCanonical(&n.query, query, "")
}

// refusal returns the error of [Normalizer.Normalize], and builds no result.
func (n *Normalizer) refusal(target string) error {
	if n.scanProvesCanonical(target) {
		return nil
	}
	e := newEditor(nil)
	defer e.release()
	return n.editIn(e, target)
}
