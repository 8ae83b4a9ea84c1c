package route

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/fileserver"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/headers"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/reverseproxy"
)

func (s *Step) realHandler() caddyhttp.MiddlewareHandler {
	if standIn, ok := s.Handler.(StandIn); ok {
		return standIn.StandsFor()
	}
	return s.Handler
}

// Directives returns the Caddyfile directives that can make the step, the likeliest first.
func (s *Step) Directives() []string {
	switch h := s.realHandler().(type) {
	case *caddyhttp.StaticResponse:
		if h.Abort {
			return []string{"abort"}
		}
		if s.Location() != "" {
			return []string{"redir"}
		}
		return []string{"respond"}
	case *reverseproxy.Handler:
		if s.Kind == Authenticates {
			return []string{"forward_auth", "reverse_proxy"}
		}
		return []string{"reverse_proxy", "php_fastcgi"}
	}
	switch name := caddy.GetModuleName(s.realHandler()); name {
	case "authentication":
		return []string{"basic_auth", "basicauth"}
	case "rewrite":
		return []string{"rewrite", "uri", "try_files", "method", "handle_path"}
	case "headers":
		return []string{"header", "request_header"}
	case "vars":
		return []string{"vars", "root", "log_skip"}
	default:
		return []string{name}
	}
}

// Location returns where a redirect leads, with its placeholders.
func (s *Step) Location() string {
	if h, ok := s.realHandler().(*caddyhttp.StaticResponse); ok {
		return h.Headers.Get("Location")
	}
	return ""
}

// AsksService reports whether the step is like forward_auth, which leaves the decision to another program.
func (s *Step) AsksService() bool {
	return s.Kind == Authenticates && s.Rewrite != nil
}

// AddsSlashToDirectories reports whether the step is a file server that redirects /docs to /docs/.
func (s *Step) AddsSlashToDirectories() bool {
	h, ok := s.realHandler().(*fileserver.FileServer)
	return ok && (h.CanonicalURIs == nil || *h.CanonicalURIs)
}

var holdsPath = regexp.MustCompile(`\{http\.request\.(orig_)?uri(\}|\.path)`).MatchString

// CopiesOfPath returns the vars and request headers into which the step copies the path.
func (s *Step) CopiesOfPath() (names []string) {
	switch h := s.Handler.(type) {
	case *caddyhttp.VarsMiddleware:
		for name, value := range *h {
			if holdsPath(fmt.Sprint(value)) {
				names = append(names, name)
			}
		}
	case *headers.Handler:
		if h.Request == nil {
			break
		}
		for name, values := range h.Request.Set {
			if holdsPath(strings.Join(values, "")) {
				names = append(names, name)
			}
		}
	}
	return names
}

// ReadsField reports whether a matcher asks for the var or the request header of that name.
func (c *Condition) ReadsField(name string) (reads bool) {
	check := func(key string) {
		key = strings.TrimPrefix(strings.TrimPrefix(key, "{http.vars."), "{http.request.header.")
		reads = reads || strings.EqualFold(strings.TrimSuffix(key, "}"), name)
	}
	eachMatcher(c.Matchers, false, func(one caddyhttp.MatcherSet, _ bool) {
		switch m := one[0].(type) {
		case *caddyhttp.VarsMatcher:
			eachKey(*m, check)
		case *caddyhttp.MatchVarsRE:
			eachKey(*m, check)
		case *caddyhttp.MatchHeader:
			eachKey(*m, check)
		case *caddyhttp.MatchHeaderRE:
			eachKey(*m, check)
		case *caddyhttp.MatchExpression:
			reads = reads || strings.Contains(m.Expr, "."+name+"}")
		}
	})
	return reads
}

func eachKey[V []string | *caddyhttp.MatchRegexp](fields map[string]V, visit func(string)) {
	for key := range fields {
		visit(key)
	}
}
