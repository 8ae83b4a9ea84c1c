package survey

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/fileserver"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/reverseproxy"
	"github.com/tidwall/gjson"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
)

// Root returns the directory of a file server or of FastCGI's scripts, for a request with the given placeholders.
func Root(s *route.Step, repl *caddy.Replacer) string {
	var root string
	switch h := s.RealHandler().(type) {
	case *fileserver.FileServer:
		root = h.Root
	case *reverseproxy.Handler:
		root = gjson.GetBytes(h.TransportRaw, "root").Str
	}
	return path.Clean(repl.ReplaceAll(cmp.Or(root, "{http.vars.root}"), ""))
}

// IndexNames returns the files that the step serves for a directory.
func IndexNames(s *route.Step) []string {
	h, servesFiles := s.RealHandler().(*fileserver.FileServer)
	switch {
	case s.FastCGI:
		return []string{reading.IndexScript}
	case !servesFiles:
		return nil
	case h.IndexNames == nil:
		return []string{"index.html", "index.txt"}
	}
	return h.IndexNames
}

// Hides reports whether the step is a file server whose option `hide` covers a file, given with its root.
func Hides(s *route.Step, file string) bool {
	h, servesFiles := s.RealHandler().(*fileserver.FileServer)
	return servesFiles && slices.ContainsFunc(h.Hide, func(pattern string) bool {
		matches := func(name string) bool {
			isMatch, _ := path.Match(pattern, name) // a bad pattern hides nothing
			return isMatch
		}
		if !strings.Contains(pattern, "/") {
			return slices.ContainsFunc(strings.Split(file, "/"), matches)
		}
		return matches(file) || strings.HasPrefix(file, pattern+"/")
	})
}

// AddsSlashToDirectories reports whether the step is a file server that redirects /docs to /docs/.
func AddsSlashToDirectories(s *route.Step) bool {
	h, ok := s.RealHandler().(*fileserver.FileServer)
	if !ok {
		return false
	}
	return h.CanonicalURIs == nil || *h.CanonicalURIs
}
