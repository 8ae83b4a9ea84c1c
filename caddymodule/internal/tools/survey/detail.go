package survey

import (
	"cmp"
	"fmt"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	maphandler "github.com/caddyserver/caddy/v2/modules/caddyhttp/map"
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

// IsStatic reports whether the step is respond, redir, error or abort, which answer from the config alone.
func IsStatic(s *route.Step) bool {
	responds := s.Kind == route.Answers && s.IsRespond
	return responds || s.Kind == route.Denies || s.Kind == route.Redirects
}

var holdsPath = regexp.MustCompile(`\{http\.request\.(orig_)?uri(\}|\.path)`).MatchString

// A Copy is a var, a request header or a map's placeholder that a step makes from the path.
type Copy struct {
	Name string
	// Hints are the inputs of a map, which tell its value. They are nil if nothing does.
	Hints []*Matcher
}

// CopiesOfPath returns those that a step makes.
func CopiesOfPath(s *route.Step) (copies []Copy) {
	add := func(name string, value any, hints ...*Matcher) {
		if holdsPath(fmt.Sprint(value)) {
			copies = append(copies, Copy{strings.Trim(name, "{}"), hints})
		}
	}
	switch h := s.Handler.(type) {
	case *caddyhttp.VarsMiddleware:
		for name, value := range *h {
			add(name, value)
		}
	case *maphandler.Handler:
		var inputs []*Matcher
		for _, mapping := range h.Mappings {
			inputs = append(inputs, Hint(route.Regexp, cmp.Or(mapping.InputRegexp, "^"+regexp.QuoteMeta(mapping.Input)+"$")))
		}
		for _, name := range h.Destinations {
			add(name, h.Source, inputs...)
		}
	}
	if s.Kind == route.Sets && s.RequestHeaders != nil {
		for name, values := range s.RequestHeaders.Set {
			add(name, values)
		}
	}
	return copies
}
