package check

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/options"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/spelling"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
)

// An attempt is a spelling of a plain request that the rule stops.
type attempt struct {
	spelling.Spelling
	plain plain
	// meant is the path that the back end is to take it for.
	meant string
	// isDisguise means that it looks to Caddy like a path that is let in.
	isDisguise bool
	rank       int
}

// findLeak returns the likeliest of the gravest ways in which a spelling gets round the rule.
func findLeak(r *rule) (gravest *draft) {
	for _, a := range r.attempts() {
		j, isPast := r.wayPast(a.witness())
		if !isPast || !r.arrives(a, j) {
			continue
		}
		level := r.levelOf(a, j)
		if !outranks(level, gravest) || !r.site.confirms(j) {
			continue
		}
		if d := r.describeLeak(a, j, level); d != nil && outranks(d.Level, gravest) {
			gravest = d
		}
		if !outranks(Error, gravest) {
			break
		}
	}
	return gravest
}

// outranks reports whether a level is graver than that of a draft, which may be nil.
func outranks(level Level, d *draft) bool {
	levels := []Level{Note, Warning, Error}
	return d == nil || slices.Index(levels, level) > slices.Index(levels, d.Level)
}

func (a attempt) witness() request {
	q := a.plain.request
	q.target = a.Target
	return q
}

// attempts returns the likeliest first.
func (r *rule) attempts() (all []attempt) {
	var disguised []plain
	for _, p := range slices.Concat(r.stopped, r.redirected, r.lockedDoors()) {
		// A rule for a path that would only have got the site's front page may be there for any back end.
		if r.site.isServed(p.to) && p.to.end.Kind == route.ServesFiles && !p.to.keepsFile() {
			p.to = journey{met: p.to.met, path: p.path()}
		}
		if p.to.end != nil && !r.site.isServed(p.to) {
			continue
		}
		platforms := r.site.platformsAt(p.to.end)
		for _, s := range spelling.Of(p.target, reading.HabitsOf(platforms...)) {
			if p.to.end == nil || r.site.readersOf(s, p.to.end) != nil {
				all = append(all, attempt{Spelling: s, plain: p, meant: p.to.path, rank: s.Rank(platforms...)})
			}
		}
		// A disguise that works for one path of a pattern works for the others.
		if !slices.ContainsFunc(disguised, p.isLike) {
			disguised = append(disguised, p)
			all = append(all, r.disguises(p)...)
		}
	}
	slices.SortStableFunc(all, func(a, b attempt) int { return a.rank - b.rank })
	return all
}

func (p plain) isLike(other plain) bool {
	isSameRequester := p.host == other.host && p.plugins == other.plugins
	isSameEnd := p.to.end == other.to.end && p.to.runsOwnScript() == other.to.runsOwnScript()
	return isSameRequester && isSameEnd && p.clue.Text == other.clue.Text
}

// disguises are made from the paths that the back end gets, since a prefix may be stripped on the way.
func (r *rule) disguises(p plain) (all []attempt) {
	coversBelow := r.site.follow(p.withPath(path.Join(p.path(), string(plainWord)))).meets(r.step)
	// Such a path is a file's, and no route that some back end might have.
	if p.to.end == nil && !r.isFallback() && strings.Contains(p.path(), ".") {
		return nil
	}
	for _, o := range r.openingsPast(p, mayDisguise(p)) {
		sent, got, meant := o.plainSent, o.plainGot, p.to.path
		if o.end.FastCGI { // a front controller routes by the path as sent
			got, meant = sent, p.path()
		}
		before, after := changedPrefix(sent, got)
		// Where the plain path is let in that way too, no disguise is needed.
		if rest, isBelow := strings.CutPrefix(meant, after); isBelow {
			if _, isOpen := r.wayPast(p.sentAs(before + rest)); isOpen {
				continue
			}
		}
		for _, s := range spelling.Disguises(meant, got) {
			rest, isBelow := strings.CutPrefix(s.Target, after)
			meansCovered := coversBelow || s.Names != reading.DotSegment
			if isBelow && meansCovered {
				s.Target = p.sentAs(before + rest).target
				all = append(all, attempt{Spelling: s, plain: p, meant: meant, isDisguise: true, rank: s.Rank()})
			}
		}
	}
	return all
}

// mayDisguise returns a test for the openings to where p would go. One to a script does not count, since that routes nothing.
func mayDisguise(p plain) func(*opening) bool {
	var wanted []backEnd
	if p.to.end != nil {
		wanted = p.to.backEnds()
	}
	return func(o *opening) bool {
		leadsThere := wanted == nil || slices.ContainsFunc(o.leadsTo, func(b backEnd) bool { return slices.Contains(wanted, b) })
		return leadsThere && o.end.IsBackEnd() && !o.runsOwnScript()
	}
}

// cleanedByFileServer are the spellings that Caddy's own file server takes for the plain path.
const cleanedByFileServer = reading.Canonical | reading.EncodedSlash | reading.DoubleSlash | reading.DotSegment

// readersOf returns who may fall for a spelling behind a step.
func (s *site) readersOf(spelled spelling.Spelling, end *route.Step) []spelling.Reader {
	if end.IsBackEnd() {
		return spelled.Readers(s.platformsAt(end)...)
	}
	if spelled.Names&^cleanedByFileServer == 0 {
		return []spelling.Reader{{Name: "`file_server`"}}
	}
	return nil
}

