package normalize

import "strings"

// fixOnlyHexCase is a shortcut for the commonest rewrite: a path with text
// beyond ASCII, from a client that writes hex in lower case. It copies target
// to finished, and puts those escapes in upper case. It reports whether a scan
// then proves the copy a canonical path.
//
// It leaves a target with a query to the passes, since a signed value keeps its
// spelling.
func (e *editor) fixOnlyHexCase(p *pipeline, target string) bool {
	next := strings.IndexByte(target, '%')
	if next < 0 || next+1 == len(target) || upperHex[target[next+1]] < '8' {
		return false
	}
	if target[0] != '/' || strings.Contains(target, "?") {
		return false
	}
	e.start(target)
	path := e.finished
	for next < len(path) {
		next += uppercaseNonASCII(path[next:])
		next++ // past the byte that ended the run, which may be the % of an ASCII escape
		for next < len(path) && path[next] != '%' {
			next++
		}
	}
	e.rules = e.rules.With(RuleHexCase)
	return string(path) != target && needsNoPass(p, path)
}
