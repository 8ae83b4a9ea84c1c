package survey

import (
	"encoding/json"
	"reflect"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
)

// IsStatic reports whether the step is respond, redir, error or abort, which answer from the config alone.
func IsStatic(s *route.Step) bool {
	return s.Kind == route.Denies || s.Kind == route.Redirects || s.Kind == route.Answers && s.IsRespond
}

// WithoutPlugins replaces each matcher of a plugin, in sets that are not yet
// provisioned, with one that always matches. A plugin's could listen, dial or write.
func WithoutPlugins(sets caddyhttp.RawMatcherSets) error {
	for _, set := range sets {
		for name, raw := range set {
			info, err := caddy.GetModule("http.matchers." + name)
			if err != nil {
				return err
			}
			switch matcher := info.New().(type) {
			case *caddyhttp.MatchNot:
				if err = json.Unmarshal(raw, matcher); err == nil {
					err = WithoutPlugins(matcher.MatcherSetsRaw)
				}
				if err != nil {
					return err
				}
				set[name], _ = json.Marshal(matcher) // it holds only what was just read
			default:
				if isCaddysOwn(matcher) {
					continue
				}
				if delete(set, name); set["vars"] == nil {
					set["vars"] = []byte("{}")
				}
			}
		}
	}
	return nil
}

func isCaddysOwn(module caddy.Module) bool {
	return strings.HasPrefix(reflect.Indirect(reflect.ValueOf(module)).Type().PkgPath(), "github.com/caddyserver/caddy/v2/")
}
