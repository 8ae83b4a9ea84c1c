package normalize

import (
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/codec"
)

// splitQuery leaves the ? with the query, so that a lone one is not lost.
func splitQuery(target string) (path, query string) {
	if i := strings.IndexByte(target, '?'); i >= 0 {
		return target[:i], target[i:]
	}
	return target, ""
}

func hasOneLeadingSlash[S string | []byte](path S) bool {
	if len(path) == 0 || path[0] != '/' {
		return false
	}
	return len(path) == 1 || path[1] != '/'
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
