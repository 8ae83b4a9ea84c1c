package load

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	// firstPort starts the range that no service is assigned. Each variable gets a port of its own.
	firstPort = 49152
	portCount = 1<<16 - firstPort
	// trustedAddress is in a range for examples, and is not the stranger's from whom requests come.
	trustedAddress = "198.51.100.1"
)

var notInHost = regexp.MustCompile(`[^a-z0-9]+`)

// stemOf is in every name that stands for a variable, so that a reader of a report can tell it.
func stemOf(name string) string {
	return "unset-" + notInHost.ReplaceAllString(strings.ToLower(name), "-")
}

// fillUnset puts into a line's Words a value for each unset variable, of the form that its place needs.
func (l *loader) fillUnset(line *Line) {
	written := textsOf(line.tokens)
	for i, word := range written {
		at := position{line: line, earlier: written[:i], isLast: i == len(written)-1}
		if at.takesAddress() && l.unsetIn(word) != nil {
			for _, name := range l.unsetIn(word) {
				l.standInAt(line, StandIn{Kind: Variable, Name: name, Value: trustedAddress})
			}
			line.Words[i] = trustedAddress
			continue
		}
		line.Words[i] = l.replaceUnset(word, func(u use) string {
			value := at.guess(u, strconv.Itoa(firstPort+l.unset[u.name]%portCount))
			l.standInAt(line, StandIn{Kind: Variable, Name: u.name, Value: value})
			return value
		})
	}
}

// A position is that of a word in its line.
type position struct {
	line    *Line
	earlier []string
	isLast  bool
}

func (p position) guess(u use, port string) string {
	_, afterScheme, hasScheme := strings.Cut(u.before, "://")
	isInPath := strings.Contains(afterScheme, "/") || !hasScheme && strings.ContainsAny(u.before, "/")
	isWholeWord := u.before == "" && u.after == ""
	startsWord := u.before == "" || u.before == "^"
	switch {
	case strings.HasPrefix(u.after, "://"):
		return "http"
	case isInPath:
		return stemOf(u.name)
	case strings.HasSuffix(u.before, ":"), p.follows("http_port", "https_port"):
		return port
	case isWholeWord && p.takesStatus():
		return "403"
	case startsWord && p.takesPath(u):
		return "/" + stemOf(u.name)
	case isWholeWord && p.follows("file_server"):
		return "" // as a matcher, it would hide the files
	}
	return stemOf(u.name) + ".invalid"
}

// follows reports whether the line's directive, option or matcher is one of names.
func (p position) follows(names ...string) bool {
	for _, word := range p.earlier {
		if word != "not" && !strings.HasPrefix(word, "@") {
			return slices.Contains(names, word)
		}
	}
	return false
}

func (p position) takesAddress() bool {
	return p.follows("remote_ip", "client_ip") || p.follows("trusted_proxies") && (len(p.earlier) > 1 || p.line.Parent.name() != "servers")
}

func (p position) takesStatus() bool {
	return p.follows("respond", "error") && len(p.earlier) > 1 && p.isLast
}

// takesPath prefers a matcher where a word could be one: a rule for one path hides no other rule.
func (p position) takesPath(u use) bool {
	if p.follows("path", "path_regexp", "try_files", "root", "rewrite", "uri", "guard", "preserve") {
		return true
	}
	if len(p.earlier) != 1 {
		return false
	}
	goesOnAsPath := strings.IndexAny(u.after, "/*") == 0
	switch {
	case p.follows("handle", "handle_path", "route", "basic_auth", "basicauth", "abort"):
		return true
	case p.follows("respond", "error"):
		return !p.isLast
	case p.follows("redir", "reverse_proxy", "php_fastcgi", "forward_auth"):
		return !p.isLast && (goesOnAsPath || namesPath.MatchString(u.name))
	}
	return goesOnAsPath
}

var namesPath = regexp.MustCompile(`(?i)path|prefix`)
