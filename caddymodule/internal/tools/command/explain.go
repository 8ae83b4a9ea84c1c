package command

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"github.com/spf13/cobra"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/accesslog"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/advice"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/audit"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/load"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

type explainFlags struct {
	judgeFlags
	client clientFlags
}

func explainCommand() *cobra.Command {
	var flags explainFlags
	cmd := &cobra.Command{
		Use:   "explain [--config FILE] [--envfile FILE] [--host HOST] [--method METHOD] [--header 'NAME: VALUE']... [--client IP] [--json] TARGET...",
		Short: "Shows what would be done to a target or URL, and why",
		Args:  cobra.MinimumNArgs(1),
		RunE:  flags.run,
	}
	flags.addTo(cmd)
	flags.client.addTo(cmd)
	return cmd
}

func (f *explainFlags) run(cmd *cobra.Command, inputs []string) error {
	color := wantsColor(cmd.OutOrStdout())
	like, err := f.client.request()
	if err != nil {
		return err
	}
	config, err := f.load(offline.Changes{})
	if err != nil {
		return err
	}
	var skipped []error
	separator := ""
	for _, input := range inputs {
		entry := accesslog.FromTarget(input)
		request := like
		request.Scheme = entry.Scheme
		request.Host = cmp.Or(entry.Host, like.Host)
		request.Target = entry.Target
		e, err := f.explain(config, input, &request)
		if err != nil {
			skipped = append(skipped, fmt.Errorf("%s: %w", input, err))
			continue
		}
		if f.json {
			err = jsonLines(cmd.OutOrStdout()).Encode(e)
		} else {
			_, err = io.WriteString(cmd.OutOrStdout(), separator+e.text(color))
		}
		if err != nil {
			return err
		}
		separator = "\n"
	}
	return errors.Join(skipped...)
}

