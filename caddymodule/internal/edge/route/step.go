package route

import (
	"regexp"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/caddyauth"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/headers"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/rewrite"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/paste"
)

// A Kind is what a handler means for a request.
type Kind uint8

// The kinds.
const (
	// Unknown is a plugin's handler. It may be a back end, protect, or hand the request on.
	Unknown Kind = iota
	// Cosmetic sets response headers, compresses, or only affects logs.
	Cosmetic
	// Limits bounds the size of the body, or time.
	Limits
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
	// Inspects is a plugin that turns some requests away and hands the others on, as a firewall does.
	Inspects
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
	// Proxies is a reverse_proxy whose answer the client gets, or FrankenPHP.
	Proxies
)

// A Step is one handler of a route.
type Step struct {
	Kind    Kind
	Handler caddyhttp.MiddlewareHandler
	// Rewrite is the handler itself, or the one that a proxy applies to its own request.
	Rewrite *rewrite.Rewrite
	// RequestHeaders are the changes of request_header, or those of a proxy's header_up.
	RequestHeaders *headers.HeaderOps
	// MapsTo are the placeholders that a map defines.
	MapsTo []string
	// Upstreams name where a proxy or a plugin sends the request.
	Upstreams []string
	// Location is where a redirect leads, with its placeholders.
	Location string
	// FastCGI means that the back end is PHP, which runs the script that the path names.
	FastCGI bool
	// HandsOn means that a ServesFiles or Answers step may also hand the request on.
	HandsOn   bool
	IsRespond bool
	// SetsResponseHeaders is true of header.
	SetsResponseHeaders bool
	// MayBeLogin means that a proxy has the shape of an auth service, but is not asked with GET or HEAD. So it may write.
	MayBeLogin bool
	// onlyCaches means that an Unknown step gives no answer but those of the steps behind it.
	onlyCaches bool
	// takesErrorStatus is true of a respond that has no status of its own.
	takesErrorStatus bool
	mapRegexps       func() []*regexp.Regexp
	// judgesClient means that an Inspects step goes by who asks, and not by the URL.
	judgesClient bool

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
	// Pastes says when the step's rewrite or Location may take text from the path for syntax.
	Pastes paste.Risk
	// Success is the branch by which an auth service lets a request on.
	Success *List
	does    Reach
}

// RealHandler is the handler itself, or the one whose place a [Dummy] takes.
func (s *Step) RealHandler() caddyhttp.MiddlewareHandler {
	if dummy, ok := s.Handler.(Dummy); ok {
		return dummy.StandsFor()
	}
	return s.Handler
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

// Serves reports whether the step may give a client something of the site's.
func (s *Step) Serves() bool {
	return reachOfKind[s.Kind].Has(Serving)
}

// Reach is what a request may meet in the step.
func (s *Step) Reach() Reach {
	return s.does
}

// IsCheck reports whether the step is a denial or a login.
func (s *Step) IsCheck() bool {
	return s.Kind == Denies || s.Kind == Authenticates
}

// Ends reports whether the step is where a request gets its response.
func (s *Step) Ends() bool {
	return !reachOfKind[s.Kind].Has(Onward) && s.Kind != Nests && !s.HandsOn
}

// PastesInto shows a step that Pastes as a Caddyfile would. It leaves out the query, which may hold a key.
func (s *Step) PastesInto() string {
	if s.Kind == ServesFiles {
		return "file_server"
	}
	if s.Rewrite != nil {
		return "rewrite " + paste.PathOfRewrite(s.Rewrite.URI)
	}
	return "redir " + paste.PathOfRewrite(s.Location)
}

// Rest returns the steps that follow s in its route.
func (s *Step) Rest() []*Step {
	return s.Route.Steps[s.Index+1:]
}

// SetsVariables reports whether the step is vars, root or map.
func (s *Step) SetsVariables() bool {
	return s.Kind == Sets && s.RequestHeaders == nil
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
	switch s.Kind {
	case Inspects:
		return !s.judgesClient
	case Authenticates:
		return !s.AsksForPassword()
	default:
		return s.Kind == Unknown || s.MayBeLogin
	}
}
