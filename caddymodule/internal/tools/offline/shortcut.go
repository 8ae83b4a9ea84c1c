package offline

import (
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2/caddyconfig"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/paste"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/options"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// Two shortcuts for those who have millions of requests. Tests hold each equal to Serve.

// A Sieve tells, without routing, the requests for one host to which nothing happens.
type Sieve struct {
	triggers    survey.Triggers
	normalizers normalizers
}

// SieveFor takes one of the site's hosts.
func (s *Site) SieveFor(host string) Sieve {
	triggers := survey.TriggersOf(s.RoutesFor(host))
	return Sieve{triggers, s.server.normalizersOf(triggers.Directives)}
}

// Size is about how many bytes the sieve holds of its own.
func (s *Sieve) Size() int {
	const perPattern = 1 << 10
	return perPattern * (1 + len(s.triggers.Patterns))
}

// Passes is true only if Serve would give no verdict, login or denial to any request for target.
func (s *Sieve) Passes(target string) bool {
	path, query, _ := strings.Cut(target, "?")
	if !strings.HasPrefix(path, "/") || s.triggers.MayFire(path) || reading.Signs(path) != 0 {
		return false
	}
	if s.triggers.MindsOddPaths && paste.IsOdd(reading.Decode(path)) {
		return false
	}
	if s.triggers.ReadsQuery && reading.SignsOfQuery(query) != 0 {
		return false
	}
	return s.normalizers.leaveAlone(target)
}

// A Likeness tells which requests for one host get the same result, so that one can stand for all.
type Likeness struct {
	// Inputs are what they must share, beside their method, scheme, host and target.
	Inputs      survey.Inputs
	normalizers normalizers
}

// LikenessFor takes one of the site's hosts.
func (s *Site) LikenessFor(host string) *Likeness {
	inputs := survey.InputsOf(slices.Concat(s.RoutesFor(host), s.server.errorDirectory.Routes(host)))
	if inputs.Address && len(s.server.proxies) > 0 {
		inputs.Headers = append(inputs.Headers, s.server.clientIPHeaders()...)
	}
	return &Likeness{inputs, s.server.normalizersOf(inputs.Directives)}
}

// Covers is true only if Serve gives the same result to all requests for target that share the inputs.
func (l *Likeness) Covers(target string) bool {
	return !l.Inputs.AreOpen && strings.HasPrefix(target, "/") && l.normalizers.leaveAlone(target)
}

// normalizers act on at least the targets on which some directives do.
type normalizers []*normalize.Normalizer

func (s *server) normalizersOf(directives []*route.Step) normalizers {
	// The guard's readings start from the default spelling, whatever the directive's options.
	all := normalizers{normalize.Default}
	for _, directive := range directives {
		if n := s.normalizerOf(options.Of(directive.Handler)); !slices.Contains(all, n) {
			all = append(all, n)
		}
	}
	return all
}

func (all normalizers) leaveAlone(target string) bool {
	for _, n := range all {
		result, err := n.Normalize(target)
		if err != nil || result.Rules != 0 {
			return false
		}
	}
	return true
}

// normalizerOf takes options that a directive has accepted.
func (s *server) normalizerOf(o *options.Options) *normalize.Normalizer {
	key := string(caddyconfig.JSON(options.Options{Policy: o.Policy, CharsetName: o.CharsetName}, nil))
	if key == "{}" {
		return normalize.Default
	}
	if known, isKnown := s.normalizers.Load(key); isKnown {
		return known.(*normalize.Normalizer)
	}
	policy, _ := o.WholePolicy()
	policy.Literal = normalize.Literal{} // it only spares targets
	n, _ := normalize.New(policy)
	s.normalizers.Store(key, n)
	return n
}
