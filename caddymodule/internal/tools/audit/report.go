package audit

import (
	"time"

	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// A Report is the result of an audit.
type Report struct {
	// Requests is the sum of the five counts below it. A redirect counts as a rewrite.
	Requests    int `json:"requests"`
	Unchanged   int `json:"unchanged"`
	Rewritten   int `json:"rewritten"`
	Widened     int `json:"widened"`
	Refused     int `json:"refused"`
	Unprotected int `json:"unprotected"`
	// UnprotectedSites are all those without the directive that had requests.
	UnprotectedSites []Name `json:"unprotected_sites"`

	// GotPast counts requests that were answered with 2xx, and that a path rule would now stop.
	GotPast        int        `json:"got_past"`
	GotPastSamples []Incident `json:"got_past_samples"`
	// MaybeGotPast counts those for which that turns on something that the log lacks.
	MaybeGotPast        int        `json:"maybe_got_past"`
	MaybeGotPastSamples []Incident `json:"maybe_got_past_samples"`

	// EncodedDots counts rewrites that decode %2E inside a name, and SignedChanged those of signed requests.
	EncodedDots          int      `json:"encoded_dots"`
	EncodedDotsSamples   []Sample `json:"encoded_dots_samples"`
	SignedChanged        int      `json:"signed_changed"`
	SignedChangedSamples []Sample `json:"signed_changed_samples"`

	// Skipped counts lines, of which FirstSkipped names a few.
	Skipped      int    `json:"skipped"`
	FirstSkipped []Skip `json:"first_skipped"`
	// UnknownHosts are the most frequent for which a line was skipped.
	UnknownHosts []Name `json:"unknown_hosts"`
	// OtherLines are understood, and log no request.
	OtherLines int `json:"other_lines"`

	// A refused target counts before, and not after.
	DistinctBefore    uint64 `json:"distinct_before"`
	DistinctAfter     uint64 `json:"distinct_after"`
	DistinctEstimated bool   `json:"distinct_estimated"`

	Rules   map[normalize.Rule]int      `json:"rules"`
	Samples map[normalize.Rule][]Sample `json:"samples"`

	// Widenings and Refusals are the most frequent. Estimated counts may be too low.
	Widenings          []Widening `json:"widenings"`
	WideningsEstimated bool       `json:"widenings_estimated"`
	Refusals           []Refusal  `json:"refusals"`
	RefusalsEstimated  bool       `json:"refusals_estimated"`
}

// A Skip is a line that was not counted as a request.
type Skip struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Reason string `json:"reason"`
}

// A Sample is a target to which a rule applied. A refused one has no Output.
type Sample struct {
	Input  string `json:"input"`
	Output string `json:"output,omitempty"`
}

// A Refusal is a refused target, and how often it came.
type Refusal struct {
	Input string         `json:"input"`
	Rule  normalize.Rule `json:"rule"`
	Count int            `json:"count"`
}

// A Widening is a target that must also pass the rule with Matcher, and how often it came.
type Widening struct {
	Input   string `json:"input"`
	Matcher string `json:"matcher"`
	Count   int    `json:"count"`
}

// A Name is a site or a host, and how many requests it had.
type Name struct {
	Name  string `json:"name"`
	Count int    `json:"count"`
}

// An Incident is a request that got past a rule. What the log does not say is empty.
type Incident struct {
	Time   time.Time `json:"time,omitzero"`
	Client string    `json:"client"`
	Host   string    `json:"host"`
	Method string    `json:"method"`
	Target string    `json:"target"`
	Status int       `json:"status"`
	// Matcher is that of the rule. It is empty for a hidden dot segment, which needs none.
	Matcher string `json:"matcher"`
	Now     Stop   `json:"now"`
}

// A Stop is how a path rule stops a request.
type Stop string

// The stops.
const (
	Refused Stop = "refused"
	Denied  Stop = "denied"
	Login   Stop = "login"
)
