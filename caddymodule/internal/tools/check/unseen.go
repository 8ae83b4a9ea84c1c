package check

import (
	"fmt"
	"slices"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
)

// findUnseen notes where path rules may live that neither this check nor the guard can see.
// An operator who has named patterns with `guard` knows.
func (s *site) findUnseen() (findings []Finding) {
	for _, d := range s.directives {
		if d.hasPatterns {
			return nil
		}
	}
	for i, st := range s.steps {
		isBeforeBackEnd := slices.ContainsFunc(s.steps[i+1:], func(later step) bool { return later.Step.IsBackEnd() })
		if message := s.hidingPlaceIn(st); message != "" && isBeforeBackEnd {
			f := s.finding(Note, Unseen, st.at, st.matcher(), request{methods[0], s.hosts[0], ""})
			f.Message, f.Advice, f.Fix = message, "name the paths that it protects, if any, as in", "normalize_url {\n\tguard /admin/*\n}"
			if st.at.IsJSON() {
				f.Fix = `{"handle": [{"handler": "normalize_url", "guard": {"patterns": ["/admin/*"]}}]}`
			}
			findings = append(findings, f)
		}
	}
	return findings
}

func (s *site) hidingPlaceIn(st step) (message string) {
	switch {
	case st.Step.AsksService():
		return fmt.Sprintf("the service behind `%s` may have path rules, which cannot be seen from here", st.directive())
	case st.Step.Kind == route.Unknown:
		return fmt.Sprintf("the plugin `%s` may have path rules, which cannot be seen from here", st.directive())
	case !st.Step.IsCheck():
		return ""
	}
	for _, r := range st.Routes {
		if r.Reads.Has(route.Disk) {
			return fmt.Sprintf("`%s` depends on a `file` matcher, where the disk decides", st.directive())
		}
		for _, other := range s.steps {
			if slices.ContainsFunc(survey.CopiesOfPath(other.Step), func(name string) bool { return survey.ReadsField(r, name) }) {
				return fmt.Sprintf("`%s` depends on a copy of the path, made at %s, whose other spellings cannot be seen", st.directive(), placeOf(other.at))
			}
		}
	}
	return ""
}

// findLoginBehindIndex notes a login that a rewrite to index.php gets ahead of. Whether that is a
// hole depends on the script, which sees the path as sent: the login may be meant for files alone.
func (r *rule) findLoginBehindIndex() (Finding, bool) {
	for _, p := range r.missed {
		if r.Step.Kind != route.Authenticates || p.clue.Matcher == nil {
			continue
		}
		result, ok := r.getsPast(p.request)
		if ok && result.End.FastCGI && !isSameFile(p.path(), pathOf(result.Target)) {
			f := r.site.finding(Note, Unseen, r.at, r.matcher(), p.request)
			f.Message = fmt.Sprintf("%s is not asked about paths that are rewritten to %s first", r.title(p.clue), pathOf(result.Target))
			f.Advice = "if that script serves them, put the login before the rewrite in a `route` block"
			return f, true
		}
	}
	return Finding{}, false
}
