package guard

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/pattern"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
)

// findSpelling gives t its alias in a letter case that a pattern matches, and returns that pattern, or nil.
// It tries the client's, then lower case, and then the one that the pattern spells.
func (a *asker) findSpelling(t *turn) *route.Pattern {
	if t.member > 0 {
		t.steps = t.alias.Names
		t.to = a.view.aliasOf(t.of, t.member)
		if p := a.firstMatching(t); p != nil {
			return p
		}
	}
	t.steps |= reading.LetterCase
	lacks := a.view.habits.Lacks
	if !(lacks &^ a.view.reshapedBy).Has(reading.LetterCase) {
		asSent := a.view.aliasOf(t.of, t.member)
		t.to = asSent.withPath(url.URL{Path: strings.ToLower(asSent.path), RawPath: strings.ToLower(asSent.rawPath)})
		if t.to.path != asSent.path {
			if p := a.firstMatching(t); p != nil {
				return p
			}
		}
	}
	for i := 0; i < len(t.matcher.Patterns) && !lacks.Has(reading.LetterCase); i++ {
		p := &t.matcher.Patterns[i]
		if path, hasCapitals := p.Recase(t.alias.Path); hasCapitals {
			t.to = t.of.withPath(url.URL{Path: path})
			if a.isMatchedBy(p, t) {
				return p
			}
		}
	}
	return nil
}

// aliasOf returns a member of the family of f with the capitals of that form. It keeps the escapes
// too where it can, since a pattern or an auth service may tell /a%2Fb from /a/b.
func (v *view) aliasOf(f *form, member int) *form {
	members := f.family.members
	path := reading.Respell(members, member, rooted(f.family.clean), v.aliasHabits())
	if isFormer := v.formerPath != nil && f.family == v.own().family && member == len(members)-1; isFormer {
		path = v.formerPath.Path
	}
	// Respelling fails where a letter beyond ASCII has become one of it in lower case.
	u := url.URL{Path: cmp.Or(path, members[member].Path)}
	escaped := f.rawPath
	if escaped == "" && !v.isPlain {
		escaped = f.escapedPath()
	}
	if reading.Signs(escaped) != 0 {
		spelled := reading.Respell(members, member, escaped, v.aliasHabits())
		if decoded := reading.Decode(spelled); spelled != "" && cleaned(decoded) == u.Path {
			u = url.URL{Path: decoded, RawPath: spelled}
		}
	}
	return form{query: f.query}.withPath(u)
}

func (a *asker) firstMatching(t *turn) *route.Pattern {
	for i := range t.matcher.Patterns {
		if p := &t.matcher.Patterns[i]; a.isMatchedBy(p, t) {
			return p
		}
	}
	return nil
}

// isMatchedBy is false for a pattern that is about other paths: */ for a slash that was added, and *.php for a directory's index.
func (a *asker) isMatchedBy(p *route.Pattern, t *turn) bool {
	if p.IsAboutSlash && t.alias.GainedSlash || t.steps.Has(reading.DirectoryIndex) && p.IsSuffix && !p.IsNarrowed {
		return false
	}
	answer := p.Match(t.to.family.clean)
	if answer == pattern.Maybe && t.of.names != 0 && !a.pay(t.to) {
		return false
	}
	return a.settle(answer, p, t.to)
}