// An explanation holds printable text only.
type explanation struct {
	Input   string           `json:"input"`
	Action  string           `json:"action"`
	Would   string           `json:"would,omitempty"`
	Output  string           `json:"output"`
	Decoded string           `json:"decoded"`
	Rules   []normalize.Rule `json:"rules"`
	Steps   []step           `json:"steps"`
	Refused string           `json:"refused,omitempty"`
	Reason  string           `json:"reason,omitempty"`
	// Advice is the text of all remedies, and Fix that of the first which has one.
	Advice   string    `json:"advice,omitempty"`
	Fix      string    `json:"fix,omitempty"`
	Remedies []remedy  `json:"remedies,omitempty"`
	Conflict *conflict `json:"conflict,omitempty"`
	// Denied is the status with which a rule of the site turns the request away.
	Denied int `json:"denied,omitempty"`
	// UnlessGranted means that a header from an auth service, which is not asked here, may keep it from that rule.
	UnlessGranted bool `json:"unless_granted,omitempty"`
	// NeedsLogin means that the request meets a login. AuthServices are those that decide for themselves.
	NeedsLogin   bool       `json:"needs_login,omitempty"`
	AuthServices []string   `json:"auth_services,omitempty"`
	NewlyStopped audit.Stop `json:"newly_stopped,omitempty"`
	End          *end       `json:"end,omitempty"`
	// Unprotected names the request's site, if that lacks the directive.
	Unprotected string `json:"unprotected,omitempty"`
	// NoConfig means that no rules were considered.
	NoConfig bool `json:"no_config,omitempty"`

	sum outcome.Summary
	// needsCredentials means that some login is no auth service.
	needsCredentials bool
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

type remedy struct {
	Text string `json:"text"`
	Fix  string `json:"fix,omitempty"`
	Edit *edit  `json:"edit,omitempty"`
}

// An edit puts Text at a Line of a File, in the place of as many lines as it Replaces.
type edit struct {
	File     string `json:"file"`
	Line     int    `json:"line"`
	Replaces int    `json:"replaces"`
	Text     string `json:"text"`
}

func (f *explainFlags) explain(config *offline.Config, input string, req *offline.Request) (*explanation, error) {
	site, err := config.Find(req, f.host)
	if err != nil {
		return nil, err
	}
	result := site.Serve(req)
	e := describe(input, req.Target, &result)
	e.NoConfig = config.IsDefault()
	if !site.Normalizes {
		e.Unprotected = printable(site.String())
	}
	if !e.NoConfig && e.sum.Action < outcome.Redirected {
		e.End = endOf(config, &result)
	}
	if e.Denied != 0 && result.Denial != nil && e.AuthServices != nil {
		isDenial := func(r *route.Route) bool { return r == result.Denial.Route }
		e.UnlessGranted = survey.GroundsFor(site.RoutesFor(req.Host), req.Target, isDenial).Needs&survey.Granted != 0
	}
	isOnlyRewritten := e.sum.Action == outcome.Rewritten && e.sum.Would == outcome.Unchanged && !result.MeetsObstacle()
	if e.sum.Action == outcome.Unchanged || isOnlyRewritten {
		return e, nil
	}
	found, err := advice.On(config, req)
	if err != nil {
		return nil, err
	}
	e.addAdvice(found, config.Source)
	return e, nil
}

func describe(input, target string, result *offline.Result) *explanation {
	sum := outcome.Sum(target, result.Verdicts)
	output := sum.Forwarded
	if sum.Action == outcome.Reported {
		output = sum.Canonical
	}
	e := &explanation{
		Input: printable(input), Action: sum.Action.String(), Output: printable(output), Decoded: printable(reading.Decode(output)),
		Rules: slices.AppendSeq([]normalize.Rule{}, sum.Rules.All()), Steps: stepsOf(result.Verdicts), sum: sum,
	}
	if sum.Would != outcome.Unchanged {
		e.Would = sum.Would.String()
	}
	if sum.Action == outcome.Refused {
		e.Refused = sum.Cause.Rules.String()
	} else {
		e.setLogins(result.Logins)
		e.Denied = result.DenialStatus
	}
	if sum.Cause != nil {
		e.Reason = sum.Cause.Rules.First().Finding()
		e.Conflict = conflictOf(sum.Cause.Conflict)
	}
	return e
}

func (e *explanation) setLogins(logins []*route.Step) {
	e.NeedsLogin = len(logins) > 0
	e.needsCredentials, e.AuthServices = false, nil
	for _, login := range logins {
		service := printable(strings.Join(login.Upstreams, " "))
		switch {
		case !login.AsksService():
			e.needsCredentials = true
		case !slices.Contains(e.AuthServices, service):
			e.AuthServices = append(e.AuthServices, service)
		}
	}
}

func stepsOf(verdicts []outcome.Verdict) []step {
	all := []step{}
	for _, v := range verdicts {
		if v.Normalizer == nil {
			continue
		}
		_, steps, _ := v.Normalizer.Explain(v.Before)
		for _, s := range steps {
			all = append(all, step{s.Rule, printable(s.Before), printable(s.After), s})
		}
	}
	return all
}

func conflictOf(c *outcome.Conflict) *conflict {
	if c == nil || c.Matcher == "" {
		return nil
	}
	matching, other := c.Matching, c.Other
	// The reading keeps %2F or // as it was sent, so it is Caddy's side that differs from the request.
	switch {
	case matching != other || matching == "":
	case c.Enters:
		matching = asCaddyMatches(matching)
	default:
		other = asCaddyMatches(other)
	}
	return &conflict{printable(c.Matcher), c.Names.String(), printable(matching), printable(other)}
}

func asCaddyMatches(target string) string {
	path, _, _ := strings.Cut(target, "?")
	return caddyhttp.CleanPath(reading.Decode(path), true) + target[len(path):]
}

func (e *explanation) addAdvice(found advice.Advice, config *load.Source) {
	e.NewlyStopped = found.Stop
	if e.sum.Action == outcome.Reported { // an auth service that is asked about a twin cannot stop it
		e.setLogins(found.Logins)
	}
	var texts []string
	for _, r := range found.Remedies {
		shown := remedy{Text: printable(r.Text), Fix: r.Fix}
		// With a secret hidden, an edit would break the config.
		if r.Edit != nil && config.Hide(r.Edit.Text) == r.Edit.Text {
			text := strings.ReplaceAll(r.Edit.Text, "\r", "")
			shown.Edit = &edit{printable(r.Edit.File), r.Edit.First, r.Edit.Last - r.Edit.First + 1, printableLines(text)}
		}
		e.Remedies = append(e.Remedies, shown)
		e.Fix = cmp.Or(e.Fix, r.Fix)
		texts = append(texts, shown.Text)
	}
	e.Advice = strings.Join(texts, "; or, ")
}
