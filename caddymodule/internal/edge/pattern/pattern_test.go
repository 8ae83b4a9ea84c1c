package pattern_test

import (
	"strings"
	"sync"
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/pattern"
)

// usual are patterns of the kinds that configs have. Those that start with ~ are regexps.
var usual = map[string]string{
	"prefix":     "/admin/*",
	"suffix":     "*.php",
	"substring":  "*/.git/*",
	"shell":      "/uploads/*/*.ph[p5]",
	"anchored":   `~^/api/v\d+/(users|orders)/[^/]+$`,
	"extensions": `~\.(ini|log|.*sql|tmpl(\.php)?|ya?ml)(~|\.old)?$`,
	"folded":     `~(?i)/(vendor|node_modules|tests?)/.*\.(php\d?|phar|sh)$`,
	"letters":    `~^/\pL+/\pN{4}\b`,
	"long": `~\.(conf|dist|include|install|lock|makefile|module|profile|sh|.*sql|skin|tmpl(\.php)?|twig|ya?ml)(~|\.sw[a-p]|\.bak|\.orig|\.saved)?$` +
		`|^/(\..*|Journal.*|Manifest|Release|Template|package\.(json|lock)|web\.config)$|/#[^/]*#$|\.php(~|\.sw[a-p]|\.bak|\.orig|\.saved)$`,
}

var tooLarge = map[string]string{
	"long program": `~^/(.?){1000}(.?){1000}x`,
	"many states":  `~[ab]*a[ab]{20}`,
	"many runs":    `~\pL{1000}`,
}

func TestUsualPatternsAreModelled(t *testing.T) {
	needsTables(t)
	for name, text := range usual {
		a := automaton(text)
		if a.Match("/") != pattern.No {
			t.Errorf("%s: / is not ruled out", name)
		}
	}
}

func TestOtherPatternsAreMaybe(t *testing.T) {
	texts := []string{"/{vars.dir}/*", "/a%2fb", "/a//b", "/*??", "/*[^é]", "/*[^a]*", "~(", "~" + manyCharacters(300)}
	for _, text := range tooLarge {
		texts = append(texts, text)
	}
	for _, text := range texts {
		if automaton(text).Match("/a") != pattern.Maybe || sift(sieveOf(text), "/a")[0] != 1 {
			t.Errorf("%q has an answer", text)
		}
	}
}

func manyCharacters(count rune) (text string) {
	for i := range count {
		text += string('一' + i)
	}
	return text
}

func TestRecaseGivesOnlyTheCapitalsThatAreSpelled(t *testing.T) {
	for _, test := range []struct{ text, path, want string }{
		{"~^/api/(Admin|Audit)/", "/api/admin/x", "/api/Admin/x"},
		{"~^/api/(Admin|Audit)/", "/api/audit/x", "/api/Audit/x"},
		{"~^/api/(Admin|Audit)/", "/api/other/x", ""},
		{`~/Ärger\.\w+\.TXT$`, "/a/ärger.b.txt", "/a/Ärger.b.TXT"},
		{"~[A-Z]", "/a", ""},
		{"~Admin|[^a-z/]", "/a", ""},
		{"~(?i)^/Admin", "/admin", ""},
		{"/Admin", "/admin", ""},
	} {
		got, answer := automaton(test.text).Recase(test.path)
		if got != test.want || answer == pattern.Maybe {
			t.Errorf("%q makes %q of %q, want %q", test.text, got, test.path, test.want)
		}
	}
	if _, answer := pattern.Regexp("[ab]*a[ab]{20}X").Recase("/a"); answer != pattern.Maybe {
		t.Error("a pattern that is too large has an answer")
	}
}

func TestMatchingDoesNotAllocate(t *testing.T) {
	a := automaton(usual["extensions"])
	if n := testing.AllocsPerRun(10, func() { a.Match("/é/\xffa.sql") }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestFirstUseMayBeConcurrent(t *testing.T) {
	needsTables(t)
	a := automaton(usual["extensions"])
	s := pattern.NewSieve([][]*pattern.Automaton{{a}})
	var users sync.WaitGroup
	for range 4 {
		users.Go(func() {
			if a.Match("/a.log") != pattern.Yes || sift(s, "/a.log")[0] != 1 {
				t.Error("no match")
			}
		})
	}
	users.Wait()
}

func BenchmarkBuild(b *testing.B) {
	for _, texts := range []map[string]string{usual, tooLarge} {
		for name, text := range texts {
			b.Run(name, func(b *testing.B) {
				var a *pattern.Automaton
				for b.Loop() {
					a = automaton(text)
					a.Match("")
				}
				b.ReportMetric(float64(a.TableBytes()), "B/table")
			})
		}
	}
}

func BenchmarkMatch(b *testing.B) {
	for name, text := range usual {
		a := automaton(text)
		for length, path := range map[string]string{
			"short": "/blog/2024/05/a-title-of-some-words.html",
			"1KiB":  strings.Repeat("/a.s", 256),
		} {
			b.Run(name+"/"+length, func(b *testing.B) {
				for b.Loop() {
					a.Match(path)
				}
			})
		}
	}
}
