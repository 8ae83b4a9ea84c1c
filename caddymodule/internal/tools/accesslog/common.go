package accesslog

import (
	"errors"
	"net"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"
)

var (
	errBeforeClient = errors.New("log line does not start with the client or with HOST:PORT (after grep, use grep -h)")
	errNoStatus     = errors.New("log line has no status after its request")
)

// parseCommon reads Common Log Format and the formats that extend it. The line
// comes cut in two where its request starts:
//
//	a.example:443 192.0.2.7 - ann [10/Oct/2026:13:55:36 +0000] "GET / HTTP/1.1" 200 12 …
//	└───────────────────────── head ────────────────────────┘   └─────── tail ────────┘
func parseCommon(head, tail string) (Entry, error) {
	// The user's name may hold spaces and brackets, so it is approached from both ends.
	who, _, hasIdent := strings.Cut(head, " - ")
	bracket := strings.LastIndex(head, " [")
	if !hasIdent || bracket < 0 {
		return Entry{}, errUnknownFormat
	}
	e, ok := fromHostAndPeer(who)
	if !ok {
		return Entry{}, errBeforeClient
	}
	e.stamp = head[bracket+len(" ["):]

	request, rest, closed := unquote(tail)
	e.Method, e.Target, _ = strings.Cut(request, " ")
	if i := strings.LastIndex(e.Target, " HTTP/"); i >= 0 {
		e.Target, e.proto = e.Target[:i], e.Target[i+1:]
	}
	hasTarget := startsAsTarget(e.Target) || e.isTunnel()
	if !closed || !httpguts.ValidHeaderFieldName(e.Method) || !hasTarget {
		return Entry{}, errNoRequest
	}
	if url := FromTarget(e.Target); url.Host != "" {
		e.Scheme, e.Host = url.Scheme, url.Host
	}

	status, _, _ := strings.Cut(strings.TrimPrefix(rest, " "), " ")
	code, err := strconv.ParseUint(status, 10, 16)
	isCode := err == nil && len(status) == len("200")
	if status != "-" && !isCode {
		return Entry{}, errNoStatus
	}
	e.status = int(code)
	return e, nil
}

var schemeOfPort = map[string]string{"80": "http", "443": "https"}

// fromHostAndPeer reads "PEER", or "HOST:PORT PEER" as vhost_combined has it.
func fromHostAndPeer(who string) (e Entry, ok bool) {
	site, peer, hasSite := strings.Cut(who, " ")
	if !hasSite {
		return Entry{peer: who}, isHost(who) || who == "unix:"
	}
	host, port, _ := net.SplitHostPort(site)
	e = Entry{Scheme: schemeOfPort[port], Host: site, peer: peer}
	if e.Scheme != "" {
		e.Host = strings.TrimSuffix(site, ":"+port)
	}
	_, err := strconv.ParseUint(port, 10, 16)
	return e, err == nil && isHost(host) && isHost(peer)
}

// isHost reports whether s is a name or an IP address.
func isHost(s string) bool {
	const ofNames = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._"
	isName := s != "" && strings.Trim(s, ofNames) == ""
	return isName || ipOrEmpty(s) != ""
}

// unquote reads up to the closing quote, undoing the escapes of Apache and nginx.
func unquote(s string) (text, rest string, closed bool) {
	var out strings.Builder
	for {
		i := strings.IndexAny(s, `"\`)
		if i < 0 {
			return "", "", false
		}
		out.WriteString(s[:i])
		if s[i] == '"' {
			return out.String(), s[i+1:], true
		}
		value, isRune, rest, err := strconv.UnquoteChar(s[i:], '"')
		if err != nil || isRune { // no escape of theirs, so a plain backslash
			value = '\\'
			rest = s[i+1:]
		}
		out.WriteByte(byte(value))
		s = rest
	}
}
