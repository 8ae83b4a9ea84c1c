package guard

import (
	"cmp"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/caddyserver/caddy/v2"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
)

// A urlKind is one of the URLs that Caddy keeps for a request.
type urlKind uint8

const (
	currentURL urlKind = iota
	// originalURL is from before any rewrite, as in {orig_uri}.
	originalURL
	// placeholdersURL is the current one, unless a plugin has cloned the request and the clone was rewritten.
	placeholdersURL
	urlKinds
)

// scratchWith returns the one copy for questions, with no captures left from the last. It is valid until the next.
func (s *snapshot) scratchWith(kind urlKind, u url.URL) *http.Request {
	if s.scratch == nil {
		s.scratch = s.copy()
		s.scratch.request.Body = &lateBody{from: target.Replacer(s.request)}
	}
	r := s.scratch.request
	_, _, original := target.Original(r)
	*r.URL = *cmp.Or(s.placeholders, s.request.URL)
	*original = *cmp.Or(s.original, s.request.URL)
	// Placeholders stay bound to r, so matchers that must see another URL get another request.
	asked := r
	if s.placeholders != nil {
		asked = r.WithContext(r.Context())
		asked.URL = new(*s.request.URL)
	}

	switch kind {
	case currentURL:
		*asked.URL = u
	case originalURL:
		*original = u
	default:
		*r.URL = u
	}
	repl := target.Replacer(r)
	repl.DeleteByPrefix("")
	if kind == originalURL {
		repl.Set(target.OriginalPlaceholder, u.RequestURI())
	}
	return asked
}

// A lateBody gives a copy the body of the real request, if a matcher asks for {body}. That placeholder loses none of it.
type lateBody struct {
	from *caddy.Replacer
	text io.Reader
}

func (b *lateBody) Read(p []byte) (int, error) {
	if b.text == nil {
		text, _ := b.from.GetString("http.request.body")
		b.text = strings.NewReader(text)
	}
	return b.text.Read(p)
}

func (*lateBody) Close() error { return nil }
