package route

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/fileserver"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/headers"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/intercept"
	maphandler "github.com/caddyserver/caddy/v2/modules/caddyhttp/map"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/reverseproxy"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/rewrite"
	"github.com/tidwall/gjson"
)

// stepsByName are the handlers whose module name says all that matters.
var stepsByName = map[string]Step{
	"encode":                {Kind: Cosmetic},
	"log_append":            {Kind: Cosmetic},
	"tracing":               {Kind: Cosmetic},
	"copy_response_headers": {Kind: Cosmetic},
	"request_body":          {Kind: Limits},
	"timeouts":              {Kind: Limits},
	"templates":             {Kind: Passes},
	"push":                  {Kind: Passes},
	"normalize_url":         {Kind: Normalizes},
	"error":                 {Kind: Denies},
	"authentication":        {Kind: Authenticates},
	"metrics":               {Kind: Answers},
	"acme_server":           {Kind: Answers, HandsOn: true},
	"copy_response":         {Kind: Proxies},

	// Plugins: Coraza, CrowdSec's firewall and bouncer, caddy-ratelimit and FrankenPHP.
	"waf":        {Kind: Inspects},
	"appsec":     {Kind: Inspects},
	"crowdsec":   {Kind: Inspects, judgesClient: true},
	"rate_limit": {Kind: Inspects, judgesClient: true},
	"php":        {Kind: Proxies, FastCGI: true, Upstreams: []string{"php"}},
}

// A StandIn takes the place of a handler that must not run, and counts as that handler.
type StandIn interface {
	StandsFor() caddyhttp.MiddlewareHandler
}

// Describe says what a handler does. It need not be provisioned.
func Describe(handler caddyhttp.MiddlewareHandler) Step {
	s := describe(handler)
	s.Handler = handler
	return s
}

func describe(handler caddyhttp.MiddlewareHandler) Step {
	switch h := handler.(type) {
	case StandIn:
		return describe(h.StandsFor())
	case *caddyhttp.Subroute:
		return describeSubroute(h)
	case *caddyhttp.Invoke:
		return Step{Kind: Nests, Invokes: h.Name}
	case *intercept.Intercept:
		return Step{Kind: Intercepts, Responses: h.HandleResponse}
	case *rewrite.Rewrite:
		return Step{Kind: Rewrites, Rewrite: h}
	case *headers.Handler:
		return describeHeaders(h)
	case *maphandler.Handler:
		return Step{Kind: Sets, MapsTo: h.Destinations}
	case *caddyhttp.VarsMiddleware:
		return Step{Kind: kindOfVars(*h)}
	case *caddyhttp.StaticResponse:
		return describeResponse(h)
	case caddyhttp.StaticResponse: // Caddy's own redirect to HTTPS
		return describeResponse(&h)
	case *fileserver.FileServer:
		return Step{Kind: ServesFiles, HandsOn: h.PassThru}
	case *reverseproxy.Handler:
		return describeProxy(h)
	}
	name := caddy.GetModuleName(handler)
	if known, ok := stepsByName[name]; ok {
		return known
	}
	return Step{Kind: Unknown, Upstreams: []string{name}}
}

func describeSubroute(h *caddyhttp.Subroute) Step {
	s := Step{Kind: Nests, Routes: h.Routes}
	if h.Errors == nil {
		return s
	}
	s.Errors = h.Errors.Routes
	if len(s.Errors) == 0 {
		s.IgnoresErrors = h.Errors
	}
	return s
}

func describeHeaders(h *headers.Handler) Step {
	s := Step{Kind: Cosmetic, RequestHeaders: h.Request, SetsResponseHeaders: h.Response != nil}
	if h.Request != nil {
		s.Kind = Sets
	}
	return s
}

var logVars = []string{caddyhttp.LogSkipVar, caddyhttp.LogLevelVar, caddyhttp.AccessLoggerNameVarKey}

func kindOfVars(vars caddyhttp.VarsMiddleware) Kind {
	for name := range vars {
		if !slices.Contains(logVars, name) {
			return Sets
		}
	}
	return Cosmetic
}

func describeResponse(h *caddyhttp.StaticResponse) Step {
	return Step{Kind: kindOfResponse(h), IsRespond: true, Location: h.Headers.Get("Location")}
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

func describeProxy(h *reverseproxy.Handler) Step {
	s := Step{Kind: Proxies, Rewrite: h.Rewrite, Responses: h.HandleResponse}
	if h.Headers != nil {
		s.RequestHeaders = h.Headers.Request
	}
	// forward_auth asks with a GET, and goes on through routes if the answer is good. Twins are
	// sent to what counts as a login, so a proxy that keeps the client's method must never.
	// What those routes do is known once they are compiled, which may make it a back end after all: see nest.
	onlyReads := h.Rewrite != nil && slices.Contains([]string{http.MethodGet, http.MethodHead}, h.Rewrite.Method)
	if onlyReads && s.OnSuccess() != nil {
		s.Kind = Authenticates
	}
	s.FastCGI = caddy.GetModuleName(h.Transport) == "fastcgi" || gjson.GetBytes(h.TransportRaw, "protocol").Str == "fastcgi"
	for _, upstream := range h.Upstreams {
		s.Upstreams = append(s.Upstreams, upstream.Dial)
	}
	if len(s.Upstreams) == 0 {
		s.Upstreams = []string{"dynamic"}
	}
	return s
}

// urlHeaders are those in which auth services expect the URL that they are to judge.
var urlHeaders = []string{"X-Forwarded-Uri", "X-Original-Uri", "X-Original-Url"}

func (s *Step) forwardsURL() bool {
	return s.RequestHeaders != nil && slices.ContainsFunc(urlHeaders, func(name string) bool { return s.RequestHeaders.Set[name] != nil })
}

// SendsOriginalURL reports whether a proxy tells its upstream the URL from before any rewrite.
func (s *Step) SendsOriginalURL() bool {
	var sent []string
	if s.Rewrite != nil {
		sent = append(sent, s.Rewrite.URI)
	}
	if s.RequestHeaders != nil {
		sent = append(sent, pairs(s.RequestHeaders.Set, " ")...)
	}
	return readsOriginal(strings.Join(sent, " ")) != 0
}

// OnSuccess returns the routes that a proxy runs on a 200 from its upstream, if any.
func (s *Step) OnSuccess() caddyhttp.RouteList {
	for _, response := range s.Responses {
		if response.Match != nil && !response.Match.Match(http.StatusOK, nil) {
			continue
		}
		if len(response.Routes) == 0 { // it only replaces the status
			return nil
		}
		return response.Routes
	}
	return nil
}

// sourceOfMap returns the placeholders that a map reads, and "" for any other handler.
func sourceOfMap(handler caddyhttp.MiddlewareHandler) string {
	if m, ok := handler.(*maphandler.Handler); ok {
		return m.Source
	}
	return ""
}
