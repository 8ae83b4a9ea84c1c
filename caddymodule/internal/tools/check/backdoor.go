package check

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/source"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
)

// An entrance is how a site turns the paths that it is sent into those that a back end gets.
type entrance struct {
	site *site
	host string
	// What is between the two ends stays as it is. If isFixed, there is nothing between them.
	sent, got ends
	isFixed   bool
}

type ends struct {
	start, end string
}

func (in *inquiry) collectEntrances() map[backEnd][]entrance {
	all := map[backEnd][]entrance{}
	type key struct {
		backEnd
		entrance
	}
	seen := map[key]bool{}
	for _, s := range in.sites {
		for _, o := range s.openings() {
			for _, b := range o.leadsTo {
				if k := (key{b, entranceOf(s, o)}); !seen[k] {
					seen[k] = true
					all[b] = append(all[b], k.entrance)
				}
			}
		}
	}
	return all
}

func entranceOf(s *site, o opening) entrance {
	e := entrance{site: s, host: o.request.host}
	if !strings.Contains(o.path, string(marker)) && o.path != o.request.path() {
		e.sent.start, e.got.start, e.isFixed = o.plainSent, o.plainGot, true
		return e
	}
	e.sent.start, e.sent.end, _ = strings.Cut(o.request.path(), string(marker))
	e.got.start, e.got.end, _ = strings.Cut(o.path, string(marker))
	e.sent.start, e.got.start = changedPrefix(e.sent.start, e.got.start)
	if e.sent.end == e.got.end {
		e.sent.end, e.got.end = "", ""
	}
	return e
}

// pathsFor returns those that may come out as the wanted one.
func (e entrance) pathsFor(wanted string) []string {
	if e.isFixed && wanted == e.got.start {
		return []string{e.sent.start}
	}
	middle, hasStart := strings.CutPrefix(wanted, e.got.start)
	middle, hasEnd := strings.CutSuffix(middle, e.got.end)
	if !hasStart || !hasEnd || e.isFixed {
		return nil
	}
	paths := []string{e.sent.start + middle + unmarked(e.sent.end)}
	// handle_path /api* also makes /metrics of /apimetrics.
	if e.sent.start != "" {
		paths = append(paths, e.sent.start+strings.TrimPrefix(middle, "/")+unmarked(e.sent.end))
	}
	return paths
}

// maxOtherSites bounds the entrances of other sites that are tried for a rule. Thousands may share a back end.
const maxOtherSites = 8

// entrancesTo returns the site's own, and then some of the other sites'.
func (s *site) entrancesTo(b backEnd) []entrance {
	all := s.inquiry.entrances()[b]
	first, _ := slices.BinarySearchFunc(all, s.index, func(e entrance, index int) int { return e.site.index - index })
	end := first
	for end < len(all) && all[end].site == s {
		end++
	}
	// Without a root, files are those of the working directory, which sites seldom mean to share.
	if b == (backEnd{root: "."}) {
		return all[first:end]
	}
	return slices.Concat(all[first:min(end+maxOtherSites/2, len(all))], all[max(first-maxOtherSites/2, 0):first])
}

// A door is a request, on some site, that may take a protected path to the back end.
type door struct {
	site    *site
	witness request
	plain   plain
}

// findBackDoor returns the first error, or else the first note.
func findBackDoor(r *rule) (first *draft) {
	for _, each := range r.doors() {
		// Another site gives no more than a note.
		if first != nil && each.site != r.site {
			continue
		}
		d := r.tryDoor(each)
		if d != nil && d.Level == Error {
			return d
		}
		if first == nil {
			first = d
		}
	}
	return first
}

func (r *rule) doors() (doors []door) {
	for _, p := range r.stopped {
		// A front controller routes by the path as sent, which no rewrite changes.
		if !r.site.isServed(p.to) || !p.to.keepsFile() || r.isUnlisted(p) {
			continue
		}
		for _, sent := range secondNamesOf(p) {
			doors = append(doors, door{r.site, p.sentAs(sent), p})
		}
		for _, h := range p.to.holdings() {
			for _, e := range r.site.entrancesTo(h.backEnd) {
				doors = append(doors, e.doorsFor(p, h.path)...)
			}
		}
	}
	return doors
}

func (e entrance) doorsFor(p plain, wanted string) (doors []door) {
	// To rewrite to one page is to make an exception, where a rule is for every path or the page is for every request.
	mayBeFallback := path.Dir(wanted) == "/" || e.site.asksDisk
	isForAll := isIndexPage(wanted) && mayBeFallback
	isException := p.clue.Matcher == nil || isForAll
	if e.isFixed && isException {
		return nil
	}
	for _, sent := range e.pathsFor(wanted) {
		witness := p.sentAs(sent)
		witness.host = e.host
		doors = append(doors, door{e.site, witness, p})
	}
	return doors
}

