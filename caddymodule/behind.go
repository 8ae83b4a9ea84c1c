package caddymodule

import (
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/guard"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// keepWhatWasJudged is for a request that a plugin or an auth service has let in by its URL as sent.
// A firewall that denies /admin/ passes //admin/a and /x/../admin/a, so we must not make them /admin/a.
// Leading slashes stay. For any other change of meaning, the client must ask again.
func (h *Handler) keepWhatWasJudged(d *draft) {
	original := normalize.Result{Target: d.After.Original, Rules: d.ClientRules}
	current := normalize.Result{Target: d.After.Current, Rules: d.Verdict.Rules}
	if h.DoubleSlash != normalize.DoubleSlashMerge {
		original = withLeadingSlashesOf(d.Before.Original, original)
		current = withLeadingSlashesOf(d.Before.Current, current)
	}
	if !target.MeansNoMore(original.Target, d.Before.Original) {
		d.SendsBack = outcome.Redirected
		return
	}
	if original.Target != d.After.Original {
		d.Keeps = guard.KeepsLeadingSlashes
		// The normalizer's steps would tell of slashes that were not merged after all.
		d.adopt(nil, original, current)
	}
}

func withLeadingSlashesOf(sent string, canonical normalize.Result) normalize.Result {
	if !strings.HasPrefix(sent, "//") {
		return canonical
	}
	extra := len(sent) - len(strings.TrimLeft(sent, "/")) - 1
	kept := normalize.Result{Target: sent[:extra] + canonical.Target}
	if kept.Target != sent {
		kept.Rules = canonical.Rules &^ normalize.Rules(0).With(normalize.RuleLeadingSlashes)
	}
	return kept
}
