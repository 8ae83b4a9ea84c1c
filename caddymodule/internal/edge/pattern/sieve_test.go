package pattern_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/pattern"
)

// sieveOf makes a member of each text.
func sieveOf(texts ...string) *pattern.Sieve {
	var members [][]*pattern.Automaton
	for _, text := range texts {
		members = append(members, anyOf(text).AnyOf)
	}
	return pattern.NewSieve(members)
}

func TestASieveRulesOutWhatCannotMatch(t *testing.T) {
	needsTables(t)
	s := sieveOf("/admin/*", "*.sql", "*/.git/*", "~^/Api/v[0-9]$", "/{vars.x}")
	const maybe = 0b10000
	paths := []string{"/a", "/admin/a.sql", "/admin/.git/", "/admin/.git/a.sql", "/admin", "/api/v1", "/api/v1/", ""}
	for i, got := range sift(s, paths...) {
		if want := []uint64{0, 0b11, 0b101, 0b111, 0, 0b1000, 0, 0}[i] | maybe; got != want {
			t.Errorf("%q gets %b, want %b", paths[i], got, want)
		}
	}
}

// familyFor returns lowercased paths that share a stem, and holds the subject to Caddy on each.
func familyFor(t *testing.T, rng *rand.Rand, s subject) (paths []string) {
	// A long stem is passed in another way than a short one.
	filler := pick(rng, []string{"é", "ſ", "a", "aé"})
	stem := pick(rng, pathsFor(rng, s)) + strings.Repeat(filler, rng.IntN(3)*35)
	for range 1 + rng.IntN(4) {
		path := caddyhttp.CleanPath(stem+join(rng, pathPieces, 3), true)
		holdToCaddy(t, s, path)
		paths = append(paths, strings.ToLower(path))
	}
	return paths
}

// Each pattern's own sieve is held to Caddy, here as in the other tests. One for many must say just the same.
func TestASieveOfManyEqualsTheSievesOfEach(t *testing.T) {
	needsTables(t)
	rng := rand.New(rand.NewPCG(7, 8))
	split := 0
	for range 40 {
		members := make([][]*pattern.Automaton, 1+rng.IntN(80))
		var subjects []subject
		var bits []uint64
		var paths []string
		for range 1 + rng.IntN(120) {
			s, member := randomGlob(rng), rng.IntN(len(members))
			if rng.IntN(3) == 0 {
				s = randomRegex(t, rng)
			}
			members[member] = append(members[member], s.Automaton)
			subjects, bits = append(subjects, s), append(bits, 1<<(member%64))
			paths = append(paths, familyFor(t, rng, s)...)
		}
		sieve := pattern.NewSieve(members)
		for i, got := range sift(sieve, paths...) {
			var want uint64
			for j, s := range subjects {
				want |= bits[j] * sift(s.sieve, paths[i])[0]
			}
			if got != want {
				t.Fatalf("%q gets %b, want %b", paths[i], got, want)
			}
		}
		if meshes, _ := sieve.Meshes(); meshes > 1 {
			split++
		}
	}
	if split < 5 || split > 35 {
		t.Errorf("%d of 40 sieves take several passes", split)
	}
}

func TestSiftingDoesNotAllocate(t *testing.T) {
	s := sieveOf("/a/*", "*.é")
	if n := testing.AllocsPerRun(10, func() { s.Sift([]string{"/a/b", "/a/b.é"}, make([]uint64, 2)) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

var sites = map[string][]string{
	"usual":          slices.Sorted(maps.Values(usual)),
	"64-prefixes":    numbered("/section%d/*", 64),
	"1000-prefixes":  numbered("/section%d/*", 1000),
	"1000-suffixes":  numbered("*.ext%d", 1000),
	"100-substrings": numbered("*/dir%d/*", 100),
	"20-regexps":     numbered(`~/dir%d/.*\.(php|sh)$`, 20),
}

func BenchmarkSieve(b *testing.B) {
	for name, texts := range sites {
		b.Run(name+"/build", func(b *testing.B) {
			var meshes, bytes int
			for b.Loop() {
				meshes, bytes = sieveOf(texts...).Meshes()
			}
			b.ReportMetric(float64(meshes), "meshes")
			b.ReportMetric(float64(bytes), "B/sieve")
		})
		for length, stem := range map[string]string{"short": "/blog/2024/05/a-title-of-words", "1KiB": strings.Repeat("/a.s", 256)} {
			b.Run(name+"/"+length, func(b *testing.B) {
				s, masks := sieveOf(texts...), make([]uint64, 4)
				paths := []string{stem + ".html", stem, stem + ".html/", stem + "/"}
				s.Sift(paths, masks)
				for b.Loop() {
					s.Sift(paths, masks)
				}
			})
		}
	}
}
