package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/load"
)

// findUntested notes each rule that could not be tried, and each import whose rules could not be read.
func findUntested(s *site) (drafts []*draft) {
	for _, r := range s.rules() {
		if doubt := r.doubt(); doubt != "" {
			d := r.newDraft(Note, NotTried, journey{})
			d.Message = fmt.Sprintf("`%s` could not be tried: %s", r.directive(), doubt)
			if slices.ContainsFunc(r.Routes, s.restsOnVariable) {
				d.Advice = "set the variable, or pass --envfile"
			}
			drafts = append(drafts, d)
		}
	}
	for _, block := range s.blocks {
		for _, gap := range block.Unseen {
			drafts = append(drafts, &draft{Finding: Finding{
				Level: Note, Kind: NotTried, Site: s.name, Place: gap.Place,
				Message: fmt.Sprintf("%s is missing, so any rule or route in it could not be tried", gap.Name),
				Advice:  "run the check where it is there",
			}})
		}
	}
	return drafts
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
	case r.search.doubt != "":
		return r.search.doubt
	case len(r.stopped) > 0:
		return r.doubtAboutOthers()
	case len(r.missed) > 0:
		return r.whatTakes(r.missed[0])
	}
	var asked []string
	for _, m := range r.site.matchersOf(r.Routes, isAboutClient) {
		asked = appendNew(asked, m.Name())
	}
	if asked == nil {
		return "no request could be made that its matchers take"
	}
	return "no request was found that passes its `" + strings.Join(asked, "` and `") + "`"
}

// doubtAboutOthers is about the routes that may get the rule's requests first, or may lead to its back end too.
func (r *rule) doubtAboutOthers() string {
	for _, m := range r.missed {
		if m.restsOnPlugin() && r.site.isServed(m.journey) {
			return r.whatTakes(m) + ", if a plugin's matcher says so"
		}
	}
	for _, p := range r.stopped {
		if doubt := r.doubtAboutEntrances(p); doubt != "" {
			return doubt
		}
	}
	return ""
}

func (r *rule) doubtAboutEntrances(p plain) string {
	if p.isEdge || !r.mayHaveBackDoor(p) {
		return ""
	}
	openings := r.site.openings()
	for _, o := range openings.guessed {
		if !o.meets(r.step) && o.goesWhere(p.to) {
			return o.guess
		}
	}
	isLike := func(st *route.Step) bool {
		return st.Kind == p.to.end.Kind && (st.Upstreams == nil || st.SharesUpstream(p.to.end))
	}
	if slices.ContainsFunc(openings.unreached, isLike) {
		return openings.doubt
	}
	return ""
}

func (r *rule) dependsOnDisk() bool {
	return slices.ContainsFunc(r.Routes, func(rt *route.Route) bool { return rt.Reads.Has(route.Disk) })
}

func (r *rule) whatTakes(m miss) string {
	switch taker, isTaken := r.takerOf(m.journey); {
	case isTaken:
		return fmt.Sprintf("%s goes to `%s` at %s first", m.request.target, taker.directive(), taker.at.Place)
	case len(m.rewrites) > 0:
		return fmt.Sprintf("%s is rewritten to %s first", m.request.target, m.path)
	}
	return m.request.target + " does not get that far"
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
