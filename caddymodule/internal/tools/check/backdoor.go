package check

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/source"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
)

// A bypass is a request, on some site, that may get what a plain request is kept from.
type bypass struct {
	site    *site
	witness request
	plain   plain
}

const (
	// maxEntrances bounds those of a rule's own site that are searched for one of its ways.
	maxEntrances     = 32
	tooManyEntrances = "its back end has too many entrances to try them all"
	// maxElsewhere bounds those of other sites and hosts. Thousands may share a back end.
	maxElsewhere = 16
	// maxLocked bounds the requests that other rules stop. A leak of one of those rules is also found for that.
	maxLocked = 4
)

// mayHaveBackDoor is false for a front controller, which routes by the path as sent. No rewrite changes that.
func (r *rule) mayHaveBackDoor(p plain) bool {
	return r.site.isServed(p.to) && p.to.keepsFile() && !r.isUnlisted(p)
}

// findBypasses returns those of the rule's own site first.
func (r *rule) findBypasses() (all []bypass) {
	var elsewhere []bypass
	for _, p := range r.stopped {
		if !r.mayHaveBackDoor(p) {
			continue
		}
		for _, sent := range secondNamesOf(p) {
			all = append(all, bypass{r.site, p.sentAs(sent), p})
		}
		for _, upstream := range p.to.upstreams() {
			for _, e := range r.entrancesTo(upstream, p) {
				all = append(all, r.bypassesThrough(e, p)...)
			}
			elsewhere = append(elsewhere, r.bypassesElsewhere(upstream, p)...)
		}
	}
	return append(all, elsewhere...)
}

// entrancesTo returns those of p's own site and host. One that leads to a single page needs no search, and so has no bound.
func (r *rule) entrancesTo(upstream string, p plain) (entrances []entrance) {
	searches := 0
	for _, e := range r.site.openings().entrances[[2]string{upstream, r.site.hostOf(p.request)}] {
		if !e.view.isFixed {
			searches++
		}
		if searches > maxEntrances {
			r.search.doubt = tooManyEntrances
			break
		}
		entrances = append(entrances, e)
	}
	return entrances
}

func (r *rule) bypassesElsewhere(upstream string, p plain) (all []bypass) {
	// Without a root, files are those of the working directory, which sites seldom mean to share.
	if p.isEdge || upstream == onDisk && p.to.root() == "." {
		return nil
	}
	entrances := r.site.inquiry.entrances()[backEnd{upstream, p.to.root()}]
	for _, e := range entrances[:min(len(entrances), maxElsewhere)] {
		if !r.isHere(e.site, e.request, p) {
			all = append(all, r.bypassesThrough(e, p)...)
		}
	}
	return all
}

// isHere reports whether a request is for the site and the host of p.
func (r *rule) isHere(s *site, q request, p plain) bool {
	return s == r.site && s.hostOf(q) == s.hostOf(p.request)
}

// bypassesThrough returns requests of which an entrance makes what those like p would get.
func (r *rule) bypassesThrough(e entrance, p plain) (all []bypass) {
	// toPlain makes of such a request the path that the rule stops.
	toPlain, isPossible := e.viewFromRoot().then(p.to.viewFromRoot().reversed())
	if e.view.isFixed {
		toPlain.add, isPossible = p.to.viewFromRoot().undo(e.root() + e.view.add)
		toPlain.isFixed = true
	}
	isUsualWay := toPlain == view{} && r.isHere(e.site, e.request, p)
	if !isPossible || isUsualWay || toPlain.isFixed && e.site.isPageForAll(e.journey, p) {
		return nil
	}
	for _, sent := range r.requestsThrough(e, toPlain, p) {
		protected, _ := toPlain.of(reading.Decode(sent.path()))
		got, _ := p.to.view.of(protected)
		if allHoldFor(p.to.conditions, protected) {
			like := p
			like.request, like.to.path = p.withPath(target.EscapePath(protected)), target.EscapePath(got)
			all = append(all, bypass{e.site, sent, like})
		}
	}
	return all
}

// requestsThrough starts with the one for p's own path, which reads best. Then it asks for all whose path meets the same conditions.
func (r *rule) requestsThrough(e entrance, toPlain view, p plain) (requests []request) {
	base := p.by(e.request.Client)
	base.Host = e.request.Host
	if toPlain.isFixed {
		return []request{base.withPath(e.request.path())}
	}
	if sent, ok := toPlain.undo(reading.Decode(p.path())); ok {
		requests = append(requests, base.sentAs(target.EscapePath(sent)))
	}
	if p.isEdge || !r.isHere(e.site, e.request, p) {
		return requests
	}
	wanted := []condition{wanting(survey.Hint(route.Glob, toPlain.strip+"*"))}
	for _, c := range p.to.conditions {
		if c.isAboutSentPath() {
			c.view, _ = toPlain.then(c.view)
		}
		wanted = append(wanted, c)
	}
	base.fileSuffix = e.request.fileSuffix
	for _, j := range r.search.ways(question{}, journey{request: base}, wanted...) {
		requests = append(requests, j.request)
	}
	return requests
}

// secondNamesOf returns the other paths by which Caddy itself finds a file: with path info,
// with or without a last slash, or as the index of a directory.
func secondNamesOf(p plain) (paths []string) {
	directory, file := path.Split(p.path())
	switch {
	case p.to.runsOwnScript() && scriptOf(p.path()) == p.path():
		paths = []string{p.path() + "/a"}
	case p.to.end.Kind == route.ServesFiles && file != "":
		paths = []string{p.path() + "/"}
	case p.to.end.Kind == route.ServesFiles && directory != "/":
		paths = []string{path.Clean(directory)}
	}
	if slices.Contains(survey.IndexNames(p.to.end), file) && path.Dir(p.to.path) != "/" {
		paths = append(paths, directory, path.Clean(directory))
	}
	return paths
}

