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

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
)

// Directive returns the name that a Caddyfile would have for the step.
func Directive(s *route.Step) string {
	response, _ := s.RealHandler().(*caddyhttp.StaticResponse)
	switch {
	case response != nil && response.Abort:
		return "abort"
	case s.Location != "":
		return "redir"
	case s.IsRespond:
		return "respond"
	case s.AsksService():
		return "forward_auth"
	case s.Kind == route.Authenticates:
		return "basic_auth"
	case s.FastCGI:
		return "php_fastcgi"
	}
	return caddy.GetModuleName(s.RealHandler())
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
	// Inputs is a hint with those of a map, which tell its value. It is nil if nothing does.
	Inputs *Matcher
}

// CopiesOfPath returns those that a step makes.
func CopiesOfPath(s *route.Step) (copies []Copy) {
	add := func(name string, value any, inputs *Matcher) {
		if holdsPath(fmt.Sprint(value)) {
			copies = append(copies, Copy{strings.Trim(name, "{}"), inputs})
		}
	}
	switch h := s.Handler.(type) {
	case *caddyhttp.VarsMiddleware:
		for name, value := range *h {
			add(name, value, nil)
		}
	case *maphandler.Handler:
		var inputs []string
		for _, mapping := range h.Mappings {
			inputs = append(inputs, cmp.Or(mapping.InputRegexp, "^"+regexp.QuoteMeta(mapping.Input)+"$"))
		}
		for _, name := range h.Destinations {
			add(name, h.Source, Hint(route.Regexp, inputs...))
		}
	}
	if s.Kind == route.Sets && s.RequestHeaders != nil {
		for name, values := range s.RequestHeaders.Set {
			add(name, values, nil)
		}
	}
	return copies
}
