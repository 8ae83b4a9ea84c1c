package guard

import (
	"net/url"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
)

// A form is one URL to put to matchers: the request's own, a reading or an alias.
type form struct {
	path, rawPath, query string
	// family is that of the path. Forms that matchers see alike share one.
	family *family
	// text is the escaped path of a reading, without the stand-ins that path may have.
	text  string
	names reading.Names
	// asWritten means that names are what the reading keeps as data, not what it does.
	asWritten bool
	// onlyKeepsData means that it differs from Caddy's by taking %2F or // for data, and has no dots.
	onlyKeepsData bool
	// hasStandIns means that the path is only for matchers. See [reading.ForMatchers].
	hasStandIns bool
	// named are the turns to its aliases so far.
	named []turn
}

func (f form) withPath(u url.URL) *form {
	both := &struct { // in one allocation
		form
		own family
	}{form: f}
	both.path = u.Path
	both.rawPath = u.RawPath
	both.own.clean = cleanedByMatchers(u.Path)
	both.family = &both.own
	both.named = nil
	return &both.form
}

func (f *form) url() url.URL {
	return url.URL{Path: f.path, RawPath: f.rawPath, RawQuery: f.query}
}

// escapedPath is the path as a person would write it.
func (f *form) escapedPath() string {
	if f.text != "" {
		return f.text
	}
	return target.Path(new(f.url()))
}
