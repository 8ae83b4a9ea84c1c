package survey

import (
	"fmt"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/headers"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/reverseproxy"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/rewrite"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
)

// Directives returns the Caddyfile directives that can make the step, the likeliest first.
func Directives(s *route.Step) []string {
	switch h := s.RealHandler().(type) {
	case *caddyhttp.StaticResponse:
		if h.Abort {
			return []string{"abort"}
		}
		if s.Location != "" {
			return []string{"redir", "php_fastcgi", "php_server"}
		}
		return []string{"respond"}
	case *rewrite.Rewrite:
		return rewriteDirectives(h)
	case *reverseproxy.Handler:
		if s.Kind == route.Authenticates {
			return []string{"forward_auth", "reverse_proxy"}
		}
		if s.FastCGI {
			return []string{"php_fastcgi", "php_server", "reverse_proxy"}
		}
		return []string{"reverse_proxy", "forward_auth"}
	}
	switch name := caddy.GetModuleName(s.RealHandler()); name {
	case "authentication":
		return []string{"basic_auth", "basicauth"}
	case "file_server":
		return []string{"file_server", "php_server"}
	case "headers":
		return []string{"header", "request_header"}
	case "vars":
		return []string{"vars", "root", "log_skip"}
	default:
		return []string{name}
	}
}

func rewriteDirectives(h *rewrite.Rewrite) []string {
	switch {
	case strings.HasPrefix(h.URI, "{http.matchers.file.relative}"):
		return []string{"try_files", "php_fastcgi", "php_server", "rewrite"}
	case h.URI != "":
		return []string{"rewrite"}
	case h.Method != "":
		return []string{"method"}
	case h.StripPathPrefix != "":
		return []string{"handle_path", "uri"}
	}
	return []string{"uri"}
}

// DeniesAsNotFound reports whether the step answers 404.
func DeniesAsNotFound(s *route.Step) bool {
	notFound := caddyhttp.WeakString(strconv.Itoa(http.StatusNotFound))
	switch h := s.RealHandler().(type) {
	case *caddyhttp.StaticResponse:
		return h.StatusCode == notFound
	case *caddyhttp.StaticError:
		return h.StatusCode == notFound
	}
	return false
}

// IsSameLogin reports whether two steps ask the same service, or have the same accounts.
func IsSameLogin(a, b *route.Step) bool {
	if a.Upstreams != nil || b.Upstreams != nil {
		return slices.Equal(a.Upstreams, b.Upstreams) && uriOf(a) == uriOf(b)
	}
	return reflect.DeepEqual(a.RealHandler(), b.RealHandler())
}

func uriOf(s *route.Step) string {
	if s.Rewrite == nil {
		return ""
	}
	return s.Rewrite.URI
}

var holdsPath = regexp.MustCompile(`\{http\.request\.(orig_)?uri(\}|\.path)`).MatchString

// CopiesOfPath returns the vars and request headers into which the step copies the path.
func CopiesOfPath(s *route.Step) (names []string) {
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
func ReadsField(c *route.Route, name string) (reads bool) {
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
