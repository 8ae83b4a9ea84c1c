package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/options"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
)

// findUnseen notes where path rules may live that neither this check nor the guard can see.
func findUnseen(s *site) []*draft {
	drafts := eachRule(findDenialBehindIndex)(s)
	// An operator who has named patterns with `guard` knows.
	if slices.ContainsFunc(s.directives, func(st step) bool { return len(options.Of(st.Step.Handler).Guard.Patterns) > 0 }) {
		return drafts
	}
	lastBackEnd := -1
	var copiers []step
	for _, st := range s.steps {
		if s.serving[st.Step] && st.Step.IsBackEnd() {
			lastBackEnd = st.index
		}
		if survey.CopiesOfPath(st.Step) != nil {
			copiers = append(copiers, st)
		}
	}
	for _, st := range s.steps[:max(lastBackEnd, 0)] {
		if message := s.hidingPlaceIn(st, copiers); message != "" {
			d := s.newDraft(Note, Unseen, st, get(s.hosts[0], ""))
			d.Message = message
			d.Advice = "name the paths that it protects, if any, in normalize_url, as in `guard /admin/*`"
			drafts = append(drafts, d)
		}
	}
	return drafts
}

// hidingPlaceIn takes the steps that copy the path into a var or a header.
func (s *site) hidingPlaceIn(st step, copiers []step) (message string) {
	switch {
	case st.Step.AsksService():
		return fmt.Sprintf("the service behind `%s` may have path rules, which cannot be seen from here", st.directive())
	case isCheckingPlugin(st.Step) && !s.serving[st.Step]:
		return fmt.Sprintf("the plugin `%s` may have path rules, which cannot be seen from here", st.directive())
	case !st.Step.IsCheck():
		return ""
	}
	for _, r := range st.Routes {
		if r.Reads.Has(route.Disk) {
			return fmt.Sprintf("`%s` depends on a `file` matcher, where the disk decides", st.directive())
		}
		for _, copier := range copiers {
			if slices.ContainsFunc(survey.CopiesOfPath(copier.Step), func(name string) bool { return survey.ReadsField(r, name) }) {
				return fmt.Sprintf("`%s` depends on a copy of the path, made at %s, whose other spellings cannot be seen", st.directive(), copier.at.Place)
			}
		}
	}
	return ""
}

// findDenialBehindIndex notes a denial that try_files gets ahead of. Whether that is a hole
// depends on the script, which sees the path as sent: the denial may be meant for files alone.
func findDenialBehindIndex(r *rule) *draft {
	for _, p := range r.missed {
		// No application has routes with names like .git.
		if strings.Contains(p.path(), ".") {
			continue
		}
		j, isPast := r.getsPast(p.request)
		if isPast && endsAtScript(j) && !j.keepsFile() && r.isRewrittenAway(j, p) && r.mayBeForFiles(j) {
			d := r.newDraft(Note, Unseen, p.request)
			d.Message = fmt.Sprintf("%s covers only files, since other paths are rewritten to %s first", r.title(p.clue), j.path)
			d.Advice = "if that script serves them, put the rule before the rewrite in a `route` block"
			return d
		}
	}
	return nil
}
