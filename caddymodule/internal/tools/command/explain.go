package command

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/rivo/uniseg"
	"github.com/spf13/cobra"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/accesslog"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

func explainCommand() *cobra.Command {
	var flags judgeFlags
	var client clientFlags
	cmd := &cobra.Command{
		Use:   "explain [--config FILE] [--envfile FILE] [--host HOST] [--method METHOD] [--header 'NAME: VALUE']... [--client IP] [--json] TARGET...",
		Short: "Shows what would be done to a target or URL, and why",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, inputs []string) error {
			request, err := client.request()
			if err != nil {
				return err
			}
			judge, err := flags.judge(flags.load)
			if err != nil {
				return err
			}
			var skipped []error
			out, separator := cmd.OutOrStdout(), ""
			for i := 0; i < len(inputs) && err == nil; i++ {
				entry := accesslog.FromTarget(inputs[i])
				request.Scheme, request.Host, request.Target = entry.Scheme, cmp.Or(entry.Host, client.host), entry.Target
				site, findErr := judge.find(&request)
				if findErr != nil {
					skipped = append(skipped, fmt.Errorf("%s: %w", printable(inputs[i]), findErr))
					continue
				}
				e := explain(inputs[i], entry.Target, new(judge.serve(site, &request)))
				if !site.Normalizes {
					e.Unprotected = printable(site.String())
				}
				if flags.json {
					err = jsonLines(out).Encode(e)
				} else {
					_, err = io.WriteString(out, separator+e.text(wantsColor(out)))
				}
				separator = "\n"
			}
			return cmp.Or(err, errors.Join(skipped...))
		},
	}
	flags.addTo(cmd)
	client.addTo(cmd)
	return cmd
}

// An explanation holds printable text only.
type explanation struct {
	Input    string           `json:"input"`
	Action   string           `json:"action"`
	Would    string           `json:"would,omitempty"`
	Output   string           `json:"output"`
	Decoded  string           `json:"decoded"`
	Rules    []normalize.Rule `json:"rules"`
	Steps    []step           `json:"steps"`
	Refused  string           `json:"refused,omitempty"`
	Reason   string           `json:"reason,omitempty"`
	Advice   string           `json:"advice,omitempty"`
	Fix      string           `json:"fix,omitempty"`
	Conflict *conflict        `json:"conflict,omitempty"`
	// Denied is the status with which a rule of the site turns the request away.
	Denied int `json:"denied,omitempty"`
	// NeedsLogin means that the request goes on only with valid credentials.
	NeedsLogin bool `json:"needs_login,omitempty"`
	// Unprotected names the request's site, if that lacks the directive.
	Unprotected string `json:"unprotected,omitempty"`

	sum outcome.Summary
}

type step struct {
	Rule   normalize.Rule `json:"rule"`
	Before string         `json:"before"`
	After  string         `json:"after"`
	raw    normalize.Step
}

type conflict struct {
	Matcher  string `json:"matcher"`
	Reading  string `json:"reading"`
	Matching string `json:"matching,omitempty"`
	Other    string `json:"other,omitempty"`
}

func explain(input, target string, result *offline.Result) *explanation {
	sum := outcome.Sum(target, result.Verdicts)
	output := sum.Forwarded
	if sum.Action == outcome.Reported {
		output = sum.Canonical
	}
	e := &explanation{
		Input: printable(input), Action: sum.Action.String(), Output: printable(output), Decoded: printable(reading.Decode(output)),
		Rules: slices.AppendSeq([]normalize.Rule{}, sum.Rules.All()), Steps: []step{}, sum: sum,
	}
	if sum.Would != outcome.Unchanged {
		e.Would = sum.Would.String()
	}
	for _, v := range result.Verdicts {
		if v.Normalizer == nil {
			continue
		}
		_, steps, _ := v.Normalizer.Explain(v.Before)
		for _, s := range steps {
			e.Steps = append(e.Steps, step{s.Rule, printable(s.Before), printable(s.After), s})
		}
	}
	if sum.Action == outcome.Refused {
		e.Refused = sum.Cause.Rules.String()
	} else {
		e.NeedsLogin, e.Denied = len(result.Logins) > 0, result.DenialStatus
	}
	if cause := sum.Cause; cause != nil {
		advice := adviseOn(cause, sum.Rules)
		e.Reason, e.Advice, e.Fix = cause.Rules.First().Finding(), printable(advice.text), advice.fix
		if c := cause.Conflict; c != nil && c.Matcher != "" {
			e.Conflict = &conflict{printable(c.Matcher), c.Names.String(), printable(c.Matching), printable(c.Other)}
		}
	}
	return e
}

func (e *explanation) text(color bool) string {
	var out strings.Builder
	field := func(name, value string) { fmt.Fprintf(&out, "  %-11s%s\n", name, value) }
	out.WriteString(e.Input + "\n")
	for _, s := range e.Steps {
		fmt.Fprintf(&out, "  %s: %s\n", s.Rule, s.Rule.Finding())
		out.WriteString(marked("    - ", s.raw.Before, s.raw.Removed, red, color))
		out.WriteString(marked("    + ", s.raw.After, s.raw.Added, green, color))
	}
	if e.Output != "" {
		field(e.Action, e.Output)
		field("decoded", e.Decoded)
	}
	if e.Unprotected != "" {
		field("site", e.Unprotected+" is unprotected: it lacks normalize_url")
	}
	if e.Would != "" {
		field("would be", e.Would+", but mode report lets it go on")
	}
	if cause := e.sum.Cause; cause != nil {
		label := "because"
		if e.Refused != "" {
			label = "refused"
		}
		field(label, cause.Rules.String()+": "+e.Reason)
	}
	if c := e.Conflict; c != nil {
		field("matcher", c.Matcher)
		if e.sum.Cause.Action == outcome.Widened {
			field("alias", c.Reading)
		} else {
			field("reading", c.Reading)
		}
		if c.Matching != "" {
			field("matches", c.Matching)
			field("but not", c.Other)
		}
	}
	if e.NeedsLogin {
		field("login", "it goes on only with valid credentials")
	}
	if e.Denied != 0 {
		field("denied", fmt.Sprint(e.Denied, ", by a rule of the site"))
	}
	if e.Advice != "" {
		field("to do", e.Advice)
	}
	return out.String()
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
		same, changed := printable(text[done:span.Start]), printable(text[span.Start:span.End])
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
