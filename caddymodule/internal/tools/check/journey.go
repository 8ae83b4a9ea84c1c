package check

import (
	"net/http"
	"slices"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
)

// A journey is the way of a request through the route table, as stock Caddy would take it.
type journey struct {
	request request
	entered []*route.Route
	met     []*route.Step
	// logins are the steps that it has passed with valid credentials, and rewrites those that changed its path.
	logins, rewrites []*route.Step
	// end is the step that answers, if any. path is what that gets, and view how that is made.
	end  *route.Step
	path string
	view view
	// guess names a rewrite that may do something else to other paths than view says.
	guess string

	// In a search, conditions are what has made it go this way. doubt says why they may not be all.
	conditions []condition
	doubt      string

	// state is the request as the steps have left it.
	state *http.Request
}

// A detour is a change to the site, for asking what would happen without a part of it.
type detour struct {
	skips   func(*route.Route) bool
	ignores func(*route.Step) bool
}

func (j journey) meets(st step) bool {
	isMissed := func(r *route.Route) bool { return survey.IsConditional(r) && !slices.Contains(j.entered, r) }
	return slices.Contains(j.met, st.Step) && !slices.ContainsFunc(st.Routes, isMissed)
}

// isServed reports whether the journey ends at a back end, or at a file that is not hidden.
func (s *site) isServed(j journey) bool {
	return s.serving[j.end] && (j.end.Kind != route.ServesFiles || !survey.Hides(j.end, j.file()))
}

// keepsFile is false for a request that only lands on an index page, or on any other fixed one.
func (j journey) keepsFile() bool {
	return !j.view.isFixed && j.view.tail == ""
}

// runsOwnScript reports whether PHP runs the script that the request names, and not a front controller.
func (j journey) runsOwnScript() bool {
	return j.end != nil && j.end.FastCGI && j.keepsFile()
}

// restsOnPlugin reports whether a plugin's matcher has had a say in the way that a search has found.
func (j journey) restsOnPlugin() bool {
	return slices.ContainsFunc(j.conditions, func(c condition) bool {
		return c.matcher.Subject == survey.Plugin && slices.Contains(j.entered, c.route)
	})
}
