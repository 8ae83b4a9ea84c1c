// Package target moves a request target into and out of a url.URL without the
// losses of net/url's own methods.
//
// Go parses a request for /a%2Fb|c into the path "/a/b|c", and would write that back as
// /a/b%7Cc, which is another resource. [Of] returns /a%2Fb|c for the normalizer, and
// [Replace] puts its result, /a%2Fb%7Cc, into both URLs that Caddy keeps for the request.
package target

import (
	"net/url"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/codec"
)

// Of returns the path and query of u as they were spelled.
func Of(u *url.URL) string {
	if u.RawQuery == "" && !u.ForceQuery {
		return Path(u)
	}
	return Path(u) + "?" + u.RawQuery
}

// Path returns the path of u as it was spelled. URL.EscapedPath would drop that
// spelling, and with it every %2F, for one raw byte that Go wants escaped.
func Path(u *url.URL) string {
	if u.Opaque != "" {
		return u.Scheme + ":" + u.Opaque
	}
	path := u.RawPath
	if decoded, err := codec.Path.Decode(path); err != nil || decoded != u.Path {
		path = u.EscapedPath()
	}
	// Only an internal rewrite leaves a relative path, which Caddy serves from the root.
	if path != "" && path != "*" && path[0] != '/' {
		return "/" + path
	}
	return path
}

var pathDecoder = codec.Path.Lenient()

// Set makes u spell target. It changes u in place, since placeholders and
// copies of the request hold the same pointer.
func Set(u *url.URL, target string) {
	path, query, hasQuery := strings.Cut(target, "?")
	u.Path, _ = pathDecoder.Decode(path)
	u.Opaque = ""
	u.RawPath = ""
	u.RawQuery = query
	u.ForceQuery = hasQuery && query == ""
	// As in net/url, RawPath is set only where it says more than Path.
	if u.EscapedPath() != path {
		u.RawPath = path
	}
}

// EscapePath returns a decoded path as net/url spells it.
func EscapePath(decoded string) string {
	return (&url.URL{Path: decoded}).EscapedPath()
}

// Same reports whether a and b spell the same path and query.
func Same(a, b *url.URL) bool {
	return a.Path == b.Path && a.RawPath == b.RawPath && a.RawQuery == b.RawQuery && a.ForceQuery == b.ForceQuery
}

// StaysOn reports whether the location of a redirect is on the host of a Host header, at any port.
func StaysOn(host string, location *url.URL) bool {
	return location.Host == "" || strings.EqualFold(location.Hostname(), (&url.URL{Host: host}).Hostname())
}
