package route

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/caddyauth"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/fileserver"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/headers"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/intercept"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/reverseproxy"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/rewrite"
	"github.com/tidwall/gjson"
)

// A Kind is what a handler means for a request.
type Kind uint8

// The kinds.
const (
	// Unknown is a plugin's handler. It may be a back end, protect, or hand the request on.
	Unknown Kind = iota
	// Cosmetic sets response headers, compresses, or only affects logs.
	Cosmetic
	// Passes does something else that matchers cannot see, and hands the request on.
	Passes
	// Sets changes vars, maps or request headers.
	Sets
	// Rewrites changes the URL or the method.
	Rewrites
	// Nests runs other routes: a subroute, or a named route.
	Nests
	// Intercepts hands the request on, and may then run routes on the response.
	Intercepts
	// Normalizes is normalize_url.
	Normalizes
	// Denies is respond with 400 or more, error, or abort.
	Denies
	// Authenticates is basic_auth, forward_auth, or any other provider.
	Authenticates
	// Redirects is redir.
	Redirects
	// Answers is a response of Caddy's own, such as respond or metrics.
	Answers
	// ServesFiles is file_server.
	ServesFiles
	// Proxies is a reverse_proxy whose answer the client gets.
	Proxies
)

var kindsByName = map[string]Kind{
	"encode": Cosmetic, "log_append": Cosmetic, "tracing": Cosmetic, "copy_response_headers": Cosmetic,
	"request_body": Passes, "timeouts": Passes, "templates": Passes, "push": Passes,
	"map": Sets, "normalize_url": Normalizes, "error": Denies, "authentication": Authenticates,
	"metrics": Answers, "acme_server": Answers, "copy_response": Proxies,
}

var logVars = []string{caddyhttp.LogSkipVar, caddyhttp.LogLevelVar, caddyhttp.AccessLoggerNameVarKey}

// A Step is one handler of a route.
type Step struct {
	Kind    Kind
	Handler caddyhttp.MiddlewareHandler
	// Rewrite is the handler itself, or the one that a proxy applies to its own request.
	Rewrite *rewrite.Rewrite
	// Upstreams name where a proxy or a plugin sends the request.
	Upstreams []string
	FastCGI   bool
	// HandsOn means that a ServesFiles or Answers step may also hand the request on.
	HandsOn   bool
	IsRespond bool
	// DefersHeaders means that the handler changes the headers of the response as that is written.
	DefersHeaders bool

	// Routes are a subroute's, Errors its error routes, and Responses those of each handle_response.
	Routes, Errors caddyhttp.RouteList
	Responses      []caddyhttp.ResponseHandler
	// IgnoresErrors is set for a subroute whose list of error routes is empty. It goes on after any error.
	IgnoresErrors *caddyhttp.HTTPErrorConfig
	// Invokes is the name of a named route.
	Invokes string

	// The rest is set in a Table only.
	Route    *Route
	Index    int
	Inner    *List   // of a Nests step
	Branches []*List // error and response routes
	// onSuccess is the branch of OnSuccess.
	onSuccess *List
	does      Reach
}

// A StandIn takes the place of a handler that must not run, and counts as that handler.
type StandIn interface {
	StandsFor() caddyhttp.MiddlewareHandler
}

// Describe says what a handler does. It need not be provisioned.
func Describe(handler caddyhttp.MiddlewareHandler) Step {
	if standIn, ok := handler.(StandIn); ok {
		s := Describe(standIn.StandsFor())
		s.Handler = handler
		return s
	}
	s := Step{Handler: handler}
	switch h := handler.(type) {
	case *caddyhttp.Subroute:
		if s.Kind, s.Routes = Nests, h.Routes; h.Errors != nil {
			if s.Errors = h.Errors.Routes; len(s.Errors) == 0 {
				s.IgnoresErrors = h.Errors
			}
		}
	case *caddyhttp.Invoke:
		s.Kind, s.Invokes = Nests, h.Name
	case *intercept.Intercept:
		s.Kind, s.Responses = Intercepts, h.HandleResponse
	case *rewrite.Rewrite:
		s.Kind, s.Rewrite = Rewrites, h
	case *headers.Handler:
		if s.Kind = Cosmetic; h.Request != nil {
			s.Kind = Sets
		}
		s.DefersHeaders = h.Response != nil && (h.Response.Deferred || h.Response.Require != nil)
	case *caddyhttp.VarsMiddleware:
		s.Kind = kindOfVars(*h)
	case *caddyhttp.StaticResponse:
		s.Kind, s.IsRespond = kindOfResponse(h), true
	case caddyhttp.StaticResponse: // Caddy's own redirect to HTTPS
		s.Kind, s.IsRespond = kindOfResponse(&h), true
	case *fileserver.FileServer:
		s.Kind, s.HandsOn = ServesFiles, h.PassThru
	case *reverseproxy.Handler:
		s.describeProxy(h)
	default:
		name := caddy.GetModuleName(handler)
		s.Kind, s.HandsOn = kindsByName[name], name == "acme_server"
		if s.Kind == Unknown {
			s.Upstreams = []string{name}
		}
	}
	return s
}

