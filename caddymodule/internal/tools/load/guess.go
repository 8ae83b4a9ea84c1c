package load

import (
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/source"
)

const (
	// firstPort starts the range that no service is assigned. Each variable gets a port of its own.
	firstPort = 49152
	portCount = 1<<16 - firstPort
	// trustedAddress is in a range for examples, and is not the stranger's from whom requests come.
	trustedAddress = "198.51.100.1"
)

const stemPrefix = "unset-"

var notInHost = regexp.MustCompile(`[^a-z0-9]+`)

// stemOf is in every name that stands for a variable, so that a reader of a report can tell it.
func stemOf(name string) string {
	return stemPrefix + notInHost.ReplaceAllString(strings.ToLower(name), "-")
}

// fillUnset puts into a line's Words a value for each unset variable, of the form that its place needs.
func (l *loader) fillUnset(line *source.Statement) {
	written := textsOf(line.Tokens)
	for i, word := range written {
		at := position{line: line, earlier: written[:i], isLast: i == len(written)-1}
		if at.takesHost() || at.takesAddress() {
			word = l.withPlaceholdersAsVariables(word)
		}
		line.Words[i] = l.replaceUnset(word, func(u use) string {
			value := at.guess(u, strconv.Itoa(firstPort+l.unset[u.name]%portCount))
			standIn := l.standInAt(line.Place, StandIn{Kind: Variable, Name: u.name, Value: value})
			standIn.steers = standIn.steers || at.steers(u.before+value)
			return value
		})
		// What is left of 10.{$NET}.0.0/16 says nothing of its range.
		if at.takesAddress() && line.Words[i] != written[i] {
			line.Words[i] = trustedAddress
		}
	}
}

var environmentPlaceholder = regexp.MustCompile(`\{env\.(\w+)\}`)

// withPlaceholdersAsVariables turns each unset {env.NAME} into {$NAME}. Elsewhere
// it may be empty, but Caddy loads no config in which a host or an address is.
func (l *loader) withPlaceholdersAsVariables(word string) string {
	return environmentPlaceholder.ReplaceAllStringFunc(word, func(placeholder string) string {
		name := environmentPlaceholder.FindStringSubmatch(placeholder)[1]
		if _, isSet := os.LookupEnv(name); isSet {
			return placeholder
		}
		return l.valueOf("{$" + name + "}")
	})
}

// A position is that of a word in its line.
type position struct {
	line    *source.Statement
	earlier []string
	isLast  bool
}

func (p position) guess(u use, port string) string {
	_, afterScheme, hasScheme := strings.Cut(u.before, "://")
	if !hasScheme {
		afterScheme = u.before
	}
	isInPath := strings.Contains(afterScheme, "/")
	isWholeWord := u.before == "" && u.after == ""
	startsWord := u.before == "" || u.before == "^"
	switch {
	case p.takesAddress():
		return trustedAddress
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

var steeringDirectives = []string{"respond", "error", "redir", "rewrite", "uri", "try_files", "method", "map", "vars", "invoke", "normalize_url"}

// steers reports whether a word, of which the start is given, is in a matcher or in a directive that rules depend on.
func (p position) steers(start string) bool {
	for line := p.line; line.Parent != nil; line = line.Parent {
		if strings.HasPrefix(line.Name(), "@") || slices.Contains(steeringDirectives, line.Name()) {
			return true
		}
	}
	isMatcher := p.line.Parent != nil && len(p.earlier) == 1 && strings.IndexAny(start, "@/") == 0
	return isMatcher && !p.follows("root") && isRouteBlock(p.line.Parent)
}

func (p position) takesHost() bool {
	return p.line.Parent == nil || p.follows("host")
}

func (p position) takesAddress() bool {
	// The first word of a server's trusted_proxies names a module.
	listsProxies := p.follows("trusted_proxies") && len(p.earlier) > 1
	return listsProxies || p.follows("remote_ip", "client_ip")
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
		looksLikePath := goesOnAsPath || namesPath.MatchString(u.name)
		return looksLikePath && !p.isLast
	}
	return goesOnAsPath
}

var namesPath = regexp.MustCompile(`(?i)path|prefix`)
