package command

import (
	"cmp"
	"fmt"

	"github.com/caddyserver/caddy/v2"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline"
)

// An end is where a request gets its answer, and what arrives there.
type end struct {
	// Directive is empty if none answers. At is its file and line.
	Directive string `json:"directive"`
	At        string `json:"at,omitempty"`
	// Status is that of an answer of Caddy's own.
	Status   int    `json:"status,omitempty"`
	Upstream string `json:"upstream,omitempty"`
	File     string `json:"file,omitempty"`
	Location string `json:"location,omitempty"`
	// Method and Target are as all rewrites have left them. RequestURI is the target before, which PHP gets too.
	Method     string `json:"method,omitempty"`
	Target     string `json:"target,omitempty"`
	RequestURI string `json:"request_uri,omitempty"`
}

func endOf(config *offline.Config, result *offline.Result) *end {
	step := result.End
	if step == nil && result.DenialStatus != 0 { // for an alias
		return &end{Directive: "normalize_url", Status: result.Status}
	}
	if step == nil {
		return &end{Status: result.Status}
	}
	at := config.StatementOf(step)
	e := &end{Directive: caddy.GetModuleName(step.RealHandler()), At: printable(at.String())}
	if !at.IsJSON() && at.Parent != nil {
		e.Directive = printable(at.Name())
	}
	destination := printable(result.Destination)
	switch {
	case step.Kind == route.ServesFiles:
		e.File = destination
	case step.IsBackEnd():
		e.Upstream = destination
	default:
		e.Status, e.Location = result.Status, destination
		return e
	}
	e.Method, e.Target = printable(result.Method), printable(result.Target)
	if step.FastCGI {
		e.RequestURI = printable(result.Original)
	}
	return e
}

func (e *end) addTo(out *fields) {
	where := cmp.Or(e.Directive, "no directive")
	if e.At != "" {
		where += ", " + e.At
	}
	if e.Status != 0 {
		where += fmt.Sprint(", with ", e.Status)
	}
	out.add("ends at", where)
	out.add("upstream", e.Upstream)
	out.add("file", e.File)
	out.add("location", e.Location)
	if e.RequestURI != "" && e.RequestURI != e.Target {
		out.add("arrives as", e.Method+" "+e.Target+", with the REQUEST_URI "+e.RequestURI)
	} else if e.Target != "" {
		out.add("arrives as", e.Method+" "+e.Target)
	}
}
