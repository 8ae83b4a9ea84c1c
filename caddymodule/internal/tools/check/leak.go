package check

import (
	"cmp"
	"fmt"
	"iter"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/options"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/spelling"
)

// An attempt is a spelling of a plain request that the rule stops.
type attempt struct {
	spelling.Spelling
	plain *plain
	// meant is the path that the back end is to take it for.
	meant string
	// isDisguise means that it looks to Caddy like a path that is let in.
	isDisguise bool
	rank       int
}

// findLeak returns the likeliest of the gravest ways in which a spelling gets round the rule.
func findLeak(r *rule) (gravest *draft) {
	for a, j := range r.arrivals(slices.Concat(r.stopped, r.lockedBypasses())) {
		if level := r.levelOf(a, j); outranks(level, gravest) && r.confirmsAttempt(a, j) {
			gravest = graver(gravest, r.describeLeak(a, j, level))
		}
		if !outranks(Error, gravest) {
			break
		}
	}
	return gravest
}

// arrivals yields the spellings that stock Caddy would let past the rule, the likeliest first.
func (r *rule) arrivals(plains []plain) iter.Seq2[attempt, journey] {
	return func(yield func(attempt, journey) bool) {
		for _, a := range r.attempts(plains) {
			if j, isPast := r.wayPast(a.witness()); isPast && r.arrives(a, j) && !yield(a, j) {
				return
			}
		}
	}
}

// An attemptKind is what attempts have in common that differ only in the names in their paths.
type attemptKind struct {
	pattern, target string
	names           reading.Names
	end             *route.Step
}

var anyName = regexp.MustCompile(`[\pL\d_-]+`)

// confirmsAttempt does not serve more attempts of a kind once the guard has stopped many. It treats all patterns of a long list alike.
func (r *rule) confirmsAttempt(a attempt, j journey) bool {
	kind := attemptKind{anyName.ReplaceAllString(a.plain.clue.Text, "a"), anyName.ReplaceAllString(a.Target, "a"), a.Names, j.end}
	if r.stoppedOfKind[kind] == maxAlike {
		return false
	}
	isServed := r.site.confirms(j)
	if !isServed {
		r.stoppedOfKind[kind]++
	}
	return isServed
}

func (a attempt) witness() request {
	q := a.plain.request
	q.target = a.Target
	return q
}

// attempts returns the likeliest first. The rule is likeliest to be there for the back end that the fewest other patterns lead to.
func (r *rule) attempts(plains []plain) (all []attempt) {
	for _, p := range plains {
		// A rule for a path that would only have got the site's front page may be there for any back end.
		if r.site.isServed(p.to) && p.to.end.Kind == route.ServesFiles && !p.to.keepsFile() {
			p.to = journey{met: p.to.met, path: p.path()}
		}
		isFileAsDirectory := p.isEdge && !p.to.keepsFile() && strings.Contains(p.path(), ".")
		// No application has routes with names like .git.
		isHiddenName := !r.isLogin() && p.to.end != nil && !p.to.keepsFile() && strings.Contains(p.path(), "/.")
		isUnserved := p.to.end != nil && !r.site.isServed(p.to)
		if isUnserved || isFileAsDirectory || isHiddenName {
			continue
		}
		platforms := r.site.platformsAt(p.to.end)
		for _, s := range spelling.Of(p.target, reading.HabitsOf(platforms...)) {
			if p.to.end == nil || r.site.readersOf(s, p.to.end) != nil {
				all = append(all, attempt{Spelling: s, plain: &p, meant: p.to.path, rank: s.Rank(platforms...)})
			}
		}
		if !p.isEdge {
			all = append(all, r.disguises(&p)...)
		}
	}
	slices.SortStableFunc(all, func(a, b attempt) int { return cmp.Or(a.plain.turns-b.plain.turns, a.rank-b.rank) })
	return all
}

