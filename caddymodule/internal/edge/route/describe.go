package route

import (
	"net/http"
	"slices"
	"strconv"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/fileserver"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/headers"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/intercept"
	maphandler "github.com/caddyserver/caddy/v2/modules/caddyhttp/map"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/reverseproxy"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/rewrite"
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

	// Plugins: Coraza, CrowdSec's firewall and bouncer, caddy-ratelimit, FrankenPHP and Souin.
	"waf":        {Kind: Inspects},
	"appsec":     {Kind: Inspects},
	"crowdsec":   {Kind: Inspects, judgesClient: true},
	"rate_limit": {Kind: Inspects, judgesClient: true},
	"php":        {Kind: Proxies, FastCGI: true, Upstreams: []string{"php"}},
	"cache":      {Kind: Unknown, onlyCaches: true, Upstreams: []string{"cache"}},
}

// A Dummy takes the place of a handler that must not run, and counts as that handler.
type Dummy interface {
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
	case Dummy:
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
		return describeMap(h)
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
	return Step{Kind: kindOfResponse(h), IsRespond: true, Location: h.Headers.Get("Location"), takesErrorStatus: h.StatusCode == ""}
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

// sourceOfMap returns the placeholders that a map reads, and "" for any other handler.
func sourceOfMap(handler caddyhttp.MiddlewareHandler) string {
	if m, ok := handler.(*maphandler.Handler); ok {
		return m.Source
	}
	return ""
}
