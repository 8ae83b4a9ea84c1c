package guard

import (
	"context"
	"maps"
	"net/http"
	"reflect"

	"github.com/caddyserver/caddy/v2"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
)

// A shadow is what the routes so far have done to the aliases of a request, and not to the
// request itself. A login that sets a header for /admin/* must count when a later rule for
// /admin/* reads that header, or the rule would judge the alias by the client's own.
type shadow struct {
	// In both, nil stands for one that was deleted.
	header http.Header
	vars   map[string]any
	// replacer has the user and the maps, and reads through to the request's.
	replacer *caddy.Replacer
}

func shadowOf(trial *http.Request, unchanged *snapshot) *shadow {
	return &shadow{changes(unchanged.header, trial.Header), changes(unchanged.vars, varsOf(trial)), target.Replacer(trial)}
}

func changes[M ~map[string]V, V any](before, after M) M {
	changed := maps.Clone(after)
	for name, old := range before {
		if now := after[name]; reflect.DeepEqual(old, now) {
			delete(changed, name)
		} else {
			changed[name] = now
		}
	}
	return changed
}

// during runs f on r as its aliases have it. A nil shadow changes nothing.
func (s *shadow) during(r *http.Request, f func(shadowed *http.Request)) {
	if s == nil {
		f(r)
		return
	}
	now := takeSnapshot(r, true)
	defer now.restore(r)
	maps.Copy(r.Header, s.header.Clone())
	maps.DeleteFunc(r.Header, func(_ string, values []string) bool { return values == nil })
	maps.Copy(varsOf(r), s.vars)
	f(r.WithContext(context.WithValue(r.Context(), caddy.ReplacerCtxKey, s.replacer)))
}
