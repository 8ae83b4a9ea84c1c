package normalize

import "strings"

// appendIfOnlyHexCase is a shortcut for the commonest rewrite: a path with text
// beyond ASCII, from a client that writes hex in lower case. It copies target
// into the room that dst has, and puts those escapes in upper case. If a scan
// then proves the copy a canonical path, it returns dst extended by the copy.
//
// A target with a query fails that scan, as it must: a signed value keeps its
// spelling.
func (n *Normalizer) appendIfOnlyHexCase(dst []byte, target string) ([]byte, bool) {
	next := strings.IndexByte(target, '%')
	hasRoom := cap(dst)-len(dst) >= len(target)
	if next < 0 || target[0] != '/' || !hasRoom {
		return dst, false
	}
	extended := dst[:len(dst)+len(target)]
	path := extended[len(dst):]
	copy(path, target)
	for next < len(path) {
		next += uppercaseNonASCII(path[next:])
		next++ // past the byte that ended the run, which may be the % of an ASCII escape
		for next < len(path) && path[next] != '%' {
			next++
		}
	}
	if string(path) == target || !needsNoPass(&n.path, path) {
		return dst, false
	}
	return extended, true
}
