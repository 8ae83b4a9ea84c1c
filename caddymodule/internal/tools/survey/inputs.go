package survey

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2/caddyconfig"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/fileserver"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
)

// Inputs are what may decide a request's way through some routes, beside its method, scheme, host and target.
type Inputs struct {
	Headers           []string
	Address, Protocol bool
	// AreOpen means that there may be others, such as the time.
	AreOpen bool
	// Directives are all among the routes. They read more of a request, but only if they change its target.
	Directives []*route.Step
}

// InputsOf returns the inputs of routes and of all inside them.
func InputsOf(routes []*route.Route) Inputs {
	f := inputFinder{entered: map[*route.List]bool{}}
	f.routes(routes)
	slices.Sort(f.Headers)
	f.Headers = slices.Compact(f.Headers)
	return f.Inputs
}

type inputFinder struct {
	Inputs
	entered      map[*route.List]bool
	hasRewritten bool
}

func (f *inputFinder) list(l *route.List) {
	if !f.entered[l] {
		f.entered[l] = true
		f.routes(l.Routes)
	}
}

func (f *inputFinder) routes(routes []*route.Route) {
	for _, r := range routes {
		eachMatcher(r.Matchers, false, func(one caddyhttp.MatcherSet, _ bool) { f.matcher(one) })
		for _, s := range r.Steps {
			f.step(s)
		}
	}
}

func (f *inputFinder) matcher(one caddyhttp.MatcherSet) {
	switch m := one[0].(type) {
	case *caddyhttp.MatchHeader:
		f.Headers = slices.AppendSeq(f.Headers, maps.Keys(*m))
	case *caddyhttp.MatchHeaderRE:
		f.Headers = slices.AppendSeq(f.Headers, maps.Keys(*m))
	case *caddyhttp.MatchRemoteIP, *caddyhttp.MatchClientIP:
		f.Address = true
	case *caddyhttp.MatchProtocol:
		f.Protocol = true
		f.Headers = append(f.Headers, "Content-Type") // for `protocol grpc`
	case *caddyhttp.MatchExpression:
		f.AreOpen = f.AreOpen || !isPlainExpression(m.Expr)
	case *caddyhttp.MatchPath, *caddyhttp.MatchPathRE, *caddyhttp.MatchURLPattern, *caddyhttp.MatchQuery, *caddyhttp.MatchHost,
		*caddyhttp.MatchMethod, *caddyhttp.MatchTLS, *caddyhttp.VarsMatcher, *caddyhttp.MatchVarsRE, *fileserver.MatchFile:
	default:
		f.AreOpen = true
	}
	f.text(caddyconfig.JSON(one[0], nil))
}

func (f *inputFinder) step(s *route.Step) {
	switch {
	case s.Kind == route.Normalizes:
		f.Directives = append(f.Directives, s)
	case s.Rewrite != nil:
		f.text(caddyconfig.JSON(s.Rewrite, nil))
	case s.Kind == route.Sets, s.Kind == route.ServesFiles, IsStatic(s):
		f.text(caddyconfig.JSON(s.RealHandler(), nil))
	}
	// Behind a rewrite, a directive may change any target.
	if f.hasRewritten && leadsToDirective(s) {
		f.AreOpen = true
	}
	f.hasRewritten = f.hasRewritten || s.Kind == route.Rewrites
	if s.Inner != nil {
		f.list(s.Inner)
	}
	for _, branch := range s.Branches {
		f.list(branch)
	}
}

// leadsToDirective looks into a named route, which the finder enters only once.
func leadsToDirective(s *route.Step) bool {
	hasDirective := func(r *route.Route) bool { return r.Does.Has(route.Directive) }
	if s.Invokes != "" {
		return slices.ContainsFunc(s.Inner.Routes, hasDirective)
	}
	return s.Kind == route.Normalizes
}

var (
	// Placeholders of other namespaces are constant, or hold what a step or a matcher has put there.
	varyingPlaceholder = regexp.MustCompile(`\{((?:http\.request|time|http\.error\.id|http\.error\.trace)[^{}]*)|client_ip|trusted_proxy`)
	partOfKey          = regexp.MustCompile(`^http\.request\.((orig_)?(uri|method)|host|port|scheme|local)`)
)

// text finds the placeholders in the JSON of a module, and the names of the vars that Caddy sets itself.
func (f *inputFinder) text(config []byte) {
	for _, found := range varyingPlaceholder.FindAllSubmatch(config, -1) {
		name := string(found[1])
		header, isHeader := strings.CutPrefix(name, "http.request.header.")
		switch {
		case partOfKey.MatchString(name):
		case isHeader:
			f.Headers = append(f.Headers, header)
		case strings.HasPrefix(name, "http.request.cookie."):
			f.Headers = append(f.Headers, "Cookie")
		case name == "", strings.HasPrefix(name, "http.request.remote"):
			f.Address = true
		default:
			f.AreOpen = true
		}
	}
}

var (
	literalOrPlaceholder = regexp.MustCompile(`"[^"\\]*"|'[^'\\]*'|\{[\w.-]+\}`)
	identifier           = regexp.MustCompile(`[A-Za-z_]\w*`)
	plainIdentifiers     = strings.Fields("in true false int size contains startsWith endsWith matches path path_regexp query method host file")
)

// isPlainExpression reports whether CEL reads nothing of a request but through placeholders, or matchers of its URL.
func isPlainExpression(expr string) bool {
	for _, word := range identifier.FindAllString(literalOrPlaceholder.ReplaceAllString(expr, " "), -1) {
		if !slices.Contains(plainIdentifiers, word) {
			return false
		}
	}
	return !strings.Contains(expr, `\`)
}
