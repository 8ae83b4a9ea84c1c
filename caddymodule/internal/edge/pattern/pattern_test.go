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
		if a.Match("/") != pattern.No || a.AnyCase().Match("/") != pattern.No {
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
		a := automaton(text)
		_, recased := a.Recase("/a")
		if a.Match("/a") != pattern.Maybe || a.Start().Read("x").IsDead() || recased != pattern.Maybe {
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

func TestAStateIsDeadOnceNothingCanMatch(t *testing.T) {
	needsTables(t)
	for _, test := range []struct{ text, alive, dead string }{
		{"/admin/*", "/adm", "/adx"},
		{"/*/x", "/a/x", "/a/x/"},
		{`~^/a\b`, "/a", "/ab"},
		{`~^/a.*$`, "/ab", "/a\n"},
	} {
		start := automaton(test.text).Start()
		if start.Read(test.alive).IsDead() || !start.Read(test.dead).IsDead() {
			t.Errorf("%q should be alive after %q, and dead after %q", test.text, test.alive, test.dead)
		}
	}
}

func TestRecaseChangesOnlyWhatItMust(t *testing.T) {
	for _, test := range []struct{ text, path, want string }{
		{"~^/api/(Admin|Audit)/", "/api/admin/x", "/api/Admin/x"},
		{"~^/api/(Admin|Audit)/", "/API/AUDIT/X", "/api/Audit/X"},
		{"~^/api/(Admin|Audit)/", "/api/other/x", ""},
		{`~/Ärger\.[A-Z]+$`, "/\xff/ärger.txt", "/\xff/Ärger.TXT"},
		{"~(?i)^/Admin", "/admin", "/admin"},
		{"/Admin", "/aDMIN", "/aDMIN"},
	} {
		if got, _ := automaton(test.text).Recase(test.path); got != test.want {
			t.Errorf("%q makes %q of %q, want %q", test.text, got, test.path, test.want)
		}
	}
}

func TestMatchingDoesNotAllocate(t *testing.T) {
	a := automaton(usual["extensions"])
	if n := testing.AllocsPerRun(10, func() { a.AnyCase().Start().Read("/é/\xff").Read("a.sql").Answer() }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestFirstUseMayBeConcurrent(t *testing.T) {
	needsTables(t)
	a := automaton(usual["extensions"])
	var users sync.WaitGroup
	for range 4 {
		users.Go(func() {
			if a.Match("/a.log") != pattern.Yes || a.AnyCase().Match("/a.LOG") != pattern.Yes {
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
					a.Start()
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
