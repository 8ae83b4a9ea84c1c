package check

import (
	"fmt"
	"slices"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
)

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
		d := s.newDraft(Warning, PluginFirst, st, get(s.hosts[0], ""))
		d.Message = fmt.Sprintf("the plugin `%s` runs before normalize_url, so it judges the URL as it was sent", st.directive())
		d.Advice = fmt.Sprintf("let the normalize_url at %s run before it", directive.at.Place)
		d.offer(s.inquiry.config.Source.AddOption(fmt.Sprintf("order %s after normalize_url", st.directive())), s.blockOf(st).AddDirective(nil))
		drafts = append(drafts, d)
	}
	return drafts
}
