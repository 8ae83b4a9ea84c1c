// Package guard refuses a request that Caddy and a back end could route
// differently. It replays the server's routes on a copy of the request, and at
// each path or query matcher on the way, every reading must get the same answer.
//
// It keeps no state and only reads the config, so reloads and concurrent
// requests need no care.
package guard

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// A Request is what the guard is asked about.
type Request struct {
	// HTTP gives the server, the host and the headers. It is not changed.
	HTTP *http.Request
	// Directive is the handler that asks.
	Directive caddyhttp.MiddlewareHandler
	// Patterns are path patterns that are enforced outside the routes.
	Patterns []string

	// Method and Original are the request at the root of the site, as the
	// directive would have it. Current is the target that goes on from the directive.
	Method, Original, Current string
	// Received is Original as the matchers before the directive saw it, or nil
	// if only its spelling differs.
	Received *url.URL
	// Canonical is the canonical form of a preserved Original, if it differs.
	Canonical string
}

// Check returns nil, a [*Conflict], or the [*normalize.Refusal] of a target
// that one of the site's rewrites would produce.
func Check(req Request) error {
	if req.Received != nil && !misleadsMatchers(req.Received, req.Original) {
		req.Received = nil
	}
	if req.Received == nil && !req.isAmbiguous() {
		return nil
	}
	return replayRoutes(req)
}

func (req *Request) isAmbiguous() bool {
	return req.Canonical != "" || normalize.IsAmbiguous(req.Original) ||
		req.Current != req.Original && normalize.IsAmbiguous(req.Current)
}

// misleadsMatchers reports whether Caddy takes received for something other than original.
func misleadsMatchers(received *url.URL, original string) bool {
	path, _, _ := strings.Cut(original, "?")
	return cleaned(received.Path) != cleaned(decoded(path)) || isUnreadable(received.RawQuery)
}

func cleaned(path string) string {
	return caddyhttp.CleanPath("/"+path, true)
}

// A Conflict is two readings of a target that get different answers from a
// matcher. Its message, which clients may see, shows none of its fields.
type Conflict struct {
	// Matcher is as in a Caddyfile: "path /admin/*".
	Matcher string
	// Matching is a reading that the matcher accepts, and Other one that it does
	// not. Both are empty if the path has too many readings to compare.
	Matching, Other string
}

func (c *Conflict) Error() string {
	return c.Unwrap().Error()
}

func (*Conflict) Unwrap() error {
	return &normalize.Refusal{Rule: normalize.RuleAmbiguousRoute}
}