func kindOfVars(vars caddyhttp.VarsMiddleware) Kind {
	for name := range vars {
		if !slices.Contains(logVars, name) {
			return Sets
		}
	}
	return Cosmetic
}

func kindOfResponse(h *caddyhttp.StaticResponse) Kind {
	status, err := strconv.Atoi(h.StatusCode.String())
	isPlaceholder := err != nil && h.StatusCode != ""
	switch {
	case h.Abort || isPlaceholder || status >= http.StatusBadRequest:
		return Denies
	case status >= http.StatusMultipleChoices:
		return Redirects
	case status == http.StatusEarlyHints:
		return Cosmetic
	}
	return Answers
}

func (s *Step) describeProxy(h *reverseproxy.Handler) {
	s.Kind, s.Rewrite, s.Responses = Proxies, h.Rewrite, h.HandleResponse
	// forward_auth asks with a GET, and goes on through routes if the answer is good.
	if h.Rewrite != nil && h.Rewrite.Method == http.MethodGet && s.OnSuccess() != nil {
		s.Kind = Authenticates
	}
	s.FastCGI = caddy.GetModuleName(h.Transport) == "fastcgi" || gjson.GetBytes(h.TransportRaw, "protocol").Str == "fastcgi"
	for _, upstream := range h.Upstreams {
		s.Upstreams = append(s.Upstreams, upstream.Dial)
	}
	if len(s.Upstreams) == 0 {
		s.Upstreams = []string{"dynamic"}
	}
}

// OnSuccess returns the routes that a proxy runs on a 200 from its upstream, if any.
func (s *Step) OnSuccess() caddyhttp.RouteList {
	for _, response := range s.Responses {
		if response.Match == nil || response.Match.Match(http.StatusOK, nil) {
			if len(response.Routes) == 0 { // it only replaces the status
				return nil
			}
			return response.Routes
		}
	}
	return nil
}

// WasApproved reports whether the auth service that a request has last asked answered with success.
func WasApproved(repl *caddy.Replacer) bool {
	status, _ := repl.GetString("http.reverse_proxy.status_code")
	return strings.HasPrefix(status, "2")
}

// Nested returns the lists of routes inside the handler. A named route is not inside.
func (s *Step) Nested() []caddyhttp.RouteList {
	lists := []caddyhttp.RouteList{s.Routes, s.Errors}
	for _, response := range s.Responses {
		lists = append(lists, response.Routes)
	}
	return slices.DeleteFunc(lists, func(list caddyhttp.RouteList) bool { return len(list) == 0 })
}

// IsBackEnd reports whether the step may hand the request to a program that parses the URL itself.
func (s *Step) IsBackEnd() bool {
	return s.Kind == Proxies || s.Kind == Unknown
}

// IsCheck reports whether the step may turn the request away.
func (s *Step) IsCheck() bool {
	return s.Kind == Denies || s.Kind == Authenticates
}

// Ends reports whether the step is where a request gets its response.
func (s *Step) Ends() bool {
	return s.Kind == Denies || s.Kind >= Redirects && !s.HandsOn
}

// Rest returns the steps that follow s in its route.
func (s *Step) Rest() []*Step {
	return s.Route.Steps[s.Index+1:]
}

// HasRoutes reports whether routes may run inside the step, before it hands the request on.
func (s *Step) HasRoutes() bool {
	return s.Inner != nil || s.Kind == Authenticates && s.Branches != nil
}

// SetsVariables reports whether the step is vars, root or map.
func (s *Step) SetsVariables() bool {
	_, setsHeaders := s.Handler.(*headers.Handler)
	return s.Kind == Sets && !setsHeaders
}

// RealHandler is the handler itself, or the one for which it stands in.
func (s *Step) RealHandler() caddyhttp.MiddlewareHandler {
	if standIn, ok := s.Handler.(StandIn); ok {
		return standIn.StandsFor()
	}
	return s.Handler
}

// AsksService reports whether the step is like forward_auth, which leaves the decision to another program.
func (s *Step) AsksService() bool {
	return s.Kind == Authenticates && s.Rewrite != nil
}

// AsksForPassword reports whether the step is basic_auth, which no request
// passes without an Authorization header. An auth service may let anyone in.
func (s *Step) AsksForPassword() bool {
	auth, ok := s.RealHandler().(*caddyauth.Authentication)
	if !ok || len(auth.Providers)+len(auth.ProvidersRaw) != 1 {
		return false
	}
	return auth.Providers["http_basic"] != nil || auth.ProvidersRaw["http_basic"] != nil
}

// JudgesURL reports whether the step may let the request in for what its URL says, by rules that the table cannot see.
func (s *Step) JudgesURL() bool {
	return s.Kind == Unknown || s.Kind == Authenticates && !s.AsksForPassword()
}
