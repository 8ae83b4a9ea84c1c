package check

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

func (s *site) findRedirectLoops() (findings []Finding) {
	for _, st := range s.steps {
		if len(s.directives) == 0 || st.Step.Kind != route.Redirects && !survey.AddsSlashToDirectories(st.Step) {
			continue
		}
		for _, q := range s.requestsFor(st) {
			next, redirects := s.redirectBy(st, q)
			if !redirects || !s.comesBack(next, q) {
				continue
			}
			met := s.follow(next, detour{}).met
			i := slices.IndexFunc(met, func(other *route.Step) bool { return other.Kind == route.Normalizes })
			if i < 0 {
				continue
			}
			f := s.finding(Warning, RedirectLoop, st.at, st.matcher(), next)
			f.Message = fmt.Sprintf("`%s` redirects %s to %s, and `trailing_slash` turns that back", st.directive(), q.target, next.target)
			if st.Step.Kind == route.ServesFiles {
				f.Message += ", for any directory with an index"
			}
			f.Advice, f.Fix = fmt.Sprintf("replace %s with", placeOf(s.directives[met[i]].at.Option("trailing_slash"))), "trailing_slash keep"
			if st.at.IsJSON() {
				f.Fix = `"trailing_slash": "keep"`
			}
			findings = append(findings, f)
			break
		}
	}
	return findings
}

// requestsFor returns plain requests that may get to a step.
func (s *site) requestsFor(st step) (requests []request) {
	for _, directory := range append([]string{""}, directoriesOf(st.Routes)...) {
		for _, c := range append(st.Clues(), everyPath) {
			for _, sample := range samples(c.Pattern) {
				for _, path := range []string{sample, strings.TrimSuffix(sample, "/") + "/"} {
					requests = appendNew(requests, request{methods[0], s.hosts[0], directory + path})
				}
			}
		}
	}
	return requests
}

// redirectBy returns where the step sends q, if that is on the same site.
func (s *site) redirectBy(st step, q request) (next request, redirects bool) {
	if s.serve(q).End != st.Step {
		return q, false
	}
	if st.Step.Kind == route.ServesFiles {
		// try_files may pick the index itself, and the file server then does not redirect.
		mayPickIndex := slices.ContainsFunc(s.steps, func(other step) bool {
			return other.Step.Kind == route.Rewrites && other.Step.Route.Reads.Has(route.Disk)
		})
		isDirectory := strings.HasSuffix(q.target, "/a") && isSameFile(q.target, s.follow(q, detour{}).path)
		return q.withPath(q.target + "/"), isDirectory && !mayPickIndex
	}
	location, err := url.Parse(target.Replacer(s.prepare(q)).ReplaceAll(survey.Location(st.Step), ""))
	if err != nil || location.Host != "" && location.Host != q.host || !strings.HasPrefix(location.Path, "/") {
		return q, false
	}
	return q.withPath(location.EscapedPath()), true
}

// comesBack reports whether trailing_slash makes of next what q is, or what it makes of q.
func (s *site) comesBack(next, q request) bool {
	sum := outcome.Sum(next.target, s.serve(next).Verdicts)
	return sum.Rules.Has(normalize.RuleTrailingSlash) && sum.Action != outcome.Reported && sum.Action != outcome.Refused &&
		sum.Canonical == outcome.Sum(q.target, s.serve(q).Verdicts).Canonical
}
