package caddymodule_test

// The readings and aliases again, from the tables in docs/guard.md, as slow and as obvious as they can be written.

import (
	"regexp"
	"slices"
	"strings"
)

// A backEndHabit makes of a path another that some back end takes it for.
type backEndHabit func(path string) string

func habit(find, replacement string) backEndHabit {
	found := regexp.MustCompile(find)
	return func(path string) string { return found.ReplaceAllString(path, replacement) }
}

var (
	// Caddy's rewrites do these themselves, so that behind one only their result has readings.
	caddysHabits  = []backEndHabit{habit(`%2F`, "/"), habit(`%3B`, ";"), habit(`//+`, "/")}
	otherHabits   = []backEndHabit{habit(`%5C`, "/"), habit(`;[^/]*`, ""), habit(`%25([0-9A-F]{2})`, "%$1"), habit(`%61`, "a"), habit(`%0A`, "")}
	readingHabits = slices.Concat(caddysHabits, otherHabits)

	withoutFormat = habit(`(/[^/.]+)\.[^/.]*$`, "$1")
	withoutDots   = habit(`/[^/.]+/\.\./`, "/")
	withIndex     = habit(`^(/.+/)$`, "${1}index.php")
)

// An aliasHabit is one that makes aliases.
type aliasHabit struct {
	backEndHabit
	// platforms are those that have it. If there are none, all do.
	platforms string
	// isPlain means that any path pattern which is not about the slash covers it, before any back end.
	isPlain bool
}

var aliasHabits = []aliasHabit{
	{habit(`^(/.*)/$`, "$1"), "", true},
	{habit(`^(.*[^/])$`, "$1/"), "", true},
	{strings.ToLower, "", true},
	{habit(`^(.*?)(/index\.php)+(/.*)$`, "$1$3"), "php", true},
	{habit(`^(.*?)/index\.php(/.*)$`, "$1$2"), "php", false},
	{habit(`^(.*?\.php)/.*$`, "$1"), "php", false},
	{habit(`^(.*)/_next/data/[^/]+(/.*)\.json$`, "$1$2"), "node", true},
	{habit(`^(/.*)/__data\.json$`, "$1"), "node", true},
	{habit(`^/__data\.json$`, "/"), "node", false},
	{withoutFormat, "node python ruby", false},
}

// habitsOf returns the aliasHabits of a value of `backend`, or of none.
func habitsOf(platform string) (plain, all []backEndHabit) {
	for _, h := range aliasHabits {
		if h.platforms != "" && !strings.Contains(h.platforms, platform) {
			continue
		}
		all = append(all, h.backEndHabit)
		if h.isPlain {
			plain = append(plain, h.backEndHabit)
		}
	}
	return plain, all
}

// allOf returns path, and then all that habits make of it in any order.
func allOf(path string, habits []backEndHabit) []string {
	paths := []string{path}
	for i := 0; i < len(paths); i++ {
		for _, h := range habits {
			if next := h(paths[i]); !slices.Contains(paths, next) {
				paths = append(paths, next)
			}
		}
	}
	return paths
}

// oneStepOf returns what one of habits makes of path.
func oneStepOf(path string, habits ...backEndHabit) (paths []string) {
	for _, h := range habits {
		if next := h(path); next != path {
			paths = append(paths, next)
		}
	}
	return paths
}

// slowReadings returns the targets for which some back end takes a canonical one.
func slowReadings(target string, isRewritten bool) []string {
	path, query, hasQuery := strings.Cut(target, "?")
	if isRewritten {
		for _, h := range caddysHabits {
			path = h(path)
		}
	}
	readings := allOf(path, readingHabits)
	if hasQuery {
		for i := range readings {
			readings[i] += "?" + strings.ReplaceAll(query, ";", "&")
		}
	}
	return readings
}

// slowAliases returns those of a path as it is written, and as Caddy's matchers take it.
func slowAliases(path, platform string) []string {
	_, habits := habitsOf(platform)
	paths := allOf(path, slices.Concat(caddysHabits, habits, []backEndHabit{withoutDots}))
	// This one comes last, or /a/ would lead to /a/index.php, /a/index, /a/index/ and so on.
	if platform == "" || platform == "php" {
		for _, known := range paths {
			paths = append(paths, oneStepOf(known, withIndex)...)
		}
	}
	return paths[1:]
}
