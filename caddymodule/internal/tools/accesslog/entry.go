package accesslog

import (
	"cmp"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// An Entry is one request. What a log does not say is empty.
type Entry struct {
	Method, Scheme, Host, Target string

	// The rest is seldom needed, so it stays text until a method is called.
	object, request string // the JSON of a line of Caddy's, and its "request"
	stamp           string // text that ends in the time, if that is outside the JSON
	peer, proto     string // from Common Log Format
	status          int    // likewise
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

func (e *Entry) isTunnel() bool {
	return e.Method == http.MethodConnect && e.Target != ""
}

// Header returns the request's headers, which only Caddy's logs have. It is nil if the log
// has none. A credential that Caddy has redacted is there, with an empty value.
func (e *Entry) Header() http.Header {
	logged := gjson.Get(e.request, "headers")
	if !logged.IsObject() {
		return nil
	}
	header := http.Header{}
	for name, values := range logged.ForEach {
		for _, value := range values.Array() {
			if value.Str == "REDACTED" {
				value.Str = ""
			}
			header.Add(name.Str, value.Str)
		}
	}
	return header
}

// AppendHeaders appends the text that the log has for the named headers, for far less than Header costs.
func (e *Entry) AppendHeaders(text []byte, names []string) []byte {
	if len(names) == 0 {
		return text
	}
	for name, values := range gjson.Get(e.request, "headers").ForEach {
		if slices.ContainsFunc(names, func(wanted string) bool { return strings.EqualFold(wanted, name.Str) }) {
			text = append(text, name.Raw...)
			text = append(text, values.Raw...)
		}
	}
	return text
}

// User returns who had logged in, by Caddy's log.
func (e *Entry) User() string {
	return gjson.Get(e.object, "user_id").Str
}

// Action returns what normalize_url did, by Caddy's log.
func (e *Entry) Action() string {
	return gjson.Get(e.object, "normalize_url.action").Str
}

// Status returns the status of the response, or 0.
func (e *Entry) Status() int {
	return cmp.Or(e.status, int(gjson.Get(e.object, "status").Int()))
}

// Time returns when the request was logged, or the zero time. A time that
// names no zone is taken for UTC, which is Caddy's default.
func (e *Entry) Time() time.Time {
	return trailingTime(cmp.Or(e.stamp, gjson.Get(e.object, "ts").String()))
}

// RemoteIP returns the address of the peer, which may be a proxy.
func (e *Entry) RemoteIP() string {
	return ipOrEmpty(cmp.Or(e.peer, gjson.Get(e.request, "remote_ip").Str))
}

// ClientIP returns the address that Caddy took for the client's, or else RemoteIP.
func (e *Entry) ClientIP() string {
	if ip := ipOrEmpty(gjson.Get(e.request, "client_ip").Str); ip != "" {
		return ip
	}
	return e.RemoteIP()
}

// Proto returns the protocol, such as "HTTP/2.0".
func (e *Entry) Proto() string {
	return cmp.Or(e.proto, gjson.Get(e.request, "proto").Str)
}

// ipOrEmpty drops what logs have in place of an address: a name, a socket or a hash.
func ipOrEmpty(s string) string {
	if _, err := netip.ParseAddr(s); err != nil {
		return ""
	}
	return s
}

// WouldStop returns an auth service's answer to normalize_url in mode report, if Caddy's log has one.
func (e *Entry) WouldStop() (wouldStop, isLogged bool) {
	answer := gjson.Get(e.object, "normalize_url.would_stop")
	return answer.Bool(), answer.Exists()
}

// Clone returns the request of an entry, with text that does not keep the lines around it alive.
func (e *Entry) Clone() *Entry {
	return &Entry{
		Method: strings.Clone(e.Method), Target: strings.Clone(e.Target),
		request: strings.Clone(e.request), peer: strings.Clone(e.peer), proto: strings.Clone(e.proto),
	}
}
