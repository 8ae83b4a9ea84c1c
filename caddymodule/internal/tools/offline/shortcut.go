package offline

// Two shortcuts for those who have millions of requests. Tests hold both equal to Serve.

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// ServeDirectly is Serve, but does not ask the routes of other hosts.
func (s *Site) ServeDirectly(req *Request) Result {
	return s.serveThrough(req, s.server.direct)
}

func routesByHost(directory *survey.Directory, last caddyhttp.Handler) caddyhttp.Handler {
	return caddyhttp.HandlerFunc(func(w http.ResponseWriter, r *http.Request) error {
		var routes caddyhttp.RouteList
		for _, found := range directory.Routes(r.Host) {
			routes = append(routes, *found.Source)
		}
		return routes.Compile(last).ServeHTTP(w, r)
	})
}

// A Sieve tells, without routing, the requests for one host to which nothing happens.
type Sieve struct {
	triggers    survey.Triggers
	normalizers []*normalize.Normalizer
}

// SieveFor takes one of the site's hosts.
func (s *Site) SieveFor(host string) Sieve {
	// The guard's readings start from the default spelling, whatever the directive's options.
	sieve := Sieve{survey.TriggersOf(s.RoutesFor(host)), []*normalize.Normalizer{normalize.Default}}
	for _, directive := range sieve.triggers.Directives {
		if n := s.server.normalizers[directive]; n == nil {
			sieve.triggers.Always = true
		} else if !slices.Contains(sieve.normalizers, n) {
			sieve.normalizers = append(sieve.normalizers, n)
		}
	}
	return sieve
}

// Size is a measure of the sieve's memory.
func (s *Sieve) Size() int {
	return len(s.triggers.Words) + len(s.triggers.Directives)
}

// Passes is true only if Serve would give no verdict, login or denial to any request for target.
func (s *Sieve) Passes(target string) bool {
	path, query, _ := strings.Cut(target, "?")
	if !strings.HasPrefix(path, "/") || reading.Signs(path) != 0 || strings.Contains(query, ";") {
		return false
	}
	for _, n := range s.normalizers {
		if result, err := n.Normalize(target); err != nil || result.Rules != 0 {
			return false
		}
	}
	return !s.triggers.MayFire(strings.ToLower(reading.Decode(path)))
}

// policies holds a normalizer for each set of options, since thousands of sites may share one.
type policies map[string]*normalize.Normalizer

// normalizerOf returns one that acts on at least the targets on which a directive does. It
// is nil if the directive has a placeholder, or an option that is neither a policy's nor named here.
func (known policies) normalizerOf(directive caddyhttp.MiddlewareHandler) *normalize.Normalizer {
	var options map[string]json.RawMessage
	if json.Unmarshal(caddyconfig.JSON(directive, nil), &options) != nil {
		return nil
	}
	for _, name := range []string{"mode", "preserve", "signed", "guard", "literal"} {
		delete(options, name)
	}
	if len(options) == 0 {
		return normalize.Default
	}
	raw := caddyconfig.JSON(options, nil)
	if _, isKnown := known[string(raw)]; !isKnown {
		var policy normalize.Policy
		err := caddy.StrictUnmarshalJSON(raw, &policy)
		if names := strings.Join(slices.Concat(policy.Query.Drop, policy.Query.Allow), ""); err != nil || strings.ContainsAny(names, "{}") {
			return nil
		}
		known[string(raw)], _ = normalize.New(policy) // the directive has accepted it
	}
	return known[string(raw)]
}
