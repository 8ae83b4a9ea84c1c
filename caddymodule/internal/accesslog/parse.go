package accesslog

import (
	"errors"
	"net/http"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/net/http/httpguts"
)

// An Entry is one request. What a log does not say is empty.
type Entry struct {
	Method, Scheme, Host, Target string

	request gjson.Result // of a JSON line, for what is seldom needed
}

// Header returns the request's headers.
func (e *Entry) Header() http.Header {
	header := http.Header{}
	for name, values := range e.request.Get("headers").ForEach {
		for _, value := range values.Array() {
			header.Add(name.Str, value.Str)
		}
	}
	return header
}

// ClientIP returns the address of the client.
func (e *Entry) ClientIP() string {
	return e.request.Get("client_ip").Str
}

var (
	errBadJSON       = errors.New("invalid JSON")
	errNotAccessLine = errors.New("JSON line is not from an access log")
	errNoRequest     = errors.New("log line has no request with a method and a target")
	errUnknownFormat = errors.New("not Caddy JSON, Common Log Format, a target or a URL")
)

func parse(line string) (Entry, error) {
	switch {
	case line[0] == '{':
		return parseJSON(line)
	case isTarget(line):
		return FromTarget(line), nil
	}
	return parseCommon(line)
}

func isTarget(s string) bool {
	scheme, _, hasScheme := strings.Cut(s[:min(len(s), len("https:"))], ":")
	return strings.HasPrefix(s, "/") || s == "*" ||
		hasScheme && (strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https"))
}

// FromTarget returns the request that a client makes for a target or a whole URL.
func FromTarget(s string) Entry {
	scheme, rest, isURL := strings.Cut(s, "://")
	if !isURL || strings.ContainsAny(scheme, "/?#") {
		return Entry{Target: s}
	}
	rest, _, _ = strings.Cut(rest, "#")
	authority := rest[:strings.IndexAny(rest+"/", "/?")]
	return Entry{
		Scheme: strings.ToLower(scheme),
		Host:   authority[strings.LastIndexByte(authority, '@')+1:],
		Target: "/" + strings.TrimPrefix(rest[len(authority):], "/"),
	}
}

func parseJSON(line string) (Entry, error) {
	if !gjson.Valid(line) {
		return Entry{}, errBadJSON
	}
	// Error and debug lines hold the request too, and would count it twice.
	if logger := gjson.Get(line, "logger"); logger.Exists() && !strings.HasPrefix(logger.Str, "http.log.access") {
		return Entry{}, errNotAccessLine
	}
	e := Entry{Scheme: "http", request: gjson.Get(line, "request")}
	for key, value := range e.request.ForEach {
		switch key.Str {
		case "method":
			e.Method = value.Str
		case "host":
			e.Host = value.Str
		case "uri":
			e.Target = value.Str
		case "tls":
			e.Scheme = "https"
		}
	}
	if e.Target == "" {
		return Entry{}, errNotAccessLine
	}
	return e, nil
}

func parseCommon(line string) (Entry, error) {
	_, quoted, found := strings.Cut(line, `] "`)
	if !found {
		return Entry{}, errUnknownFormat
	}
	request, closed := unquote(quoted)
	method, target, _ := strings.Cut(request, " ")
	if i := strings.LastIndex(target, " HTTP/"); i >= 0 {
		target = target[:i]
	}
	isTunnel := method == http.MethodConnect && target != ""
	if !closed || !httpguts.ValidHeaderFieldName(method) || !isTarget(target) && !isTunnel {
		return Entry{}, errNoRequest
	}
	url := FromTarget(target)
	return Entry{Method: method, Scheme: url.Scheme, Host: url.Host, Target: target}, nil
}

// unquote reads up to the closing quote, undoing the escapes of Apache and nginx.
func unquote(s string) (text string, closed bool) {
	var out strings.Builder
	for {
		i := strings.IndexAny(s, `"\`)
		if i < 0 {
			return "", false
		}
		out.WriteString(s[:i])
		if s[i] == '"' {
			return out.String(), true
		}
		value, isRune, rest, err := strconv.UnquoteChar(s[i:], '"')
		if err != nil || isRune { // no escape of theirs, so a plain backslash
			value, rest = '\\', s[i+1:]
		}
		out.WriteByte(byte(value))
		s = rest
	}
}
