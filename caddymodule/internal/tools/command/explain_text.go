package command

import (
	"fmt"
	"strings"

	"github.com/rivo/uniseg"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/audit"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// fields are the lines of an explanation below its steps.
type fields struct {
	text strings.Builder
}

// add leaves out a field that has no value.
func (f *fields) add(name, value string) {
	if value != "" {
		fmt.Fprintf(&f.text, "  %-11s%s\n", name, value)
	}
}

var thenStopped = map[audit.Stop]string{audit.Denied: " and denied", audit.Login: " and asked to log in"}

func (e *explanation) text(color bool) string {
	var out fields
	out.text.WriteString(e.Input + "\n")
	for _, s := range e.Steps {
		fmt.Fprintf(&out.text, "  %s: %s\n", s.Rule, s.Rule.Finding())
		out.text.WriteString(marked("    - ", s.raw.Before, s.raw.Removed, red, color))
		out.text.WriteString(marked("    + ", s.raw.After, s.raw.Added, green, color))
	}
	out.add(e.Action, e.Output)
	out.add("decoded", e.Decoded)
	if e.Unprotected != "" {
		out.add("site", e.Unprotected+" is unprotected: it lacks normalize_url")
	}
	if e.Would != "" {
		out.add("would be", e.Would+thenStopped[e.NewlyStopped]+", but mode report lets it go on")
	}
	e.addCause(&out)
	if e.needsCredentials {
		out.add("login", "it goes on only with valid credentials")
	}
	for _, service := range e.AuthServices {
		out.add("login", "the auth service at "+service+" decides for itself whether it goes on")
	}
	if e.Denied != 0 {
		out.add("denied", fmt.Sprint(e.Denied, ", by a rule of the site"))
	}
	if e.UnlessGranted {
		out.add("unknown", "whether the auth service sets a header that keeps it from that rule")
	}
	if e.NewlyStopped == audit.Asked {
		out.add("unknown", "whether the auth service or plugin allows that too: its rules are not in the config")
	}
	if e.End != nil {
		e.End.addTo(&out)
	}
	label := "to do"
	for _, remedy := range e.Remedies {
		out.add(label, remedy.Text)
		label = "or"
	}
	if e.NoConfig {
		out.add("note", "no rules were considered; --config names a config that has them")
	}
	return out.text.String()
}

func (e *explanation) addCause(out *fields) {
	cause := e.sum.Cause
	if cause == nil {
		return
	}
	label := "because"
	if e.Refused != "" {
		label = "refused"
	}
	out.add(label, cause.Rules.String()+": "+e.Reason)
	c := e.Conflict
	if c == nil {
		return
	}
	if cause.Rules.Has(normalize.RuleReparsed) {
		out.add("step", c.Matcher)
		out.add("would make", c.Other)
		return
	}
	out.add("matcher", c.Matcher)
	if cause.Rules.Has(normalize.RuleAlias) {
		out.add("alias", c.Reading)
	} else {
		out.add("reading", c.Reading)
	}
	if c.Matcher == outcome.AuthService {
		out.add("asks about", c.Matching)
	} else if c.Matching != "" {
		out.add("matches", c.Matching)
		out.add("but not", c.Other)
	}
}

const (
	red   = "\x1b[1;31m"
	green = "\x1b[1;32m"
	plain = "\x1b[0m"
)

// marked returns a line with its spans in color or, without color, over carets.
func marked(prefix, text string, spans []normalize.Span, hue string, color bool) string {
	var line, carets strings.Builder
	done := 0
	for i := 0; i < len(spans); i++ {
		// Joined, the spans of a character's bytes print as that character.
		span := spans[i]
		for ; i+1 < len(spans) && spans[i+1].Start == span.End; i++ {
			span.End = spans[i+1].End
		}
		same := printable(text[done:span.Start])
		changed := printable(text[span.Start:span.End])
		carets.WriteString(strings.Repeat(" ", uniseg.StringWidth(same)) + strings.Repeat("^", uniseg.StringWidth(changed)))
		if color && changed != "" {
			changed = hue + changed + plain
		}
		line.WriteString(same + changed)
		done = span.End
	}
	result := prefix + line.String() + printable(text[done:]) + "\n"
	if marks := strings.TrimRight(carets.String(), " "); marks != "" && !color {
		result += strings.Repeat(" ", len(prefix)) + marks + "\n"
	}
	return result
}
