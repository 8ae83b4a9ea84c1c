package command

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/rivo/uniseg"
	"github.com/spf13/cobra"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/accesslog"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/guard"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/codec"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

func explainCommand() *cobra.Command {
	var flags judgeFlags
	cmd := &cobra.Command{
		Use:   "explain [--config FILE] [--host HOST] [--json] TARGET...",
		Short: "Shows what would be done to a target or URL, and why",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, inputs []string) error {
			judge, err := flags.judge()
			out := cmd.OutOrStdout()
			for i := 0; i < len(inputs) && err == nil; i++ {
				entry := accesslog.FromTarget(inputs[i])
				verdicts, judgeErr := judge(&entry)
				if judgeErr != nil {
					return fmt.Errorf("%s: %w", printable(inputs[i]), judgeErr)
				}
				e := explain(inputs[i], entry.Target, verdicts)
				if flags.json {
					err = jsonLines(out).Encode(e)
				} else {
					_, err = io.WriteString(out, strings.Repeat("\n", min(i, 1))+e.text(wantsColor(out)))
				}
			}
			return err
		},
	}
	flags.addTo(cmd)
	return cmd
}

// An explanation holds printable text only.
type explanation struct {
	Input    string           `json:"input"`
	Action   string           `json:"action"`
	Output   string           `json:"output"`
	Decoded  string           `json:"decoded"`
	Rules    []normalize.Rule `json:"rules"`
	Steps    []step           `json:"steps"`
	Refused  string           `json:"refused,omitempty"`
	Reason   string           `json:"reason,omitempty"`
	Advice   string           `json:"advice,omitempty"`
	Conflict *conflict        `json:"conflict,omitempty"`
}

type step struct {
	Rule   normalize.Rule `json:"rule"`
	Before string         `json:"before"`
	After  string         `json:"after"`
	raw    normalize.Step
}

type conflict struct {
	Matcher  string `json:"matcher"`
	Matching string `json:"matching,omitempty"`
	Other    string `json:"other,omitempty"`
}

func explain(input, target string, verdicts []outcome.Verdict) *explanation {
	sum := outcome.Sum(target, verdicts)
	decoded, _ := codec.Path.Lenient().Decode(sum.After)
	e := &explanation{
		Input: printable(input), Action: sum.Action.String(), Output: printable(sum.After), Decoded: printable(decoded),
		Rules: slices.AppendSeq([]normalize.Rule{}, sum.Rules.All()), Steps: []step{},
	}
	for _, v := range verdicts {
		_, steps, _ := v.Normalizer.Explain(v.Before)
		for _, s := range steps {
			e.Steps = append(e.Steps, step{s.Rule, printable(s.Before), printable(s.After), s})
		}
	}
	if sum.Refusal != nil {
		rule := sum.RefusedBy()
		e.Refused, e.Reason, e.Advice = rule.String(), rule.Finding(), advice(rule)
	}
	if c, ok := errors.AsType[*guard.Conflict](sum.Refusal); ok {
		e.Conflict = &conflict{printable(c.Matcher), printable(c.Matching), printable(c.Other)}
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
	if e.Action == outcome.Reported.String() {
		field("mode", "report, so the request goes on as sent; this is what would happen")
	}
	if e.Refused == "" {
		field(e.Action, e.Output)
		field("decoded", e.Decoded)
		return out.String()
	}
	field("refused", e.Refused+": "+e.Reason)
	if c := e.Conflict; c != nil {
		field("matcher", c.Matcher)
		if c.Matching == "" {
			field("readings", "too many: the path is over 2 KiB and mixes more than two of %2F, %5C, ; and //")
		} else {
			field("matches", c.Matching)
			field("but not", c.Other)
		}
	}
	field("to do", e.Advice)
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
