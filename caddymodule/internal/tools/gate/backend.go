package gate

import (
	"path"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/options"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/spelling"
)

// A backEnd is what a site's config tells of the spellings that its back ends fall for.
type backEnd struct {
	platforms []reading.Platform
	habits    reading.Habits
	isGuarded bool
	// samples has a path for each glob of the site. One that it lets through may disguise another.
	samples []string
}

func backEndOf(site *offline.Site, host string, fallback []reading.Platform) *backEnd {
	b := new(backEnd)
	var directives []*options.Options
	for _, r := range site.RoutesFor(host) {
		route.AnyStep(r.Steps, func(step *route.Step) bool {
			if o := options.Of(step.Handler); o != nil {
				directives = append(directives, o)
			}
			b.addSamples(step.Route)
			return false
		})
	}
	if directives == nil {
		b.platforms = fallback
		b.habits = reading.HabitsOf(fallback...)
		return b
	}
	b.addDirectives(directives, fallback)
	return b
}

func (b *backEnd) addDirectives(directives []*options.Options, fallback []reading.Platform) {
	isKnown := true
	for i, written := range directives {
		o := *written
		if o.Backend == nil {
			o.Backend = fallback
		}
		if i == 0 {
			b.habits = o.Habits()
		}
		b.habits = b.habits.Or(o.Habits())
		b.platforms = append(b.platforms, o.Backend...)
		enforces := o.Mode != options.ModeReport && !o.Guard.Disabled
		b.isGuarded = b.isGuarded || enforces
		isKnown = isKnown && o.Backend != nil
	}
	if !isKnown {
		b.platforms = nil
	}
}

func (b *backEnd) addSamples(r *route.Route) {
	for _, p := range r.Patterns {
		sample := "/" + strings.TrimPrefix(strings.ReplaceAll(p.Text, "*", "a"), "/")
		if p.Syntax == route.Glob && !slices.Contains(b.samples, sample) {
			b.samples = append(b.samples, sample)
		}
	}
}

// A form is a spelling, an alias or a disguise of a plain target.
type form struct {
	spelling.Spelling
	isDisguise bool
}

// spellingsOf returns the likeliest first.
func (b *backEnd) spellingsOf(target string) (forms []form) {
	for _, s := range spelling.Of(target, b.habits) {
		forms = append(forms, form{Spelling: s})
	}
	plain := pathOf(target)
	for _, sample := range b.samples {
		for _, s := range spelling.Disguises(plain, sample) {
			s.Target += target[len(plain):]
			if !b.habits.Lacks.Has(s.Names) {
				forms = append(forms, form{s, true})
			}
		}
	}
	return forms
}

// fallsFor reports whether the answer to a form hands out what the plain target was not given.
func (b *backEnd) fallsFor(f form, spelled, plain answer) bool {
	end := spelled.End
	switch {
	case !spelled.isHandedOut():
		return false
	// The plain target is an alias itself, and a back end reads no alias of one.
	case plain.isAlias() && f.Names.Has(reading.Aliased):
		return false
	case end.Kind == route.ServesFiles:
		return fileOf(spelled.Target) == fileOf(plain.sent) && isWherePlainBelongs(end, plain)
	case !end.IsBackEnd():
		return false
	// With a prefix cut off, it climbs out of the back end's root.
	case f.isDisguise && !end.FastCGI && !strings.HasSuffix(spelled.Target, f.Target):
		return false
	}
	platforms := b.platforms
	if end.FastCGI && platforms == nil {
		platforms = []reading.Platform{reading.PHP}
	}
	return f.Readers(platforms...) != nil && isWherePlainBelongs(end, plain)
}

// isWherePlainBelongs is false if the routes give the plain target to another upstream, so that this one has no such page.
func isWherePlainBelongs(end *route.Step, plain answer) bool {
	isSame := func(step *route.Step) bool {
		if end.Kind == route.ServesFiles {
			return step.Kind == route.ServesFiles
		}
		return step.SharesUpstream(end)
	}
	switch {
	case plain.Denial != nil:
		for _, r := range offline.RoutesAround(plain.Denial) {
			if route.AnyStep(r.Steps, serves) {
				return route.AnyStep(r.Steps, isSame)
			}
		}
	// Behind a login, the request has gone on. Where it met files, a script may be what a spelling meets.
	case plain.End != nil && plain.End.Kind == route.Proxies:
		return isSame(plain.End)
	case plain.End != nil && plain.End.Kind == route.ServesFiles:
		return isSame(plain.End) || end.FastCGI
	}
	return true
}

func serves(step *route.Step) bool {
	return step.Kind == route.Proxies || step.Kind == route.ServesFiles
}

func pathOf(target string) string {
	path, _, _ := strings.Cut(target, "?")
	return path
}

// fileOf returns the name that file_server opens.
func fileOf(target string) string {
	return path.Clean(reading.Decode(pathOf(target)))
}

func (b *backEnd) advice() string {
	if b.isGuarded {
		return "widen the rule to cover it or, if the back end takes it for another page, say so with `backend` or `literal`"
	}
	return "add `normalize_url` to the site, with its guard on and without `mode report`"
}
