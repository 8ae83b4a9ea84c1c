package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/load"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
)

func findUntested(r *rule) *draft {
	doubt := r.doubt()
	if doubt == "" {
		return nil
	}
	d := r.newDraft(Note, NotTried, get(r.site.hosts[0], ""))
	d.Message = fmt.Sprintf("`%s` could not be tried: %s", r.directive(), doubt)
	if standIn := r.standIn(); standIn != nil && standIn.Kind == load.Variable {
		d.Advice = "set the variable, or pass --envfile"
	}
	return d
}

// doubt says why the rule cannot be said to hold though nothing got past it, or is "".
func (r *rule) doubt() string {
	switch standIn := r.standIn(); {
	case standIn != nil:
		return "it rests on a stand-in for " + standIn.Subject()
	case r.Step.Kind == route.Unknown:
		return "no plugin runs here, so whom it stops is unknown"
	case r.dependsOnDisk():
		return "the disk decides, through a `file` matcher"
	case r.IsOneOfMany:
		return "there are too many ways into its named route"
	case len(r.stopped) > 0 && r.unsampled != "":
		return "no request could be made for " + r.unsampled
	case len(r.stopped) > 0:
		return ""
	case len(r.missed) > 0:
		return r.whatTakes(r.missed[0])
	}
	var asked []string
	for _, rt := range r.Routes {
		asked = append(asked, survey.ClientMatchers(rt)...)
	}
	if asked == nil {
		return "no request could be made that its matchers take"
	}
	slices.Sort(asked)
	return "no request of a stranger was found that passes its `" + strings.Join(slices.Compact(asked), "` and `") + "`"
}

func (r *rule) dependsOnDisk() bool {
	return slices.ContainsFunc(r.Routes, func(rt *route.Route) bool { return rt.Reads.Has(route.Disk) })
}

func (r *rule) whatTakes(p plain) string {
	j := r.site.follow(p.request)
	taker, isTaken := r.takerOf(j)
	switch {
	case isTaken:
		return fmt.Sprintf("%s goes to `%s` at %s first", p.target, taker.directive(), taker.at.Place)
	case len(j.rewrites) > 0:
		return fmt.Sprintf("%s is rewritten to %s first", p.target, j.path)
	}
	return p.target + " does not get that far"
}

// standIn returns the first on which the way to the rule rests, or nil.
func (r *rule) standIn() *load.StandIn {
	for _, rt := range r.Routes {
		if standIns := r.site.inquiry.config.RestsOn(rt); len(standIns) > 0 {
			return standIns[0]
		}
	}
	return nil
}

func (s *site) restsOnVariable(r *route.Route) bool {
	return slices.ContainsFunc(s.inquiry.config.RestsOn(r), func(standIn *load.StandIn) bool { return standIn.Kind == load.Variable })
}
