package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/options"
)

// findUnseen notes where path rules may live that neither this check nor the guard can see.
func findUnseen(s *site) []*draft {
	drafts := eachRule(findDenialBehindIndex)(s)
	// An operator who has named patterns with `guard` knows.
	if slices.ContainsFunc(s.directives, func(st step) bool { return len(options.Of(st.Step.Handler).Guard.Patterns) > 0 }) {
		return drafts
	}
	lastBackEnd := -1
	for _, st := range s.steps {
		if s.serving[st.Step] && st.Step.IsBackEnd() {
			lastBackEnd = st.index
		}
	}
	for _, st := range s.steps[:max(lastBackEnd, 0)] {
		if message := s.hidingPlaceIn(st); message != "" {
			d := s.newDraft(Note, Unseen, st, request{})
			d.Message = message
			d.Advice = "name the paths that it protects, if any, in normalize_url, as in `guard /admin/*`"
			drafts = append(drafts, d)
		}
	}
	return drafts
}

func (s *site) hidingPlaceIn(st step) (message string) {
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
		if at := s.about[r].copiedAt; at != nil {
			return fmt.Sprintf("`%s` depends on a copy of the path, made at %s, whose other spellings cannot be seen", st.directive(), at)
		}
	}
	return ""
}

// findDenialBehindIndex notes a denial that try_files gets ahead of. Whether that is a hole
// depends on the script, which sees the path as sent: the denial may be meant for files alone.
func findDenialBehindIndex(r *rule) *draft {
	for _, m := range r.missed {
		// No application has routes with names like .git.
		isRoute := r.site.isServed(m.journey) && endsAtScript(m.journey) && !m.keepsFile() && !strings.Contains(m.request.path(), ".")
		if isRoute && r.isRewrittenAway(m) && r.mayBeForFiles(m.journey) && r.isGotPast(m.journey) {
			d := r.newDraft(Note, Unseen, m.journey)
			d.Message = fmt.Sprintf("%s covers only files, since other paths are rewritten to %s first", r.title(m.clue), m.path)
			d.Advice = "if that script serves them, put the rule before the rewrite in a `route` block"
			return d
		}
	}
	return nil
}

func isCheckingPlugin(st *route.Step) bool {
	return st.JudgesURL() && st.Kind != route.Authenticates
}

// findPluginFirst reports a plugin that judges the URL as it was sent, while all behind the directive see the canonical one.
func findPluginFirst(s *site) (drafts []*draft) {
	if len(s.directives) == 0 {
		return nil
	}
	directive := s.directives[0]
	for _, st := range s.steps[:directive.index] {
		if !isCheckingPlugin(st.Step) || areRivals(st, directive) || slices.ContainsFunc(drafts, func(d *draft) bool { return d.Place == st.at.Place }) {
			continue
		}
		d := s.newDraft(Warning, PluginFirst, st, request{})
		d.Message = fmt.Sprintf("the plugin `%s` runs before normalize_url, so it judges the URL as it was sent", st.directive())
		d.Advice = fmt.Sprintf("let the normalize_url at %s run before it", directive.at.Place)
		d.offer(s.inquiry.config.Source.AddOption(fmt.Sprintf("order %s after normalize_url", st.directive())), s.blockOf(st).AddDirective(nil))
		drafts = append(drafts, d)
	}
	return drafts
}