// arrives reports whether the attempt gets where the plain request would, unchecked, and still means the same there.
func (r *rule) arrives(a attempt, j journey) bool {
	to := a.plain.to
	if !r.site.endsWhere(j, a.plain) || r.site.readersOf(a.Spelling, j.end) == nil || r.sharesLogin(j) || r.otherCheck(j, to) != nil {
		return false
	}
	switch {
	case !j.end.FastCGI:
		return spelling.Means(j.path, a.meant)
	case to.end == nil:
		return isIndexPage(scriptOf(j.path))
	}
	return scriptOf(j.path) == scriptOf(to.path)
}

// levelOf returns that of a leak which the guard would stop.
func (r *rule) levelOf(a attempt, j journey) Level {
	// No route would have taken the rule's path to this back end, so it may well not have it.
	if a.isDisguise && a.plain.to.end == nil && !r.isFallback() {
		return Note
	}
	isNotFoundPage := survey.DeniesAsNotFound(r.Step) && r.isUnlisted(a.plain)
	landsOnIndex := j.end.FastCGI && !a.plain.to.runsOwnScript()
	onlyGetsFrontController := a.Names.Has(reading.FrontController) || landsOnIndex
	// Most denials of a path are about files, which a front controller does not serve.
	deniesPath := !r.isLogin() && a.plain.clue.Text != everyPath.Text && a.witness().path() != a.plain.path()
	mayMissNothing := onlyGetsFrontController && deniesPath
	if isNotFoundPage || mayMissNothing {
		return Warning
	}
	return Error
}

// isFallback reports whether the rule denies all that the routes before it, in its block, have not taken.
func (r *rule) isFallback() bool {
	for _, rt := range slices.Backward(r.Routes) {
		if rt.Does.Has(route.Serving) {
			break
		}
		if rt.Reads.Has(route.URL) || asksAboutClient(rt) {
			return false
		}
	}
	return r.Step.Kind == route.Denies
}

// describeLeak returns nil for a spelling that is let in on purpose, or that another analyzer is for.
func (r *rule) describeLeak(a attempt, j journey, level Level) *draft {
	isStoppable := r.site.guardStops(j)
	isNoLeak := r.isToldApart(a, j) || a.plain.to.runsOwnScript()
	if !isStoppable && isNoLeak {
		return nil
	}
	d := r.newDraft(level, Leak, j.request)
	readers := r.site.readersOf(a.Spelling, j.end)
	for _, platform := range reading.Platforms {
		if slices.ContainsFunc(readers, func(reader spelling.Reader) bool { return reader.Platform == platform }) {
			d.Platforms = append(d.Platforms, platform)
		}
	}
	takenFor := a.plain.target
	if a.isDisguise {
		takenFor = a.meant
	}
	if a.isDisguise && a.Names == reading.DotSegment {
		takenFor = "a path below " + a.meant
	}
	d.Subject = r.title(a.plain.clue)
	d.Message = fmt.Sprintf("%s misses a URL that %s reads as %s", d.Subject, readers[0].Name, takenFor)
	if isStoppable {
		r.adviseDirective(d, a.Names, j)
	} else {
		d.Level = Note
		d.Advice = "normalize_url leaves this spelling to you: list it in the rule, or deny with `respond` under a `path` matcher"
	}
	return d
}

// isToldApart reports whether the operator has given the alias a meaning of its own.
func (r *rule) isToldApart(a attempt, j journey) bool {
	for _, rt := range r.Routes {
		if rt.TellsApart(strings.ToLower(j.request.path())) || rt.TellsApart(strings.ToLower(j.path)) {
			return true
		}
	}
	// Whoever lets /_next/* in does not mean the data of every page.
	if a.Names.Has(reading.PageData) && strings.HasPrefix(a.Target, "/_next/") {
		return false
	}
	hasOwnRoute := slices.ContainsFunc(j.entered, func(rt *route.Route) bool {
		return rt.HasPatterns() && rt.Does.Has(route.Serving) && !slices.Contains(a.plain.to.entered, rt)
	})
	return hasOwnRoute || slices.ContainsFunc(r.site.cluesTo(r.step), func(c survey.Clue) bool {
		exempts := c.IsNegated && r.site.matches(c.Pattern, j.request)
		return c.IsAboutSlash || exempts
	})
}

// adviseDirective is for a witness that the guard would stop, by what the directives on its way lack.
func (r *rule) adviseDirective(d *draft, names reading.Names, j journey) {
	var platforms []string
	for _, platform := range r.site.platformsForGuard() {
		platforms = append(platforms, string(platform))
	}
	var waiver *step
	for _, directive := range r.site.directives {
		o := options.Of(directive.Step.Handler)
		literal := options.Options{LiteralNames: o.LiteralNames}
		switch {
		case !j.meets(directive):
		case o.Guard.Disabled || literal.Habits().Lacks.Has(names):
			waiver = cmp.Or(waiver, &directive)
		case o.Mode == options.ModeReport:
			patch := directive.at.SetOption("mode", string(options.ModeRewrite))
			patch.Advice = "normalize_url only reports; to enforce, " + patch.Advice
			d.Advice = fmt.Sprintf("let the normalize_url at %s enforce, with `mode rewrite`", directive.at.Place)
			d.offer(patch)
		case platforms != nil:
			d.offer(directive.at.SetOption("backend", platforms...))
		}
	}
	if waiver != nil && d.Advice == "" {
		d.Level, d.patches = Note, nil
		d.Advice = fmt.Sprintf("none, if your back end has no %s, as the normalize_url at %s says", names, waiver.at.Place)
		return
	}
	d.Advice = cmp.Or(d.Advice, "let normalize_url run first in the site")
	// Of example.com/admin/* and example.com, it is the second that the witness gets to.
	d.offer(r.site.blockOf(r.site.first[j.end]).AddDirective(platforms), r.site.blockOf(r.step).AddDirective(platforms))
}
