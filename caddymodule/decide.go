package caddymodule

import (
	"net/http"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/guard"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/options"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// A draft is the decision on one request, with what it is made from.
type draft struct {
	guard.Decision
	arrival guard.Arrival
	// method and sent are what the client sent. An internal request has no sent target.
	method, sent string
	isSecondTry  bool
	isOpaque     bool
}

// decide changes nothing of the request. Its only errors are those of the preserve matcher.
func (h *Handler) decide(r *http.Request, d *draft) error {
	d.read(r)
	if err := h.normalize(r, d); err != nil {
		return err
	}
	h.applyMode(r, d)
	return nil
}

func (d *draft) read(r *http.Request) {
	method, sent, original := target.Original(r)
	d.method = method
	d.sent = sent
	d.isOpaque = original.Opaque != ""
	d.isSecondTry = noteSecondTry(r)
	// Mostly both URLs still are what was sent, and need not be pieced together.
	isAsSent := d.arrival.IsUnchanged() && r.RequestURI == sent && target.Same(r.URL, original)
	if isAsSent && strings.HasPrefix(sent, "/") {
		d.Before = target.Pair{Current: sent, Original: sent}
	} else {
		d.Before = target.Pair{Current: target.Of(r.URL), Original: target.Of(original)}
	}
}

func (h *Handler) normalize(r *http.Request, d *draft) error {
	d.Canonical = h.normalizers.sameShape
	d.Full = h.normalizers.full
	// A tunnel has no query. With one, it is meant for a script that takes any method.
	isTunnel := target.IsTunnel(r)
	if d.isOpaque || isTunnel && d.Before.Original != "" {
		d.Verdict = outcome.Refusal(d.Full, d.Before.Original, &normalize.Refusal{Rule: normalize.RuleOpaqueTarget})
		return nil
	}
	if isTunnel {
		d.leaveAsSent()
		return nil
	}
	d.apply(d.Full)
	if d.Verdict.Action != outcome.Rewritten {
		return nil
	}
	isPreserved, err := h.preserves(r, d.arrival)
	if isPreserved {
		d.Keeps = guard.KeepsAll
		d.apply(d.Full.Preserving())
		return err
	}
	mayHaveDots := d.Verdict.Rules.Has(normalize.RuleUnreserved) || d.Verdict.Rules.Has(normalize.RuleDotSegment)
	if mayHaveDots && !slices.Contains(methodsThatRead, d.method) {
		d.apply(h.normalizers.forWrites())
	}
	if d.Verdict.Action == outcome.Rewritten && h.keepsSpelling(r, d) {
		d.leaveAsSent()
	}
	return err
}

// methodsThatRead are HTTP's and WebDAV's. Any other may write.
var methodsThatRead = []string{http.MethodGet, http.MethodHead, http.MethodOptions, "PROPFIND", "REPORT", "SEARCH", "QUERY"}

// apply normalizes each URL from its own bytes, or an earlier rewrite would show
// up in FastCGI's REQUEST_URI.
func (d *draft) apply(n *normalize.Normalizer) {
	original, err := n.Normalize(d.Before.Original)
	if err != nil {
		d.Verdict = outcome.Refusal(n, d.Before.Original, err)
		return
	}
	current := original
	if d.Before.Current != d.Before.Original {
		current, err = n.Normalize(d.Before.Current)
		if err != nil {
			d.Verdict = outcome.Refusal(n, d.Before.Current, err)
			return
		}
	}
	d.adopt(n, original, current)
}

func (d *draft) adopt(n *normalize.Normalizer, original, current normalize.Result) {
	d.After = target.Pair{Current: current.Target, Original: original.Target}
	d.ClientRules = original.Rules
	switch {
	case original.Rules != 0:
		d.Verdict = outcome.Rewrite(n, d.Before.Original, original)
		d.Verdict.Rules |= current.Rules
	case current.Rules != 0:
		d.Verdict = outcome.Rewrite(n, d.Before.Current, current)
	default:
		d.Verdict = outcome.Verdict{}
	}
}

func (d *draft) leaveAsSent() {
	d.adopt(nil, normalize.Result{Target: d.Before.Original}, normalize.Result{Target: d.Before.Current})
}

func (h *Handler) preserves(r *http.Request, arrival guard.Arrival) (bool, error) {
	if len(h.preserve) == 0 {
		return false, nil
	}
	if h.preserveReadsVars {
		r = arrival.WithLaterVars(r)
	}
	return h.preserve.AnyMatchWithError(r)
}

// keepsSpelling is true if a signature or the back end needs the spelling that was sent.
func (h *Handler) keepsSpelling(r *http.Request, d *draft) bool {
	keepsSigned := h.Signed != options.SignedRewrite && h.Mode != options.ModeReject
	isSigned := keepsSigned && target.IsSigned(r.Header, d.Before.Original)
	if !isSigned && !d.isSecondTry {
		return false
	}
	return target.DiffersHarmlessly(d.Before.Original, d.After.Original) && target.DiffersHarmlessly(d.Before.Current, d.After.Current)
}

// applyMode says whether a target that would be rewritten is sent back to the client instead.
func (h *Handler) applyMode(r *http.Request, d *draft) {
	// A request that Caddy makes to itself, as for a template's httpInclude, follows no redirect.
	isInternal := d.sent == ""
	isClientsToFix := d.Verdict.Action == outcome.Rewritten && d.ClientRules != 0 && d.Keeps != guard.KeepsAll && !isInternal
	switch {
	case !isClientsToFix, h.Mode == options.ModeReport:
	case h.Mode == options.ModeReject:
		d.SendsBack = outcome.Refused
	case h.Mode == options.ModeRedirect && d.canRedirect(r):
		d.SendsBack = outcome.Redirected
	case d.arrival.WasJudged():
		h.keepWhatWasJudged(d)
	}
}

// A 308 of ours would lack the site's CORS headers, so a request with an Origin gets none.
func (d *draft) canRedirect(r *http.Request) bool {
	return isGet(d.method) && r.Header.Get("Upgrade") == "" && r.Header.Get("Origin") == ""
}

func isGet(method string) bool {
	return method == http.MethodGet || method == http.MethodHead
}
