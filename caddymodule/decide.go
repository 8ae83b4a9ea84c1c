package caddymodule

import (
	"net/http"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/guard"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/options"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// A decision is what the directive makes of one request. It has the targets from
// before and after the directive, for each of the request's two URLs.
type decision struct {
	guard.Arrival
	request *guard.Request
	// method and sent are what the client sent. An internal request has no sent target.
	method, sent string
	isOpaque     bool
	isSecondTry  bool
	// verdict is on the original URL, or on the current one if only that changes.
	verdict outcome.Verdict
	// clientRules changed the original URL. What a rewrite made is not the client's to fix.
	clientRules normalize.Rules
	// rejects and redirects mean that the client must send the canonical form itself.
	rejects, redirects bool
}

// decide reads the request, normalizes it, hands it to the guard, and applies the mode.
// An error ends the request.
func (h *Handler) decide(r *http.Request, q *guard.Request, d *decision) error {
	d.read(r, q)
	if err := h.normalize(r, d); err != nil {
		return err
	}
	h.applyMode(r, d)

	if d.verdict.Action != outcome.Unchanged {
		err := q.Record(r, &h.guard, d.verdict)
		if err != nil || d.verdict.Action == outcome.Refused {
			return err // nil in mode report, which has nothing more to find
		}
		if h.Mode != options.ModeReport {
			q.Replace(r, d.After)
		}
	}
	if err := q.Watch(r, &h.guard, &d.Arrival); err != nil {
		return err
	}

	switch {
	case d.rejects:
		return q.Record(r, &h.guard, outcome.By(d.clientRules.First(), outcome.Refused, nil))
	case d.redirects:
		return q.Record(r, &h.guard, outcome.Verdict{Action: outcome.Redirected})
	}
	return nil
}

func (d *decision) read(r *http.Request, q *guard.Request) {
	method, sent, original := target.Original(r)
	d.request = q
	d.method = method
	d.sent = sent
	d.isOpaque = original.Opaque != ""
	// Mostly both URLs still are what was sent, and need not be pieced together.
	isAsSent := q.Outcome == nil && r.RequestURI == sent && target.Same(r.URL, original)
	if isAsSent && strings.HasPrefix(sent, "/") {
		d.Before = target.Pair{Current: sent, Original: sent}
	} else {
		d.Before = target.Pair{Current: target.Of(r.URL), Original: target.Of(original)}
	}
}

// normalize changes nothing. Its only errors are those of the preserve matcher.
func (h *Handler) normalize(r *http.Request, d *decision) (err error) {
	d.Canonical = h.normalizers.sameShape
	d.Full = h.normalizers.full
	if d.isOpaque {
		d.verdict = outcome.Refusal(d.Full, d.Before.Original, &normalize.Refusal{Rule: normalize.RuleOpaqueTarget})
		return nil
	}
	d.apply(d.Full)
	if d.Rules.Has(normalize.RuleUnreserved) && !isRead(d.method) {
		d.apply(h.normalizers.forWrites())
	}
	if d.verdict.Action != outcome.Rewritten {
		return nil
	}
	d.isSecondTry = noteSecondTry(r)
	d.IsPreserved, err = h.preserves(r, d.request)
	if d.IsPreserved {
		d.apply(d.Full.Preserving())
	} else if h.keepsSpelling(r, d) {
		d.leaveAsSent()
	}
	return err
}

// apply normalizes each URL from its own bytes, or an earlier rewrite would show
// up in FastCGI's REQUEST_URI.
func (d *decision) apply(n *normalize.Normalizer) {
	original, err := n.Normalize(d.Before.Original)
	if err != nil {
		d.verdict = outcome.Refusal(n, d.Before.Original, err)
		return
	}
	current := original
	if d.Before.Current != d.Before.Original {
		current, err = n.Normalize(d.Before.Current)
		if err != nil {
			d.verdict = outcome.Refusal(n, d.Before.Current, err)
			return
		}
	}
	d.adopt(n, original, current)
}

func (d *decision) adopt(n *normalize.Normalizer, original, current normalize.Result) {
	d.After = target.Pair{Current: current.Target, Original: original.Target}
	d.Rules = original.Rules | current.Rules
	d.clientRules = original.Rules
	switch {
	case original.Rules != 0:
		d.verdict = outcome.Rewrite(n, d.Before.Original, original)
		d.verdict.Rules = d.Rules
	case current.Rules != 0:
		d.verdict = outcome.Rewrite(n, d.Before.Current, current)
	default:
		d.verdict = outcome.Verdict{}
	}
}

func (d *decision) leaveAsSent() {
	d.adopt(nil, normalize.Result{Target: d.Before.Original}, normalize.Result{Target: d.Before.Current})
}

func (h *Handler) preserves(r *http.Request, q *guard.Request) (bool, error) {
	if len(h.preserve) == 0 {
		return false, nil
	}
	if h.preserveReadsVars {
		r = q.WithLaterVars(r, &h.guard)
	}
	return h.preserve.AnyMatchWithError(r)
}

// keepsSpelling is true if a signature or the back end needs the spelling that was sent.
func (h *Handler) keepsSpelling(r *http.Request, d *decision) bool {
	keepsSigned := h.Signed != options.SignedRewrite && h.Mode != options.ModeReject
	isSigned := keepsSigned && target.IsSigned(r.Header, d.Before.Original)
	if !isSigned && !d.isSecondTry {
		return false
	}
	return target.DiffersHarmlessly(d.Before.Original, d.After.Original) && target.DiffersHarmlessly(d.Before.Current, d.After.Current)
}

// applyMode says whether a target that would be rewritten is sent back to the client instead.
func (h *Handler) applyMode(r *http.Request, d *decision) {
	// A request that Caddy makes to itself, as for a template's httpInclude, follows no redirect.
	isInternal := d.sent == ""
	isClientsToFix := d.verdict.Action == outcome.Rewritten && d.clientRules != 0 && !d.IsPreserved && !isInternal
	switch {
	case !isClientsToFix, h.Mode == options.ModeReport:
	case h.Mode == options.ModeReject:
		d.rejects = true
	case h.Mode == options.ModeRedirect && d.canRedirect(r):
		d.redirects = true
	case d.request.WasJudgedBefore(&h.guard):
		h.keepWhatWasJudged(d)
	}
}

// A 308 of ours would lack the site's CORS headers, so a request with an Origin gets none.
func (d *decision) canRedirect(r *http.Request) bool {
	return isGet(d.method) && r.Header.Get("Upgrade") == "" && r.Header.Get("Origin") == ""
}

func isGet(method string) bool {
	return method == http.MethodGet || method == http.MethodHead
}

func isRead(method string) bool {
	return isGet(method) || method == http.MethodOptions
}