var withoutRules = detour{
	skips:   func(r *route.Route) bool { return r.Does.Has(route.Check) && !r.Does.Has(route.Serving) },
	ignores: (*route.Step).IsCheck,
}

// lockedBypasses returns the site's other requests for what the rule protects, which another rule stops. That one may leak.
func (r *rule) lockedBypasses() (locked []plain) {
	for _, each := range r.bypasses() {
		p := each.plain
		if !r.isHere(each.site, each.witness, p) || len(locked) == maxLocked {
			break
		}
		if j := r.site.follow(each.witness); j.meets(r.step) || r.site.barrierOnWay(j) <= barrier(len(p.to.logins)) {
			continue
		}
		if to := r.site.followWith(each.witness, withoutRules); r.site.isServed(to) && to.getsSameAs(p.to) {
			to.met = p.to.met // the lock is no step of the usual way, so a leak must get round it
			locked = append(locked, plain{request: each.witness, clue: p.clue, to: to})
		}
	}
	return locked
}

// findBackDoor returns the first error, or else the first note.
func findBackDoor(r *rule) (first *draft) {
	for _, each := range r.bypasses() {
		// Another site gives no more than a note.
		if first != nil && !r.isHere(each.site, each.witness, each.plain) {
			break
		}
		d := r.tryBypass(each)
		if d != nil && d.Level == Error {
			return d
		}
		first = cmp.Or(first, d)
	}
	return first
}

// tryBypass returns nil if it is shut, or if another analyzer has more to say about it.
func (r *rule) tryBypass(each bypass) *draft {
	s, p := each.site, each.plain
	j := s.follow(each.witness)
	if s.barrierOnWay(j) == shut || j.meets(r.step) || !j.getsSameAs(p.to) || r.sharesLogin(j) || !s.confirms(j) {
		return nil
	}
	isHere := r.isHere(s, j.request, p)
	if isHere && (s.guardStops(j) || r.isMeantFor(j.request) && r.explainMiss(miss{j, p.clue, true}) != nil) {
		return nil
	}
	by := s.first[j.end]
	if len(j.rewrites) > 0 {
		by = s.first[j.rewrites[0]]
	}
	d := r.newDraft(Error, BackDoor, j)
	d.Message = fmt.Sprintf("%s does not see a URL that `%s` at %s takes to %s", r.title(p.clue), by.directive(), by.at.Place, p.to.path)
	d.Advice = "deny the path there too, or give that route the same rule"
	switch other := r.otherCheck(j, p.to); {
	case !isHere:
		d.Level, d.Host = Note, s.hostOf(j.request)
		d.Message = fmt.Sprintf("%s protects a back end that %s also serves, with no such rule", r.title(p.clue), cmp.Or(j.request.Host, s.name))
		d.Advice = "none, if the back end tells the hosts apart; otherwise give that site the rule too"
	case other != nil:
		d.Level = Note
		d.Message += fmt.Sprintf(", behind `%s` at %s", s.first[other].directive(), s.first[other].at.Place)
		d.Advice = "none, if whoever passes there may have this path too"
	default:
		r.offerToShut(d, j, p)
	}
	return d
}

// offerToShut gives a second name of a file to the rule, and puts a rule on any other bypass.
func (r *rule) offerToShut(d *draft, j journey, p plain) {
	switch {
	case !slices.Contains(secondNamesOf(p), j.request.path()):
		r.offerRuleAt(d, j, p)
	case r.Step.Kind == route.Rewrites:
		d.Advice = "deny with `respond`, which normalize_url extends to such URLs"
		d.offer(r.at.Replace(r.at.AsDenial()), r.at.Replace(withDirective(r.at.AsDenial())))
	default:
		d.Advice, d.widens = "add that URL to the rule", true
		choices := [][]string{{p.clue.Text + "/"}}
		if directory := path.Dir(p.clue.Text); path.IsAbs(directory) && directory != "/" {
			choices = slices.Concat([][]string{{directory + "/"}, {directory}, {directory + "/", directory}}, choices)
		}
		for _, more := range choices {
			if isGlob(p.clue) {
				d.offer(r.at.LineOf(p.clue.Text).ReplaceGlobs(replacing(p.clue.Text, slices.Insert(more, 0, p.clue.Text)...)))
			}
		}
	}
}

// offerRuleAt is for a bypass through a `handle` block.
func (r *rule) offerRuleAt(d *draft, j journey, p plain) {
	block := r.site.first[j.end].at.Parent
	if block == nil || !block.IsExclusive() {
		return
	}
	if r.at.Parent != block && r.Step.Route.HasPatterns() {
		d.offer(r.at.CopyInto(block))
	}
	// The rule's pattern is for the path as sent, or as the back end gets it.
	globs := []string{p.clue.Text}
	before, after := changedPrefix(p.path(), j.path)
	if rest, found := strings.CutPrefix(p.clue.Text, before); found {
		globs = slices.Insert(globs, 0, after+rest)
	}
	for _, glob := range globs {
		if isGlob(p.clue) && path.IsAbs(glob) {
			d.offer(block.Add(source.Denial(glob, false)), block.Add(source.Denial(glob, true)))
		}
	}
}

func withDirective(text string) string {
	if text == "" {
		return ""
	}
	return "normalize_url\n" + text
}

// replacing returns a function for ReplaceGlobs that changes one glob.
func replacing(old string, with ...string) func(string) []string {
	return func(glob string) []string {
		if glob == old {
			return slices.Clone(with)
		}
		return []string{glob}
	}
}
