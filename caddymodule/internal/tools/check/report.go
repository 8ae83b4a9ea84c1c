package check

import (
	"net/http"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/source"
)

// A Report is all that a check found. Its texts come from the config, and may hold any byte.
type Report struct {
	Findings []Finding
	Sites    []Site
}

// A Level says how much a finding matters.
type Level string

// The levels.
const (
	Error   Level = "error"
	Warning Level = "warning"
	Note    Level = "note"
)

// Levels are in falling order.
var Levels = []Level{Error, Warning, Note}

// A Kind is a sort of finding. docs/check.md describes each.
type Kind string

// The kinds.
const (
	Leak          Kind = "leak"
	BackDoor      Kind = "back_door"
	NeverMatches  Kind = "never_matches"
	Unescaped     Kind = "unescaped"
	TooNarrow     Kind = "too_narrow"
	PluginFirst   Kind = "plugin_first"
	NotTried      Kind = "untested"
	DeadRule      Kind = "dead_rule"
	NotAGlob      Kind = "not_a_glob"
	ShallowGlob   Kind = "shallow_glob"
	SuffixAllowed Kind = "suffix_allowed"
	RedirectLoop  Kind = "redirect_loop"
	Unseen        Kind = "unseen"
)

// A Finding is one hole, or one thing that could not be checked.
type Finding struct {
	Level Level  `json:"level"`
	Kind  Kind   `json:"kind"`
	Site  string `json:"site"`
	Place
	Matcher string `json:"matcher"`
	Message string `json:"message"`
	Witness
	// Label says what the witness does, if it does not get through.
	Label string `json:"-"`
	// Advice says what to do with the lines of Fix, or what to do if there are none.
	Advice string `json:"advice"`
	Fix    string `json:"fix"`
	// Accepted means that the operator knows. Such a finding is counted apart, and fails nothing.
	Accepted bool `json:"accepted,omitempty"`
	// Lines are those that the finding is about: its own, its rule's, and those of the rule's matcher.
	Lines []Place `json:"-"`
	// IsForAnyPlatform means that a leak was found with no back end named.
	IsForAnyPlatform bool `json:"-"`
	// Subject names the rule of a leak, as its Message does.
	Subject string `json:"-"`
}

// A Witness is a request that shows a finding.
type Witness struct {
	Target string `json:"witness"`
	// Method is empty for GET, and Host for the site's first.
	Method string `json:"method,omitempty"`
	Host   string `json:"host,omitempty"`
	// Address and Header are set if the witness needs them.
	Address string      `json:"address,omitempty"`
	Header  http.Header `json:"header,omitempty"`
	// Reaches is the upstream or the file that it gets to.
	Reaches string `json:"reaches,omitempty"`
	// Platforms are those that fall for the witness of a leak.
	Platforms []reading.Platform `json:"platforms,omitempty"`
}

// A Place is a line of a config.
type Place = source.Place

// A Site lists the rules of one.
type Site struct {
	Name string
	// Normalizes means that it has the directive.
	Normalizes bool
	Rules      []Rule
}

// A Rule is a directive that turns requests away.
type Rule struct {
	Site string `json:"site"`
	Place
	Directive string `json:"directive"`
	// Matcher is empty for a rule on every path.
	Matcher string `json:"matcher"`
	Status  Status `json:"status"`
}

// A Status says whether a rule holds.
type Status string

// The statuses.
const (
	// Holds means that the rule stops its requests, and that every search for a way past it found none.
	Holds Status = "holds"
	// Open means that something did.
	Open Status = "open"
	// Untested means that it could not be tried in full. A finding says why.
	Untested Status = "untested"
)

// Count returns the number of findings of a level that are not accepted.
func (r *Report) Count(level Level) (n int) {
	for _, f := range r.Findings {
		if f.Level == level && !f.Accepted {
			n++
		}
	}
	return n
}
