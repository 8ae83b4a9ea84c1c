package paste

import (
	"regexp"
	"slices"
	"strings"
)

// A Risk says for which requests a step must be judged. Few sites have a step with any, and few paths are odd.
type Risk uint8

// The risks, from the least.
const (
	Never Risk = iota
	// IfOdd is for the requests whose current or original path [IsOdd].
	IfOdd
	Always
)

// IsOdd reports whether a decoded path holds a delimiter, or could be read as the start of a host.
func IsOdd(path string) bool {
	startsPlainly := path == "/" || len(path) > 1 && path[0] == '/' && !strings.ContainsAny(path[1:2], "/\\\t\n\r")
	return !startsPlainly || strings.ContainsAny(path, "?#%&;")
}

// MaySteerFiles is false if file_server cannot redirect a decoded path off the site. To add or remove
// a slash it pastes the original one, and only behind a rewrite does it find a file for such a path.
func MaySteerFiles(path string) bool {
	return strings.IndexByte(path, '\\') >= 0 || strings.IndexByte(path, '\t') >= 0
}

var placeholder = regexp.MustCompile(`\{([^{}]+)\}`)

// RiskOfRewrite takes the rewrite's URI.
func RiskOfRewrite(uri string) Risk {
	if !strings.Contains(uri, "{") {
		return Never
	}
	for _, found := range placeholder.FindAllStringSubmatch(PathOfRewrite(uri), -1) {
		origin, isKnown := OriginOf(found[1])
		if !isKnown || origin == Decoded && !IsEscapedByRewrite(found[1]) {
			return IfOdd
		}
	}
	return Never
}

var (
	// A placeholder may be empty, so none counts as the start of a path, nor of a host.
	settlesHost = regexp.MustCompile(`^(/[^/\\{]|[?#]|\./|[^/]*//[^/{][^/]*/)`)
	endsInHost  = regexp.MustCompile(`^[^/]*//[^/]+$`)
	// Behind the path /, anything else could be the start of a host.
	endsPath   = regexp.MustCompile(`^/?($|[?#]|\{[^}]*prefixed_query\})`)
	wholePaths = []string{Path, "http.request.uri", "http.request.orig_uri", "http.request.orig_uri.path"}
)

// RiskOfRedirect takes its Location.
func RiskOfRedirect(location string) Risk {
	for _, bounds := range placeholder.FindAllStringSubmatchIndex(location, -1) {
		before, name, after := location[:bounds[0]], location[bounds[2]:bounds[3]], location[bounds[1]:]
		standsAsPath := endsInHost.MatchString(before) || before == "" && endsPath.MatchString(after)
		origin, isKnown := OriginOf(name)
		switch {
		case isKnown && origin == Meant:
			continue
		case settlesHost.MatchString(before):
			return Never
		case standsAsPath && slices.Contains(wholePaths, name):
			return IfOdd
		}
		return Always
	}
	return Never
}
