package caddymodule

import (
	"net/http"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/guard"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/target"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// A decision is a verdict and, for a rewrite, the two targets to put in place.
type decision struct {
	outcome.Verdict
	current, original string
}

// decide changes nothing. Its only errors are those of the preserve matcher.
func (h *Handler) decide(r *http.Request, orig original) (decision, error) {
	earlier := outcome.Of(r.Context())
	isTunnel := r.Method == http.MethodConnect && r.URL.Path == "" && r.URL.Opaque == ""
	if isTunnel || earlier.IsRefused() {
		return decision{}, nil
	}
	// The two differ after an internal rewrite. Each is normalized from its own
	// bytes, or that rewrite would show up in FastCGI's REQUEST_URI.
	sent := targets{orig.wire, orig.wire}
	if earlier != nil || !orig.isAsSent(r) || !strings.HasPrefix(orig.wire, "/") {
		sent = targets{target.Of(r.URL), target.Of(orig.url)}
	}
	if orig.url.Opaque != "" {
		return refusal(h.normalizer, sent.original, &normalize.Refusal{Rule: normalize.RuleOpaqueTarget}), nil
	}

	d := sent.normalize(h.normalizer)
	if d.Action == outcome.Refused {
		return d, nil
	}
	canonical, preserved := d.original, false
	if len(h.preserve) > 0 {
		var err error
		if preserved, err = h.preserve.AnyMatchWithError(r); err != nil {
			return d, err
		}
	}
	if preserved {
		if d = sent.normalize(h.normalizer.Preserving()); d.Action == outcome.Refused {
			return d, nil
		}
	}
	if err := h.askGuard(r, orig, &d, canonical); err != nil {
		return refusal(d.Normalizer, sent.original, err), nil
	}
	if !preserved && (h.Mode == ModeReject || h.Mode == ModeRedirect && canRedirect(r)) {
		return h.turnAway(orig, sent.original, d), nil
	}
	return d, nil
}

// targets are the target of a request and that of its original.
type targets struct {
	current, original string
}

func (sent targets) normalize(n *normalize.Normalizer) decision {
	original, err := n.Normalize(sent.original)
	if err != nil {
		return refusal(n, sent.original, err)
	}
	current := original
	if sent.current != sent.original {
		if current, err = n.Normalize(sent.current); err != nil {
			return refusal(n, sent.current, err)
		}
	}
	d := decision{current: current.Target, original: original.Target}
	switch d.Normalizer = n; {
	case original.Rules != 0:
		d.Verdict = outcome.Rewrite(n, sent.original, original)
		d.Rules |= current.Rules
	case current.Rules != 0:
		d.Verdict = outcome.Rewrite(n, sent.current, current)
	}
	return d
}

// spellingRules leave the decoded target, and so what matchers see, as it is.
const spellingRules normalize.Rules = 1<<normalize.RuleUnreserved | 1<<normalize.RuleHexCase |
	1<<normalize.RuleReserved | 1<<normalize.RuleIllegalByte

func (h *Handler) askGuard(r *http.Request, orig original, d *decision, canonical string) error {
	if h.Guard.Disabled {
		return nil
	}
	question := guard.Request{
		HTTP: r, Directive: h, Patterns: h.Guard.Patterns,
		Method: originalMethod(r), Original: d.original, Current: d.current,
	}
	if d.Rules&^spellingRules != 0 {
		question.Received = orig.url
	}
	if canonical != d.original {
		question.Canonical = canonical
	}
	return guard.Check(question)
}

func canRedirect(r *http.Request) bool {
	method := originalMethod(r)
	return (method == http.MethodGet || method == http.MethodHead) && r.Header.Get("Upgrade") == ""
}

// turnAway redirects or rejects, if what the client sent is not canonical. What
// other handlers made of it is not the client's to fix, and is rewritten.
func (h *Handler) turnAway(orig original, sent string, rewrite decision) decision {
	if strings.HasPrefix(orig.wire, "/") {
		sent = orig.wire
	}
	d := targets{sent, sent}.normalize(h.normalizer)
	switch {
	case d.Action == outcome.Unchanged:
		return rewrite
	case d.Action == outcome.Refused:
		return d
	case h.Mode == ModeReject:
		return refusal(h.normalizer, sent, &normalize.Refusal{Rule: d.Rules.First()})
	}
	d.Action = outcome.Redirected
	return d
}

func refusal(n *normalize.Normalizer, sent string, err error) decision {
	return decision{Verdict: outcome.Refusal(n, sent, err)}
}
