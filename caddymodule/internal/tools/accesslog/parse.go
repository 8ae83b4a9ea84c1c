package accesslog

import (
	"errors"
	"strings"
)

// Formats names what this package reads, for help texts and error messages.
const Formats = "Caddy's access logs (json or console, also through docker or journald), " +
	"Common and Combined Log Format, Apache's vhost_combined, " +
	"and lists with one target or URL a line; each plain, gzip or zstd"

// ErrOtherLogger is the reason for a line that is understood and logs no
// access: what Caddy says about startup, TLS or errors, and what systemd says
// about Caddy.
var ErrOtherLogger = errors.New("line is from another logger than the access log")

var (
	errUnknownFormat = errors.New("not Caddy JSON, Common Log Format, a target or a URL")
	errNoRequest     = errors.New("log line has no request with a method and a target")
)

// parse reads a line that is trimmed and not empty.
func parse(line string, inTable bool) (Entry, error) {
	switch {
	case line[0] == '{':
		return parseJSON(line)
	case startsAsTarget(line) && inTable:
		return Entry{}, errTable
	case startsAsTarget(line):
		return parseListed(line)
	}
	// Each format's mark can also stand in the other's headers, so the first one counts.
	if head, tail, found := strings.Cut(line, `] "`); found && !strings.Contains(head, `{"`) {
		return parseCommon(head, tail)
	}
	return parsePrefixed(line)
}

func startsAsTarget(s string) bool {
	scheme, _, hasScheme := strings.Cut(s[:min(len(s), len("https:"))], ":")
	isHTTP := strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https")
	isURL := hasScheme && isHTTP
	return strings.HasPrefix(s, "/") || s == "*" || isURL
}
