package guard_test

import (
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig/caddyfile"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
)

// A counted matcher matches every request.
type counted struct{}

var timesAsked atomic.Int64

func init() {
	caddy.RegisterModule(counted{})
}

func (counted) CaddyModule() caddy.ModuleInfo {
	return caddy.ModuleInfo{ID: "http.matchers.counted", New: func() caddy.Module { return new(counted) }}
}

func (counted) UnmarshalCaddyfile(*caddyfile.Dispenser) error { return nil }

func (counted) MatchWithError(*http.Request) (bool, error) {
	timesAsked.Add(1)
	return true, nil
}

// Caddy asks the matchers of a set in any order. Of 200 sets, some have the counted one first.
func TestOnlyAGuardThatEnforcesAnswersInPlaceOfCaddysMatchers(t *testing.T) {
	denials := rules(200, "{ counted | path /closed#/* }")
	c := testbed.New(t)
	for options, wantsCaddys := range map[string]bool{"": false, "guard off": true, "mode report": true} {
		directive := testbed.Directive(options)
		for _, site := range []string{directive + denials, denials + directive} {
			c.Load(testbed.Site(testbed.Lines("route { " + site + "reverse_proxy UPSTREAM }")))
			before := timesAsked.Load()
			c.Expect(t, wants{"/open": "/open"})
			if wereAsked := timesAsked.Load() > before; wereAsked != wantsCaddys {
				t.Errorf("with %q, Caddy's matchers were asked: %v", options, wereAsked)
			}
		}
	}
}
