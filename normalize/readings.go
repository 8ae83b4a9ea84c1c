package normalize

import (
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/codec"
)

// A path longer than maxMixedPathLen may mix at most maxShapes of the four
// shapes, which bounds the work that its readings cause.
const (
	maxMixedPathLen = 2 << 10
	maxShapes       = 2
)

// Readings returns the distinct ways in which back ends split a canonical path
// into segments, the path itself first. They differ on four shapes: whether
// %2F separates segments, whether %5C does, whether a parameter that starts
// with ; (or also with %3B) is cut, before or after those are decoded, and
// whether // is one slash.
//
// A reading is still escaped: only its raw slashes separate segments. The
// result is nil for a path over 2 KiB that mixes more than two shapes.
func Readings(path string) []string {
	if len(path) > maxMixedPathLen && countShapes(path) > maxShapes {
		return nil
	}
	cut := func(paths []string) []string {
		return expand(paths, cutParams, func(p string) string {
			return cutParams(strings.ReplaceAll(p, escapedSemicolon, ";"))
		})
	}
	split := func(paths []string) []string {
		return expand(expand(paths, splitAt(escapedSlash)), splitAt(escapedBackslash))
	}
	cutFirst, splitFirst := split(cut([]string{path})), cut(split([]string{path}))
	return expand(append(cutFirst, splitFirst...), dropEmptySegments)
}

// QueryReadings returns a raw query with its semicolons as data, and as separators.
func QueryReadings(query string) []string {
	return []string{strings.ReplaceAll(query, ";", escapedSemicolon), strings.ReplaceAll(query, ";", "&")}
}

// IsAmbiguous reports whether back ends may differ on a canonical target: its
// path has more than one reading, or gains a dot or a delimiter when decoded
// twice, or its query holds a raw semicolon. It allocates nothing.
func IsAmbiguous(target string) bool {
	path, query := splitQuery(target)
	return countShapes(path) > 0 || hidesSyntax(path) || strings.Contains(query, ";")
}

func countShapes(path string) int {
	count := 0
	for _, present := range [...]bool{
		strings.Contains(path, escapedSlash),
		strings.Contains(path, escapedBackslash),
		strings.Contains(path, ";") || strings.Contains(path, escapedSemicolon),
		strings.Contains(path, "//"),
	} {
		if present {
			count++
		}
	}
	return count
}

var pathSyntax = codec.NewSet(`./\;`)

// hidesSyntax finds what a rewrite could turn into a hidden dot segment, as
// when /pub is stripped from /pub..%252Fx.
func hidesSyntax(path string) bool {
	for rest, found := path, true; found; {
		if _, rest, found = strings.Cut(rest, escapedPercent); len(rest) >= 2 {
			if b, ok := codec.Unescape([]byte{'%', rest[0], rest[1]}); ok && pathSyntax.Contains(b) {
				return true
			}
		}
	}
	return false
}

// expand returns paths, and what each of the changes makes of each, once.
func expand(paths []string, changes ...func(string) string) []string {
	var all []string
	add := func(path string) {
		if !slices.Contains(all, path) {
			all = append(all, path)
		}
	}
	for _, path := range paths {
		add(path)
	}
	for _, path := range all {
		for _, change := range changes {
			add(change(path))
		}
	}
	return all
}

func splitAt(escape string) func(string) string {
	return func(path string) string { return strings.ReplaceAll(path, escape, "/") }
}

func cutParams(path string) string {
	return applyIfHolds(path, ";", stripParams)
}

func dropEmptySegments(path string) string {
	return applyIfHolds(path, "//", mergeSlashes)
}

// applyIfHolds runs one pass that cannot refuse.
func applyIfHolds(path, shape string, p pass) string {
	if !strings.Contains(path, shape) {
		return path
	}
	e := newEditor("", nil)
	defer e.release()
	_ = e.run(&part{plain: acceptsNothing, passes: []pass{p}}, path, "")
	return string(e.done)
}
