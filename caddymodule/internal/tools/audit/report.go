package audit

import (
	"time"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// Counts are of the requests of a whole audit, or of one site.
type Counts struct {
	// Requests is the sum of the five counts below it. A redirect counts as a rewrite.
	Requests    int `json:"requests"`
	Unchanged   int `json:"unchanged"`
	Rewritten   int `json:"rewritten"`
	Widened     int `json:"widened"`
	Refused     int `json:"refused"`
	Unprotected int `json:"unprotected"`

	// NewlyStopped are those that the directive would stop, and the config without it would not.
	NewlyStopped int `json:"newly_stopped"`
	// ServedStopped are those of them for which the log shows no error.
	ServedStopped int `json:"served_stopped"`
	// Asked were served, and only an auth service or a plugin can say whether they would be stopped.
	Asked int `json:"asked"`

	// GotPast were answered with 2xx, and a path rule would now stop them.
	GotPast int `json:"got_past"`
	// MaybeGotPast are those for which that turns on something that the log lacks.
	MaybeGotPast int `json:"maybe_got_past"`
}

// A Site is one of the config's, or several that have the same hosts and ports.
type Site struct {
	Name string `json:"name"`
	Counts
	HasDirective    bool `json:"has_directive"`
	WouldStopServed bool `json:"would_stop_served"`
	// Advice is the one change to the directive that lets ServedStopped through, if there is one, and Fix its lines.
	Advice string `json:"advice,omitempty"`
	Fix    string `json:"fix,omitempty"`
	// Stopped are some of ServedStopped, of each kind. They hold what the log does.
	Stopped []*offline.Request `json:"-"`
}

// A Report is the result of an audit.
type Report struct {
	Counts
	// Sites are all of the config's, and none without a config.
	Sites []Site `json:"sites"`
	// UnprotectedSites are all those without the directive that had requests.
	UnprotectedSites []Name `json:"unprotected_sites"`

	// Stops are the most frequent of ServedStopped, and then of Asked. Estimated counts may be too low.
	Stops          []Stopped `json:"stops"`
	StopsEstimated bool      `json:"stops_estimated"`

	GotPastSamples      []Incident `json:"got_past_samples"`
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

// A Stopped is a target that was served and would be stopped, and how often it came.
type Stopped struct {
	Site  string `json:"site"`
	Input string `json:"input"`
	Now   Stop   `json:"now"`
	// Reason is the matcher of the site's rule or, where there is none, the rule of the directive.
	Reason string `json:"reason"`
	Count  int    `json:"count"`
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
	Site   string    `json:"site"`
	Host   string    `json:"host"`
	Method string    `json:"method"`
	Target string    `json:"target"`
	Status int       `json:"status"`
	// Matcher is that of the rule.
	Matcher string `json:"matcher"`
	Now     Stop   `json:"now"`
}