// disguises look to Caddy like paths that are let in. One that leads to a script does not count, since that routes nothing.
func (r *rule) disguises(p *plain) (all []attempt) {
	// Such a path is a file's, and no route that some back end might have.
	if p.to.end == nil && !r.isFallback() && strings.Contains(p.path(), ".") {
		return nil
	}
	for _, o := range r.openingsPast(*p, func(o journey) bool { return o.end.IsBackEnd() && !o.runsOwnScript() }) {
		all = append(all, r.disguisesAs(o, p)...)
	}
	if r.site.follow(p.withPath(path.Join(p.path(), "a"))).meets(r.step) {
		return all
	}
	// These get a path below the plain one, which the rule does not cover.
	return slices.DeleteFunc(all, func(a attempt) bool { return a.Names == reading.DotSegment })
}

func (r *rule) disguisesAs(opening journey, p *plain) (all []attempt) {
	sent, got, meant := opening.request.path(), opening.path, p.to.path
	// A directory gives a disguise something to climb out of.
	if path.Base(sent) != "a" && opening.keepsFile() && allHoldFor(opening.conditions, sent+"/a") {
		sent, got = path.Join(sent, "a"), path.Join(got, "a")
	}
	if opening.end.FastCGI { // a front controller routes by the path as sent
		got, meant = sent, p.path()
	}
	// Where the plain path is let in that way too, no disguise is needed.
	before, after := changedPrefix(sent, got)
	if rest, isBelow := strings.CutPrefix(meant, after); isBelow {
		if _, isOpen := r.wayPast(p.sentAs(before + rest)); isOpen {
			return nil
		}
	}
	add := func(s spelling.Spelling, path string) {
		s.Target = p.sentAs(path).target
		all = append(all, attempt{Spelling: s, plain: p, meant: meant, isDisguise: true, rank: s.Rank()})
	}
	for _, s := range spelling.Disguises(meant, got) {
		if rest, isBelow := strings.CutPrefix(s.Target, after); isBelow {
			add(s, before+rest)
		}
	}
	// No prefix is stripped from a disguise that only the matchers take for the opening's path.
	if got != sent {
		for _, s := range spelling.Disguises(meant, sent) {
			add(s, s.Target)
		}
	}
	return all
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
	if !r.site.endsWhere(j, *a.plain) || r.site.readersOf(a.Spelling, j.end) == nil || r.sharesLogin(j) || r.otherCheck(j, to) != nil {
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

// describeLeak returns nil for a spelling that is let in on purpose, or that another analyzer is for.
func (r *rule) describeLeak(a attempt, j journey, level Level) *draft {
	isStoppable := r.site.guardStops(j)
	isNoLeak := r.isToldApart(a, j) || a.plain.to.runsOwnScript()
	if !isStoppable && isNoLeak {
		return nil
	}
	d := r.newDraft(level, Leak, j)
	d.IsForAnyPlatform = j.end.IsBackEnd() && len(r.site.platformsAt(j.end)) == 0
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
		r.site.adviseDirective(d, a.Names, j)
	} else {
		d.Level = Note
		d.Advice = "normalize_url leaves this spelling to you: list it in the rule, or deny with `respond` under a `path` matcher"
	}
	return d
}

// adviseDirective is for a witness that the guard would stop, by what the directives on its way lack.
func (s *site) adviseDirective(d *draft, names reading.Names, j journey) {
	var platforms []string
	for _, platform := range s.platformsForGuard() {
		platforms = append(platforms, string(platform))
	}
	var waiver *step
	for _, directive := range s.directives {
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
		d.Level, d.patches, d.isLiteral = Note, nil, !options.Of(waiver.Step.Handler).Guard.Disabled
		d.Advice = fmt.Sprintf("none, if your back end has no %s, as the normalize_url at %s says", names, waiver.at.Place)
		return
	}
	d.Advice = cmp.Or(d.Advice, "let normalize_url run first in the site")
	// Of example.com/admin/* and example.com, it is the second that the witness gets to.
	d.offer(s.blockOf(s.first[j.end]).AddDirective(platforms), s.blockOf(d.step).AddDirective(platforms))
}
