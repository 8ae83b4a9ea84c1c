package check

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/options"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

func findRedirectLoops(s *site) (drafts []*draft) {
	changesSlashes := slices.ContainsFunc(s.directives, func(directive step) bool {
		return options.Of(directive.Step.Handler).TrailingSlash != normalize.Policy{}.TrailingSlash
	})
	if !changesSlashes {
		return nil
	}
	for _, st := range s.steps {
		if st.Step.Kind != route.Redirects && !survey.AddsSlashToDirectories(st.Step) {
			continue
		}
		for _, j := range slices.Concat(s.requestsFor(st), s.requestsFor(st, wanting(directories))) {
			if d := s.checkRedirect(st, j.request); d != nil {
				drafts = append(drafts, d)
				break
			}
		}
	}
	return drafts
}

func (s *site) checkRedirect(st step, q request) *draft {
	next, redirects := s.redirectBy(st, q)
	if !redirects || !s.comesBack(next, q) {
		return nil
	}
	i := slices.IndexFunc(s.directives, s.follow(next).meets)
	if i < 0 {
		return nil
	}
	d := s.newDraft(Warning, RedirectLoop, st, next)
	d.Label = "loops"
	d.Message = fmt.Sprintf("`%s` redirects %s to %s, and `trailing_slash` turns that back", st.directive(), q.target, next.target)
	if st.Step.Kind == route.ServesFiles {
		d.Message += ", for any directory with an index"
	}
	d.Advice = fmt.Sprintf("use `trailing_slash keep` in the normalize_url at %s", s.directives[i].at.Place)
	d.offer(s.directives[i].at.SetOption("trailing_slash", "keep"))
	return d
}

// redirectBy returns where the step sends q, if that is on the same site.
func (s *site) redirectBy(st step, q request) (next request, redirects bool) {
	if s.serve(q).End != st.Step {
		return q, false
	}
	j := s.follow(q)
	if st.Step.Kind == route.ServesFiles {
		// try_files may pick the index itself, and the file server then does not redirect.
		mayPickIndex := slices.ContainsFunc(s.steps, func(other step) bool {
			return other.Step.Kind == route.Rewrites && other.Step.Route.Reads.Has(route.Disk)
		})
		isDirectory := strings.HasSuffix(q.target, "/a") && j.keepsFile()
		return q.withPath(q.target + "/"), isDirectory && !mayPickIndex
	}
	location, err := url.Parse(target.Replacer(j.state).ReplaceAll(st.Step.Location, ""))
	if err != nil || !strings.HasPrefix(location.Path, "/") {
		return q, false
	}
	return q.withPath(location.EscapedPath()), location.Host == "" || location.Host == s.hostOf(q)
}

// comesBack reports whether trailing_slash makes of next what q is, or what it makes of q.
func (s *site) comesBack(next, q request) bool {
	sum := outcome.Sum(next.target, s.serve(next).Verdicts)
	isApplied := sum.Rules.Has(normalize.RuleTrailingSlash) && sum.Action != outcome.Reported && sum.Action != outcome.Refused
	return isApplied && sum.Canonical == outcome.Sum(q.target, s.serve(q).Verdicts).Canonical
}
