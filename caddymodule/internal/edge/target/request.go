package target

import (
	"net/http"
	"net/url"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
)

// A Pair is the targets of the two URLs that Caddy keeps for a request.
type Pair struct {
	// Current is what matchers and proxies read, and what rewrites change.
	Current string
	// Original is from before any rewrite. FastCGI, error routes and {orig_uri} read it.
	Original string
}

// Original returns Caddy's copy of the request from before any handler. Its
// RequestURI is what the client sent, and no handler can change that.
func Original(r *http.Request) (method, sent string, u *url.URL) {
	if original, ok := r.Context().Value(caddyhttp.OriginalRequestCtxKey).(http.Request); ok {
		return original.Method, original.RequestURI, original.URL
	}
	return r.Method, r.RequestURI, r.URL
}

// IsTunnel reports whether the client has sent CONNECT with a host and a port, and no path.
func IsTunnel(r *http.Request) bool {
	if r.Method != http.MethodConnect {
		return false
	}
	_, _, original := Original(r)
	return original.Path == "" && original.Opaque == ""
}

// Replace gives both URLs of r a new target.
func Replace(r *http.Request, targets Pair) {
	_, _, original := Original(r)
	Set(r.URL, targets.Current)
	r.RequestURI = targets.Current
	if targets.Original == targets.Current { // which saves decoding it again
		original.Opaque = ""
		original.Path, original.RawPath = r.URL.Path, r.URL.RawPath
		original.RawQuery, original.ForceQuery = r.URL.RawQuery, r.URL.ForceQuery
	} else {
		Set(original, targets.Original)
	}
	Replacer(r).Set(OriginalPlaceholder, targets.Original)
}

// OriginalPlaceholder is {orig_uri}, which Caddy would take from what was sent.
const OriginalPlaceholder = "http.request.orig_uri"

// Replacer returns the placeholders of a request that a Caddy server has prepared.
func Replacer(r *http.Request) *caddy.Replacer {
	return r.Context().Value(caddy.ReplacerCtxKey).(*caddy.Replacer)
}
