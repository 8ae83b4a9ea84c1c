package check

// Captures, and most other parts of the path that a placeholder can name, are decoded. `rewrite`
// and `redir` paste them into a URL as they are. This file finds where, by trying it.

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
)

func findUnescaped(s *site) (drafts []*draft) {
	for _, st := range s.steps {
		template := st.Step.Location
		if st.Step.Rewrite != nil && st.Step.Kind != route.Authenticates {
			template = st.Step.Rewrite.URI
		}
		pasted := variesWithPath.FindAllString(template, -1)
		isDecoded := slices.ContainsFunc(pasted, func(name string) bool { return !isWholePath(name) })
		var found []*draft
		switch {
		case st.Step.Location != "" && pasted != nil:
			found = appendFound(nil, s.findWayOffSite(st))
		case isDecoded:
			found = eachRule(func(r *rule) *draft { return r.findWayPastBy(st) })(s)
		}
		if found == nil && isDecoded {
			found = appendFound(nil, s.findChangedName(st))
		}
		for _, d := range found {
			s.adviseEscaping(d, st)
		}
		drafts = append(drafts, found...)
	}
	return drafts
}

// deepPaths have segments for {path.3} and its kin.
var deepPaths = survey.Hint(route.Regexp, `^(/[^/]+){4}`)

// waysToPaste returns those to a step, with one for each input of a map that captures a part of the path.
func (s *site) waysToPaste(st step) []journey {
	ways := slices.Concat(s.requestsFor(st), s.requestsFor(st, wanting(deepPaths)))
	for _, made := range s.copies {
		for _, input := range cmp.Or(made.Inputs, new(survey.Matcher)).Clues {
			if strings.Contains(input.Text, "(") {
				ways = append(ways, s.requestsFor(st, wanting(survey.Hint(route.Regexp, input.Text)))...)
			}
		}
	}
	return ways
}

// withInserted returns requests that come to a step, with a text at the start or the end of a segment, or before an extension.
func (s *site) withInserted(st step, ways []journey, text string) (all []journey) {
	for _, way := range ways {
		path := way.request.path()
		for i := len(path); i > 0; i-- {
			if i < len(path) && path[i-1] != '/' && path[i] != '/' && path[i] != '.' {
				continue
			}
			if j := s.follow(way.request.withPath(path[:i] + text + path[i:])); j.meets(st) {
				all = append(all, j)
			}
		}
	}
	return all
}

// marker is a word that no config has, so that it can be found again in what a step makes.
const marker = "qzq"

func locationOf(j journey) string {
	return target.Replacer(j.state).ReplaceAll(j.end.Location, "")
}

// findChangedName reports a step that makes another URL of a name with a ?, a #, a % or an & in it.
func (s *site) findChangedName(st step) *draft {
	ways := s.waysToPaste(st)
	for _, escaped := range []string{"%3F", "%23", "%2541", "%26"} {
		for _, j := range s.withInserted(st, ways, marker+escaped+marker) {
			made := target.Of(j.state.URL)
			if j.end == st.Step && st.Step.Location != "" {
				made = locationOf(j)
			}
			// A ? is syntax only in the path, and an & only in the query.
			path, query, _ := strings.Cut(made, "?")
			parts := map[string]string{"%3F": path, "%23": made, "%2541": made, "%26": query}
			if !strings.Contains(parts[escaped], marker) || strings.Contains(made, marker+escaped) {
				continue
			}
			readable := strings.Replace(j.request.path(), marker+escaped+marker, escaped+"b", 1)
			d := s.newDraft(Warning, Unescaped, st, j.request.withPath(readable))
			d.Label = "is changed"
			d.Message = fmt.Sprintf("`%s` pastes decoded text, so the %s in a name is taken for syntax", st.directive(), escaped)
			if barrierOf(s.serve(d.witness)) == shut && s.isServed(j) {
				d.Label = "is refused"
			}
			return d
		}
	}
	return nil
}

