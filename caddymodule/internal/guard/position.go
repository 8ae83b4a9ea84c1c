package guard

import (
	"net/url"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/target"
	"github.com/caddynormalizeurl/caddy-normalize-url/codec"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// A position is the request at one point of the routes.
type position struct {
	method string
	// target is what a back end would get from here. All its readings count.
	target *url.URL
	// received and others are further targets that some party takes the request
	// for. Each counts as one reading: Caddy's.
	received *url.URL
	others   []*url.URL

	path     string               // of target, canonical
	readings map[string][]reading // by path, made when a matcher first asks
}

// A reading is a path in the forms that the matchers take. In each, %2F is
// three characters, so that it is not taken for a separator.
type reading struct {
	shown   string // as normalize.Readings has it
	escaped string
	decoded string
	lower   string
}

// canonicalize refuses a path in which a rewrite has exposed a hidden dot segment.
func (p *position) canonicalize() (err error) {
	p.path, err = normalize.Target(target.Path(p.target))
	return err
}

// readingsOf returns nil if path has too many.
func (p *position) readingsOf(path string) []reading {
	readings, known := p.readings[path]
	if known {
		return readings
	}
	for _, shown := range normalize.Readings(path) {
		escaped := withSlashesAsData(shown)
		text := decoded(escaped)
		readings = append(readings, reading{shown, escaped, text, strings.ToLower(text)})
	}
	if p.readings == nil {
		p.readings = map[string][]reading{}
	}
	p.readings[path] = readings
	return readings
}

func withSlashesAsData(path string) string {
	slash := codec.Escape('/')
	return strings.ReplaceAll(path, slash, codec.Component.Encode(slash))
}

// asURL gives empty segments a filler, which a matcher that merges slashes keeps.
func (rd reading) asURL(query string) *url.URL {
	filled := strings.ReplaceAll(strings.ReplaceAll(rd.escaped, "//", "/_/"), "//", "/_/")
	u := parsed(filled)
	u.RawQuery = query
	return u
}

func parsed(spelled string) *url.URL {
	u := new(url.URL)
	target.Set(u, spelled)
	return u
}

// decoded is for canonical and preserved paths, which hold no malformed escape.
func decoded(path string) string {
	text, _ := codec.Path.Decode(path)
	return text
}
