package guard

import (
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
)

// A placeholderFamily is those that one kind of handler or matcher sets, of which sign always is one. Caddy cannot copy
// placeholders, so a copy reads the real request's. It must not see those that were set after its snapshot.
type placeholderFamily struct {
	prefix, sign string
}

var (
	proxyAnswer         = placeholderFamily{"http.reverse_proxy.", "status_code"}
	responseHeaders     = placeholderFamily{prefix: "http.response."}
	captures            = placeholderFamily{"http.regexp.", "0"}
	placeholderFamilies = []placeholderFamily{proxyAnswer, captures, {"http.auth.user.", "id"}, {"http.matchers.file.", "relative"}}
)

func (c *requestCopy) hide(family placeholderFamily) {
	c.hidden = append(slices.Clip(c.hidden), family)
}

func (c *requestCopy) reveal(family placeholderFamily) {
	c.hidden = slices.DeleteFunc(slices.Clone(c.hidden), func(hidden placeholderFamily) bool { return hidden == family })
}

// placeholder is asked for those that the copy has not set itself. Captures and the user come from
// the real request. Its maps would read its own URL, so the copy gets them anew.
func (c *requestCopy) placeholder(key string) (any, bool) {
	if c.uncaptured != nil && strings.HasPrefix(key, captures.prefix) {
		c.capture()
		return target.Replacer(c.request).Get(key)
	}
	isHidden := slices.ContainsFunc(c.hidden, func(family placeholderFamily) bool { return strings.HasPrefix(key, family.prefix) })
	if isHidden || c.from.server.table.IsMapped(key) {
		return nil, false
	}
	return target.Replacer(c.from.request).Get(key)
}

// captureLater is for a set that is known to hold for the copy as it is now. Running its
// regexps costs far more than their automata have, so that waits until a capture is needed.
func (c *requestCopy) captureLater(set *route.Set) {
	then := c.request.WithContext(c.request.Context())
	then.URL = new(*then.URL)
	c.uncaptured = append(c.uncaptured, func() {
		for _, alternatives := range set.Patterns {
			_, _ = alternatives[0].Matcher.MatchWithError(then) // a regexp has no other, and a glob no captures
		}
	})
}

func (c *requestCopy) capture() {
	waiting := c.uncaptured
	c.uncaptured = nil
	c.hasCaptured = true
	for _, capture := range waiting {
		capture()
	}
}
