// Package pattern makes automata of the globs of Caddy's `path` matcher and the regexps of its
// `path_regexp`. An [Automaton] says whether a path matches, a [Sieve] which of many may, and
// [Search] finds a path that meets several conditions.
//
// A path, here, is decoded and cleaned as those matchers do it.
package pattern

import (
	"runtime"
	"sync"
)

// An Answer of No or Yes is the one that Caddy's matcher gives. For Maybe, that has to be asked.
type Answer uint8

// The answers.
const (
	Maybe Answer = iota
	No
	Yes
)

// On Windows, Caddy also takes a backslash for a slash, and cuts dots and spaces from each segment.
const isWindows = runtime.GOOS == "windows"

// An Automaton is a pattern that is compiled at first use. It is safe for concurrent use.
type Automaton struct {
	text   string
	syntax language

	exact, spelled lazyTable
}

// A lazyTable has a table once it has been asked for, or else the reason that there is none.
type lazyTable struct {
	once  sync.Once
	table *table
	doubt error
}

func (l *lazyTable) get(text string, as language) (*table, error) {
	l.once.Do(func() { l.table, l.doubt = compile(text, as) })
	return l.table, l.doubt
}

// Glob returns the automaton for one pattern of a `path` matcher.
func Glob(text string) *Automaton {
	return &Automaton{text: text, syntax: asGlob}
}

// Regexp returns the automaton for a `path_regexp` matcher.
func Regexp(expr string) *Automaton {
	return &Automaton{text: expr, syntax: asRegexp}
}

// Unknown is Maybe for every path, as any glob with a placeholder is.
var Unknown = Glob("{unknown}")

func (a *Automaton) compiled() (*table, error) {
	return a.exact.get(a.text, a.syntax)
}

// Match says whether a path, which is not lowercased, matches.
func (a *Automaton) Match(path string) Answer {
	t, doubt := a.compiled()
	switch {
	case doubt != nil || isWindows:
		return Maybe
	case t.step(t.read(t.start, path), endOfPath) == accepted:
		return Yes
	}
	return No
}
