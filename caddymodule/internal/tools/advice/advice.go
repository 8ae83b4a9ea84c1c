// Package advice says what an operator can change so that a request which normalize_url
// stops gets through. Each change of the config is tried in memory before it is named.
package advice

import (
	"cmp"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/audit"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/source"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// An Advice is on one request.
type Advice struct {
	// Stop is how the directive stops it, if the config without the directive does not.
	Stop audit.Stop
	// Remedies are each enough. The one that gives up the least comes first.
	Remedies []Remedy
	// Logins are those that it meets without the directive.
	Logins []*route.Step
}

// A Remedy is one thing to do. It has a Fix or an Edit if it changes the config.
type Remedy struct {
	Text string
	// Fix is lines for the block of normalize_url.
	Fix  string
	Edit *source.Edit
}

// On takes a request that Config.Find has addressed to its site. A directive in mode report counts as if it enforced.
func On(config *offline.Config, req *offline.Request) (Advice, error) {
	b, err := newBench(config, req)
	if err != nil {
		return Advice{}, err
	}
	advice := Advice{Stop: b.now.NewStop(b.stock), Logins: b.stock.Logins}
	if b.now.Cause != nil {
		advice.Remedies = b.remedies(advice.Stop)
	}
	return advice, nil
}

// OnAll returns the least change to the directive that lets all of some requests for one site through, or nil.
func OnAll(config *offline.Config, requests []*offline.Request) (*Remedy, error) {
	b, err := newBench(config, requests...)
	if err != nil || b.now.Cause == nil {
		return nil, err
	}
	c := cmp.Or(b.now.Cause.Conflict, new(outcome.Conflict))
	remedies := b.byBackend(c)
	if remedies == nil {
		remedies = slices.Concat(b.bySettling(c), b.byLiteral())
	}
	if remedies == nil {
		return nil, nil
	}
	return &remedies[0], nil
}

// forClient is for the refusals that no back end has a say in.
var forClient = map[normalize.Rule]string{
	normalize.RuleBadEscape:     "have the client write a percent sign as %25",
	normalize.RuleNUL:           "have the client send binary data in the query or the body",
	normalize.RuleOpaqueTarget:  "give a target that starts with /, or a whole URL",
	normalize.RuleTooManyParams: "have the client send its parameters in the body",
	normalize.RuleCharset:       "have the client send UTF-8 or the configured charset; for binary data, remove the charset option from this route",
}

func say(text string) []Remedy {
	return []Remedy{{Text: text}}
}

func (b *bench) remedies(stop audit.Stop) []Remedy {
	cause := b.now.Cause
	rule := cause.Rules.First()
	switch {
	case forClient[rule] != "":
		return say(forClient[rule])
	case b.stock.Action == outcome.Refused:
		return say("have the client escape the target: Go's server refuses it before any directive runs")
	case b.stock.Denial != nil && stop == "":
		return say("nothing in normalize_url: a rule of the site denies this request without it too")
	case stop == "" && cause.Action == outcome.Widened:
		return nil
	case rule == normalize.RuleAlias:
		return b.forAlias(cause.Conflict)
	case rule == normalize.RuleAmbiguousRoute:
		return b.forReading(cause.Conflict)
	case rule == normalize.RuleReparsed:
		return append([]Remedy{b.byKeepingEscapes(cause.Conflict)}, b.byLiteral()...)
	case rule == normalize.RuleHiddenDotSegment:
		return b.forDots(cause.Conflict)
	}
	return say("have the client fix the target, or relax what refuses it: a reject option, mode reject or preserve")
}

// forAlias names `literal` only where no platform is enough, since that takes the alias from every rule of the site.
func (b *bench) forAlias(c *outcome.Conflict) []Remedy {
	remedies := b.byBackend(c)
	hasBackend := remedies != nil
	remedies = append(remedies, b.byRoute(c)...)
	if !hasBackend {
		remedies = append(remedies, b.byLiteral()...)
	}
	if remedies == nil {
		return say("serve this path from a route whose only matcher is its exact path, or exempt it from the rule with `not path`")
	}
	return remedies
}

func (b *bench) forReading(c *outcome.Conflict) []Remedy {
	switch {
	case c.Names.Has(reading.Canonical):
		return say("the matcher saw the target as sent; have the client send its canonical form, or have normalize_url rewrite it first: " +
			"move it out of route and handle, and keep preserve and signed from this request")
	case c.Names.Has(reading.DotSegment):
		return say("have the client leave out the . segment, or keep preserve from this request")
	}
	remedies := b.byBackend(c)
	if c.AsWritten {
		remedies = append(remedies, b.bySpelling(c)...)
	}
	if remedies == nil {
		remedies = b.byLiteral()
	}
	if c.AsWritten {
		remedies = append(remedies, b.bySettling(c)...)
	}
	switch {
	case remedies == nil && c.AsWritten:
		return say("a back end that takes the URL as it is spelled routes it otherwise than Caddy does; " +
			"have the client spell it plainly, or write the matcher for that spelling: in a pattern, %* is a wildcard that takes %2F for data")
	case remedies == nil:
		return say("have the client send a URL with fewer readings, or change the matcher so that it takes all of them alike")
	case c.Matching == "":
		remedies[0].Text = "the target has too many readings to compare; " + remedies[0].Text
	}
	return remedies
}

func (b *bench) forDots(c *outcome.Conflict) []Remedy {
	const warning = "this is how path traversal looks; "
	remedies := b.byLiteral()
	switch {
	case remedies != nil:
		remedies[0].Text = warning + "but " + remedies[0].Text
		return remedies
	case c != nil:
		return say("a rewrite turns the path into " + c.Other + "; if that is not path traversal, make the rewrite keep whole segments")
	}
	return say(warning + "if the dots are data, have the client send them in the query")
}

// either returns "a, b or c".
func either(words []string) string {
	last := len(words) - 1
	if last == 0 {
		return words[0]
	}
	return strings.Join(words[:last], ", ") + " or " + words[last]
}