// findWayPastBy reports a rule's path that a rewrite makes of another, by cutting it short or decoding it again.
func (r *rule) findWayPastBy(rewrite step) *draft {
	for _, p := range r.stopped {
		for _, sent := range r.pathsThrough(rewrite, p) {
			last := len(sent) - 1
			for _, spelled := range []string{sent + "%3F", sent + "%23", fmt.Sprintf("%s%%25%X", sent[:last], sent[last])} {
				if j := r.site.follow(p.sentAs(spelled)); j.meets(rewrite) && r.getsByPasting(j, p, sent) {
					d := r.newDraft(Error, Unescaped, j)
					d.Message = fmt.Sprintf("%s misses a URL of which `%s` at %s makes %s, since it pastes decoded text",
						r.title(p.clue), rewrite.directive(), rewrite.at.Place, j.path)
					return d
				}
			}
		}
	}
	return nil
}

// getsByPasting reports whether a spelling of sent gets past the rule to a path of p's kind, as sent itself does not.
func (r *rule) getsByPasting(j journey, p plain, sent string) bool {
	if !r.site.isServed(j) || r.isMeantFor(j.request) || strings.Contains(j.path, "%") {
		return false
	}
	if unspelled, isOpen := r.wayPast(p.sentAs(sent)); isOpen && unspelled.path == j.path {
		return false
	}
	getsSame := r.site.isServed(p.to) && j.getsSameAs(p.to)
	getsMatch := p.clue.Matcher != nil && r.site.matches(p.clue, p.withPath(j.path))
	return (getsSame || getsMatch) && r.isGotPast(j)
}

// pathsThrough returns that of p, and those of which a rewrite would make what p gets, if it added nothing behind.
func (r *rule) pathsThrough(rewrite step, p plain) []string {
	paths := []string{p.path()}
	for _, o := range r.site.openings().all {
		if sent, ok := (view{strip: o.view.strip, add: o.view.add}).undo(p.to.path); ok && !o.view.isFixed && o.meets(rewrite) {
			paths = appendNew(paths, sent)
		}
	}
	return paths
}

const otherHost = "other.example"

// findWayOffSite reports a redirect that a path can send to another host, as a browser reads it.
func (s *site) findWayOffSite(st step) *draft {
	leavesSite := func(j journey) bool {
		if j.end != st.Step {
			return false
		}
		location, err := url.Parse(strings.ReplaceAll(locationOf(j), `\`, "/"))
		return err == nil && strings.Contains(location.Host+location.Opaque, otherHost)
	}
	ways := s.waysToPaste(st)
	// The config may well mean the text as a host.
	if slices.ContainsFunc(s.withInserted(st, ways, otherHost), leavesSite) {
		return nil
	}
	for _, text := range []string{"%5C" + otherHost + "/", "/" + otherHost + "/", "/" + otherHost + "/..%2F", "https:" + otherHost + "/", "@" + otherHost + "/"} {
		for _, j := range s.withInserted(st, ways, text) {
			if leavesSite(j) && s.serve(j.request).End == st.Step {
				d := s.newDraft(Error, Unescaped, st, j.request)
				d.Label, d.Reaches = "leaves the site", locationOf(j)
				d.Message = fmt.Sprintf("`%s` pastes text from the path, with which a link can send a browser to any host", st.directive())
				return d
			}
		}
	}
	return nil
}

func (s *site) adviseEscaping(d *draft, st step) {
	d.Advice = "change the path with `uri path_regexp`, which keeps every escape"
	if st.Step.Location != "" {
		d.Advice += ", and then redirect to {uri}"
	}
	d.offer(st.at.KeepEscapes())
	// What the guard refuses gets past no rule, so only a warning is left.
	d.mustBeStopped = false
	if d.Level == Error {
		d.Advice = "let normalize_url run first in the site, or " + d.Advice
		d.offer(s.blockOf(st).AddDirective(nil))
	}
}
