package survey

import (
	"regexp"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2/caddyconfig"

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
func InputsOf(routes []*route.Route) (in Inputs) {
	hasRewritten := false
	for r, s := range route.Within(routes) {
		switch {
		case s == nil:
			in.addMatchers(r)
			continue
		case s.Kind == route.Normalizes:
			in.Directives = append(in.Directives, s)
		case s.Rewrite != nil:
			in.addText(caddyconfig.JSON(s.Rewrite, nil))
		case s.Kind == route.Sets, s.Kind == route.ServesFiles, IsStatic(s):
			in.addText(caddyconfig.JSON(s.RealHandler(), nil))
		}
		// Behind a rewrite, a directive may change any target. A named route is not entered twice.
		mayNormalize := s.Kind == route.Normalizes || s.Invokes != "" && r.Does.Has(route.Directive)
		in.AreOpen = in.AreOpen || hasRewritten && mayNormalize
		hasRewritten = hasRewritten || s.Kind == route.Rewrites
	}
	slices.Sort(in.Headers)
	in.Headers = slices.Compact(in.Headers)
	return in
}

func (in *Inputs) addMatchers(r *route.Route) {
	for m := range SetsOf(r).All() {
		if m.Subject == Header || m.Subject == Protocol {
			in.Headers = append(in.Headers, m.Fields...)
		}
		in.Address = in.Address || m.Subject == Peer
		in.Protocol = in.Protocol || m.Subject == Protocol
		in.AreOpen = in.AreOpen || m.readsAnything
		in.addText(caddyconfig.JSON(m.Real[0], nil))
	}
}

var (
	// Placeholders of other namespaces are constant, or hold what a step or a matcher has put there.
	varyingPlaceholder = regexp.MustCompile(`\{((?:http\.request|time|http\.error\.id|http\.error\.trace)[^{}]*)|client_ip|trusted_proxy`)
	partOfKey          = regexp.MustCompile(`^http\.request\.((orig_)?(uri|method)|host|port|scheme|local)`)
)

// addText finds the placeholders in the JSON of a module, and the names of the vars that Caddy sets itself.
func (in *Inputs) addText(config []byte) {
	for _, found := range varyingPlaceholder.FindAllSubmatch(config, -1) {
		name := string(found[1])
		header, isHeader := strings.CutPrefix(name, "http.request.header.")
		switch {
		case partOfKey.MatchString(name):
		case isHeader:
			in.Headers = append(in.Headers, header)
		case strings.HasPrefix(name, "http.request.cookie."):
			in.Headers = append(in.Headers, "Cookie")
		case name == "", strings.HasPrefix(name, "http.request.remote"):
			in.Address = true
		default:
			in.AreOpen = true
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
