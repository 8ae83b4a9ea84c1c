// Package pattern makes automata of the globs of Caddy's `path` matcher and the regexps of its
// `path_regexp`. They say whether a path matches, and [Search] finds a path that meets many of them.
//
// A path, here, is decoded and cleaned as those matchers do it, and keeps its letter case.
package pattern

import (
	"runtime"
	"sync"
	"unicode/utf8"
)

// An Answer of No or Yes is the one that Caddy's matcher gives. For Maybe, that has to be asked.
type Answer uint8

// The answers.
const (
	Maybe Answer = iota
	No
	Yes
)

// An Automaton is a pattern that is compiled at first use. It is safe for concurrent use.
type Automaton struct {
	text   string
	syntax language

	once  sync.Once
	table *table
	// doubt says why there is no table.
	doubt error

	anyCaseOnce sync.Once
	anyCase     *Automaton
}

// A language is a way to read the text of a pattern.
type language uint8

const (
	asGlob language = iota
	asRegexp
	asRegexpInAnyCase
)

// Glob returns the automaton for one pattern of a `path` matcher.
func Glob(text string) *Automaton {
	return &Automaton{text: text, syntax: asGlob}
}

// Regexp returns the automaton for a `path_regexp` matcher.
func Regexp(expr string) *Automaton {
	return &Automaton{text: expr, syntax: asRegexp}
}

// AnyCase returns the automaton for the paths that would match a if some of their letters were put
// in upper or lower case. No letter is changed into ASCII that way, as the Kelvin sign could be.
func (a *Automaton) AnyCase() *Automaton {
	if a.syntax != asRegexp {
		return a
	}
	a.anyCaseOnce.Do(func() { a.anyCase = &Automaton{text: a.text, syntax: asRegexpInAnyCase} })
	return a.anyCase
}

// compiled returns nil for a pattern that is always Maybe.
func (a *Automaton) compiled() *table {
	a.once.Do(func() { a.table, a.doubt = compile(a.text, a.syntax) })
	return a.table
}

// Match says whether the path matches.
func (a *Automaton) Match(path string) Answer {
	return a.Start().Read(path).Answer()
}

// A State is an automaton that has read the start of a path. The zero State answers Maybe.
type State struct {
	table *table
	at    state
}

// Start returns the state in which nothing has been read.
func (a *Automaton) Start() State {
	// On Windows, Caddy also takes a backslash for a slash, and cuts dots and spaces from each segment.
	if runtime.GOOS == "windows" || a.compiled() == nil {
		return State{}
	}
	return State{a.table, a.table.start}
}

// Read returns the state after more of the path, which must not be cut inside a character.
func (s State) Read(text string) State {
	t, at := s.table, s.at
	for i := 0; i < len(text) && !at.isFinal(); {
		if c := text[i]; c < utf8.RuneSelf {
			at = t.next[at+state(t.ascii[c])]
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(text[i:])
		at = t.step(at, r)
		i += size
	}
	return State{t, at}
}

// Answer says whether the path matches if it ends here.
func (s State) Answer() Answer {
	switch {
	case s.table == nil:
		return Maybe
	case s.table.step(s.at, endOfPath) == accepted:
		return Yes
	}
	return No
}

// IsDead reports whether the answer is No whatever follows.
func (s State) IsDead() bool {
	return s.table != nil && s.at == dead
}