// secondNamesOf returns the other paths by which Caddy itself finds a file: with path info, or as the index of a directory.
func secondNamesOf(p plain) (paths []string) {
	if p.to.runsOwnScript() && scriptOf(p.path()) == p.path() {
		paths = append(paths, p.path()+"/a")
	}
	directory, file := path.Split(p.path())
	if slices.Contains(survey.IndexNames(p.to.end), file) && path.Dir(p.to.path) != "/" {
		paths = append(paths, directory, strings.TrimSuffix(directory, "/"))
	}
	return paths
}

var withoutRules = detour{
	skips:   func(r *route.Route) bool { return r.Does.Has(route.Check) && !r.Does.Has(route.Serving) },
	ignores: (*route.Step).IsCheck,
}

// lockedDoors returns the site's other requests for what the rule protects, which another rule stops. That one may leak.
func (r *rule) lockedDoors() (locked []plain) {
	for _, each := range r.doors() {
		p := each.plain
		if each.site != r.site || each.witness.host != p.host || each.witness == p.request || r.site.follow(each.witness).meets(r.step) {
			continue
		}
		to := r.site.followWith(each.witness, withoutRules)
		isDoor := r.site.isServed(to) && to.getsSameAs(p.to)
		if isDoor && r.site.barrierOnWay(each.witness) > barrier(len(p.to.logins)) {
			to.met = p.to.met // the lock is no step of the usual way, so a leak must get round it
			locked = append(locked, plain{each.witness, p.clue, to})
		}
	}
	return locked
}

// tryDoor returns nil if the door is shut, or if another analyzer has more to say about it.
func (r *rule) tryDoor(each door) *draft {
	s, p := each.site, each.plain
	if s == r.site && each.witness == p.request {
		return nil
	}
	j := s.follow(each.witness)
	if !s.isServed(j) || !r.site.isServed(p.to) || j.meets(r.step) || !j.getsSameAs(p.to) || r.sharesLogin(j) {
		return nil
	}
	if s.isHidden(j) || !s.confirms(j) {
		return nil
	}
	isHere := s == r.site && j.request.host == p.host
	if isHere && r.isLeakOrDead(j, p) {
		return nil
	}
	d := r.newDraft(Error, BackDoor, j.request)
	d.Message = fmt.Sprintf("%s does not see a URL that %s", r.title(p.clue), s.howItGets(j, p.to.path))
	d.Advice = "deny the path there too, or give that route the same rule"
	other := r.otherCheck(j, p.to)
	switch {
	case !isHere:
		d.Level, d.Host = Note, j.request.host
		d.Message = fmt.Sprintf("%s protects a back end that %s also serves, with no such rule", r.title(p.clue), s.nameFor(j.request.host))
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

func (r *rule) isLeakOrDead(j journey, p plain) bool {
	return r.site.guardStops(j) || r.explainMiss(plain{request: j.request, clue: p.clue}, true) != nil
}

// isHidden reports whether a rewrite that is a rule has taken the request.
func (s *site) isHidden(j journey) bool {
	return len(j.rewrites) > 0 && slices.ContainsFunc(s.rules(), func(r *rule) bool { return r.Step.Kind == route.Rewrites && j.meets(r.step) })
}

func (s *site) nameFor(host string) string {
	if host == s.hosts[0] {
		return s.name
	}
	return host
}

// howItGets ends a sentence about a URL.
func (s *site) howItGets(j journey, wanted string) string {
	by := s.first[j.end]
	if len(j.rewrites) > 0 {
		by = s.first[j.rewrites[0]]
	}
	return fmt.Sprintf("`%s` at %s takes to %s", by.directive(), by.at.Place, wanted)
}

// offerToShut gives a second name of a file to the rule, and puts a rule at any other door.
func (r *rule) offerToShut(d *draft, j journey, p plain) {
	sent := j.request.path()
	switch {
	case !slices.Contains(secondNamesOf(p), sent) && sent+"/" != p.path():
		r.offerRuleAt(d, j, p)
	case r.Step.Kind == route.Rewrites:
		d.Advice = "deny with `respond`, which normalize_url extends to such URLs"
		d.offer(r.at.Replace(r.at.AsDenial()), r.at.Replace(withDirective(r.at.AsDenial())))
	default:
		d.Advice = "add that URL to the rule"
		directory := path.Dir(p.clue.Text)
		for _, more := range [][]string{{directory + "/"}, {directory}, {directory + "/", directory}} {
			if isGlob(p.clue) && path.IsAbs(directory) && directory != "/" {
				d.offer(r.at.LineOf(p.clue.Text).ReplaceGlobs(replacing(p.clue.Text, slices.Insert(more, 0, p.clue.Text)...)))
			}
		}
	}
}

// offerRuleAt is for a door that is a `handle` block.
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
